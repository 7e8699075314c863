use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::DriverError;
use crate::model::{self, same_name};
use crate::{JobId, Problem, Target};

/// Who sends a driver's messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// The driver, in the app's window.
    Window,
    /// A person, who takes each with `probridge next`.
    ByHand,
}

/// A message to send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outgoing {
    /// Its job.
    pub job: JobId,
    /// The whole text, with LF line ends and no space at either end. It opens with
    /// [`Outgoing::OPENING`] and the job's id, so [`JobId::first_in`] tells whose a turn is.
    pub text: String,
    /// The model, effort, surface and connector to select.
    pub target: Target,
    /// For a follow-up, the chat to continue.
    pub parent: Option<ChatRef>,
    /// Files to attach to the message. Empty unless the driver [can upload](super::UiDriver::can_upload).
    pub uploads: Vec<PathBuf>,
}

impl Outgoing {
    /// The words that every message opens with, before its job's id.
    pub const OPENING: &str = "ProBridge job ";
}

/// Names a chat. The app shows no conversation id and titles repeat, so the title only narrows the
/// search: the chat is the one whose last user turn is this job's message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChatRef {
    /// The job of the chat's last user turn.
    pub job: JobId,
    /// The chat's title when last seen. It arrives late, and can change.
    pub title: Option<String>,
}

/// The model and effort as read back from the window.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verified {
    /// The selected model, as the window names it.
    pub model: String,
    /// The selected effort, as the window names it.
    pub effort: String,
}

impl Verified {
    /// Refuses a reading that is not what `target` asks for. Any model may be the latest.
    pub fn check(&self, target: &Target) -> Result<(), DriverError> {
        let is_any_model = model::is_latest(&target.model) && !self.model.trim().is_empty();
        let (what, wanted, read) = if !is_any_model && !same_name(&target.model, &self.model) {
            ("model", &target.model, &self.model)
        } else if !same_name(&target.effort, &self.effort) {
            ("effort", &target.effort, &self.effort)
        } else {
            return Ok(());
        };
        let (what, wanted, read) = (what.into(), wanted.clone(), read.clone());
        Err(DriverError::NotVerified { what, wanted, read })
    }
}

/// What came of pressing Send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SendOutcome {
    /// The message is in the transcript.
    Landed {
        /// The chat's title, if it has one yet.
        title: Option<String>,
    },
    /// The message certainly did not reach ChatGPT, so another attempt is safe.
    NotLanded(DriverError),
    /// It may have. The queue will not send it again unless a person says that it did not.
    Unknown(DriverError),
}

/// A request to look at a sent job's chat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watch {
    /// The chat.
    pub chat: ChatRef,
    /// Whether to open the chat if it is not showing. Set after two minutes of silence.
    pub revisit: bool,
    /// Whether an ended reply's text is wanted.
    pub read_reply: bool,
}

/// What a look at a chat showed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Observation {
    /// The chat's title now, if it was seen.
    pub title: Option<String>,
    /// How the reply stands.
    pub reply: Reply,
}

/// How the reply to a job's message stands.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Reply {
    /// The chat is not showing, so nothing is known.
    #[default]
    Hidden,
    /// ChatGPT is working, or its text has not settled.
    Responding,
    /// A dialog waits for the person to allow a tool call.
    AwaitingApproval,
    /// The reply is over and its text has settled.
    Ended {
        /// The whole reply as Markdown, when [`Watch::read_reply`] asked for it.
        text: Option<String>,
    },
    /// The app answered with a usage limit.
    UsageLimit {
        /// The app's words.
        notice: String,
    },
    /// ChatGPT says that it has seen suspicious activity. The queue stops until a person resumes it.
    SuspiciousActivity {
        /// The app's words.
        notice: String,
    },
    /// The app answered with an error.
    Failed {
        /// The app's words.
        notice: String,
    },
}

/// What came of trying to stop a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    /// The reply is seen to be over, whether by our press or already.
    Yes,
    /// The chat could not be reached, so ChatGPT may still be working.
    Unreachable,
}

/// How far a send would get.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rehearsal {
    /// The steps that worked, in order, each in a few words such as "select the model".
    pub passed: Vec<String>,
    /// The step that did not, and why.
    pub failed: Option<(String, Problem)>,
    /// The models in the account's picker, if the rehearsal got that far.
    #[serde(default)]
    pub offered: Vec<OfferedModel>,
}

/// A model in the account's picker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OfferedModel {
    /// Its name.
    pub model: String,
    /// The efforts that can be selected with it, lowest first.
    pub efforts: Vec<String>,
    /// The efforts that are shown disabled, as at a usage limit.
    pub disabled: Vec<String>,
}

impl Rehearsal {
    /// A rehearsal in which these steps worked.
    pub fn passed(steps: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { passed: steps.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// This rehearsal, ended by a step that failed.
    pub fn failed_at(self, step: impl Into<String>, error: &DriverError) -> Self {
        Self { failed: Some((step.into(), Problem::of(error))), ..self }
    }
}
