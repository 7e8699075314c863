//! What callers get back.

use std::path::PathBuf;

use jiff::Timestamp;
use probridge_core::control::Status;
use probridge_core::driver::{Delivery, Verified};
use probridge_core::job::{Attention, State};
use probridge_core::{Connector, JobId, Problem, WorkspaceRoot};
use serde::{Deserialize, Serialize};

use crate::JobRecord;

/// A job's state, report and details.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobStatus {
    /// Its id.
    pub job_id: JobId,
    /// Its state.
    pub state: State,
    /// What to do now.
    pub next: NextAction,
    /// Whether the request repeated this job, so that nothing new was queued.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub duplicate: bool,
    /// Its workspace.
    pub workspace: WorkspaceRoot,
    /// The start of its prompt.
    pub summary: String,
    /// The round that it follows up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_job_id: Option<JobId>,
    /// The job that it retries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_of: Option<JobId>,
    /// Its place among its workspace's queued jobs, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_position: Option<usize>,
    /// A job that holds the slot which it waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<JobId>,
    /// What it needs from a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attention: Option<Attention>,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Problem>,
    /// Whether ChatGPT may still be working, given for a job that was cancelled or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chatgpt_may_be_working: Option<bool>,
    /// The status that ChatGPT gave its report. It differs from `state` for a progress note, or
    /// for a report that came after the job ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report_status: Option<Status>,
    /// ChatGPT's report, in Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
    /// A different report that came after the accepted one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub late_report: Option<String>,
    /// Where the next page of the reports starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// Why the control file, as it is now, is not a valid report.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report_problem: Option<String>,
    /// The control file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_file: Option<PathBuf>,
    /// The title of its chat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chat_title: Option<String>,
    /// The model and effort that the driver read back before sending.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verified: Option<Verified>,
    /// The connector that it was accepted with.
    pub connector: Connector,
    /// With the built-in connector, what that recorded. `status` and `cancel` give it.
    #[serde(flatten)]
    pub record: Option<JobRecord>,
    /// Why that record could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record_problem: Option<String>,
    /// When it was accepted.
    pub created_at: Timestamp,
    /// When it was sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent_at: Option<Timestamp>,
    /// When ChatGPT last called our connector with its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_call_at: Option<Timestamp>,
    /// When it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
}

/// What the caller should do about a job now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NextAction {
    /// Pass the attention on to the user, and wait.
    TellUser,
    /// Wait for it to end.
    Wait,
    /// Read the report.
    ReadReport,
    /// Ask again with `next_cursor`.
    ReadNextPage,
    /// Answer ChatGPT's question with a follow-up.
    AnswerQuestion,
    /// It failed or was cancelled, but has a report to read.
    ReadPartialReport,
    /// Deal with the error.
    FixError,
    /// It was cancelled, and only the user can stop ChatGPT.
    AskUserToStop,
    /// It was cancelled, and ChatGPT may have changed files before it stopped.
    CheckWorkspace,
    /// It was cancelled before it was sent.
    Nothing,
    /// The daemon is of another version, and gave a value that this one does not know.
    #[serde(other)]
    Unknown,
}

impl JobStatus {
    /// Whether this ends a wait by a caller who already has the attention `seen`.
    pub fn is_news(&self, seen: Option<&Attention>) -> bool {
        let is_seen = |now: &Attention| {
            seen.is_some_and(|seen| (&seen.code, seen.since) == (&now.code, now.since))
        };
        self.state.has_ended() || self.attention.as_ref().is_some_and(|now| !is_seen(now))
    }
}

/// A page of jobs, newest first and without their reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobList {
    /// The jobs.
    pub jobs: Vec<JobStatus>,
    /// Where the next page starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// A message for a person to paste.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Handover {
    /// Its job.
    pub job_id: JobId,
    /// The text to paste.
    pub message: String,
    /// The model to select, or `latest` for the newest.
    pub model: String,
    /// The effort to select.
    pub effort: String,
    /// The chat to paste it in, in words.
    pub chat: String,
    /// For a follow-up, the job whose chat that is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_job_id: Option<JobId>,
    /// The connector to switch on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connector_name: Option<String>,
    /// The brief to attach to the message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attach: Option<PathBuf>,
    /// Images and PDFs to attach too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uploads: Vec<PathBuf>,
    /// Whether the answer must be brought back with `reply`, there being no connector.
    pub needs_reply: bool,
}

/// What a task would send.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Preview {
    /// The chat message. Only the job's id would differ.
    pub message: String,
    /// The size of the brief that would go with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brief_bytes: Option<usize>,
    /// The attached files.
    pub files: Vec<AttachedFile>,
    /// Files that a folder or glob took in, but that cannot be attached, such as binary ones.
    pub left_out: Vec<String>,
    /// Roughly what the message and the brief cost a model.
    pub estimated_tokens: usize,
}

/// One file of a [`Preview`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AttachedFile {
    /// Its path from the workspace's root.
    pub path: String,
    /// Its size on disk.
    pub bytes: u64,
    /// Roughly what it costs a model.
    pub estimated_tokens: usize,
}

/// A job, as ChatGPT fetches it through the built-in connector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Assignment {
    /// Its id.
    pub job_id: JobId,
    /// Its workspace.
    pub workspace: WorkspaceRoot,
    /// How to work and report.
    pub instructions: String,
    /// The task and its attached files.
    pub task: String,
}

/// The driver that new jobs would use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DriverStatus {
    /// Its name.
    pub name: String,
    /// Who sends its messages.
    pub delivery: Delivery,
    /// Why it cannot work here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}
