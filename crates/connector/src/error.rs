use probridge_core::{Problem, control};

/// Why a call failed, apart from the errors of files, git and scripts.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum CallError {
    #[error("`workspace` is missing. Pass an id from list_workspaces.")]
    WorkspaceRequired,
    #[error("Edit {0} must have either `content`, or both `oldText` and `newText`.")]
    InvalidEdit(usize),
    #[error("The report was not taken. {0}")]
    InvalidReport(control::Invalid),
    #[error("This connector has no job queue. Pass an id from list_workspaces as `workspace`.")]
    NoJobQueue,
    #[error(
        "This has taken the {seconds} s that a call may, and is still going. Repeat the same call \
         to wait for its result; it will not run twice."
    )]
    StillRunning { seconds: u64 },
    #[error("The result is over the limit of 64 KiB. Ask for less.")]
    ResultTooLarge,
    #[error(
        "The call failed inside ProBridge, which is a bug. Tell the user, and check what was changed."
    )]
    InternalError,
}

impl From<CallError> for Problem {
    fn from(error: CallError) -> Self {
        Self::of(&error)
    }
}

/// Turns a panic into `internal_error`, so that the call is still logged and answered.
pub(crate) fn catch_panic<T>(task: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(task))
        .unwrap_or_else(|_| Err(CallError::InternalError.into()))
}
