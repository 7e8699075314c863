//! A record of each run, from which the next connector cleans up after one that was killed.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use probridge_config::StateDir;
use probridge_core::files::write_atomically;
use serde::{Deserialize, Serialize};

use crate::SandboxError;
use crate::error::failed;
use crate::placeholder::Placeholder;
use crate::process::Marker;

const FOLDER: &str = "running-scripts";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Contents {
    version: u32,
    placeholders: Vec<Placeholder>,
    temp: Option<PathBuf>,
}

/// A file named by the run's marker, locked for as long as its connector lives. Dropping it
/// removes the run's placeholders and temporary folder.
pub(crate) struct RunRecord {
    path: PathBuf,
    contents: Contents,
    held: Vec<File>,
    _lock: File,
}

impl RunRecord {
    /// Records a run, and then makes its placeholders.
    pub(crate) fn begin(
        state: &StateDir,
        marker: &Marker,
        placeholders: Vec<Placeholder>,
        temp: Option<PathBuf>,
    ) -> Result<Self, SandboxError> {
        let folder = state.subfolder(FOLDER)?;
        let path = folder.join(marker.as_str());
        let contents = Contents { version: VERSION, placeholders, temp };
        let json =
            serde_json::to_vec(&contents).map_err(|cause| failed("write", &path)(cause.into()))?;
        // Locked before the rename, or another connector could take it for a leftover.
        let lock = write_atomically(&path, &json, File::lock).map_err(failed("write", &path))?;
        let mut record = Self { path, contents, held: Vec::new(), _lock: lock };
        for placeholder in &record.contents.placeholders {
            record.held.extend(placeholder.hold().map_err(failed("guard", &placeholder.path()))?);
        }
        Ok(record)
    }
}

impl Drop for RunRecord {
    fn drop(&mut self) {
        // Closing would not do: a child that another thread has just forked shares the locks.
        self.held.iter().for_each(|held| drop(held.unlock()));
        // What cannot be removed is harmless: an empty folder, or files of the script's own.
        self.contents.placeholders.iter().for_each(|placeholder| drop(placeholder.release()));
        self.contents.temp.iter().for_each(|temp| drop(std::fs::remove_dir_all(temp)));
        drop(std::fs::remove_file(&self.path));
    }
}

/// Ends the processes and removes the files that killed connectors left. Runs of living connectors
/// are not touched.
pub fn clean_up_leftovers(state: &StateDir) {
    for entry in state.path().join(FOLDER).read_dir().into_iter().flatten().flatten() {
        let claim = || {
            let marker = Marker::parse(entry.file_name().to_str()?)?;
            let lock = File::options().read(true).write(true).open(entry.path()).ok()?;
            lock.try_lock().ok()?;
            marker.kill_leftovers();
            let contents: Contents = serde_json::from_reader(io::BufReader::new(&lock)).ok()?;
            (contents.version == VERSION).then(|| RunRecord {
                path: entry.path(),
                contents,
                held: Vec::new(),
                _lock: lock,
            })
        };
        drop(claim());
    }
}
