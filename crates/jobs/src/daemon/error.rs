use std::io;
use std::path::PathBuf;

use probridge_core::Problem;

/// Why a daemon could not be served or reached.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum DaemonError {
    #[error("No daemon is running for {}. Start one with `probridge daemon run`; any job command also does.", path.display())]
    DaemonNotRunning { path: PathBuf },
    #[error("Cannot {action} in {}: {cause}. Check the folder's permissions, and any sandbox around this program.", path.display())]
    DaemonUnreachable { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("The daemon did not start: {cause}. See {}, or run `probridge daemon run` to watch it.", log.display())]
    DaemonDidNotStart { cause: io::Error, log: PathBuf },
    #[error(
        "The daemon gave no answer ({0}). Jobs are kept: list them to see whether the request was \
         carried out. If this goes on, end the process whose id is in the state folder's daemon.pid."
    )]
    DaemonLost(Box<dyn std::error::Error + Send + Sync>),
    #[error(
        "The running daemon (version {version}, pid {pid}) speaks another protocol. Restart this \
         program if ProBridge was upgraded, or run `probridge daemon stop`."
    )]
    DaemonIncompatible { version: String, pid: u32 },
}

impl From<DaemonError> for Problem {
    fn from(error: DaemonError) -> Self {
        Self::of(&error)
    }
}

pub(crate) enum CallError {
    /// The daemon was stopping or starting, and another try may work.
    Transient(Problem),
    Permanent(Problem),
}
