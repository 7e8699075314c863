//! Jobs, written for people.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use probridge::{ChangedFile, Check, JobList, JobStatus, Preview, State};
use probridge_core::text::excerpt;

pub fn job(status: &JobStatus) -> String {
    let mut text = facts(status);
    text.extend(status.report.iter().map(|report| format!("\n{report}\n")));
    text.extend(status.late_report.iter().map(|report| format!("\nA later report:\n\n{report}\n")));
    if status.next_cursor.is_some() {
        text += &format!("\nThere is more: `probridge show {}` gives it all.\n", status.job_id);
    }
    text
}

/// All but the reports.
pub fn facts(status: &JobStatus) -> String {
    let id = &status.job_id;
    let mut text = format!("{id} {}\n", state(status));
    let mut fact = |name: &str, value: Option<String>| {
        text.extend(
            value.map(|value| format!("  {name:<10} {}\n", value.replace('\n', "\n             "))),
        );
    };
    fact("task", Some(status.summary.clone()));
    fact(
        "duplicate",
        status.duplicate.then(|| "this job was already open, so nothing new was queued".into()),
    );
    fact("workspace", Some(status.workspace.to_string()));
    fact("follows", status.parent_job_id.as_ref().map(ToString::to_string));
    fact("waits for", status.waiting_for.as_ref().map(ToString::to_string));
    fact("retry of", status.retry_of.as_ref().map(ToString::to_string));
    fact(
        "model",
        status.verified.as_ref().map(|read| format!("{}, {} (verified)", read.model, read.effort)),
    );
    fact("chat", status.chat_title.as_ref().map(|title| excerpt(title, 200)));
    fact("created", Some(time(status.created_at)));
    fact("sent", status.sent_at.map(time));
    fact("last call", status.last_call_at.map(time));
    fact("ended", status.ended_at.map(time));
    fact("needs you", status.attention.as_ref().map(|attention| attention.message.clone()));
    fact("error", status.error.as_ref().map(|error| format!("{}: {error}", error.code)));
    fact("report", status.report_problem.clone());
    if let Some(record) = &status.record {
        let lines = |lines: Vec<String>| (!lines.is_empty()).then(|| lines.join("\n"));
        let files = |files: &[ChangedFile]| lines(files.iter().map(changed_file).collect());
        fact("changed", files(&record.changed_files));
        fact("undone", record.undone.then(|| "all of those changes".into()));
        fact("checks", lines(record.checks.iter().map(check).collect()));
        fact(
            "commits",
            lines(
                record
                    .commits
                    .iter()
                    .map(|made| format!("{} {}", made.commit, excerpt(&made.subject, 80)))
                    .collect(),
            ),
        );
        fact("meanwhile", files(&record.unattributed_changes));
        fact(
            "omitted",
            record.omitted.map(|count| format!("{count} more; see `probridge changes {id}`")),
        );
    }
    fact("record", status.record_problem.clone());
    let still_working = "may still be working: press Stop in the app. Cancelling does not revoke the project's grant.";
    fact("ChatGPT", status.chatgpt_may_be_working.filter(|may| *may).map(|_| still_working.into()));
    let answer = format!("answer its question with `probridge ask --after {id} \"…\"`");
    fact("next", (status.state == State::Blocked).then_some(answer));
    text
}

fn changed_file(file: &ChangedFile) -> String {
    let source = file.change_id.as_ref().map(|id| format!(" ({id}, with no job id)"));
    format!("{} {}{}", file.kind, excerpt(&file.path, 200), source.unwrap_or_default())
}

fn check(check: &Check) -> String {
    let end = check.exit_code.map_or("stopped".into(), |code| format!("exit code {code}"));
    format!("{}: {end}", excerpt(&check.script, 80))
}

pub fn preview(preview: &Preview) -> String {
    let mut text = format!("{}\n\n", preview.message);
    if !preview.files.is_empty() {
        text += "     bytes   ~tokens  file\n";
    }
    for file in &preview.files {
        text += &format!(
            "{:>10}{:>10}  {}\n",
            file.bytes,
            file.estimated_tokens,
            excerpt(&file.path, 200)
        );
    }
    text.extend(
        preview.left_out.iter().map(|path| format!("{:>20}  {}\n", "left out", excerpt(path, 200))),
    );
    text.extend(
        preview
            .brief_bytes
            .map(|bytes| format!("The task and its files go in a brief of {bytes} bytes.\n")),
    );
    text + &format!("About {} tokens in all. Nothing was queued.", preview.estimated_tokens)
}

pub fn state(status: &JobStatus) -> String {
    let attention = status.attention.as_ref().map(|attention| attention.code.to_string());
    let error = status.error.as_ref().map(|error| error.code.clone());
    match attention.or(error).or(status.queue_position.map(|position| format!("place {position}")))
    {
        Some(detail) => format!("{} ({detail})", status.state),
        None => status.state.to_string(),
    }
}

pub fn list(list: &JobList) -> String {
    if list.jobs.is_empty() {
        return "No jobs. Start one with `probridge ask`.".into();
    }
    let project = |job: &JobStatus| {
        job.workspace.path().file_name().map(|name| name.display().to_string()).unwrap_or_default()
    };
    let widest = |cell: &dyn Fn(&JobStatus) -> String| {
        list.jobs.iter().map(|job| cell(job).chars().count()).max().unwrap_or(0)
    };
    let (state_width, project_width) = (widest(&state), widest(&project));
    let row = |job: &JobStatus| {
        let (id, created, task) = (&job.job_id, time(job.created_at), excerpt(&job.summary, 48));
        format!(
            "{id}  {created}  {:state_width$}  {:project_width$}  {task}\n",
            state(job),
            project(job)
        )
    };
    let more =
        list.next_cursor.iter().map(|cursor| format!("For older jobs, add `--cursor {cursor}`.\n"));
    list.jobs.iter().map(row).chain(more).collect()
}

fn time(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string()
}
