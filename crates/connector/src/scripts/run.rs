//! One started script, as callers see it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use probridge_sandbox::process::{Log, Mask};

use super::{Recorder, Script};

/// Why a script is no longer running.
#[derive(Clone, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    /// By itself, with this exit code. A signal counts as 128 plus its number, as in a shell.
    Exited(i32),
    /// A caller, or the connector's exit, stopped it.
    Stopped,
    /// It ran for this long, which is its limit.
    TimedOut(Duration),
    /// The config no longer allows all that it could reach.
    AccessChanged,
    /// The user replaced this guarded file, which took the guard off it.
    GuardLost(PathBuf),
}

/// How a script ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Why.
    pub ending: Ending,
    /// How long it ran.
    pub took: Duration,
    /// The never-writable paths that it made, now renamed.
    pub set_aside: Vec<PathBuf>,
}

impl Outcome {
    /// The exit code, if it ended by itself.
    pub fn exit_code(&self) -> Option<i32> {
        match self.ending {
            Ending::Exited(code) => Some(code),
            _ => None,
        }
    }
}

/// What is known of a script at one moment.
#[derive(Clone, Debug, Default)]
pub struct RunStatus {
    /// Where a preview listens, while it runs.
    pub url: Option<String>,
    /// Set once all of its processes are gone, its log is whole, and its recorders have run.
    pub outcome: Option<Outcome>,
}

/// A script that was started.
pub struct Run {
    /// The handle that callers know it by.
    pub id: String,
    /// What runs.
    pub script: Script,
    /// The root of its workspace.
    pub root: PathBuf,
    /// What it has printed.
    pub log: Arc<Log>,
    /// The mask for the secrets that it can read.
    pub mask: Arc<Mask>,
    /// Whether the system confines it.
    pub is_confined: bool,
    pub(crate) state: Mutex<State>,
    pub(crate) changed: Condvar,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) status: RunStatus,
    pub(crate) is_stop_requested: bool,
    /// Its processes are ending or have ended, so no call may join it.
    pub(crate) is_ending: bool,

    pub(crate) recorders: Vec<Recorder>,
}

impl Run {
    /// Its current status.
    pub fn status(&self) -> RunStatus {
        self.state.lock().status.clone()
    }

    /// Waits until it has ended, `is_enough` holds, or the deadline has come.
    pub fn wait(&self, deadline: Instant, is_enough: impl Fn(&RunStatus) -> bool) -> RunStatus {
        let mut state = self.state.lock();
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            if state.status.outcome.is_some() || left.is_zero() || is_enough(&state.status) {
                return state.status.clone();
            }
            // `is_enough` may look at the log, which wakes no one.
            self.changed.wait_for(&mut state, left.min(Duration::from_millis(100)));
        }
    }

    /// Asks for all of its processes to be ended. [`Run::wait`] tells when they are.
    pub fn stop(&self) {
        self.state.lock().is_stop_requested = true;
    }
}
