//! A job, and the pure transitions between its states. docs/protocol.md has them as a table.

mod attention;
mod clock;
mod report;
mod transition;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use attention::{Attention, AttentionCode, Need};
pub use clock::{Now, Timer};
pub use report::{Fingerprint, ReportMark};
pub use transition::{Event, Refused};

use crate::driver::Verified;
use crate::{JobId, ModelChoice, Problem, Target, WorkspaceRoot};

/// A job's state, as users see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    /// Accepted, and not sent.
    Queued,
    /// The intent to send is on disk, and the message may have gone.
    Sending,
    /// ChatGPT has the message.
    Running,
    /// ChatGPT did the task.
    Completed,
    /// ChatGPT ended with a question.
    Blocked,
    /// The job could not be done.
    Failed,
    /// Someone cancelled it.
    Cancelled,
}

impl State {
    /// Whether this is one of the states that never change.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Sending | Self::Running)
    }
}

/// What is fixed when a job is accepted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobSpec {
    /// The job's id.
    pub id: JobId,
    /// Its workspace.
    pub workspace: WorkspaceRoot,
    /// The round that it follows up.
    pub parent: Option<JobId>,
    /// The job that it retries.
    pub retry_of: Option<JobId>,
    /// Where and how it is sent.
    pub target: Target,
    /// What was asked for this job alone, which a retry keeps.
    #[serde(default)]
    pub choice: ModelChoice,
    /// The start of its prompt.
    pub summary: String,
    /// A hash of its prompt and file patterns, to detect a repeated request.
    pub request: Fingerprint,
    /// When it was accepted.
    pub created_at: Timestamp,
}

/// A job's state, with the data that is valid only in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "`State` documents the variants")]
pub enum Phase {
    Queued { failures: u32 },
    Sending { failures: u32, timer: Timer },
    Running { timer: Timer },
    Ended { outcome: Outcome, at: Timestamp },
}

/// How a job ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "`State` documents the variants")]
pub enum Outcome {
    Completed,
    Blocked,
    Failed(Problem),
    Cancelled,
}

/// What is known of a job's message. This goes on changing after the job ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SendStatus {
    /// It has certainly not been sent.
    #[default]
    NotSent,
    /// It may have been.
    Unknown,
    /// ChatGPT has it.
    Sent,
    /// ChatGPT's reply was seen to end.
    ReplyOver,
}

/// What is known of a job's chat and message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chat {
    /// What is known of the message.
    #[serde(rename = "standing")]
    pub send_status: SendStatus,
    /// The window driver that sent it. `None` when a person did.
    pub driver: Option<String>,
    /// What that driver read back before it sent.
    pub verified: Option<Verified>,
    /// The chat's title when last seen.
    pub title: Option<String>,
    /// When the intent to send was recorded.
    pub sent_at: Option<Timestamp>,
    /// When ChatGPT last called our connector with the job's id.
    pub last_call_at: Option<Timestamp>,
    /// Whether the driver has been asked to press Stop.
    pub stop_tried: bool,
}

/// One task for ChatGPT. It changes only through [`Job::after`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    #[serde(rename = "order")]
    spec: JobSpec,
    phase: Phase,
    chat: Chat,
    attention: Option<Attention>,
    report: Option<ReportMark>,
    late_report: Option<ReportMark>,
    /// The control file as last read, so that reading it again unchanged has no effect.
    last_read: Option<ReportMark>,
}

impl Job {
    /// A queued job.
    pub fn new(spec: JobSpec) -> Self {
        Self {
            spec,
            phase: Phase::Queued { failures: 0 },
            chat: Chat::default(),
            attention: None,
            report: None,
            late_report: None,
            last_read: None,
        }
    }

    /// Its id.
    pub fn id(&self) -> &JobId {
        &self.spec.id
    }

    /// What it was accepted with.
    pub fn spec(&self) -> &JobSpec {
        &self.spec
    }

    /// Its state with that state's data.
    pub fn phase(&self) -> &Phase {
        &self.phase
    }

    /// What is known of its chat.
    pub fn chat(&self) -> &Chat {
        &self.chat
    }

    /// What it needs from a person.
    pub fn attention(&self) -> Option<&Attention> {
        self.attention.as_ref()
    }

    /// Its latest report, or its accepted one.
    pub fn report(&self) -> Option<&ReportMark> {
        self.report.as_ref()
    }

    /// The latest final report that came after the accepted one.
    pub fn late_report(&self) -> Option<&ReportMark> {
        self.late_report.as_ref()
    }

    /// Its state.
    pub fn state(&self) -> State {
        match &self.phase {
            Phase::Queued { .. } => State::Queued,
            Phase::Sending { .. } => State::Sending,
            Phase::Running { .. } => State::Running,
            Phase::Ended { outcome: Outcome::Completed, .. } => State::Completed,
            Phase::Ended { outcome: Outcome::Blocked, .. } => State::Blocked,
            Phase::Ended { outcome: Outcome::Failed(_), .. } => State::Failed,
            Phase::Ended { outcome: Outcome::Cancelled, .. } => State::Cancelled,
        }
    }

    /// When it ended.
    pub fn ended_at(&self) -> Option<Timestamp> {
        match self.phase {
            Phase::Ended { at, .. } => Some(at),
            _ => None,
        }
    }

    /// Whether its attention is this one.
    pub fn needs(&self, need: &Need) -> bool {
        self.attention.as_ref().is_some_and(|attention| attention.code == *need)
    }

    /// Whether the driver could not verify a send, so that a person may paste the message instead.
    pub fn may_be_pasted(&self) -> bool {
        matches!(self.phase, Phase::Queued { failures } if failures >= transition::ATTEMPTS)
            && self.attention.is_some()
    }

    /// Whether ChatGPT may be working on it, as far as is known.
    pub fn may_be_working(&self) -> bool {
        matches!(self.chat.send_status, SendStatus::Unknown | SendStatus::Sent)
            && !self.report.as_ref().is_some_and(ReportMark::ends_job)
    }

    /// Whether it takes up one of its workspace's slots.
    pub fn holds_slot(&self) -> bool {
        !self.state().has_ended() && self.may_be_working()
    }

    /// Whether its report is one to show. A final report with no closing line may be half written.
    pub fn shows_report(&self) -> bool {
        self.report.as_ref().is_some_and(|report| {
            !report.status.is_final()
                || self.state().has_ended()
                || self.needs(&Need::ReportIncomplete)
        })
    }
}
