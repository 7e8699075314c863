//! The log of connector calls: one line of JSON each, with no file contents, in bounded space.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use jiff::Timestamp;
use probridge_config::StateDir;
use probridge_core::files::open_log;
use serde::{Deserialize, Serialize};

use crate::FileError;

/// The size at which the log is rotated. One older log is kept.
pub const LOG_BYTES: u64 = 4 << 20;
const FORMAT: u32 = 1;
const MAX_TARGETS: usize = 50;
const MAX_FIELD_BYTES: usize = 300;

/// One call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// When it began.
    pub time: Timestamp,
    /// The tool's name.
    pub tool: String,
    /// The workspace's path, or what was given for it if that was refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// What the call was credited to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// The paths, revisions, scripts or ids that it named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// The id of the change that it made.
    #[serde(default, rename = "changeId", skip_serializing_if = "Option::is_none")]
    pub change_id: Option<String>,
    /// `ok`, or the error's code.
    pub outcome: String,
    /// How long it took, in milliseconds.
    pub ms: u64,
}

impl Entry {
    /// A call that begins now.
    pub fn now(tool: &str) -> Self {
        Self { time: Timestamp::now(), tool: tool.into(), ..Self::default() }
    }
}

#[derive(Serialize, Deserialize)]
struct Line {
    v: u32,
    #[serde(flatten)]
    entry: Entry,
}

/// The log of one state folder. Any number of processes may write it.
#[derive(Clone, Debug)]
pub struct Audit {
    state: StateDir,
}

/// The log, open for one entry. A call takes this first, so that none runs unlogged.
#[derive(Debug)]
pub struct PendingEntry(File);

impl Audit {
    /// Touches no file.
    pub fn new(state: StateDir) -> Self {
        Self { state }
    }

    fn paths(&self) -> [PathBuf; 2] {
        ["audit.1.jsonl", "audit.jsonl"].map(|name| self.state.path().join(name))
    }

    /// Opens the log for a call that is about to run.
    pub fn begin(&self) -> Result<PendingEntry, FileError> {
        let [older, current] = self.paths();
        let open = || open_log(&current, &older, LOG_BYTES);
        let file = match open() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                self.state.create()?;
                open()
            }
            opened => opened,
        };
        file.map(PendingEntry).map_err(unusable)
    }

    /// Every entry that is kept, oldest first. A line that a crash tore is passed over.
    pub fn entries(&self) -> Result<Vec<Entry>, FileError> {
        let mut entries = Vec::new();
        for path in self.paths() {
            let bytes = match std::fs::read(path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
                read => read.map_err(unusable)?,
            };
            // The entry after a torn one is on the same line.
            let last_entry = |line| memchr::memmem::rfind(line, b"{\"v\":").map(|at| &line[at..]);
            let lines = bytes.split(|&byte| byte == b'\n').filter_map(last_entry);
            let lines = lines.map(serde_json::from_slice::<Line>);
            entries.extend(lines.flatten().map(|line| line.entry));
        }
        Ok(entries)
    }
}

impl PendingEntry {
    /// Appends the entry in one write, with its fields cut to a bounded size.
    pub fn finish(mut self, mut entry: Entry) -> Result<(), FileError> {
        entry.targets.truncate(MAX_TARGETS);
        let texts = entry.targets.iter_mut().chain(&mut entry.workspace).chain(&mut entry.tag);
        for text in texts.chain([&mut entry.tool]) {
            text.truncate(text.floor_char_boundary(MAX_FIELD_BYTES));
        }
        let mut line =
            serde_json::to_vec(&Line { v: FORMAT, entry }).expect("an entry is plain data");
        line.push(b'\n');
        self.0.write_all(&line).map_err(unusable)
    }
}

fn unusable(cause: io::Error) -> FileError {
    FileError::StateUnusable { what: "audit log", cause }
}
