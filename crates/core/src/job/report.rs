use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Now, Timer};
use crate::control::{Report, Status};

/// A hash of a text, so that a job's record stays small.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(String);

impl Fingerprint {
    /// The fingerprint of these texts, in this order.
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut hasher = Sha256::new();
        for text in texts {
            hasher.update((text.len() as u64).to_le_bytes());
            hasher.update(text);
        }
        Self(hasher.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// As 32 hex digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// All of a report but its text, which the store keeps apart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportMark {
    /// Its status.
    pub status: Status,
    /// Whether it is known to be whole.
    pub whole: bool,
    /// A hash of its text.
    pub text: Fingerprint,
    pub(super) age: Timer,
}

impl ReportMark {
    pub(super) fn of(report: &Report, now: Now) -> Self {
        Self {
            status: report.status,
            whole: report.closed,
            text: Fingerprint::of([report.text.as_str()]),
            age: Timer::started(now),
        }
    }

    /// Whether it ends a job.
    pub fn ends_job(&self) -> bool {
        self.status.is_final() && self.whole
    }

    pub(super) fn has_same_content(&self, other: &Self) -> bool {
        (self.status, self.whole, &self.text) == (other.status, other.whole, &other.text)
    }
}
