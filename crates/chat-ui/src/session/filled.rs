//! What has been put in a composer, kept on disk since a draft outlives the daemon.
//!
//! It tells our own text from the person's edit of it, and says which messages they may have sent.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use probridge_core::JobId;
use probridge_core::driver::DriverError;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::REMEMBERED_JOBS;
use crate::Result;
use crate::screen::as_edited;

const FILE: &str = "window-filled.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// Oldest first.
    messages: Vec<Message>,
}

#[derive(Serialize, Deserialize)]
struct Message {
    job: JobId,
    sha256: String,
    /// We have neither taken it back nor seen it sent.
    loose: bool,
}

/// The file is read at each use, which is only when there is a message to fill or a draft to judge.
pub(super) struct Filled(PathBuf);

impl Filled {
    pub fn in_folder(state_dir: &Path) -> Self {
        Self(state_dir.join(FILE))
    }

    /// Whether `text` is a message exactly as we filled it. In any doubt it is the person's.
    pub fn is_ours(&self, text: &str) -> bool {
        let sha256 = digest(text);
        self.load().is_ok_and(|messages| messages.iter().any(|it| it.sha256 == sha256))
    }

    /// Whether the person may have sent this job's message.
    pub fn is_loose(&self, job: &JobId) -> Result<bool> {
        Ok(self.load()?.iter().any(|it| it.loose && it.job == *job))
    }

    /// Has to succeed before the text goes in.
    pub fn note(&self, job: &JobId, text: &str) -> Result<()> {
        let mut messages = self.load()?;
        messages.retain(|it| it.job != *job);
        if messages.len() >= REMEMBERED_JOBS {
            messages.remove(messages.iter().position(|it| !it.loose).unwrap_or(0));
        }
        messages.push(Message { job: job.clone(), sha256: digest(text), loose: true });
        self.save(messages)
    }

    /// Notes that what became of the message is known. If that fails, it only costs a search.
    pub fn settle(&self, job: &JobId) {
        let settled = self.load().and_then(|mut messages| {
            messages.iter_mut().filter(|it| it.job == *job).for_each(|it| it.loose = false);
            self.save(messages)
        });
        settled.unwrap_or_else(|error| log::warn!("{error}"));
    }

    fn load(&self) -> Result<Vec<Message>> {
        let bytes = match std::fs::read(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            read => read.map_err(|error| self.unusable(error))?,
        };
        let stored: Stored = serde_json::from_str(&probridge_core::text::decode(&bytes))
            .map_err(|error| self.unusable(error))?;
        match stored.version {
            VERSION => Ok(stored.messages),
            other => Err(self.unusable(format!("it is of version {other}"))),
        }
    }

    fn save(&self, messages: Vec<Message>) -> Result<()> {
        let write = || -> io::Result<()> {
            // A temporary file is made private.
            let mut file = tempfile::NamedTempFile::new_in(self.0.with_file_name(""))?;
            file.write_all(&serde_json::to_vec(&Stored { version: VERSION, messages })?)?;
            file.as_file().sync_data()?;
            Ok(file.persist(&self.0).map(drop)?)
        };
        write().map_err(|error| self.unusable(error))
    }

    fn unusable(&self, cause: impl std::fmt::Display) -> DriverError {
        let path = self.0.display();
        DriverError::PermissionMissing {
            fix: format!(
                "It cannot use {path}: {cause}. Cancel any queued job that you sent yourself, then \
                 remove that file and check that its folder is writable."
            ),
        }
    }
}

fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(as_edited(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_exact_text_is_ours_and_a_broken_file_stops_the_next_fill() {
        let (folder, job) = (tempfile::tempdir().unwrap(), JobId::random());
        Filled::in_folder(folder.path()).note(&job, "a  secret\n").unwrap();
        let filled = Filled::in_folder(folder.path());
        assert!(filled.is_ours("a\u{a0} secret") && !filled.is_ours("a  secret!"));
        assert!(!std::fs::read_to_string(&filled.0).unwrap().contains("secret"));
        assert_eq!(filled.is_loose(&job), Ok(true));
        filled.settle(&job);
        assert_eq!(filled.is_loose(&job), Ok(false));

        std::fs::write(&filled.0, "{").unwrap();
        assert!(filled.is_loose(&job).is_err() && filled.note(&job, "a").is_err());
        assert!(!filled.is_ours("a  secret"));
    }
}
