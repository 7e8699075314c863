use probridge_core::Problem;
use probridge_sandbox::SandboxError;
use probridge_workspace::FileError;
use probridge_workspace::policy::AccessError;

use super::ScriptKind;

/// Why a script was not found or not started.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ScriptError {
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(
        "`{name}` is not a {kind} of this workspace. Give a name from list_scripts{}. Only the user \
         can add others, under `{kind}s` in config.toml.",
        if others.is_empty() { String::new() } else { format!(", such as {}", others.join(", ")) }
    )]
    UnknownScript { name: String, kind: ScriptKind, others: Vec<String> },
    #[error("`{name}` is a {kind}. Use {}.", if *kind == ScriptKind::Check { "run_check" } else { "start_preview" })]
    WrongKindOfScript { name: String, kind: ScriptKind },
    #[error("{path} is not valid: {detail}. Fix it, and its scripts can be run.")]
    InvalidManifest { path: String, detail: String },
    #[error(
        "This workspace has no process `{id}`. The connector keeps the last {kept} that ended, and \
         none across a restart. Run the script again."
    )]
    UnknownProcess { id: String, kept: usize },
    #[error("{limit} scripts are running, which is the limit. Wait for one, or stop one. In this workspace: [{}].", own.join(", "))]
    TooManyProcesses { limit: usize, own: Vec<String> },
    #[error("The connector is shutting down. Call again once it is back.")]
    ShuttingDown,
}

impl From<ScriptError> for Problem {
    fn from(error: ScriptError) -> Self {
        match error {
            ScriptError::Access(error) => error.into(),
            ScriptError::File(error) => error.into(),
            ScriptError::Sandbox(error) => error.into(),
            error => Self::of(&error),
        }
    }
}
