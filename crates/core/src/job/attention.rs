use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{JobId, Problem};

/// What a job needs from a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attention {
    /// Which kind it is.
    pub code: AttentionCode,
    /// What to do.
    pub message: String,
    /// When it was raised, which tells one approval from the next.
    pub since: Timestamp,
}

impl Attention {
    /// `problem` as an attention. One that is already `current` keeps its time.
    pub fn raise(problem: Problem, current: Option<&Self>, now: Timestamp) -> Self {
        let since = current
            .filter(|current| current.code.as_str() == problem.code)
            .map_or(now, |current| current.since);
        let code =
            problem.code.parse().map_or(AttentionCode::Error(problem.code), AttentionCode::Need);
        Self { code, message: problem.message, since }
    }
}

/// The kind of an [`Attention`]. It compares with a [`Need`], and with its name in snake case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum AttentionCode {
    /// A step that only a person can take.
    Need(Need),
    /// The code of an error that a person can fix, such as `signed_out` or `invalid_config`.
    Error(String),
}

impl AttentionCode {
    /// Its stable name in snake case.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Need(need) => need.code(),
            Self::Error(code) => code,
        }
    }
}

impl PartialEq<Need> for AttentionCode {
    fn eq(&self, need: &Need) -> bool {
        self.as_str() == need.code()
    }
}

impl PartialEq<&str> for AttentionCode {
    fn eq(&self, name: &&str) -> bool {
        self.as_str() == *name
    }
}

impl fmt::Display for AttentionCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The attentions that do not come from an error.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Need {
    PasteNeeded,
    SendUnconfirmed,
    ApprovalNeeded,
    UsageLimit,
    NoReport,
    ReplyNeeded,
    ReportIncomplete,
    ReportInvalid,
    QueuePaused,
}

impl Need {
    /// Its name in snake case.
    pub fn code(&self) -> &'static str {
        self.into()
    }

    /// Its code, and what to do about it for this job.
    pub fn problem(&self, job: &JobId) -> Problem {
        let message = match self {
            Self::PasteNeeded => {
                format!(
                    "Run `probridge next {job}` in a terminal, and paste the message that it gives into ChatGPT."
                )
            }
            Self::SendUnconfirmed => format!(
                "The message may or may not have been sent, so it is not sent again. Look for {job} \
                 in ChatGPT, then run `probridge resolve {job}` with `--sent` or `--not-sent`."
            ),
            Self::ApprovalNeeded => {
                "ChatGPT is asking for an approval in this job's chat. Answer it there.".into()
            }
            Self::UsageLimit => format!(
                "ChatGPT answered {job} with a usage limit, so the queue waits. Once the limit \
                 lifts, run `probridge retry {job}`, or cancel that job."
            ),
            Self::NoReport => format!(
                "ChatGPT's reply ended with no report. If the answer is in the reply, copy it and \
                 run `probridge reply {job}`. If not, check that the connector is on, then send a \
                 follow-up or run `probridge retry {job}`."
            ),
            Self::ReplyNeeded => format!(
                "ChatGPT has answered. Copy its reply, and run `probridge reply {job}` in a terminal."
            ),
            Self::ReportIncomplete => format!(
                "The report has no closing line, so it may be cut short. If it is whole, add the \
                 line `{}` to the control file; if not, ask ChatGPT to write it again.",
                crate::control::CLOSING_LINE
            ),
            Self::ReportInvalid => format!(
                "The control file is not a valid report, and `probridge show {job}` says why. Correct it, \
                 or ask ChatGPT to; or pipe the answer to `probridge reply {job}`."
            ),
            Self::QueuePaused => format!(
                "Two replies in a row ended with no report, so the connector is probably down. Fix \
                 it, then run `probridge retry` on one of them, or `probridge retry {job}`."
            ),
        };
        Problem { code: self.code().into(), message }
    }
}
