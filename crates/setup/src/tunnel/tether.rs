//! Finding and ending a client that has outlived a killed supervisor.
//!
//! Such a client would go on taking ChatGPT's calls. On Windows the job object ends it. Here it
//! holds a lock as its standard input, so while that lock is held the process id in the file is
//! the client's.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use probridge_core::Problem;
use rustix::process::{Pid, Signal, kill_process};

use super::TunnelError;
use super::client::GRACE;
use super::files::{Files, lock};
use crate::error::file_problem;

pub struct Tether(File);

impl Tether {
    pub async fn take(
        files: &Files,
        command: &mut tokio::process::Command,
    ) -> Result<Self, Problem> {
        let file = end_left_over_client(files).await?;
        let shared = file.set_len(0).and_then(|()| file.try_clone());
        command.stdin(shared.map_err(file_problem("write", &files.client_lock))?);
        Ok(Self(file))
    }

    pub fn name(mut self, pid: Option<u32>) {
        let _ = self.0.write_all(pid.unwrap_or_default().to_string().as_bytes());
    }
}

/// Gives the lock, once no client holds it.
pub async fn end_left_over_client(files: &Files) -> Result<File, Problem> {
    if let Some(file) = lock(&files.client_lock, Duration::from_millis(500)).await? {
        return Ok(file);
    }
    let pid = files.client_pid();
    if let Some(process) = pid.parse().ok().filter(|&id| id > 1).and_then(Pid::from_raw) {
        let _ = kill_process(process, Signal::KILL);
    }
    Ok(lock(&files.client_lock, GRACE).await?.ok_or(TunnelError::TunnelStuck { pid })?)
}
