//! Looking at the tunnel, and stopping it, from another process.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use probridge_core::Problem;
use serde::{Deserialize, Serialize};

use super::files::{Files, is_locked, lock};
use super::health::Health;
use super::{TunnelError, TunnelId, TunnelSettings};
use crate::{Machine, state_file};

/// What the supervisor writes about itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// The supervisor's process id.
    pub pid: u32,
    /// The client's, while there is one.
    pub client_pid: Option<u32>,
    /// Where the connector is served.
    pub connector_url: String,
    /// When the settings that it runs with were saved.
    pub settings_saved_at: Option<Timestamp>,
    /// How often the client has been started again.
    pub restarts: u32,
    /// The reason for the last restart.
    pub last_failure: Option<String>,
}

/// The tunnel's connection state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TunnelState {
    /// Nothing is running.
    Stopped,
    /// The supervisor was killed, and its client runs on with no connector.
    Orphaned,
    /// What runs was started before the last `tunnel setup`.
    Outdated,
    /// The client is starting, or waiting to be started again.
    Starting,
    /// The client reaches the connector, but OpenAI has not answered it lately.
    Ready,
    /// ChatGPT can call the connector.
    Connected,
}

/// The tunnel as it is now.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TunnelStatus {
    /// The tunnel that is set up.
    pub tunnel_id: TunnelId,
    /// Its state.
    pub state: TunnelState,
    /// The running supervisor.
    #[serde(flatten)]
    pub run: Option<Run>,
    /// The client's log.
    pub log: PathBuf,
    /// Why it is not [`TunnelState::Connected`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}

impl TunnelStatus {
    /// Asks the running client, if there is one.
    pub async fn read(machine: &Machine) -> Result<Self, Problem> {
        let tunnel_id = TunnelSettings::require(machine)?.id;
        let files = Files::of(&machine.state);
        let is_supervised = Self::is_supervised(machine);
        let run = if is_supervised { state_file::load(&files.status)? } else { None };
        let is_outdated = |run: &Run| run.settings_saved_at != files.settings_saved_at();
        let (state, error) = match is_supervised {
            true if run.as_ref().is_some_and(is_outdated) => {
                (TunnelState::Outdated, Some(TunnelError::TunnelOutdated))
            }
            true => probe(&files, run.as_ref()).await,
            false if files.has_orphan() => (
                TunnelState::Orphaned,
                Some(TunnelError::TunnelOrphaned { pid: files.client_pid() }),
            ),
            false => (TunnelState::Stopped, Some(TunnelError::TunnelNotRunning)),
        };
        Ok(Self { tunnel_id, state, run, log: files.log, problem: error.map(Problem::from) })
    }

    /// Whether a supervisor is running.
    pub(crate) fn is_supervised(machine: &Machine) -> bool {
        is_locked(&Files::of(&machine.state).lock)
    }

    /// Whether a supervisor is running, or an orphaned client.
    pub(crate) fn is_running(machine: &Machine) -> bool {
        Self::is_supervised(machine) || Files::of(&machine.state).has_orphan()
    }
}

async fn probe(files: &Files, run: Option<&Run>) -> (TunnelState, Option<TunnelError>) {
    let log = files.log.clone();
    let detail = match Health::from_file(&files.health_url) {
        None => match run.and_then(|run| run.last_failure.as_ref()) {
            Some(failure) => format!("tunnel-client is being restarted, since {failure}"),
            None => "tunnel-client is starting".into(),
        },
        Some(health) => match health.readiness().await {
            Err(reason) => reason,
            Ok(()) if health.has_polled_recently().await => return (TunnelState::Connected, None),
            Ok(()) => return (TunnelState::Ready, Some(TunnelError::TunnelNotConnected { log })),
        },
    };
    (TunnelState::Starting, Some(TunnelError::TunnelNotReady { detail, log }))
}

/// Stops the tunnel, however it was started, and waits for it. Says whether it was running.
pub async fn stop(machine: &Machine) -> Result<bool, Problem> {
    let files = Files::of(&machine.state);
    if !files.lock.exists() {
        return Ok(false);
    }
    let was_running = TunnelStatus::is_running(machine);
    for _ in 0..30 {
        if let Some(_held) = lock(&files.lock, Duration::from_millis(500)).await? {
            #[cfg(unix)]
            super::pid_lock::kill_orphaned_client(&files).await?;
            state_file::remove(&files.stop_request)?;
            return files.remove_temp_secrets().map(|()| was_running);
        }
        // Rewritten each time, since a supervisor that is just starting clears old requests.
        state_file::write(&files.stop_request, "")?;
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    let pid = state_file::load::<Run>(&files.status)?.unwrap_or_default().pid.to_string();
    Err(TunnelError::TunnelStuck { pid }.into())
}
