//! The job commands. Each is a call to the daemon, which they start when it is not running.

mod ask;
mod by_hand;
mod clipboard;
mod render;
mod wait;

use std::path::PathBuf;

use probridge::daemon::{Client, Launcher};
use probridge::{JobId, JobStatus, ListQuery, Problem, RootRules, StateDir};
use probridge_mcp::agent::{list_json, status_json};

use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Hand a task to ChatGPT, and wait for its report
    Ask(ask::Args),
    /// List jobs, newest first
    Jobs {
        /// Only this workspace's jobs
        #[arg(long, value_name = "DIR")]
        workspace: Option<PathBuf>,
        /// Go on from where an earlier list was cut
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Show a job and its report
    Show {
        /// The job's id
        job: String,
        /// Wait for the job to end
        #[arg(long)]
        wait: bool,
    },
    /// Cancel a job, and press Stop where the driver can
    Cancel {
        /// The job's id
        job: String,
    },
    /// Queue a job's task anew, and cancel the job if it has not ended
    Retry {
        /// The job's id
        job: String,
    },
    /// Say whether a message whose send is unconfirmed reached ChatGPT
    #[command(group = clap::ArgGroup::new("answer").required(true))]
    Resolve {
        /// The job's id
        job: String,
        /// The message is in ChatGPT
        #[arg(long, group = "answer")]
        sent: bool,
        /// It is not, so send it
        #[arg(long, group = "answer")]
        not_sent: bool,
    },
    /// Let a stopped queue go on, and try each queued job now
    Resume,
    /// Give the next message to paste into ChatGPT, and mark its job running
    Next {
        /// Give this job's message, even if it was given before
        job: Option<String>,
    },
    /// Complete a job with ChatGPT's answer, from the clipboard or piped in
    Reply {
        /// The job's id
        job: String,
    },
    #[command(hide = true)]
    HoldClipboard,
}

pub async fn run(command: Command, output: Output) -> Outcome {
    let daemon = daemon()?;
    let show = |status: JobStatus| output.data(&status_json(&status), || render::job(&status));
    match command {
        Command::Ask(args) => ask::run(args, &daemon, output).await,
        Command::Jobs { workspace, cursor } => {
            let rules = RootRules::for_user(state_dir()?.path());
            let workspace = workspace
                .map(|path| rules.check(&path))
                .transpose()
                .map_err(|error| Problem::of(&error))?;
            let list = daemon.list(ListQuery { workspace, cursor }).await?;
            output.data(&list_json(&list), || render::list(&list))
        }
        Command::Show { job, wait: false } => show(daemon.status(&id(&job)?).await?),
        Command::Show { job, wait: true } => {
            let status = wait::until_ended(&daemon, &id(&job)?, output).await?;
            output
                .data(&status_json(&status), || render::job(&status))
                .map(|_| wait::exit_code(&status))
        }
        Command::Cancel { job } => show(daemon.cancel(&id(&job)?).await?),
        Command::Retry { job } => {
            let old = id(&job)?;
            let new = daemon.retry(&old).await?;
            if daemon.cancel(&old).await?.chatgpt_may_be_working == Some(true) {
                output.note(&format!(
                    "ChatGPT may still be working on {old}: press Stop in its chat."
                ));
            }
            show(new)
        }
        Command::Resolve { job, sent, .. } => show(daemon.resolve(&id(&job)?, sent).await?),
        Command::Resume => {
            daemon.resume().await?;
            output.data(&serde_json::json!({ "resumed": true }), || "The queue goes on.".into())
        }
        Command::Next { job } => {
            by_hand::next(&daemon, job.as_deref().map(id).transpose()?, output).await
        }
        Command::Reply { job } => show(by_hand::reply(&daemon, &id(&job)?, output).await?),
        Command::HoldClipboard => Ok(clipboard::hold()),
    }
}

pub fn state_dir() -> Result<StateDir, Problem> {
    StateDir::from_env().map_err(|error| Problem::of(&error))
}

/// A client that starts the daemon on demand.
pub fn daemon() -> Result<Client, Problem> {
    Ok(Client::new(state_dir()?, Launcher::this_program()))
}

fn id(text: &str) -> Result<JobId, Problem> {
    text.parse().map_err(|error| Problem::of(&error))
}
