//! Checks the connector's grants without blocking the scheduler for long.

use std::sync::mpsc::{self, TryRecvError};
use std::time::Duration;

use probridge_core::WorkspaceRoot;

use super::Scheduler;
use crate::Error;

const GRANT_CHECK_TIMEOUT: Duration = Duration::from_secs(3);

impl Scheduler {
    /// Refuses a workspace that the connector may not reach. The check resolves every project in the
    /// config, which no probe has visited, so it runs on another thread, one at a time.
    pub(super) fn check_grant(&self, workspace: &WorkspaceRoot) -> Result<(), Error> {
        self.probes.check(workspace)?;
        let earlier = self.blocked_grant_check.take();
        let mut running = earlier.filter(|it| matches!(it.try_recv(), Err(TryRecvError::Empty)));
        if running.is_none() {
            let (projects, workspace) = (self.projects.clone(), workspace.clone());
            let (sender, checked) = mpsc::channel();
            std::thread::spawn(move || drop(sender.send(projects.check_grant(&workspace))));
            match checked.recv_timeout(GRANT_CHECK_TIMEOUT) {
                Ok(outcome) => return outcome,
                Err(_) => running = Some(checked),
            }
        }
        self.blocked_grant_check.set(running);
        Err(Error::WorkspaceBlocked { path: "a project in config.toml".into() })
    }
}
