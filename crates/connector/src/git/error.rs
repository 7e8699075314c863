use std::io;

use probridge_core::Problem;
use probridge_core::text::shell_word;
use probridge_workspace::policy::{AccessError, RelPath};
use probridge_workspace::{FileError, some_of};

/// Why a git tool did nothing.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum GitError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Sandbox(Problem),
    #[error(
        "This workspace is not in a git repository. If it holds repositories, pass one's absolute \
         path as `workspace`; list_workspaces names them."
    )]
    NotARepository,
    #[error(
        "This repository lies inside a project whose scripts could have made it, so git is not run \
         there. The user can vouch for it with `probridge allow {}`.",
        shell_word(top)
    )]
    NestedRepository { top: String },
    #[error("This git is too old to be run safely. The user must install version 2.31 or later.")]
    GitTooOld,
    #[error("Git failed: {detail}")]
    GitFailed { detail: String },
    #[error(
        "Git was stopped at the limit of {seconds} s. Narrow the request, or leave it to the user."
    )]
    GitTimedOut { seconds: u64 },
    #[error("Cannot exchange data with git: {0}. Check the free space, in the temp folder too.")]
    GitUnusable(#[from] io::Error),
    #[error(
        "{rev:?} does not name one commit. Give a hash, branch or tag, or a form such as `HEAD~1`; \
         git_log lists commits."
    )]
    UnknownRevision { rev: String },
    #[error("That commit has no file `{path}`. git_show without `path` lists what it changed.")]
    NotInCommit { path: RelPath },
    #[error("A {operation} is in progress. The user must finish or abort it first.")]
    OperationInProgress { operation: &'static str },
    #[error("The message is empty or holds a NUL. Give one that says what changed and why.")]
    InvalidMessage,
    #[error(
        "Git tracks no such file and sees no new one: {}. List single files that git_status shows, \
         not folders, patterns or ignored files.",
        some_of(paths)
    )]
    NotCommittable { paths: Vec<RelPath> },
    #[error("The listed files have no changes to commit. git_status shows which do.")]
    NothingToCommit,
    #[error(
        "Other files are staged, so nothing was committed: {}. List them too, or ask the user to \
         commit or unstage them.",
        some_of(paths)
    )]
    OthersStaged { paths: Vec<String> },
    #[error(
        "Another git command is using this repository, or left `index.lock` behind, so nothing was \
         committed. Try again; if it lasts, tell the user."
    )]
    RepositoryBusy,
    #[error(
        "Nothing was done, since git would run project code for it: {}. {missing}",
        some_of(names)
    )]
    HooksNeedRunGrant { names: Vec<String>, missing: AccessError },
    #[error("The {name} {ending}, so nothing was done. Fix what it reports:\n{output}")]
    HookFailed { name: String, ending: String, output: String },
    #[error(
        "A hook staged files that were not listed, or tampered with the commit, so nothing was \
         committed. List every file that the hook changes, or leave this commit to the user."
    )]
    HookOverreached,
    #[error("HEAD is detached, so there is no branch to push. Ask the user to switch to one.")]
    DetachedHead,
    #[error("This branch has no commits to push. Make one with git_commit.")]
    NoCommits,
    #[error(
        "This branch has no remote to push to. Ask the user to add one, or to set its upstream."
    )]
    NoRemote,
    #[error(
        "Nothing was pushed. If the user asked for a push, set `confirm` to exactly `push {branch}`."
    )]
    PushNotConfirmed { branch: String },
    #[error(
        "The push failed, and is never forced or given a password. The user must sort this out:\n{output}"
    )]
    PushFailed { output: String },
}

impl From<AccessError> for GitError {
    fn from(error: AccessError) -> Self {
        Self::File(error.into())
    }
}

impl From<GitError> for Problem {
    fn from(error: GitError) -> Self {
        match error {
            GitError::File(error) => error.into(),
            GitError::Sandbox(problem) => problem,
            _ => Self::of(&error),
        }
    }
}
