//! The client's output, kept on disk without secrets and at a bounded size.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use probridge_core::text::{excerpt, printable};

/// Past this size the log becomes `client.log.1`, in place of the one before.
const MAX_BYTES: u64 = 1 << 20;

pub struct ClientLog {
    path: PathBuf,
    secrets: [String; 2],
    last_line: Mutex<String>,
}

impl ClientLog {
    pub fn new(path: PathBuf, secrets: [&str; 2]) -> Self {
        Self { path, secrets: secrets.map(String::from), last_line: Mutex::default() }
    }

    pub fn redact(&self, text: &str) -> String {
        self.secrets.iter().fold(text.into(), |text, secret| text.replace(secret, "[redacted]"))
    }

    pub fn record(&self, line: &str) {
        let line = printable(self.redact(line).trim_end());
        if !line.is_empty() {
            let mut last_line = self.last_line.lock().unwrap_or_else(PoisonError::into_inner);
            // A full disk is no reason to take the tunnel down.
            let _ = self.append(&line);
            *last_line = line;
        }
    }

    /// The last line logged since the previous call.
    pub fn take_last_line(&self) -> String {
        let mut last_line = self.last_line.lock().unwrap_or_else(PoisonError::into_inner);
        excerpt(&std::mem::take(&mut *last_line), 300)
    }

    fn append(&self, line: &str) -> io::Result<()> {
        if self.path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
            std::fs::rename(&self.path, self.path.with_added_extension("1"))?;
        }
        let mut file =
            probridge_core::files::private().append(true).create(true).open(&self.path)?;
        file.write_all(format!("{line}\n").as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_stays_bounded() {
        let folder = tempfile::tempdir().unwrap();
        let log = ClientLog::new(folder.path().join("client.log"), ["key", "secret"]);
        (0..500).for_each(|_| log.record(&"x".repeat(10_000)));
        let sizes =
            folder.path().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len());
        let total: u64 = sizes.sum();
        assert!((MAX_BYTES..MAX_BYTES * 2 + 20_002).contains(&total), "{total}");
    }
}
