//! The git tools.

use probridge_core::Problem;
use probridge_policy::Grant::{Push, Read, Write};
use probridge_workspace::journal::Event;
use probridge_workspace::read::{FilePage, ReadRange};

use crate::Call;
use crate::git::{
    CommitDetails, CommitLog, Committed, Comparison, Diff, Git, MAX_FILES, Pushed, RepoStatus,
};
use crate::tool::tools;

tools! {
    #[tool("git_status", Some(Read), Reads, logs())]
    GitStatus { pub cursor: Option<String> } => status -> RepoStatus;

    #[tool("git_diff", Some(Read), Reads, logs(paths, base))]
    GitDiff {
        /// Only what is staged
        #[serde(default)]
        pub staged: bool,
        /// A commit to compare with. `HEAD` gives all uncommitted changes, staged or not
        pub base: Option<String>,
        /// Files or folders, not patterns
        #[serde(default)]
        pub paths: Vec<String>,
        pub cursor: Option<String>,
    } => diff -> Diff;

    #[tool("git_log", Some(Read), Reads, logs(path, rev))]
    GitLog {
        /// Default: HEAD
        pub rev: Option<String>,
        pub path: Option<String>,
        /// Default 20, at most 200
        pub limit: Option<usize>,
        pub cursor: Option<String>,
    } => log -> CommitLog;

    #[tool("git_show", Some(Read), Reads, logs(path, rev))]
    GitShow { pub rev: String, pub path: Option<String>, pub cursor: Option<String> } => show -> Shown;

    #[tool("git_commit", Some(Write), Adds, logs(files), inputs = file_hashes)]
    GitCommit {
        /// Single files, not folders or patterns
        pub files: Vec<String>,
        pub message: String,
    } => commit -> Committed;

    #[tool("git_push", Some(Push), Publishes, logs(confirm), inputs = head)]
    GitPush {
        /// Exactly `push <branch>`
        pub confirm: String,
    } => push -> Pushed;
}

/// The result of [`GitShow`].
#[derive(Clone, Debug, serde::Serialize)]
#[serde(untagged)]
pub enum Shown {
    /// Without `path`: the commit and its patch.
    Commit(CommitDetails),
    /// With `path`: that file as the commit has it.
    File(FilePage),
}

fn open(call: &Call) -> Result<Git<'_>, Problem> {
    Ok(Git::open(&call.shared.gate, call.workspace()?)?)
}

fn status(call: &Call, args: GitStatus) -> Result<RepoStatus, Problem> {
    Ok(open(call)?.status(args.cursor.as_deref())?)
}

fn diff(call: &Call, GitDiff { staged, base, paths, cursor }: GitDiff) -> Result<Diff, Problem> {
    let comparison = Comparison { staged, base: base.as_deref(), paths: &paths };
    Ok(open(call)?.diff(comparison, cursor.as_deref())?)
}

fn log(call: &Call, GitLog { rev, path, limit, cursor }: GitLog) -> Result<CommitLog, Problem> {
    Ok(open(call)?.log(rev.as_deref(), path.as_deref(), limit, cursor.as_deref())?)
}

fn show(call: &Call, GitShow { rev, path, cursor }: GitShow) -> Result<Shown, Problem> {
    Ok(match path {
        Some(path) => Shown::File(open(call)?.show_file(&rev, &path, cursor.as_deref())?),
        None => Shown::Commit(open(call)?.show(&rev, cursor.as_deref())?),
    })
}

fn commit(call: &Call, GitCommit { files, message }: GitCommit) -> Result<Committed, Problem> {
    let made = open(call)?.commit(&files, &message)?;
    if !made.repeated {
        let event = Event::Commit { commit: made.commit.clone(), subject: made.subject.clone() };
        call.shared.record(&call.origin()?, &event);
    }
    Ok(made)
}

fn file_hashes(call: &Call, args: &GitCommit) -> Result<String, Problem> {
    let (files, no_lines) =
        (call.files()?, ReadRange { line_count: Some(0), ..Default::default() });
    let hash = |path: &String| files.read(path, no_lines).ok().map(|it| (it.bytes, it.sha256));
    Ok(format!("{:?}", args.files.iter().take(MAX_FILES).map(hash).collect::<Vec<_>>()))
}

fn push(call: &Call, args: GitPush) -> Result<Pushed, Problem> {
    let pushed = open(call)?.push(&args.confirm)?;
    if let Pushed { remote, branch, commit, up_to_date: false, .. } = pushed.clone() {
        call.shared.record(&call.origin()?, &Event::Push { remote, branch, commit });
    }
    Ok(pushed)
}

fn head(call: &Call, _: &GitPush) -> Result<String, Problem> {
    Ok(open(call)?.head()?.unwrap_or_default())
}
