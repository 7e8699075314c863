use std::io;
use std::path::PathBuf;

use probridge_config::ConfigError;
use probridge_core::driver::DriverError;
use probridge_core::job::{Refused, State};
use probridge_core::message::TooLong;
use probridge_core::text::shell_word;
use probridge_core::{JobId, Problem, RootError, WorkspaceRoot, control, limits};

/// Why a [`Bridge`](crate::Bridge) refused or failed. `Problem::from` gives its code and message.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    #[strum(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    #[strum(transparent)]
    Root(#[from] RootError),
    #[error(transparent)]
    #[strum(transparent)]
    Driver(#[from] DriverError),
    #[error(transparent)]
    #[strum(transparent)]
    Refused(#[from] Refused),
    #[error(transparent)]
    Other(#[from] Problem),

    #[error(
        "This program cannot attach files or use the built-in connector. Build it with the `files` feature of the `probridge` crate."
    )]
    FilesNotBuilt,
    #[error("The prompt is empty. Say what ChatGPT should do.")]
    EmptyPrompt,
    #[error(
        "The prompt is over the limit of {} MiB. Shorten it, and name the files that ChatGPT should read.",
        limits::PROMPT_BYTES >> 20
    )]
    PromptTooLarge,
    #[error(transparent)]
    MessageTooLong(#[from] TooLong),
    #[error(
        "`model` and `effort` are names as ChatGPT shows them, on one line of 1 to 100 characters. \
         `probridge doctor --ui` lists them."
    )]
    InvalidModelName,
    #[error(
        "{} jobs are waiting, which is the limit. Cancel some, or let them run.",
        limits::WAITING_JOBS
    )]
    QueueFull,
    #[error(
        "The ProBridge connector may not reach {}, so ChatGPT could not do this job. To grant it, the user runs `probridge allow {}`.",
        .0, shell_word(.0.as_str())
    )]
    WorkspaceNotAllowed(WorkspaceRoot),

    #[error(
        "Opening {} does not return. On macOS, press Allow where it asks whether probridge may \
         access the folder; otherwise check its drive. Stored jobs then go on, and a new one can be started again.",
        path.display()
    )]
    WorkspaceBlocked { path: PathBuf },
    #[error(
        "The daemon cannot read {}: {cause}. Check its permissions. On macOS, allow probridge in \
         System Settings > Privacy & Security > Files & Folders.",
        path.display()
    )]
    WorkspaceUnreadable { path: PathBuf, cause: io::Error },

    #[error("There is no job {0}. It may have been pruned; list the jobs to see the ids.")]
    UnknownJob(JobId),
    #[error(
        "The job {0} belongs to another workspace. Ask about it from there, or run `probridge show {0}`."
    )]
    OtherWorkspace(JobId),
    #[error("The job {0} has not ended. Wait for it, or cancel it, and then follow up.")]
    ParentRunning(JobId),
    #[error(
        "The job {0} is not known to have reached ChatGPT, so it has no chat. Start a new job."
    )]
    ParentNotSent(JobId),
    #[error("The chat has moved on since {parent}. Follow up on its latest round, {latest}.")]
    ParentSuperseded { parent: JobId, latest: JobId },
    #[error(
        "The follow-up {0} is already pending in that chat. Wait for it and follow up on it, or cancel it."
    )]
    FollowupPending(JobId),

    #[error(
        "No job is waiting for a paste. `probridge jobs` shows each job's state; `probridge next JOB` gives a message again."
    )]
    NothingToPaste,
    #[error(
        "The job {0} is {1}, and is not one that waits for a paste. `probridge show {0}` says what it waits for."
    )]
    NotForPasting(JobId, State),
    #[error(
        "The answer is empty. Copy ChatGPT's reply and run the command in a terminal, or pipe the reply to it."
    )]
    EmptyReply,
    #[error("The answer is over the limit of {} MiB. Shorten it.", limits::CONTROL_FILE_BYTES >> 20)]
    ReplyTooLarge,
    #[error("The answer's header names the job {0}. Run `probridge reply {0}` with it.")]
    ReplyForOtherJob(String),
    #[error(
        "That is the message to ChatGPT, not its answer. Copy the answer, and run the command again."
    )]
    ReplyIsTheMessage,
    #[error(
        "That is a note on progress, not an answer. Wait for ChatGPT to finish, and give its last reply."
    )]
    ReplyNotFinal,
    #[error(
        "That cursor is not from this result, or the result has changed since. Ask again without a cursor."
    )]
    InvalidCursor,

    #[error(
        "The job {0} is {1}, so its id opens nothing. Stop work on it, and give what you have to report_job."
    )]
    JobEnded(JobId, State),
    #[error(
        "No job is waiting to be taken. This gives only new jobs that wait for a paste, under `driver = \"manual\"` and `connector = \"builtin\"`. Tell the user."
    )]
    NoJobWaiting,
    #[error("The report was not taken. {0}")]
    InvalidReport(control::Invalid),

    #[error("{} is not a plain folder, so reports in it cannot be trusted. Remove or rename it.", path.display())]
    JobsFolderUnsafe { path: PathBuf },
    #[error("Cannot {action} {}: {cause}. Check its permissions and the free space.", path.display())]
    FileUnusable { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(
        "Another ProBridge has the state folder {} open. Use that one's daemon, stop it with \
         `probridge daemon stop`, or choose another folder.",
        path.display()
    )]
    StateFolderBusy { path: PathBuf },
    #[error(
        "The job store {} is of format {found}, from a newer ProBridge. It is untouched: upgrade ProBridge.",
        path.display()
    )]
    StoreTooNew { path: PathBuf, found: i64 },
    #[error(
        "The job store {} is damaged ({cause}). It is untouched: restore it from a backup, or move \
         it and its -wal file away to start empty.",
        path.display()
    )]
    StoreDamaged { path: PathBuf, cause: Box<dyn std::error::Error + Send + Sync> },
    #[error("The job store {} cannot be used ({cause}). Check its permissions and the free space.", path.display())]
    StoreUnusable { path: PathBuf, cause: Box<dyn std::error::Error + Send + Sync> },
    #[error("This bridge has shut down. Open it again; its jobs are kept.")]
    ShutDown,
}

impl Error {
    /// Whether `problem` is an error of this kind. Only codes are compared, since another version's
    /// daemon may word it differently.
    pub fn is_kind_of(&self, problem: &Problem) -> bool {
        match self {
            Self::Other(own) => own.code == problem.code,
            _ => <&str>::from(self) == problem.code,
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Other(problem) => problem,
            error => Self::of(&error),
        }
    }
}

/// For `map_err`: names the action and the path that an I/O error came from.
pub(crate) fn failed_to(
    action: &'static str,
    path: impl Into<PathBuf>,
) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::FileUnusable { action, path: path.into(), cause }
}
