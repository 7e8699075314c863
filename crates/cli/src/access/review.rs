//! `changes`, `undo` and `audit`.

use std::fmt::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use probridge_config::StateDir;
use probridge_core::Problem;
use probridge_workspace::audit;
use probridge_workspace::journal::{Change, ChangedFile, Event, Filter, Journal};
use serde_json::json;

use super::{grants, one_line, when};
use crate::output::{Outcome, Output};

const FILES_LISTED: usize = 10;

#[derive(clap::Args)]
pub struct Changes {
    /// A job's id or a change's id
    #[arg(value_name = "JOB|CHANGE")]
    target: Option<String>,
    #[command(flatten)]
    scope: Scope,
    /// Show the combined diff of all that is listed. With an id, this is the default
    #[arg(long)]
    diff: bool,
    /// List at most this many, the latest [default: 50, or all with an id or --since]
    #[arg(long, value_name = "COUNT")]
    limit: Option<u32>,
}

#[derive(clap::Args)]
pub struct Undo {
    /// A job's id or a change's id
    #[arg(value_name = "JOB|CHANGE", required_unless_present = "since")]
    target: Option<String>,
    #[command(flatten)]
    scope: Scope,
}

#[derive(clap::Args)]
pub struct Audit {
    /// Only the calls credited to this job, or those that made this change
    #[arg(value_name = "JOB|CHANGE")]
    target: Option<String>,
    #[command(flatten)]
    scope: Scope,
    /// List at most this many, the latest
    #[arg(long, value_name = "COUNT", default_value_t = 100)]
    limit: usize,
}

#[derive(clap::Args)]
struct Scope {
    /// Only from this time on: an age such as 2h, a local time such as 14:30, or a date
    #[arg(long, value_name = "TIME", value_parser = when::parse)]
    since: Option<Timestamp>,
    /// Only in this folder [default: every project]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
}

impl Scope {
    fn filter(self, target: Option<String>) -> Result<Filter, Problem> {
        let target = target.map(|target| target.trim().to_lowercase());
        let (id, tag) = match target {
            Some(id) if id.starts_with("chg_") => (Some(id), None),
            tag => (None, tag),
        };
        let workspace = self.workspace.as_deref().map(grants::absolute).transpose()?;
        Ok(Filter { id, tag, workspace, since: self.since, ..Filter::default() })
    }
}

pub fn changes(state: StateDir, args: Changes, output: Output) -> Outcome {
    let journal = Journal::new(state);
    journal.recover()?;
    let with_diff = args.diff || args.target.is_some();
    let limit = args.limit.or((args.target.is_none() && args.scope.since.is_none()).then_some(50));
    let filter = Filter { limit, ..args.scope.filter(args.target)? };
    let (changes, events) = (journal.changes(&filter)?, journal.events(&filter)?);
    let diff = with_diff.then(|| journal.diff(&changes)).transpose()?;
    let mut data = json!({ "changes": changes, "events": events });
    if let Some(diff) = &diff {
        data["changedFiles"] = json!(ChangedFile::net(&changes));
        data["diff"] = json!(diff);
    }
    output.data(&data, || {
        let events = events.iter().map(|recorded| {
            let what = match &recorded.event {
                Event::Commit { commit, subject } => format!("commit {commit:.12} {subject}"),
                Event::Push { remote, branch, .. } => format!("push {branch} to {remote}"),
                Event::Check { script, exit_code: Some(code), .. } => {
                    format!("check {script}, exit code {code}")
                }
                Event::Check { script, .. } => format!("check {script}, stopped"),
            };
            (recorded.time, format!("{}  {}\n", one_line(what), recorded.origin.workspace))
        });
        let mut rows: Vec<_> =
            changes.iter().map(|change| (change.time, describe(change))).chain(events).collect();
        rows.sort_by_key(|(time, _)| *time);
        let text: String =
            rows.iter().map(|(time, row)| format!("{}  {row}", when::show(*time))).collect();
        match text.is_empty() {
            true => "No changes are recorded for that. They are kept for 30 days.".into(),
            false => text + "\n" + diff.as_deref().unwrap_or_default(),
        }
    })
}

pub fn undo(state: StateDir, args: Undo, output: Output) -> Outcome {
    let journal = Journal::new(state);
    let filter = args.scope.filter(args.target)?;
    let has_commits = journal
        .events(&filter)?
        .iter()
        .any(|recorded| matches!(recorded.event, Event::Commit { .. }));
    let undone = journal.undo(&filter)?;
    output.data(&undone, || {
        let undo = &undone.change;
        let mut notes = String::new();
        for root in &undone.skipped_workspaces {
            let _ = writeln!(notes, "Skipped {}, which is gone.", one_line(root.display()));
        }
        if has_commits {
            notes += "Commits are never rewritten, so the restored files show as changes in git.\n";
        }
        match undo.files().is_empty() {
            true => format!("The files are already as they were.\n{notes}"),
            false => {
                format!("{}{notes}To take this back: probridge undo {}", describe(undo), undo.id)
            }
        }
    })
}

fn describe(change: &Change) -> String {
    let Change { id, action, origin, undone_by, .. } = change;
    let tag = origin.tag.as_ref().map(|tag| format!("  {tag}")).unwrap_or_default();
    let undone = if undone_by.is_some() { "  (undone)" } else { "" };
    let mut text = format!("{id}  {action}  {}{tag}{undone}\n", origin.workspace);
    let files = change.files();
    for file in files.iter().take(FILES_LISTED) {
        let _ = writeln!(text, "    {:8}  {}", file.kind, one_line(&file.path));
    }
    if files.len() > FILES_LISTED {
        let _ = writeln!(text, "    and {} more", files.len() - FILES_LISTED);
    }
    text
}

pub fn audit(state: StateDir, args: Audit, output: Output) -> Outcome {
    let filter = args.scope.filter(args.target)?;
    let mut calls = audit::Audit::new(state).entries()?;
    calls.retain(|call| {
        let is_in = |folder: &String| {
            call.workspace
                .as_ref()
                .is_some_and(|path| std::path::Path::new(path).starts_with(folder))
        };
        filter.since.is_none_or(|since| call.time >= since)
            && (filter.id.is_none() || call.change_id == filter.id)
            && (filter.tag.is_none() || call.tag == filter.tag)
            && filter.workspace.as_ref().is_none_or(is_in)
    });
    calls.drain(..calls.len().saturating_sub(args.limit));
    output.data(&json!({ "calls": calls }), || {
        let rows = calls.iter().map(|call| {
            let details: Vec<_> = call
                .workspace
                .iter()
                .chain(&call.tag)
                .chain(&call.targets)
                .map(String::as_str)
                .collect();
            one_line(format!(
                "{}  {:18}  {}  {}",
                when::show(call.time),
                call.tool,
                call.outcome,
                details.join("  ")
            )) + "\n"
        });
        if calls.is_empty() { "No calls are logged for that.".into() } else { rows.collect() }
    })
}
