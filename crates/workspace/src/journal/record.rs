//! The journal's public data types.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;
pub use probridge_core::project::ChangeKind;
use serde::{Deserialize, Serialize};

use super::step::{Node, Step, net};
use crate::budget::{Budget, CONTENT_BYTES};
use crate::is_default;
use crate::policy::{Kind, RelPath};

/// Where a call was made, and what it is credited to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Origin {
    /// The workspace's root.
    pub workspace: String,
    /// Opaque to the journal; in practice a job's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
}

/// What made a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    /// `write_file`, `replace_text` or `apply_edits`.
    Edit,
    /// `move_to_trash`.
    Trash,
    /// `restore_from_trash`.
    Restore,
    /// The user's `undo`.
    Undo,
}

/// One call's changes to files.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// `chg_` and 64 random bits.
    #[serde(rename = "changeId")]
    pub id: String,
    /// When it was made.
    pub time: Timestamp,
    /// Where, and for what.
    #[serde(flatten)]
    pub origin: Origin,
    /// What made it.
    pub action: Action,
    /// The undo that took it back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undone_by: Option<String>,
    /// The steps, in the order that they were made.
    #[serde(rename = "files", serialize_with = "as_files")]
    pub(crate) steps: Vec<Step>,
    /// The changes that an undo or a restore takes back.
    #[serde(skip)]
    pub(crate) reverses: Vec<String>,
}

fn as_files<S: serde::Serializer>(steps: &[Step], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(net(steps).iter().filter_map(ChangedFile::of))
}

impl Change {
    /// The files and links that it changed.
    pub fn files(&self) -> Vec<ChangedFile> {
        ChangedFile::net([self])
    }
}

/// A file that differs from how it was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ChangedFile {
    /// The path from its workspace's root.
    pub path: RelPath,
    /// What happened to it.
    pub kind: ChangeKind,
    /// Its hash afterwards, which a next overwrite can pass without reading the file again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

impl ChangedFile {
    /// The combined effect of changes given oldest first. A file that ended as it began is left out.
    #[doc(hidden)]
    pub fn net<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Self> {
        net(changes.into_iter().flat_map(|change| &change.steps))
            .iter()
            .filter_map(Self::of)
            .collect()
    }

    pub(super) fn of(step: &Step) -> Option<Self> {
        let is_file = |node: &Node| *node != Node::Absent && node.kind() == Kind::File;
        let kind = match (is_file(&step.before), is_file(&step.after)) {
            (false, true) => ChangeKind::Created,
            (true, false) => ChangeKind::Deleted,
            (true, true) if !step.after.matches(&step.before) => ChangeKind::Modified,
            _ => return None,
        };
        Some(Self { path: step.path.clone(), kind, sha256: step.after.sha256().map(String::from) })
    }
}

/// The answer to a call that changes files.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// The id to undo it by.
    pub change_id: String,
    /// For what was trashed, the id to restore it by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trash_id: Option<String>,
    /// What changed. Empty if the files were already as asked.
    pub files: Vec<ChangedFile>,
    /// How many more files changed than are listed.
    #[serde(skip_serializing_if = "is_default")]
    pub more_files: usize,
    /// Whether this repeats an earlier call, whose answer it is.
    #[serde(skip_serializing_if = "is_default")]
    pub repeated: bool,
}

impl Receipt {
    pub(super) fn new(change: &Change, repeated: bool) -> Self {
        let mut files = change.files();
        let more_files = Budget::new(CONTENT_BYTES / 2).trim(&mut files);
        let trash_id = (change.action == Action::Trash).then(|| change.id.clone());
        Self { change_id: change.id.clone(), trash_id, files, more_files, repeated }
    }
}

/// Something that a call did, other than changing files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase", rename_all_fields = "camelCase")]
#[allow(missing_docs, reason = "the fields' names say it all")]
pub enum Event {
    /// `git_commit` made a commit.
    Commit { commit: String, subject: String },
    /// `git_push` pushed a branch.
    Push { remote: String, branch: String, commit: String },
    /// A check ended. It has no exit code if it was stopped.
    Check { script: String, process_id: String, exit_code: Option<i32> },
}

/// An [`Event`] as it was recorded.
#[derive(Clone, Debug, Serialize)]
pub struct Recorded {
    /// When.
    pub time: Timestamp,
    /// Where, and for what.
    #[serde(flatten)]
    pub origin: Origin,
    /// What.
    #[serde(flatten)]
    pub event: Event,
}

/// Selects changes or events. All that is set must hold.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only the change with this id.
    pub id: Option<String>,
    /// Only those credited to this tag.
    pub tag: Option<String>,
    /// Only those credited to none.
    pub untagged: bool,
    /// Only those made in this workspace, or in one inside it.
    pub workspace: Option<String>,
    /// Only those at or after this time.
    pub since: Option<Timestamp>,
    /// Only those at or before this time.
    pub until: Option<Timestamp>,
    /// Only this many, the newest.
    pub limit: Option<u32>,
}

/// What an undo did.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Undone {
    /// The undo itself.
    #[serde(flatten)]
    pub change: Change,
    /// The workspaces that are gone, such as removed worktrees. Their changes stay in force.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub skipped_workspaces: BTreeSet<PathBuf>,
}
