//! What callers get back.

use std::path::PathBuf;

use jiff::Timestamp;
use probridge_core::control::Status;
use probridge_core::driver::{Delivery, Verified};
use probridge_core::job::{Attention, State};
use probridge_core::{Connector, JobId, Problem, WorkspaceRoot};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::JobRecord;

/// How a job stands.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobStatus {
    /// Its id.
    pub job_id: JobId,
    /// Its state.
    pub state: State,
    /// One sentence on what to do now.
    pub next: String,
    /// Whether the request repeated this job, so that nothing new was queued.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub duplicate: bool,
    /// Its workspace.
    pub workspace: WorkspaceRoot,
    /// The start of its prompt.
    pub summary: String,
    /// The round that it follows up.
    pub parent_job_id: Option<JobId>,
    /// The job that it retries.
    pub retry_of: Option<JobId>,
    /// Its place among its workspace's queued jobs, from 1.
    pub queue_position: Option<usize>,
    /// A job that holds the slot which it waits for.
    pub waiting_for: Option<JobId>,
    /// What it needs from a person.
    pub attention: Option<Attention>,
    /// Why it failed.
    pub error: Option<Problem>,
    /// Whether ChatGPT may still be working, given for a job that was cancelled or failed.
    pub chatgpt_may_be_working: Option<bool>,
    /// The status that ChatGPT gave its report. It differs from `state` for a progress note, or
    /// for a report that came after the job ended.
    pub report_status: Option<Status>,
    /// ChatGPT's report, in Markdown.
    pub report: Option<String>,
    /// A different report that came after the accepted one.
    pub late_report: Option<String>,
    /// Where the next page of the reports starts.
    pub next_cursor: Option<String>,
    /// Why the control file, as it is now, is not a valid report.
    pub report_problem: Option<String>,
    /// The control file.
    pub control_file: Option<PathBuf>,
    /// The title of its chat.
    pub chat_title: Option<String>,
    /// The model and effort that the driver read back before sending.
    pub verified: Option<Verified>,
    /// The connector that it was accepted with.
    pub connector: Connector,
    /// With the built-in connector, what that recorded. `status` and `cancel` give it.
    #[serde(flatten)]
    pub record: Option<JobRecord>,
    /// Why that record could not be read.
    pub record_problem: Option<String>,
    /// When it was accepted.
    pub created_at: Timestamp,
    /// When it was sent.
    pub sent_at: Option<Timestamp>,
    /// When ChatGPT last called our connector with its id.
    pub last_call_at: Option<Timestamp>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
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
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JobList {
    /// The jobs.
    pub jobs: Vec<JobStatus>,
    /// Where the next page starts.
    pub next_cursor: Option<String>,
}

/// A message for a person to paste.
#[skip_serializing_none]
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
    pub parent_job_id: Option<JobId>,
    /// The connector to switch on.
    pub connector_name: Option<String>,
    /// The brief to attach to the message.
    pub attach: Option<PathBuf>,
    /// Images and PDFs to attach too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uploads: Vec<PathBuf>,
    /// Whether the answer must be brought back with `reply`, there being no connector.
    pub needs_reply: bool,
}

/// What a task would send.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Preview {
    /// The chat message. Only the job's id would differ.
    pub message: String,
    /// The size of the brief that would go with it.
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
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DriverStatus {
    /// Its name.
    pub name: String,
    /// Who sends its messages.
    pub delivery: Delivery,
    /// Why it cannot work here.
    pub problem: Option<Problem>,
}
