use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::{Config, ConfigError, StateDir};

/// How long an editor may leave the file empty while it saves.
const MAX_SAVE_TIME: Duration = Duration::from_millis(500);

/// `config.toml`, read afresh at each use so that an edit applies at once.
#[derive(Debug)]
pub struct ConfigFile {
    path: PathBuf,
    last: Mutex<(Vec<u8>, Arc<Config>)>,
}

impl ConfigFile {
    /// The config of this state folder.
    pub fn new(state: &StateDir) -> Self {
        Self { path: state.config_path(), last: Mutex::default() }
    }

    /// The config as it is now. A missing file gives the defaults; a broken one never does.
    ///
    /// While the bytes are unchanged this gives the same `Arc`, so callers can cache by it.
    pub fn load(&self) -> Result<Arc<Config>, ConfigError> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let mut bytes = self.read()?;
        // An editor empties or removes the file before it writes, and that must not pass for the defaults.
        let began = Instant::now();
        while bytes.is_empty() && !last.0.is_empty() && began.elapsed() < MAX_SAVE_TIME {
            std::thread::sleep(Duration::from_millis(1));
            bytes = self.read()?;
        }
        if last.0 != bytes {
            let config = Config::parse(&probridge_core::text::decode(&bytes), &self.path)?;
            *last = (bytes, Arc::new(config));
        }
        Ok(last.1.clone())
    }

    fn read(&self) -> Result<Vec<u8>, ConfigError> {
        match std::fs::read(&self.path) {
            // A link whose target is gone is a broken config, not a missing one.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && !self.path.is_symlink() => {
                Ok(Vec::new())
            }
            read => read.map_err(|cause| ConfigError::StateFolderUnusable {
                action: "read",
                path: self.path.clone(),
                cause,
            }),
        }
    }
}
