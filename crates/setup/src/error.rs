use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use probridge_core::Problem;

/// Why a host's config or a service could not be set up.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum SetupError {
    #[error("Cannot tell where this program is: {cause}. Run it by its full path.")]
    OwnPathUnknown { cause: io::Error },
    #[error("The path {path:?} would be misread by {reader}. Use a folder with a plainer name.")]
    PathUnusable { path: PathBuf, reader: String },
    #[error("{} does not parse at line {line}: {detail}. It was left as it is. Fix it, then run the command again.", path.display())]
    HostConfigInvalid { path: PathBuf, line: usize, detail: String },
    #[error(
        "In {}, `{key}` is set twice or is not a table of settings, so the file was left as it is. \
         Fix that, or edit the {host} entry by hand: see docs/hosts.md.",
        path.display()
    )]
    HostConfigUnexpected { path: PathBuf, key: String, host: &'static str },
    #[error("{} cannot be read: {detail}. Upgrade ProBridge, or remove the file and repeat the set-up.", path.display())]
    SetupRecordUnreadable { path: PathBuf, detail: String },
    #[error(
        "`{program}` is not on PATH, so ProBridge cannot start at login. Start `probridge {command}` from your own start-up files instead."
    )]
    ServiceManagerMissing { program: &'static str, command: String },
    #[error(
        "`{command}` failed: {detail}. Run this again in your own desktop session, without sudo."
    )]
    ServiceManagerFailed { command: String, detail: String },
    #[error(
        "The connector-only route has no jobs, so `{flag}` does not apply. Leave it out, or choose another route with `probridge setup`."
    )]
    RouteHasNoJobs { flag: &'static str },
    #[error(
        "`--connector-name` must be the name that ChatGPT shows, on one line of 1 to 100 characters. Correct it, or leave it out."
    )]
    ConnectorNameInvalid,
}

impl From<SetupError> for Problem {
    fn from(error: SetupError) -> Self {
        Self::of(&error)
    }
}

/// [`Problem::of`] by value, for `map_err`.
pub(crate) fn problem<E: Display>(error: E) -> Problem
where
    for<'a> &'a E: Into<&'static str>,
{
    Problem::of(&error)
}

pub(crate) fn file_problem(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Problem {
    move |cause| {
        problem(probridge_config::user_file::FileError::FileUnusable {
            action,
            path: path.into(),
            cause,
        })
    }
}
