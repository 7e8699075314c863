//! Guarded access to the projects that a user has allowed: files, git, scripts and screenshots.
//!
//! Each tool is a request type that implements [`Tool`]. [`Connector::call`] checks its grant, runs
//! it, logs it, and returns a typed result. `probridge connector` serves the same tools over MCP.
//!
//! ```no_run
//! use probridge_connector::{Connector, ReadFile, StateDir};
//!
//! let connector = Connector::new(StateDir::from_env()?);
//! let request = ReadFile { path: "README.md".into(), ..ReadFile::default() };
//! let page = connector.call("/src/shop", request)?;
//! println!("{}", page.content.unwrap_or_default());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It starts no daemon. The job tools need a queue, given with [`Connector::with_jobs`].
#![warn(unnameable_types)]

mod call;
mod connector;
mod error;
#[doc(hidden)]
pub mod git;
mod in_flight;
mod job_client;
#[doc(hidden)]
pub mod screenshot;
#[doc(hidden)]
pub mod scripts;
mod tool;
mod tools;

pub use call::Call;
pub use connector::Connector;
pub use git::{
    Branch, Commit, CommitDetails, CommitLog, Committed, Diff, FileStat, FileStatus, Pushed,
    RepoStatus,
};
pub use jiff::Timestamp;
pub use job_client::{Assignment, JobClient};
pub use probridge_config::{ConfigError, StateDir};
pub use probridge_core::control::Status as ReportStatus;
pub use probridge_core::job::State as JobState;
pub use probridge_core::{InvalidJobId, JobId, Problem, RootError, WorkspaceRoot};
pub use probridge_workspace::edit::Trashed;
pub use probridge_workspace::journal::{ChangeKind, ChangedFile, Receipt};
pub use probridge_workspace::list::FileList;
pub use probridge_workspace::policy::{AccessError, Grant, RelPath};
pub use probridge_workspace::read::{FilePage, PageOrError};
pub use probridge_workspace::search::{Match, Matches, Skipped};
pub use scripts::{Ending, ScriptKind};
pub use tool::{Effect, Tool};
pub use tools::files::{
    ApplyEdits, FileEdit, FilePages, ListFiles, ListTrash, MoveToTrash, ReadFile, ReadFiles,
    ReplaceText, RestoreFromTrash, SearchText, TrashList, WriteFile,
};
pub use tools::git::{GitCommit, GitDiff, GitLog, GitPush, GitShow, GitStatus, Shown};
pub use tools::jobs::{GetJob, JobPage, ReportJob, Reported};
pub use tools::screenshot::{Picture, Screenshot};
pub use tools::scripts::{
    ListScripts, Process, ReadProcessLog, RunCheck, ScriptEntry, ScriptList, StartPreview,
    StopProcess,
};
pub use tools::workspaces::{ListWorkspaces, UnusableProject, WorkspaceEntry, WorkspaceList};
