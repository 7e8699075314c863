//! What the built-in connector asks on ChatGPT's behalf. A job's id opens no more than the grants do.

use probridge_core::control::{self, Status};
use probridge_core::job::Event;
use probridge_core::{Connector, JobId, WorkspaceRoot};

use super::{Scheduler, request};
use crate::jobs_folder::JobsFolder;
use crate::store::Text;
use crate::{Assignment, Error, JobStatus};

impl Scheduler {
    pub fn credit_call(&mut self, id: &JobId) -> Result<WorkspaceRoot, Error> {
        self.read_report(id)?;
        // Even a refused call shows that ChatGPT has the message.
        self.apply(id, &Event::ConnectorCalled)?;
        let entry = self.entry(id)?;
        entry.last_activity = std::time::Instant::now();
        match entry.job.state() {
            state if state.has_ended() => Err(Error::JobEnded(id.clone(), state)),
            _ => Ok(entry.workspace().clone()),
        }
    }

    pub fn assignment(&mut self, job: Option<JobId>) -> Result<Assignment, Error> {
        let id = match job {
            Some(id) => self
                .credit_call(&id)
                .and_then(|workspace| self.check_grant(&workspace))
                .map(|()| id)?,
            None => self.oldest_offered()?,
        };
        let (prompt, files) =
            (self.store.text(&id, Text::Prompt)?, self.store.text(&id, Text::Files)?);
        let job = &self.entry(&id)?.job;
        let request = request(job, &prompt, &files);
        Ok(Assignment {
            workspace: job.spec().workspace.clone(),
            instructions: request.opening(),
            task: request.task(),
            job_id: id,
        })
    }

    /// A follow-up belongs in its parent's chat, which need not be the one that asks.
    fn oldest_offered(&mut self) -> Result<JobId, Error> {
        let offered = self.offered()?;
        let entries = offered.iter().map(|id| &self.queue.entries[id]).filter(|entry| {
            let spec = entry.job.spec();
            spec.parent.is_none()
                && spec.target.connector == Connector::Builtin
                && self.check_grant(&spec.workspace).is_ok()
        });
        entries
            .min_by_key(|entry| entry.seq)
            .map(|entry| entry.job.id().clone())
            .ok_or(Error::NoJobWaiting)
    }

    pub fn report(&mut self, id: &JobId, status: Status, text: &str) -> Result<JobStatus, Error> {
        let workspace = self.entry(id)?.workspace().clone();
        let folder = JobsFolder(&workspace);
        // Only a revoked grant refuses a report. A broken config or a moved folder must not lose it.
        let may_write = match self.check_grant(&workspace) {
            Err(Error::Config(_) | Error::WorkspaceBlocked { .. }) => false,
            Err(_) if folder.check_workspace().is_err() => false,
            granted => granted.map(|()| !folder.is_stashed(&control::path(&workspace, id)))?,
        };
        let content = control::render(id, status, text);
        let report = control::parse(id, content.as_bytes()).map_err(Error::InvalidReport)?;
        self.read_report(id)?;
        self.apply(id, &Event::ConnectorCalled)?;
        let state = self.entry(id)?.job.state();
        if state.has_ended() && !status.is_final() {
            return Err(Error::JobEnded(id.clone(), state));
        }
        self.apply(id, &Event::Reported(report))?;
        // The store has it, so a folder that cannot be written loses nothing.
        if may_write {
            let written = folder
                .stage(id, None)
                .and_then(|()| folder.replace(&control::path(&workspace, id), &content));
            written.unwrap_or_else(|cause| log::warn!("{id}: {cause}"));
        }
        self.status_without_reports(id)
    }
}
