//! What to run, and for what purpose.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// What a program is run for.
#[derive(Clone, Debug)]
pub enum Purpose {
    /// A check or a preview. It can read git's data, but not change it.
    Script,
    /// A git hook. It can also write objects, refs and the index, but none of git's settings.
    Hook {
        /// One more folder that it can write.
        scratch: PathBuf,
    },
}

impl Purpose {
    pub(crate) fn scratch(&self) -> Option<&Path> {
        match self {
            Self::Script => None,
            Self::Hook { scratch } => Some(scratch),
        }
    }
}

/// What a program finds on standard input.
#[derive(Clone, Debug)]
pub enum Input {
    /// These bytes and then the end, so that a prompt fails at once.
    Bytes(Vec<u8>),
    /// Nothing, and no end either: many watchers exit when their input closes.
    HeldOpen,
}

/// A program to run. No shell reads any of it.
#[derive(Clone, Debug)]
pub struct Launch {
    /// A name on PATH, or a path from `folder`.
    pub program: OsString,
    /// Its arguments.
    pub args: Vec<OsString>,
    /// Its working directory, absolute.
    pub folder: PathBuf,
    /// Variables beyond the usual ones.
    pub env: Vec<(OsString, OsString)>,
    /// Its standard input.
    pub input: Input,
    /// What it is run for.
    pub purpose: Purpose,
}
