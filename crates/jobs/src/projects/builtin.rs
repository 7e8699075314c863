//! [`Projects`] on the built-in connector's policy and journal.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use probridge_core::{JobId, WorkspaceRoot, control};
use probridge_workspace::FileError;
use probridge_workspace::journal::{self, Action, Event, Filter, Journal};
use probridge_workspace::pack::{PackedFile, pack};
use probridge_workspace::policy::{AccessError, Gate, Policy};

use super::{Pack, Projects};
use crate::{AttachedFile, ChangedFile, Check, Commit, Error, JobRecord, JobStatus};

/// Entries in each list of a record. The agent pays for every one.
const MAX_LISTED: usize = 100;

impl Projects for Gate {
    fn pack(
        &self,
        workspace: &WorkspaceRoot,
        patterns: &[String],
        max_bytes: usize,
    ) -> Result<Pack, Error> {
        let policy =
            self.config().and_then(|config| Policy::new(workspace.path(), self.state(), &config));
        let pack = pack(&policy.map_err(other)?, patterns, max_bytes).map_err(other)?;
        let attached = |PackedFile { path, bytes, estimated_tokens }| AttachedFile {
            path: path.to_string(),
            bytes,
            estimated_tokens,
        };
        Ok(Pack {
            text: pack.text,
            uploads: pack.uploads,
            files: pack.files.into_iter().map(attached).collect(),
            left_out: pack.left_out.iter().map(ToString::to_string).collect(),
        })
    }

    fn check_grant(&self, workspace: &WorkspaceRoot) -> Result<(), Error> {
        self.resolve(workspace.as_str()).map(drop).map_err(|error| match error {
            AccessError::WorkspaceNotAllowed { .. } => {
                Error::WorkspaceNotAllowed(workspace.clone())
            }
            AccessError::Config(error) => error.into(),
            error => other(error),
        })
    }

    fn record(&self, job: &JobStatus) -> Result<JobRecord, Error> {
        read_record(&Journal::new(self.state().clone()), job).map_err(other)
    }

    fn prune(&self, open_jobs: &[JobId], now: Option<Timestamp>) -> Result<(), Error> {
        let journal = Journal::new(self.state().clone());
        if !journal.exists() {
            return Ok(());
        }
        journal.hold(&open_jobs.iter().map(JobId::to_string).collect::<Vec<_>>()).map_err(other)?;
        now.map(|now| journal.prune(now)).transpose().map(drop).map_err(other)
    }
}

fn other(error: impl Into<FileError>) -> Error {
    Error::Other(error.into().into())
}

fn read_record(journal: &Journal, job: &JobStatus) -> Result<JobRecord, FileError> {
    let mut record = JobRecord::default();
    let Some(sent_at) = job.sent_at else { return Ok(record) };
    let root = job.workspace.path();

    let own = Filter { tag: Some(job.job_id.to_string()), ..Filter::default() };
    let changes = edits(journal, &own)?;
    record.undone = !changes.is_empty() && changes.iter().all(|change| change.undone_by.is_some());
    let net = journal::ChangedFile::net(&changes);
    record.changed_files.extend(net.iter().filter_map(|file| within(root, root, file)));
    for recorded in journal.events(&own)? {
        match recorded.event {
            Event::Check { script, exit_code, .. } => {
                record.checks.push(Check { script, exit_code })
            }
            Event::Commit { commit, subject } => record.commits.push(Commit { commit, subject }),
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
        record
            .unattributed_changes
            .extend(files.map(|file| ChangedFile { change_id: Some(change.id.clone()), ..file }));
    }

    let omitted = keep_last(&mut record.changed_files)
        + keep_last(&mut record.checks)
        + keep_last(&mut record.commits)
        + keep_last(&mut record.unattributed_changes);
    record.omitted = (omitted > 0).then_some(omitted);
    Ok(record)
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
    items.drain(..items.len().saturating_sub(MAX_LISTED)).count()
}
