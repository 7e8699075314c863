//! `next` and `reply`: a person carries the message to ChatGPT, and its answer back.

use std::io::{self, IsTerminal, Read};

use probridge::daemon::Client;
use probridge::{Error, Handover, JobId, JobStatus, Problem};
use probridge_core::{limits, model, text};

use super::clipboard;
use crate::output::{Outcome, Output};

pub async fn next(daemon: &Client, job: Option<JobId>, output: Output) -> Outcome {
    let handover = daemon.hand_over(job).await?;
    let printed = output.data(&handover, || handover.message.clone());
    let copied = io::stdout().is_terminal() && clipboard::copy(&handover.message);
    output.note(&steps(&handover, copied));
    printed
}

fn steps(handover: &Handover, copied: bool) -> String {
    let Handover { job_id, model, effort, chat, .. } = handover;
    let mut steps = vec![
        format!("In ChatGPT, open {chat}."),
        match model::is_latest(model) {
            true => format!("Select Chat, and the newest model that has the effort {effort}."),
            false => format!("Select Chat, the model {model} and the effort {effort}."),
        },
    ];
    steps.extend(
        handover.connector_name.iter().map(|name| format!("Switch on the connector \"{name}\".")),
    );
    let files = handover.attach.iter().chain(&handover.uploads);
    steps.extend(files.map(|path| format!("Attach {}.", path.display())));
    steps.push(format!(
        "Paste the message{}, and send it once.",
        if copied { " (it is on your clipboard)" } else { "" }
    ));
    if handover.needs_reply {
        steps.push(format!("Copy the answer, and run `probridge reply {job_id}`."));
    }
    let numbered: String =
        steps.iter().zip(1..).map(|(step, number)| format!("\n  {number}. {step}")).collect();
    format!(
        "\n{job_id} is now running. `probridge next {job_id}` gives its message again.{numbered}"
    )
}

pub async fn reply(daemon: &Client, job: &JobId, output: Output) -> Result<JobStatus, Problem> {
    if io::stdin().is_terminal() {
        // Refuses a wrong id before the person has pasted anything.
        daemon.status(job).await?;
        if let Some(answer) = clipboard::text() {
            output.note("Took the answer from the clipboard.");
            return daemon.reply(job, answer).await;
        }
        let end = if cfg!(windows) { "Ctrl+Z and Enter" } else { "Ctrl+D" };
        output.note(&format!("Paste ChatGPT's answer, then press {end} on a line of its own."));
    }
    daemon.reply(job, read_input(limits::CONTROL_FILE_BYTES, Error::ReplyTooLarge)?).await
}

/// All of standard input, or `too_large` as soon as it passes `limit`.
pub fn read_input(limit: usize, too_large: Error) -> Result<String, Problem> {
    let mut bytes = Vec::with_capacity(limit + 1);
    let read = io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|cause| Error::FileUnusable {
        action: "read",
        path: "standard input".into(),
        cause,
    })?;
    if bytes.len() > limit { Err(too_large.into()) } else { Ok(text::decode_owned(bytes)) }
}
