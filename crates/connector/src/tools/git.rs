//! The git tools.

use probridge_core::Problem;
use probridge_workspace::journal::Event;
use probridge_workspace::policy::Grant::{Push, Read, Write};
use probridge_workspace::read::{FilePage, ReadRange};

use crate::Call;
use crate::git::{CommitDetails, CommitLog, Committed, Diff, Git, MAX_FILES, Pushed, RepoStatus};
use crate::tool::tools;

tools! {
    #[tool("git_status", Some(Read), Reads, logs())]
    GitStatus { pub cursor: Option<String> } -> RepoStatus =
        |call, args| Ok(open(call)?.status(args.cursor.as_deref())?);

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
    } -> Diff =
        |call, args| Ok(open(call)?.diff(&args.paths, args.base, args.staged, args.cursor)?);

    #[tool("git_log", Some(Read), Reads, logs(path, rev))]
    GitLog {
        /// Default: HEAD
        pub rev: Option<String>,
        pub path: Option<String>,
        /// Default 20, at most 200
        pub limit: Option<usize>,
        pub cursor: Option<String>,
    } -> CommitLog =
        |call, args| Ok(open(call)?.log(args.rev, args.path, args.limit, args.cursor)?);

    #[tool("git_show", Some(Read), Reads, logs(path, rev))]
    GitShow { pub rev: String, pub path: Option<String>, pub cursor: Option<String> } -> Shown = show;

    #[tool("git_commit", Some(Write), Adds, logs(files), inputs = file_hashes)]
    GitCommit {
        /// Single files, not folders or patterns
        pub files: Vec<String>,
        pub message: String,
    } -> Committed = commit;

    #[tool("git_push", Some(Push), Publishes, logs(confirm), inputs = head)]
    GitPush {
        /// Exactly `push <branch>`
        pub confirm: String,
    } -> Pushed = push;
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
