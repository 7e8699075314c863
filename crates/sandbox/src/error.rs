use std::io;
use std::path::{Path, PathBuf};

use probridge_config::ConfigError;
use probridge_core::Problem;
use probridge_core::text::shell_word;
use probridge_workspace::policy::AccessError;

const CONSEQUENCE: &str = "Unconfined, a script that ChatGPT has edited can read, change and send \
    away anything that the user can, secrets and `deny_roots` included.";

/// Why scripts cannot be confined here. The message also says what running them anyway means.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Unavailable {
    #[error("This system offers no way to confine scripts. {CONSEQUENCE}")]
    UnsupportedSystem,
    #[error("Confining scripts needs bubblewrap: install the package of that name. {CONSEQUENCE}")]
    BubblewrapMissing,
    #[error(
        "{program} cannot confine scripts here ({detail}). Update it, and check that no container \
         or security policy forbids it. {CONSEQUENCE}"
    )]
    Refused { program: String, detail: String },
}

/// Why a script or a hook was not started.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum SandboxError {
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(
        "{cause} The user can accept that with `probridge allow {} --run --unconfined`.",
        shell_word(&project.to_string_lossy())
    )]
    ConfinementUnavailable { cause: Unavailable, project: PathBuf },
    #[error(
        "`{program}` is not on the PATH that the connector started with. The user must install \
         it, or start the connector from a shell that has it."
    )]
    ProgramMissing { program: String },
    #[error(
        "This workspace has {count} secret or never-writable paths, and a sandbox can guard \
         {limit}. Use a folder inside it as the workspace, or put whole folders in `deny_roots`."
    )]
    TooManyGuardedPaths { count: usize, limit: usize },
    #[error(
        "The exposed secret files hold more than {limit} bytes, too much to mask in the output. \
         The user must narrow `expose` in config.toml."
    )]
    ExposedTooMuch { limit: u64 },
    #[error(
        "Cannot {action} {}: {cause}. Try again; if it persists, the user should check its \
         permissions and the free space.",
        path.display()
    )]
    StartFailed { action: &'static str, path: PathBuf, cause: io::Error },
}

/// For `map_err`.
pub(crate) fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> SandboxError {
    move |cause| SandboxError::StartFailed { action, path: path.into(), cause }
}

impl From<ConfigError> for SandboxError {
    fn from(error: ConfigError) -> Self {
        Self::Access(error.into())
    }
}

impl From<SandboxError> for Problem {
    fn from(error: SandboxError) -> Self {
        match error {
            SandboxError::Access(error) => error.into(),
            error => Self::of(&error),
        }
    }
}
