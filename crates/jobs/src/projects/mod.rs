//! All that the queue asks of the connector's side: its access policy, packing and journal.

#[cfg(feature = "files")]
mod builtin;

use std::sync::Arc;

use jiff::Timestamp;
use probridge_config::StateDir;
use probridge_core::project::Upload;
use probridge_core::{JobId, WorkspaceRoot};

use crate::{AttachedFile, Error, JobRecord, JobStatus};

/// A task's files as they were when it was accepted.
#[derive(Default)]
pub(crate) struct Pack {
    pub text: String,
    pub uploads: Vec<Upload>,
    pub files: Vec<AttachedFile>,
    pub left_out: Vec<String>,
}

/// Each call may block. The defaults are for a build without the `files` feature.
pub(crate) trait Projects: Send + Sync {
    /// Packs the files that the patterns select, as far as the policy allows, into so many bytes.
    fn pack(
        &self,
        _: &WorkspaceRoot,
        _patterns: &[String],
        _max_bytes: usize,
    ) -> Result<Pack, Error> {
        Err(Error::FilesNotBuilt)
    }

    /// Refuses a workspace that the connector may not reach.
    fn check_grant(&self, _: &WorkspaceRoot) -> Result<(), Error> {
        Err(Error::FilesNotBuilt)
    }

    /// What the connector did for a job.
    fn record(&self, _: &JobStatus) -> Result<JobRecord, Error> {
        Err(Error::FilesNotBuilt)
    }

    /// Protects the undo data of open jobs and, given the time, removes what has expired by then.
    fn prune(&self, _open_jobs: &[JobId], _now: Option<Timestamp>) -> Result<(), Error> {
        Ok(())
    }
}

#[cfg(feature = "files")]
pub(crate) fn open(state: &StateDir) -> Arc<dyn Projects> {
    Arc::new(probridge_workspace::policy::Gate::new(state.clone()))
}

#[cfg(not(feature = "files"))]
pub(crate) fn open(_: &StateDir) -> Arc<dyn Projects> {
    struct NotBuilt;
    impl Projects for NotBuilt {}
    Arc::new(NotBuilt)
}
