//! What callers ask for.

use std::path::PathBuf;
use std::time::Duration;

use probridge_config::shown_name;
use probridge_core::job::{Attention, Fingerprint};
use probridge_core::{JobId, ModelChoice, RootError, WorkspaceRoot, limits};
use serde::{Deserialize, Serialize};

use crate::{Error, JobStatus};

/// A task for ChatGPT.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    /// Chosen by the caller, so that a request repeated after a lost answer makes one job.
    pub(crate) id: JobId,
    pub(crate) workspace: PathBuf,
    pub(crate) prompt: String,
    pub(crate) files: Vec<String>,
    pub(crate) parent: Option<JobId>,
    #[serde(default)]
    pub(crate) choice: ModelChoice,
}

impl Task {
    /// A task in a new chat. A `Task` and its clones make one job, however often they are
    /// started. Each method that changes it makes it a new task.
    pub fn new(workspace: impl Into<PathBuf>, prompt: impl Into<String>) -> Self {
        let workspace = workspace.into();
        Self {
            id: JobId::random(),
            // A daemon has another working directory.
            workspace: std::path::absolute(&workspace).unwrap_or(workspace),
            prompt: prompt.into(),
            files: Vec::new(),
            parent: None,
            choice: ModelChoice::default(),
        }
    }

    /// Makes it a follow-up in the chat of `parent`.
    pub fn after(self, parent: &JobId) -> Self {
        Self { id: JobId::random(), parent: Some(parent.clone()), ..self }
    }

    /// Attaches files as they are when the job is accepted: paths, folders and globs from the
    /// workspace's root, where a leading `!` leaves matches out.
    pub fn files(self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { id: JobId::random(), files: patterns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sends this job to that model, whatever the settings say. Its follow-ups stay with it.
    pub fn model(mut self, name: impl Into<String>) -> Self {
        self.choice.model = Some(tidied(name.into()));
        Self { id: JobId::random(), ..self }
    }

    /// Sends this job with that effort, whatever the settings say.
    pub fn effort(mut self, name: impl Into<String>) -> Self {
        self.choice.effort = Some(tidied(name.into()));
        Self { id: JobId::random(), ..self }
    }

    /// Makes the checks that need no bridge, such as for a prompt that is empty or over the limit.
    pub fn check(&self) -> Result<(), Error> {
        let patterns: usize = self.files.iter().map(|pattern| pattern.len() + 1).sum();
        let mut names = self.choice.model.iter().chain(&self.choice.effort);
        match &self.prompt {
            _ if names.any(|name| shown_name(name).is_none()) => Err(Error::InvalidModelName),
            prompt if prompt.len() + patterns > limits::PROMPT_BYTES => Err(Error::PromptTooLarge),
            prompt if prompt.trim().is_empty() => Err(Error::EmptyPrompt),
            _ if self.workspace.to_str().is_none() => {
                Err(RootError::WorkspaceNameUnusable { path: self.workspace.clone() }.into())
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of([&self.prompt].into_iter().chain(&self.files).map(String::as_str))
    }
}

/// An invalid name is kept, for [`Task::check`] to refuse.
fn tidied(name: String) -> String {
    shown_name(&name).unwrap_or(name)
}

/// Names a job. Made from a `&JobId`, it finds the job in any workspace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobRef {
    /// The job's id.
    pub id: JobId,
    /// The workspace that the job must belong to.
    pub workspace: Option<WorkspaceRoot>,
}

impl From<&JobId> for JobRef {
    fn from(id: &JobId) -> Self {
        Self { id: id.clone(), workspace: None }
    }
}

/// A request for a job's status. Made from a `&JobId`, it does not wait and gives the whole report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {
    /// The job.
    pub job: JobRef,
    /// How long to wait for it to end, or to need a person.
    pub wait: Duration,
    /// An attention that the caller already has, which does not end the wait.
    pub seen: Option<Attention>,
    /// How much of the report to give.
    pub part: ReportPart,
}

impl Query {
    /// Waits up to `wait` for the job to end or to have an attention other than `seen`.
    pub fn waiting(job: impl Into<JobRef>, wait: Duration, seen: Option<Attention>) -> Self {
        Self { job: job.into(), wait, seen, part: ReportPart::Whole }
    }

    pub(crate) fn is_for_later_page(&self) -> bool {
        matches!(self.part, ReportPart::Page(Some(_)))
    }
}

/// Asks for a job's status until it has ended.
pub(crate) async fn until_ended<E, F: Future<Output = Result<JobStatus, E>>>(
    job: JobRef,
    status: impl Fn(Query) -> F,
) -> Result<JobStatus, E> {
    let mut seen = None;
    loop {
        match status(Query::waiting(job.clone(), Duration::MAX, seen)).await? {
            status if status.state.has_ended() => return Ok(status),
            status => seen = status.attention,
        }
    }
}

impl From<&JobId> for Query {
    fn from(id: &JobId) -> Self {
        Self::waiting(id, Duration::ZERO, None)
    }
}

/// How much of a report to give.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReportPart {
    /// All of it.
    Whole,
    /// About 10 KB, from the start or from an earlier result's `next_cursor`.
    Page(Option<String>),
}

/// A request for jobs, newest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListQuery {
    /// Only this workspace's jobs.
    pub workspace: Option<WorkspaceRoot>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}
