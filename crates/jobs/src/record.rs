//! What the built-in connector recorded for a job, so that no one has to take ChatGPT's word.

use probridge_core::project::ChangeKind;
use serde::{Deserialize, Serialize};

/// The connector's own account of a job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobRecord {
    /// The net effect of the job's file tools.
    pub changed_files: Vec<ChangedFile>,
    /// Whether all of those changes have since been undone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
    /// The checks that it ran, oldest first.
    pub checks: Vec<Check>,
    /// The commits that it made, oldest first.
    pub commits: Vec<Commit>,
    /// Writes through the connector in its workspace, while it ran, that carried no job id.
    pub unattributed_changes: Vec<ChangedFile>,
    /// How many entries were cut from these lists.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omitted: Option<usize>,
}

/// A file that a connector call changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ChangedFile {
    /// Its path from the job's workspace.
    pub path: String,
    /// What happened to it.
    pub kind: ChangeKind,
    /// For a change with no job, the id to undo it by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change_id: Option<String>,
}

/// A check that ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Check {
    /// The script's name.
    pub script: String,
    /// Absent if it was stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
}

/// A commit that a job made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Commit {
    /// Its hash.
    pub commit: String,
    /// The first line of its message.
    pub subject: String,
}
