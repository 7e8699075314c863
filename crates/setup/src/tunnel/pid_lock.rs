//! Finding and ending a client that has outlived a killed supervisor.
//!
//! Such a client would go on taking ChatGPT's calls. On Windows the job object kills it. On Unix it
//! inherits a locked pid file as its standard input. The lock lasts as long as the client does, so
//! the pid in a locked file is never stale.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use probridge_core::Problem;
use rustix::process::{Pid, Signal, kill_process};

use super::TunnelError;
use super::client::SHUTDOWN_TIMEOUT;
use super::files::{Files, lock};
use crate::error::file_problem;

pub struct PidLock(File);

impl PidLock {
    pub async fn acquire(
        files: &Files,
        command: &mut tokio::process::Command,
    ) -> Result<Self, Problem> {
        let file = kill_orphaned_client(files).await?;
        let shared = file.set_len(0).and_then(|()| file.try_clone());
        command.stdin(shared.map_err(file_problem("write", &files.client_lock))?);
        Ok(Self(file))
    }

    pub fn write_pid(mut self, pid: Option<u32>) {
        let _ = self.0.write_all(pid.unwrap_or_default().to_string().as_bytes());
    }
}

/// Kills any client that holds the lock, and returns the lock.
pub async fn kill_orphaned_client(files: &Files) -> Result<File, Problem> {
    if let Some(file) = lock(&files.client_lock, Duration::from_millis(500)).await? {
        return Ok(file);
    }
    let pid = files.client_pid();
    if let Some(process) = pid.parse().ok().filter(|&id| id > 1).and_then(Pid::from_raw) {
        let _ = kill_process(process, Signal::KILL);
    }
    Ok(lock(&files.client_lock, SHUTDOWN_TIMEOUT).await?.ok_or(TunnelError::TunnelStuck { pid })?)
}
