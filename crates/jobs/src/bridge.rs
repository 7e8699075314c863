use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use probridge_config::StateDir;
use probridge_core::driver::Rehearsal;
use probridge_core::job::Event;
use probridge_core::project::BYTES_PER_TOKEN;
use probridge_core::{Connector, JobId, Problem, RootRules, WorkspaceRoot, limits};
use tokio::time::{Instant, timeout, timeout_at};

use crate::probes::Probes;
use crate::projects::{Pack, Projects};
use crate::request::until_ended;
use crate::{
    DriverStatus, Error, Handover, JobEvents, JobList, JobRef, JobStatus, ListQuery, Preview,
    Query, ReportPart, Task, scheduler, window,
};

/// How long `cancel` waits for the driver to press Stop before it answers without.
const STOP_WAIT: Duration = Duration::from_secs(15);
/// Stands for "no deadline" without overflowing the clock.
const MAX_WAIT: Duration = Duration::from_hours(24 * 365);

/// The job queue of one state folder. Clones share it, and it shuts down when the last is dropped.
///
/// Its methods need a Tokio runtime with the timer on. Dropping one of their futures never harms a job.
#[derive(Clone)]
pub struct Bridge {
    pub(crate) state: StateDir,
    pub(crate) projects: Arc<dyn Projects>,
    pub(crate) roots: Arc<RootRules>,
    pub(crate) probes: Probes,
    pub(crate) scheduler: scheduler::Handle,
    pub(crate) window: window::Handle,
}

impl Bridge {
    /// The state folder that this bridge has open.
    pub fn state_dir(&self) -> &StateDir {
        &self.state
    }

    /// Queues a task, and answers once it is on disk. The same request as a job that has not ended
    /// gives that job, marked `duplicate`.
    pub async fn start(&self, task: Task) -> Result<JobStatus, Error> {
        task.check()?;
        let (workspace, _) = self.probes.resolve(self.roots.clone(), &task.workspace).await?;
        let task = Arc::new(task);
        if !task.files.is_empty() {
            let (task, workspace) = (task.clone(), workspace.clone());
            if let Some(job) =
                self.scheduler.call(move |scheduler| scheduler.known(&task, &workspace)).await?
            {
                return Ok(job);
            }
        }
        let pack = self.pack(&task, &workspace).await?;
        self.scheduler.call(move |scheduler| scheduler.start(&task, &workspace, &pack)).await
    }

    /// What [`Self::start`] would send. Nothing is queued.
    pub async fn preview(&self, task: Task) -> Result<Preview, Error> {
        task.check()?;
        let (workspace, _) = self.probes.resolve(self.roots.clone(), &task.workspace).await?;
        let pack = self.pack(&task, &workspace).await?;
        let (files, left_out) = (pack.files.clone(), pack.left_out.clone());
        let message = self
            .scheduler
            .call(move |scheduler| scheduler.preview(&task, &workspace, &pack))
            .await?;
        let brief_bytes = message.brief.as_ref().map(String::len);
        Ok(Preview {
            estimated_tokens: (message.text.len() + brief_bytes.unwrap_or(0))
                .div_ceil(BYTES_PER_TOKEN),
            message: message.text,
            brief_bytes,
            files,
            left_out,
        })
    }

    /// A job's status, at once or after a wait.
    pub async fn status(&self, query: impl Into<Query>) -> Result<JobStatus, Error> {
        let query = Arc::new(query.into());
        let deadline = Instant::now() + query.wait.min(MAX_WAIT);
        self.probe(&query.job.id).await?;
        let is_later_page = query.is_for_later_page();
        loop {
            let (query, may_wait) = (query.clone(), Instant::now() < deadline);
            match self.scheduler.call(move |scheduler| scheduler.status(&query, may_wait)).await? {
                scheduler::Answer::Now(status) if is_later_page => return Ok(*status),
                scheduler::Answer::Now(status) => return self.with_record(*status).await,
                scheduler::Answer::Later(mut changes) => {
                    drop(timeout_at(deadline, changes.changed()).await)
                }
            }
        }
    }

    /// Waits for a job to end, and gives its whole report. It waits through attentions: to hear of
    /// those, use [`Self::status`] with [`Query::waiting`], or [`Self::events`].
    pub async fn wait(&self, job: impl Into<JobRef>) -> Result<JobStatus, Error> {
        until_ended(job.into(), |query| self.status(query)).await
    }

    /// A page of jobs, newest first.
    pub async fn list(&self, query: ListQuery) -> Result<JobList, Error> {
        self.scheduler.call(move |scheduler| scheduler.list(&query)).await
    }

    /// Cancels a job, and presses Stop where the driver can. An ended job is left as it is.
    pub async fn cancel(&self, job: impl Into<JobRef>) -> Result<JobStatus, Error> {
        let job = job.into();
        let id = job.id.clone();
        let mut changes = self.scheduler.call(move |scheduler| scheduler.cancel(&job)).await?;
        let _ = timeout(STOP_WAIT, changes.wait_for(|stop_due| !stop_due)).await;
        // It may have ended by itself just before.
        self.status(Query { part: ReportPart::Page(None), ..Query::from(&id) }).await
    }

    /// Queues a job's task anew under the current settings, and cancels the job if it has not ended.
    pub async fn retry(&self, job: impl Into<JobRef>) -> Result<JobStatus, Error> {
        let job = job.into();
        self.probe(&job.id).await?;
        self.scheduler.call(move |scheduler| scheduler.retry(&job)).await
    }

    /// Answers `send_unconfirmed`. A message that was not sent goes back in the queue.
    pub async fn resolve(&self, job: impl Into<JobRef>, sent: bool) -> Result<JobStatus, Error> {
        let job = job.into();
        self.scheduler
            .call(move |scheduler| scheduler.apply_request(&job, &Event::Resolved { sent }))
            .await
    }

    /// Lets the queue go on after ChatGPT warned of suspicious activity. Also ends the wait after a
    /// usage limit or missing reports, and tries each queued job at once.
    pub async fn resume(&self) -> Result<(), Error> {
        self.scheduler.call(|scheduler| scheduler.resume()).await
    }

    /// Gives a message to paste by hand, and marks its job running: the next that waits, or `job`'s.
    pub async fn hand_over(&self, job: Option<JobId>) -> Result<Handover, Error> {
        self.scheduler.call(move |scheduler| scheduler.hand_over(job)).await
    }

    /// Completes a job with ChatGPT's answer, brought back by hand.
    pub async fn reply(&self, job: impl Into<JobRef>, answer: String) -> Result<JobStatus, Error> {
        let job = job.into();
        self.scheduler.call(move |scheduler| scheduler.reply(&job, &answer)).await
    }

    /// Subscribes to changes of any job.
    pub async fn events(&self) -> Result<JobEvents, Error> {
        self.scheduler.call(|scheduler| Ok(scheduler.subscribe())).await
    }

    /// The driver that new jobs would use.
    pub async fn driver_status(&self) -> Result<DriverStatus, Error> {
        let config = self.scheduler.call(|scheduler| scheduler.active_config()).await?;
        let driver = config.driver.clone();
        let problem = config.usable().err().map(Problem::from);
        Ok(DriverStatus { name: driver.name().into(), delivery: driver.delivery(), problem })
    }

    /// Checks that this bridge's process can read a project. On macOS each program needs its own consent.
    pub async fn check_workspace(&self, path: PathBuf) -> Result<WorkspaceRoot, Error> {
        let (workspace, read) = self.probes.resolve(self.roots.clone(), &path).await?;
        read.map(|()| workspace).map_err(|cause| Error::WorkspaceUnreadable { path, cause })
    }

    /// Goes through every step up to Send with the current settings, and sends nothing.
    pub async fn rehearse(&self) -> Result<Rehearsal, Error> {
        self.window.rehearse().await
    }

    /// The app's accessibility tree, with the user's own text removed.
    pub async fn inspect(&self) -> Result<serde_json::Value, Error> {
        self.window.inspect().await
    }

    /// Lets a send in progress finish, then closes the store. Open jobs carry on at the next opening.
    pub async fn shutdown(&self) {
        self.window.stop();
        self.closed().await;
    }

    /// Completes once the bridge has shut down.
    pub async fn closed(&self) {
        self.scheduler.closed().await;
    }

    /// An old job may be the first in its workspace since the bridge was opened.
    async fn probe(&self, job: &JobId) -> Result<(), Error> {
        let job = job.clone();
        self.probes
            .wait(&self.scheduler.call(move |scheduler| scheduler.workspace_of(&job)).await?)
            .await;
        Ok(())
    }

    async fn pack(&self, task: &Task, workspace: &WorkspaceRoot) -> Result<Pack, Error> {
        if task.files.is_empty() {
            return Ok(Pack::default());
        }
        let (projects, workspace, patterns) =
            (self.projects.clone(), workspace.clone(), task.files.clone());
        let max_bytes = limits::PROMPT_BYTES - task.prompt.len();
        off_thread(move || projects.pack(&workspace, &patterns, max_bytes)).await?
    }

    /// A journal that cannot be read must not keep the report from the caller.
    async fn with_record(&self, mut job: JobStatus) -> Result<JobStatus, Error> {
        if job.connector != Connector::Builtin {
            return Ok(job);
        }
        let projects = self.projects.clone();
        off_thread(move || {
            match projects.record(&job) {
                Ok(record) => job.record = Some(record),
                Err(cause) => job.record_problem = Some(cause.to_string()),
            }
            job
        })
        .await
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|cause| match cause.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(_) => Error::ShutDown,
    })
}
