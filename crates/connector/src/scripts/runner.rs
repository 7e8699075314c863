//! The scripts that one connector has started.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use probridge_config::StateDir;
use probridge_core::text::excerpt;
use probridge_sandbox::{Host, clean_up_leftovers};
use probridge_workspace::policy::{Gate, Workspace};

use super::{Outcome, Run, Script, ScriptError, supervise};

const MAX_RUNNING: usize = 8;
const MAX_ENDED: usize = 20;
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(15);

/// A callback that records a run's outcome for one caller.
pub struct Recorder {
    /// Identifies the caller. A run calls one recorder for each tag, however often that tag joined.
    pub tag: Option<String>,
    /// Called when the run ends, before any waiter is woken.
    #[expect(clippy::type_complexity, reason = "an alias would only hide the signature")]
    pub record: Box<dyn FnOnce(&Run, &Outcome) + Send>,
}

/// The answer to starting a script.
pub struct Started {
    /// The run.
    pub run: Arc<Run>,
    /// Whether it was running already, and so may not have seen the latest edits.
    pub is_joined: bool,
}

/// Starts scripts and keeps them. Dropping it ends them all.
pub struct Runner {
    host: Arc<Host>,
    gate: Arc<Gate>,
    runs: Mutex<Vec<Arc<Run>>>,
    /// Held while starting, so that a repeated call joins the run and does not start a second.
    starting: Mutex<()>,
    is_closed: AtomicBool,
}

impl Runner {
    /// A runner for this state folder. It first ends whatever a killed connector left.
    pub fn new(state: &StateDir, host: Arc<Host>) -> Self {
        clean_up_leftovers(state);
        Self {
            host,
            gate: Arc::new(Gate::new(state.clone())),
            runs: Mutex::default(),
            starting: Mutex::default(),
            is_closed: AtomicBool::new(false),
        }
    }

    /// The environment that it runs scripts in.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Starts a script, or joins it if it is running in that workspace.
    pub fn start(
        &self,
        workspace: &Workspace,
        script: Script,
        recorder: Recorder,
    ) -> Result<Started, ScriptError> {
        let _starting = self.starting.lock();
        if self.is_closed.load(Ordering::SeqCst) {
            return Err(ScriptError::ShuttingDown);
        }
        let root = workspace.root().path();
        let running = || self.runs().into_iter().filter(|run| run.status().outcome.is_none());
        for run in running().filter(|run| run.root == root && run.script.name == script.name) {
            let mut state = run.state.lock();
            if state.is_ending || state.is_stop_requested {
                // The new run needs the port that this one still holds.
                drop(state);
                run.wait(Instant::now() + SHUTDOWN_LIMIT, |_| false);
                continue;
            }
            if state.recorders.iter().all(|other| other.tag != recorder.tag) {
                state.recorders.push(recorder);
            }
            return Ok(Started { run: run.clone(), is_joined: true });
        }
        let running: Vec<_> = running().collect();
        if running.len() >= MAX_RUNNING {
            let own = running.iter().filter(|run| run.root == root);
            let own = own.map(|run| format!("{} ({})", run.id, run.script.name)).collect();
            return Err(ScriptError::TooManyProcesses { limit: MAX_RUNNING, own });
        }

        let run = supervise::start(
            self.host.clone(),
            self.gate.clone(),
            workspace.clone(),
            script,
            recorder,
        )?;
        let mut runs = self.runs.lock();
        let mut surplus = (runs.len() - running.len()).saturating_sub(MAX_ENDED);
        runs.retain(|run| {
            let is_dropped = surplus > 0 && run.status().outcome.is_some();
            surplus -= usize::from(is_dropped);
            !is_dropped
        });
        runs.push(run.clone());
        Ok(Started { run, is_joined: false })
    }

    /// The run with this id, which must belong to the workspace.
    pub fn get(&self, workspace: &Workspace, id: &str) -> Result<Arc<Run>, ScriptError> {
        (self.runs().into_iter().find(|run| run.id == id && run.root == workspace.root().path()))
            .ok_or_else(|| ScriptError::UnknownProcess { id: excerpt(id, 40), kept: MAX_ENDED })
    }

    /// The runs that are kept, oldest first.
    pub fn runs(&self) -> Vec<Arc<Run>> {
        self.runs.lock().clone()
    }

    /// Ends every script, waits for that, and starts no more.
    pub fn shutdown(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
        drop(self.starting.lock());
        let (runs, deadline) = (self.runs(), Instant::now() + SHUTDOWN_LIMIT);
        runs.iter().for_each(|run| run.stop());
        runs.iter().for_each(|run| drop(run.wait(deadline, |_| false)));
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.shutdown();
    }
}
