//! What the built-in connector recorded for a job, so that no one has to take ChatGPT's word.

use std::path::Path;
use std::time::Duration;

use probridge_core::control;
use probridge_workspace::FileError;
use probridge_workspace::journal::{self, Action, ChangeKind, Event, Filter, Journal};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::JobStatus;

/// The most entries in each list. The agent pays for every one.
const MOST_LISTED: usize = 100;

/// The connector's own account of a job.
#[skip_serializing_none]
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
    pub omitted: Option<usize>,
}

/// A file that a connector call changed.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ChangedFile {
    /// Its path from the job's workspace.
    pub path: String,
    /// What happened to it.
    pub kind: ChangeKind,
    /// For a change with no job, the id to undo it by.
    pub change_id: Option<String>,
}

/// A check that ended.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Check {
    /// The script's name.
    pub script: String,
    /// Absent if it was stopped.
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

impl JobRecord {
    pub(crate) fn read(journal: &Journal, job: &JobStatus) -> Result<Self, FileError> {
        let mut record = Self::default();
        let Some(sent_at) = job.sent_at else { return Ok(record) };
        let root = job.workspace.path();

        let own = Filter { tag: Some(job.job_id.to_string()), ..Filter::default() };
        let changes = edits(journal, &own)?;
        record.undone =
            !changes.is_empty() && changes.iter().all(|change| change.undone_by.is_some());
        let net = journal::ChangedFile::net(&changes);
        record.changed_files.extend(net.iter().filter_map(|file| within(root, root, file)));
        for recorded in journal.events(&own)? {
            match recorded.event {
                Event::Check { script, exit_code, .. } => {
                    record.checks.push(Check { script, exit_code })
                }
                Event::Commit { commit, subject } => {
                    record.commits.push(Commit { commit, subject })
                }
                Event::Push { .. } => {}
            }
        }

        // A job's times are cut to the millisecond.
        let until = job.ended_at.map(|end| end + Duration::from_millis(1));
        // Not by workspace, since a call may have named a folder above or below the job's.
        for change in edits(
            journal,
            &Filter { untagged: true, since: Some(sent_at), until, ..Filter::default() },
        )? {
            let files = change
                .files()
                .into_iter()
                .filter_map(|file| within(root, change.origin.workspace.as_ref(), &file));
            record.unattributed_changes.extend(
                files.map(|file| ChangedFile { change_id: Some(change.id.clone()), ..file }),
            );
        }

        let omitted = keep_last(&mut record.changed_files)
            + keep_last(&mut record.checks)
            + keep_last(&mut record.commits)
            + keep_last(&mut record.unattributed_changes);
        record.omitted = (omitted > 0).then_some(omitted);
        Ok(record)
    }
}

/// An undo is the user's doing, not ChatGPT's.
fn edits(journal: &Journal, filter: &Filter) -> Result<Vec<journal::Change>, FileError> {
    let mut changes = journal.changes(filter)?;
    changes.retain(|change| change.action != Action::Undo);
    Ok(changes)
}

/// A file named from `origin`, if it is in the workspace `root` and is not a control file.
fn within(root: &Path, origin: &Path, file: &journal::ChangedFile) -> Option<ChangedFile> {
    let absolute = origin.join(file.path.as_path());
    let path = probridge_workspace::policy::RelPath::new(absolute.strip_prefix(root).ok()?)?;
    let is_ours = path.as_path().starts_with(control::FOLDER);
    (!is_ours).then(|| ChangedFile { path: path.to_string(), kind: file.kind, change_id: None })
}

fn keep_last<T>(items: &mut Vec<T>) -> usize {
    items.drain(..items.len().saturating_sub(MOST_LISTED)).count()
}
