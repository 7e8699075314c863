//! The tunnel's folder inside the state folder.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use probridge_config::StateDir;
use probridge_core::Problem;

use crate::error::{file_problem, problem};
use crate::state_file;

pub struct Files {
    pub settings: PathBuf,
    /// The stored key, on a system with no credential store.
    pub key: PathBuf,
    /// Held by the supervisor.
    pub lock: PathBuf,
    /// The client's locked pid file. Not used on Windows.
    pub client_lock: PathBuf,
    pub status: PathBuf,
    /// Asks the supervisor to stop, since Windows has no signal for that.
    pub stop_request: PathBuf,
    pub log: PathBuf,
    pub health_url: PathBuf,
    /// The key and the connector's secret, there only until the client has read them.
    pub temp_key: PathBuf,
    pub temp_secret: PathBuf,
}

impl Files {
    const FOLDER: &str = "tunnel";

    pub fn of(state: &StateDir) -> Self {
        let file = |name| state.path().join(Self::FOLDER).join(name);
        Self {
            settings: file("settings.json"),
            key: file("key"),
            lock: file("supervisor.lock"),
            client_lock: file("client.lock"),
            status: file("status.json"),
            stop_request: file("stop"),
            log: file("client.log"),
            health_url: file("health-url"),
            temp_key: file("handed-key"),
            temp_secret: file("handed-secret"),
        }
    }

    pub fn create(state: &StateDir) -> Result<Self, Problem> {
        state.subfolder(Self::FOLDER).map_err(problem).map(|_| Self::of(state))
    }

    /// Changes with each `tunnel setup`, even one that changed only the key.
    pub fn settings_saved_at(&self) -> Option<jiff::Timestamp> {
        self.settings.metadata().ok()?.modified().ok()?.try_into().ok()
    }

    /// Whether a client runs with no supervisor.
    pub fn has_orphan(&self) -> bool {
        // Checked twice, so that a supervisor that starts or stops meanwhile is not missed.
        !is_locked(&self.lock) && is_locked(&self.client_lock) && !is_locked(&self.lock)
    }

    pub fn client_pid(&self) -> String {
        std::fs::read_to_string(&self.client_lock).unwrap_or_default()
    }

    pub fn remove_temp_secrets(&self) -> Result<(), Problem> {
        state_file::remove(&self.temp_key)?;
        state_file::remove(&self.temp_secret).map(drop)
    }
}

/// Takes the lock if it comes free within `timeout`. Closing the file gives it up.
pub async fn lock(path: &Path, timeout: Duration) -> Result<Option<File>, Problem> {
    let failed = file_problem("lock", path);
    let mut options = probridge_core::files::private();
    let file = options.read(true).write(true).create(true).open(path).map_err(&failed)?;
    let deadline = tokio::time::Instant::now() + timeout;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::Error(cause)) => return Err(failed(cause)),
            Err(TryLockError::WouldBlock) if tokio::time::Instant::now() > deadline => {
                return Ok(None);
            }
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(25)).await,
        }
    }
}

pub fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}
