//! The first access to each workspace, made on a thread of its own.
//!
//! macOS blocks that access to a folder such as Documents until the user consents, and a dead network
//! mount does the same. The scheduler leaves a workspace alone until its probe has returned.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use probridge_core::{RootRules, WorkspaceRoot};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;

use crate::Error;

/// How long a new job waits, which gives the user time to answer.
const CONSENT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a stored job waits before it is shown as blocked.
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// Whether each workspace's probe has returned.
#[derive(Clone, Default)]
pub(crate) struct Probes(Arc<Mutex<HashMap<WorkspaceRoot, watch::Receiver<bool>>>>);

impl Probes {
    /// Fails at once while an access to the workspace could block.
    pub fn check(&self, workspace: &WorkspaceRoot) -> Result<(), Error> {
        let has_returned = *self.start(workspace).borrow();
        has_returned.then_some(()).ok_or_else(|| blocked(workspace.path()))
    }

    /// Waits briefly for the workspace's probe.
    pub async fn wait(&self, workspace: &WorkspaceRoot) {
        let _ = timeout(PROBE_TIMEOUT, self.start(workspace).wait_for(|done| *done)).await;
    }

    /// As [`Self::wait`], for several at once and with no runtime.
    pub fn wait_blocking<'a>(&self, workspaces: impl Iterator<Item = &'a WorkspaceRoot>) {
        let probes: Vec<_> = workspaces.map(|workspace| self.start(workspace)).collect();
        let began = Instant::now();
        while probes.iter().any(|done| !*done.borrow()) && began.elapsed() < PROBE_TIMEOUT {
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// Resolves a caller's path, and also says whether the folder can be read.
    pub async fn resolve(
        &self,
        rules: Arc<RootRules>,
        path: &Path,
    ) -> Result<(WorkspaceRoot, io::Result<()>), Error> {
        let (owned, (sender, resolved)) = (path.to_owned(), oneshot::channel());
        // Not `spawn_blocking`, since a runtime waits for those threads when it is dropped.
        thread::spawn(move || {
            sender.send(rules.check(&owned).map(|root| (root.path().read_dir().map(drop), root)))
        });
        let resolved = timeout(CONSENT_TIMEOUT, resolved).await.ok().and_then(Result::ok);
        let (read, workspace) = resolved.ok_or_else(|| blocked(path))??;
        let mut probes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        probes.insert(workspace.clone(), watch::channel(true).1);
        Ok((workspace, read))
    }

    fn start(&self, workspace: &WorkspaceRoot) -> watch::Receiver<bool> {
        let mut probes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let probe = probes.entry(workspace.clone()).or_insert_with(|| {
            let (path, (sender, done)) = (workspace.path().to_owned(), watch::channel(false));
            thread::spawn(move || {
                let _ = path.read_dir();
                sender.send(true)
            });
            done
        });
        probe.clone()
    }
}

fn blocked(path: &Path) -> Error {
    Error::WorkspaceBlocked { path: path.into() }
}
