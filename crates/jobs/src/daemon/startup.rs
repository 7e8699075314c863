//! What a starting daemon and the client that started it share: the log, and the first line.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use probridge_config::StateDir;
use probridge_core::{Problem, files};

pub(super) const START_TIMEOUT: Duration = Duration::from_secs(30);
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_LOG_BYTES: u64 = 1 << 20;

pub(super) fn log_path(state: &StateDir) -> PathBuf {
    state.path().join("daemon.log")
}

pub(super) fn open_log(state: &StateDir) -> io::Result<File> {
    let path = log_path(state);
    files::open_log(&path, &path.with_added_extension("old"), MAX_LOG_BYTES)
}

/// The last step of a start: tells the client that started us how that went.
#[doc(hidden)]
pub fn announce_start(outcome: Result<(), &Problem>) {
    let line = serde_json::to_string(&outcome).expect("a problem is plain data");
    let _ = writeln!(io::stdout(), "{line}");
}
