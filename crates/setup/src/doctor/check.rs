use std::fmt;

use probridge_core::Problem;
use serde::Serialize;

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckStatus {
    /// It works.
    Ok,
    /// It may matter, but need not.
    Warning,
    /// The route cannot work until this is fixed.
    Failed,
}

/// One thing that was checked.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// What.
    pub name: String,
    /// How it came out.
    pub verdict: CheckStatus,
    /// The problem's code, unless it passed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// What was found, or what is wrong and how to fix it.
    pub message: String,
}

impl Check {
    /// A check that found what `outcome` says.
    pub(crate) fn of(name: impl ToString, outcome: Result<String, Problem>) -> Self {
        let (verdict, code, message) = match outcome {
            Ok(found) => (CheckStatus::Ok, None, found),
            Err(Problem { code, message }) => (CheckStatus::Failed, Some(code), message),
        };
        Self { name: name.to_string(), verdict, code, message }
    }

    pub(super) fn as_warning(&self) -> Self {
        let verdict =
            if self.verdict == CheckStatus::Ok { CheckStatus::Ok } else { CheckStatus::Warning };
        Self { verdict, ..self.clone() }
    }
}

/// All the checks of one run.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// The checks, in order.
    pub checks: Vec<Check>,
}

impl Diagnosis {
    /// Adds the live test's outcome, in place of the warning that another connector is unproven.
    pub fn add_live_test(&mut self, outcome: Result<String, Problem>) {
        let unproven = Problem::from(super::Finding::ConnectorUnproven).code;
        self.checks.retain(|check| check.code.as_ref() != Some(&unproven));
        self.checks.push(Check::of("live test", outcome));
    }

    /// Whether no check failed.
    pub fn is_healthy(&self) -> bool {
        self.checks.iter().all(|check| check.verdict != CheckStatus::Failed)
    }
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.checks.iter().try_for_each(|Check { name, verdict, code, message }| {
            let code = code.as_ref().map(|code| format!("({code}) ")).unwrap_or_default();
            writeln!(f, "{verdict:<9}{name:<16}{code}{message}")
        })
    }
}
