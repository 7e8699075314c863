//! Running one git hook to its end.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::Running;

/// How a hook ended.
#[derive(Clone, Debug)]
pub struct HookOutcome {
    /// `None` if it was killed or stopped.
    pub exit_code: Option<i32>,
    /// The start and the end of what it printed, with exposed secrets masked.
    pub output: String,
    /// The never-writable paths that it made, now renamed.
    pub set_aside: Vec<PathBuf>,
}

impl Running {
    /// Waits up to `timeout` for a hook to exit, and ends all that it started.
    pub fn finish_hook(mut self, timeout: Duration) -> HookOutcome {
        let (start, mut status) = (Instant::now(), None);
        while status.is_none() && start.elapsed() < timeout && self.unguarded_path().is_none() {
            status = self.wait(Duration::from_millis(50));
        }
        let (log, set_aside) = (self.log().clone(), self.finish());
        let exit_code = status.and_then(|status| status.code());
        HookOutcome { exit_code, output: log.summary().text, set_aside }
    }
}
