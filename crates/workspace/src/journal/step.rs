//! The unit of a change: one path's state before and after.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::PathBuf;

use cap_std::fs::Metadata;
use serde::{Deserialize, Serialize};

use crate::policy::{Kind, RelPath};

/// What is at a path. With no `mode`, a new entry gets the system's default, and any mode matches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Node {
    Absent,
    File { sha256: String, mode: Option<u32> },
    Folder { mode: Option<u32> },
    Link { target: OsString },
}

impl Node {
    pub fn file(sha256: String, metadata: &Metadata) -> Self {
        Self::File { sha256, mode: mode_of(metadata) }
    }

    pub fn sha256(&self) -> Option<&str> {
        match self {
            Self::File { sha256, .. } => Some(sha256),
            _ => None,
        }
    }

    pub fn mode(&self) -> Option<u32> {
        match self {
            Self::File { mode, .. } | Self::Folder { mode } => *mode,
            _ => None,
        }
    }

    pub fn kind(&self) -> Kind {
        if matches!(self, Self::Folder { .. }) { Kind::Folder } else { Kind::File }
    }

    /// Whether `actual` is what this describes.
    pub fn matches(&self, actual: &Self) -> bool {
        match (self, actual) {
            (Self::File { sha256, mode }, _) if mode.is_none() || actual.mode().is_none() => {
                actual.sha256() == Some(sha256)
            }
            (Self::Folder { .. }, Self::Folder { .. }) => true,
            _ => self == actual,
        }
    }
}

/// One path going from one state to another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub root: PathBuf,
    pub path: RelPath,
    pub before: Node,
    pub after: Node,
}

impl Step {
    /// The same for a file whichever of two nested workspaces it was reached through.
    pub fn absolute(&self) -> PathBuf {
        self.root.join(self.path.as_path())
    }

    pub fn kind(&self) -> Kind {
        if self.after == Node::Absent { self.before.kind() } else { self.after.kind() }
    }
}

/// New contents, by hash.
pub(super) type Contents = HashMap<String, Vec<u8>>;

/// For each path, one step from its first state to its last.
pub(super) fn net<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<Step> {
    let mut by_path: BTreeMap<PathBuf, Step> = BTreeMap::new();
    for step in steps {
        by_path.entry(step.absolute()).or_insert_with(|| step.clone()).after = step.after.clone();
    }
    by_path.into_values().collect()
}

/// The permission bits, which Windows does not have.
pub(super) fn mode_of(_metadata: &Metadata) -> Option<u32> {
    std::cfg_select! {
        unix => Some(cap_std::fs::MetadataExt::mode(_metadata) & 0o7777),
        _ => None,
    }
}
