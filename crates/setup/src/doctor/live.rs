//! One harmless job, which is the only proof that this account's ChatGPT can write a report.

use std::path::Path;
use std::time::Duration;

use probridge::{JobStatus, Query, Task};
use probridge_core::job::{Need, State};
use probridge_core::{Connector, JobId, Problem};

use super::Finding;
use crate::{Machine, Route};

/// Sends the job and waits for it. `notify` is given whatever the job needs from the person.
pub async fn live(
    machine: &Machine,
    folder: &Path,
    notify: impl Fn(&str),
    interrupted: impl Future<Output = ()>,
) -> Result<String, Problem> {
    let has_connector = Route::current(machine)?.connector() != Connector::None;
    let word = JobId::random().as_str().replace("pro_", "check-");
    let prompt = format!(
        "This is a connection test. Do not read, change or run anything in the project. \
         Your whole report is this one word: {word}"
    );
    let client = super::daemon::client(machine);
    let mut status = client.start(Task::new(folder, prompt)).await?;
    notify(&format!("Waiting for the test job {}.", status.job_id));
    let mut interrupted = std::pin::pin!(interrupted);
    loop {
        if let Some(outcome) = outcome(&status, &word, has_connector) {
            // A job that got no report would otherwise stay open.
            if !status.state.has_ended() {
                client.cancel(&status.job_id).await?;
            }
            return outcome.map_err(|outcome| {
                Finding::LiveTestFailed { job: status.job_id.to_string(), outcome }.into()
            });
        }
        if let Some(attention) = &status.attention {
            notify(&attention.message);
        }
        let query =
            Query::waiting(&status.job_id, Duration::from_hours(24), status.attention.clone());
        status = tokio::select! {
            status = client.status(query) => status?,
            // Left queued, it would spend a message later with no one watching.
            () = &mut interrupted => client.cancel(&status.job_id).await?,
        };
    }
}

fn outcome(status: &JobStatus, word: &str, has_connector: bool) -> Option<Result<String, String>> {
    let is_silent =
        status.attention.as_ref().is_some_and(|attention| attention.code == Need::NoReport);
    let has_word = status.report.as_ref().is_some_and(|report| report.contains(word));
    // With `read_reply`, a report may have come from the window, which proves nothing of the connector.
    let file = status.control_file.as_ref().and_then(|path| std::fs::read(path).ok());
    let is_written = file.is_some_and(|bytes| probridge_core::text::decode(&bytes).contains(word));
    Some(match (status.state, &status.error) {
        (State::Completed, _) if has_word && (is_written || !has_connector) => {
            Ok(format!("ChatGPT's report of {} came back", status.job_id))
        }
        (State::Completed, _) if has_word => {
            Err("was answered in the chat, not through the connector".into())
        }
        (State::Completed, _) => Err("came back without the word that it asked for".into()),
        (_, Some(error)) => Err(format!("failed ({}: {})", error.code, error.message)),
        (state, _) if state.has_ended() => Err(format!("ended as {state}")),
        _ if is_silent => Err("got a reply, but no report".into()),
        _ => return None,
    })
}
