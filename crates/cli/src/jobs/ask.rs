use std::path::PathBuf;

use probridge::Task;
use probridge::daemon::Client;
use probridge_core::limits;
use probridge_mcp::agent::status_json;

use super::{by_hand, render, wait};
use crate::output::{Outcome, Output};

#[derive(clap::Args)]
pub struct Args {
    /// The task, or `-` to read it from standard input
    prompt: String,
    /// Attach a file, folder or glob, from the workspace's root. A leading `!` leaves matches out
    #[arg(long = "file", value_name = "GLOB")]
    files: Vec<String>,
    /// The project's folder
    #[arg(long, value_name = "DIR", default_value = ".")]
    workspace: PathBuf,
    /// Follow up in this job's chat
    #[arg(long, value_name = "JOB")]
    after: Option<String>,
    /// The model for this job and its follow-ups, as ChatGPT's picker names it, or `latest`
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The effort for this job, as ChatGPT's picker names it
    #[arg(long, value_name = "NAME")]
    effort: Option<String>,
    /// Print the job, and do not wait for its report
    #[arg(long)]
    no_wait: bool,
    /// Show the message and each file's size, and queue nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, daemon: &Client, output: Output) -> Outcome {
    let prompt = match args.prompt.as_str() {
        "-" => by_hand::read_input(limits::PROMPT_BYTES, probridge::Error::PromptTooLarge)?,
        _ => args.prompt,
    };
    let mut task = Task::new(args.workspace, prompt).files(args.files);
    if let Some(parent) = &args.after {
        task = task.after(&super::id(parent)?);
    }
    if let Some(model) = args.model {
        task = task.model(model);
    }
    if let Some(effort) = args.effort {
        task = task.effort(effort);
    }
    if args.dry_run {
        let preview = daemon.preview(task).await?;
        return output.data(&preview, || render::preview(&preview));
    }
    let job = daemon.start(task).await?;
    if args.no_wait {
        return output.data(&status_json(&job), || render::job(&job));
    }
    let id = &job.job_id;
    let verb = if job.duplicate { "Already asked as" } else { "Queued" };
    output.note(&format!(
        "{verb} {id}. It goes on if you leave; `probridge show {id} --wait` comes back to it."
    ));
    let status = wait::until_ended(daemon, id, output).await?;
    // The report alone goes to standard output, so that it can be piped.
    output.note(render::facts(&status).trim_end());
    output
        .data(&status_json(&status), || status.report.clone().unwrap_or_default())
        .map(|_| wait::exit_code(&status))
}
