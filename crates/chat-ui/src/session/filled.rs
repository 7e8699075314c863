//! What has been put in a composer, kept on disk since a draft outlives the daemon.
//!
//! It tells our own text from the person's edit of it, and says which messages they may have sent.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use probridge_core::JobId;
use probridge_core::driver::DriverError;
use probridge_core::files::write_atomically;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::REMEMBERED_JOBS;
use crate::Result;
use crate::screen::{as_edited, without_chip};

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
    /// The connector whose chip was to go with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chip: Option<String>,
    /// We have neither taken it back nor seen it sent.
    #[serde(rename = "loose")]
    unsettled: bool,
}

/// The file is read at each use, which is only when there is a message to fill or a draft to judge.
pub(super) struct Filled(PathBuf);

impl Filled {
    pub fn in_folder(state_dir: &Path) -> Self {
        Self(state_dir.join(FILE))
    }

    /// Whether `text` is a message exactly as we filled it, our connector's chip, or both. In any
    /// doubt it is the person's.
    pub fn is_ours(&self, text: &str) -> bool {
        let Ok(messages) = self.load() else { return false };
        let is_message = |text: &str| {
            let sha256 = digest(text);
            messages.iter().any(|it| it.sha256 == sha256)
        };
        let chips: BTreeSet<_> = messages.iter().filter_map(|it| it.chip.as_deref()).collect();
        is_message(text)
            || chips.into_iter().any(|chip| {
                without_chip(text, chip).any(|rest| rest.is_empty() || is_message(rest))
                    || without_stray_chip(text, chip).any(|rest| is_message(&rest))
            })
    }

    /// Whether this job's message left the composer unseen, so that the person may have sent it.
    pub fn is_draft_missing(&self, job: &JobId) -> Result<bool> {
        Ok(self.load()?.iter().any(|it| it.unsettled && it.job == *job))
    }

    /// Has to succeed before the text goes in.
    pub fn note(&self, job: &JobId, text: &str, chip: Option<&str>) -> Result<()> {
        let mut messages = self.load()?;
        messages.retain(|it| it.job != *job);
        if messages.len() >= REMEMBERED_JOBS {
            messages.remove(messages.iter().position(|it| !it.unsettled).unwrap_or(0));
        }
        let (sha256, chip) = (digest(text), chip.map(String::from));
        messages.push(Message { job: job.clone(), sha256, chip, unsettled: true });
        self.save(messages)
    }

    /// Notes that what became of the message is known. If that fails, it only costs a search.
    pub fn settle(&self, job: &JobId) {
        let settled = self.load().and_then(|mut messages| {
            messages.iter_mut().filter(|it| it.job == *job).for_each(|it| it.unsettled = false);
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
        let stored = Stored { version: VERSION, messages };
        save_json(&self.0, &stored).map_err(|error| self.unusable(error))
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

/// A text without each place where a chip, and the space after it, may have landed in its middle.
/// Such a message is never sent, but is still ours to remove.
fn without_stray_chip(text: &str, name: &str) -> impl Iterator<Item = String> {
    let (lower, name) = (text.to_ascii_lowercase(), name.to_ascii_lowercase());
    let places = lower.match_indices(&name).chain(lower.match_indices("\u{fffc}"));
    let places: Vec<_> = places.map(|(at, chip)| (&text[..at], &text[at + chip.len()..])).collect();
    places.into_iter().flat_map(|(before, after)| {
        let after_space = after.strip_prefix([' ', '\u{a0}']);
        [after].into_iter().chain(after_space).map(move |after| format!("{before}{after}"))
    })
}

pub(super) fn save_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    write_atomically(path, &serde_json::to_vec(value)?, File::sync_data).map(drop)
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
        Filled::in_folder(folder.path()).note(&job, "a  secret\n", Some("Files")).unwrap();
        let filled = Filled::in_folder(folder.path());
        assert!(filled.is_ours("a\u{a0} secret") && !filled.is_ours("a  secret!"));
        for with_chip in [
            "Files ",
            "\u{fffc}\n",
            "files a  secret",
            "a  secFILES ret",
            "a  secret @Files\u{feff}",
        ] {
            assert!(filled.is_ours(with_chip), "{with_chip:?}");
        }
        assert!(!filled.is_ours("Files are hard") && !filled.is_ours("Other a  secret"));
        assert!(!std::fs::read_to_string(&filled.0).unwrap().contains("secret"));
        assert_eq!(filled.is_draft_missing(&job), Ok(true));
        filled.settle(&job);
        assert_eq!(filled.is_draft_missing(&job), Ok(false));

        std::fs::write(&filled.0, "{").unwrap();
        assert!(filled.is_draft_missing(&job).is_err() && filled.note(&job, "a", None).is_err());
        assert!(!filled.is_ours("a  secret"));
    }
}
