use std::io;
use std::path::PathBuf;

use probridge_config::ConfigError;
use probridge_core::text::shell_word;
use probridge_core::{Problem, RootError};

use crate::policy::{Grant, RelPath};

/// Why a workspace or a path is out of reach.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum AccessError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Root(#[from] RootError),
    #[error(
        "`{given}` is not a workspace that the user has allowed. Take an id from list_workspaces, \
         or ask the user to run `probridge allow {}`.",
        if std::path::Path::new(given).is_absolute() { shell_word(given) } else { "DIR".into() }
    )]
    WorkspaceNotAllowed { given: String },
    #[error(
        "{} is under `deny_roots` or in a folder of secrets, which no grant overrides. Choose \
         another folder; only the user can change `deny_roots`, in config.toml.",
        path.display()
    )]
    WorkspaceDenied { path: PathBuf },
    #[error("This project lacks the {grant} grant. The user can give it with `{command}`.")]
    GrantMissing { grant: Grant, command: String },
    #[error("The path {given:?} cannot be used: {why}. Give a path as list_files shows it.")]
    InvalidPath { given: String, why: &'static str },
    #[error("`{given}` leads out of the workspace. Give a path inside it, relative to its root.")]
    OutsideWorkspace { given: String },
    #[error(
        "`{path}` is, or leads to, a secret, git's own data or a denied folder, which no tool can \
         reach. Carry on without it, or ask the user for the one fact that you need."
    )]
    PathDenied { path: RelPath },
    #[error(
        "`{path}` can be read but never written: the user's own tools run it without asking, or \
         it lies in a read-only project. Give the user the change to make."
    )]
    PathNeverWritable { path: RelPath },
    #[error("Cannot run git: {0}. Install git and put it on the PATH that ProBridge starts with.")]
    GitMissing(io::Error),
    #[error("Git cannot read this repository's config: {detail}. The user must repair it.")]
    GitConfigUnreadable { detail: String },
}

impl From<AccessError> for Problem {
    fn from(error: AccessError) -> Self {
        match &error {
            AccessError::Config(error) => Self::of(error),
            AccessError::Root(error) => Self::of(error),
            _ => Self::of(&error),
        }
    }
}
