//! Keeping one client running for as long as the connector is served.

use std::convert::Infallible;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use probridge_core::Problem;
use tokio::time::{Instant, sleep};

use super::client::{Client, Endpoint, Launch};
use super::files::{Files, lock};
use super::health::Health;
use super::log::ClientLog;
use super::status::Run;
use super::{TunnelError, TunnelId, TunnelKey, TunnelSettings};
use crate::{Machine, state_file};

const MIN_RESTART_DELAY: Duration = Duration::from_secs(1);
const MAX_RESTART_DELAY: Duration = Duration::from_secs(60);

/// How often to look at a client that is starting, and at one that is ready.
const STARTING_POLL_INTERVAL: Duration = Duration::from_millis(100);
const READY_POLL_INTERVAL: Duration = Duration::from_secs(2);

/// A change of state to show to the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The client reaches the connector.
    Ready,
    /// OpenAI has answered the client, which proves the id and the key.
    Connected,
    /// The client is gone, and will be started again.
    Restarting {
        /// What went wrong.
        reason: String,
        /// How long until the next start.
        delay: Duration,
    },
}

/// The one supervisor of a state folder's tunnel.
pub struct Supervisor<'a> {
    machine: &'a Machine,
    id: TunnelId,
    key: TunnelKey,
    program: PathBuf,
    files: Files,
    /// How long the client may stay unready before it is restarted.
    ready_timeout: Duration,
    _lock: File,
}

/// How one client's run ended.
struct Failure {
    reason: String,
    /// Whether it got as far as accepting its settings.
    had_started: bool,
    ready_for: Duration,
}

impl<'a> Supervisor<'a> {
    /// Loads the settings and the key, and takes the supervisor lock.
    pub async fn acquire(
        machine: &'a Machine,
        client: Option<PathBuf>,
        ready_timeout: Duration,
    ) -> Result<Self, Problem> {
        let mut settings = TunnelSettings::require(machine)?;
        settings.client = client.or(settings.client);
        let program = settings.find_client(machine)?;
        let key = TunnelKey::load(machine)?;
        let files = Files::create(&machine.state)?;
        // `tunnel status` holds the lock for an instant.
        let held = lock(&files.lock, Duration::from_millis(500)).await?;
        let _lock = held.ok_or(TunnelError::TunnelAlreadyRunning)?;
        for stale in [&files.stop_request, &files.status, &files.health_url] {
            state_file::remove(stale)?;
        }
        Ok(Self { machine, id: settings.id, key, program, files, ready_timeout, _lock })
    }

    /// Runs until `shutdown` resolves or [`stop`](super::stop) is called, and leaves no client.
    ///
    /// A client that refuses its very first start is an error, since trying again cannot help.
    pub async fn run(
        &self,
        endpoint: &Endpoint,
        shutdown: impl Future<Output = ()>,
        report: impl Fn(Event),
    ) -> Result<(), Problem> {
        let mut client = None;
        let stop_requested = async {
            while !self.files.stop_request.exists() {
                sleep(Duration::from_millis(500)).await;
            }
        };
        let outcome = tokio::select! {
            biased;
            () = shutdown => Ok(()),
            () = stop_requested => Ok(()),
            Err(problem) = self.keep_running(endpoint, &mut client, &report) => Err(problem),
        };
        if let Some(client) = client {
            client.stop().await;
        }
        self.files.remove_temp_secrets()?;
        state_file::remove(&self.files.status)?;
        outcome
    }

    async fn keep_running(
        &self,
        endpoint: &Endpoint,
        slot: &mut Option<Client>,
        report: &impl Fn(Event),
    ) -> Result<Infallible, Problem> {
        let files = &self.files;
        let launch = Launch::new(self.machine, &self.program, &self.id, endpoint, files);
        let log =
            Arc::new(ClientLog::new(files.log.clone(), [self.key.expose(), &endpoint.secret]));
        let mut run = Run {
            pid: std::process::id(),
            connector_url: endpoint.url.clone(),
            settings_saved_at: files.settings_saved_at(),
            ..Run::default()
        };
        let mut delay = Duration::ZERO;
        loop {
            state_file::write(&files.temp_key, self.key.expose())?;
            state_file::write(&files.temp_secret, &endpoint.secret)?;
            let client = slot.insert(launch.start(files, &log).await?);
            run.client_pid = client.pid();
            state_file::save(&files.status, &run)?;

            let failure = self.watch(client, report).await?;
            let reason = log.redact(&failure.reason);
            if let Some(client) = slot.take() {
                client.stop().await;
            }
            if !failure.had_started && run.restarts == 0 {
                return Err(launch.failure(reason).into());
            }
            files.remove_temp_secrets()?;
            state_file::remove(&files.health_url)?;
            run.restarts += 1;
            (run.client_pid, run.last_failure) = (None, Some(reason.clone()));
            state_file::save(&files.status, &run)?;
            delay = next_delay(delay, failure.ready_for);
            report(Event::Restarting { reason, delay });
            sleep(delay).await;
        }
    }

    /// Returns when the client has ended, or has been unready for too long.
    async fn watch(
        &self,
        client: &mut Client,
        report: &impl Fn(Event),
    ) -> Result<Failure, Problem> {
        let mut health = None;
        let mut first_ready = None;
        let mut last_ready = Instant::now();
        let mut is_connected = false;
        let reason = loop {
            let exit_reason = client.exit_reason().await;
            if health.is_none() {
                health = Health::from_file(&self.files.health_url);
                if health.is_some() {
                    // It reads its secrets before it opens the health server.
                    self.files.remove_temp_secrets()?;
                }
            }
            let readiness = match (exit_reason, &health) {
                (Some(reason), _) => break reason,
                (None, Some(health)) => health.readiness().await.map(|()| health),
                (None, None) => Err("it opened no health server".into()),
            };
            match readiness {
                Ok(health) => {
                    last_ready = Instant::now();
                    if first_ready.is_none() {
                        first_ready = Some(last_ready);
                        report(Event::Ready);
                    }
                    if !is_connected && health.has_polled_recently().await {
                        is_connected = true;
                        report(Event::Connected);
                    }
                }
                Err(why) if last_ready.elapsed() > self.ready_timeout => {
                    break format!(
                        "it was not ready for {} s: {why}",
                        self.ready_timeout.as_secs()
                    );
                }
                Err(_) => {}
            }
            sleep(if first_ready.is_some() { READY_POLL_INTERVAL } else { STARTING_POLL_INTERVAL })
                .await;
        };
        let ready_for = first_ready.map_or(Duration::ZERO, |first| last_ready - first);
        Ok(Failure { reason, had_started: health.is_some(), ready_for })
    }
}

/// Doubles after each short run, and starts over after a steady one.
fn next_delay(last: Duration, ready_for: Duration) -> Duration {
    match ready_for >= MAX_RESTART_DELAY {
        true => MIN_RESTART_DELAY,
        false => (last * 2).clamp(MIN_RESTART_DELAY, MAX_RESTART_DELAY),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_doubles_to_a_minute_and_a_steady_run_resets_it() {
        let delays = std::iter::successors(Some(Duration::ZERO), |&last| {
            Some(next_delay(last, Duration::from_secs(59)))
        });
        let seconds: Vec<_> = delays.skip(1).take(8).map(|delay| delay.as_secs()).collect();
        assert_eq!(seconds, [1, 2, 4, 8, 16, 32, 60, 60]);
        assert_eq!(next_delay(MAX_RESTART_DELAY, Duration::from_secs(60)), MIN_RESTART_DELAY);
    }
}
