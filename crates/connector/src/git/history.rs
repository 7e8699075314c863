use probridge_core::limits::WRITTEN_FILE_BYTES;
use probridge_workspace::FileError;
use probridge_workspace::budget::{Budget, CONTENT_BYTES};
use probridge_workspace::policy::{AccessError, Kind};
use probridge_workspace::read::{FilePage, ReadRange};
use serde::Serialize;

use super::{Diff, Git, GitError, position};

const DEFAULT_COMMITS: usize = 20;
const MAX_COMMITS: usize = 200;
const FORMAT: &str = "--format=%H%n%P%n%aI%n%an%n%s%n%b";
const BODY_BYTES: usize = 8_000;

/// One commit.
#[derive(Clone, Debug, Serialize)]
pub struct Commit {
    /// Its hash.
    pub commit: String,
    /// When it was written, in ISO 8601.
    pub date: String,
    /// The author's name.
    pub author: String,
    /// The message's first paragraph.
    pub subject: String,
    /// The rest of the message. A log leaves it out.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub body: String,
    #[serde(skip)]
    pub(crate) first_parent: Option<String>,
}

/// One page of history, newest first.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CommitLog {
    /// The commits.
    pub commits: Vec<Commit>,
    /// Where the next page starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// A commit with what it changed against its first parent.
#[derive(Clone, Debug, Serialize)]
pub struct CommitDetails {
    /// The commit.
    #[serde(flatten)]
    pub commit: Commit,
    /// Its changes.
    #[serde(flatten)]
    pub diff: Diff,
}

impl Git<'_> {
    /// The commits up to `rev` that touch `path`. By default, all of the workspace's up to `HEAD`.
    pub fn log(
        &self,
        rev: Option<String>,
        path: Option<String>,
        limit: Option<usize>,
        cursor: Option<String>,
    ) -> Result<CommitLog, GitError> {
        let paths: Vec<_> = path.map(|path| self.parse(&path)).transpose()?.into_iter().collect();
        let tip = match rev.as_deref() {
            None | Some("HEAD") => self.head()?,
            Some(rev) => Some(self.resolve(rev)?),
        };
        let Some(tip) = tip else { return Ok(CommitLog::default()) };
        let (skip, limit) =
            (position(cursor.as_deref())?, limit.unwrap_or(DEFAULT_COMMITS).clamp(1, MAX_COMMITS));
        let mut commits = self.commits(&tip, skip, limit + 1, &self.limited_to(&paths))?;
        commits.iter_mut().for_each(|commit| commit.body.clear());
        let more = commits.drain(limit.min(commits.len())..).count()
            + Budget::new(CONTENT_BYTES).trim(&mut commits);
        Ok(CommitLog {
            next_cursor: (more > 0).then(|| (skip + commits.len()).to_string()),
            commits,
        })
    }

    /// A commit and its changes within the workspace.
    pub fn show(&self, rev: &str, cursor: Option<&str>) -> Result<CommitDetails, GitError> {
        let commit = self.describe(&self.resolve(rev)?)?;
        let mut budget = Budget::new(CONTENT_BYTES);
        budget.admits(&commit);
        let parent = self.or_empty_tree(commit.first_parent.clone())?;
        let diff =
            self.compare(&["diff-tree", "-r", &parent, &commit.commit], &[], cursor, budget)?;
        Ok(CommitDetails { commit, diff })
    }

    /// A file as a commit has it.
    pub fn show_file(
        &self,
        rev: &str,
        path: &str,
        cursor: Option<&str>,
    ) -> Result<FilePage, GitError> {
        let path = self.parse(path)?;
        self.workspace.policy().check_read(&path, Kind::File)?;
        let mut git = self.command(["ls-tree", "-z", "--long", &self.resolve(rev)?]);
        let listed = self.records(git.args(self.limited_to(std::slice::from_ref(&path))))?;
        let entry =
            listed.first().filter(|_| !path.is_root()).map(|entry| String::from_utf8_lossy(entry));
        let fields: Vec<_> = entry.iter().flat_map(|entry| entry.split_whitespace()).collect();
        let [_, "blob", blob, size, ..] = fields[..] else {
            return Err(GitError::NotInCommit { path });
        };
        if size.parse().is_ok_and(|size: usize| size > WRITTEN_FILE_BYTES) {
            let limit_mib = WRITTEN_FILE_BYTES >> 20;
            return Err(FileError::TooLarge { path, what: "a file from history", limit_mib }.into());
        }
        let mut git = self.command(["cat-file", "blob", blob]);
        let bytes = self.stream(&mut git, |output| output.rest(WRITTEN_FILE_BYTES))?;
        if probridge_workspace::policy::holds_private_key(&bytes) {
            return Err(AccessError::PathDenied { path }.into());
        }
        Ok(FilePage::of_bytes(path, &bytes, ReadRange { cursor, ..ReadRange::default() })?)
    }

    pub(crate) fn describe(&self, commit: &str) -> Result<Commit, GitError> {
        let found = self.commits(commit, 0, 1, &["--".into()])?.pop();
        found.ok_or_else(|| GitError::UnknownRevision { rev: commit.into() })
    }

    fn commits(
        &self,
        tip: &str,
        skip: usize,
        count: usize,
        limit: &[std::ffi::OsString],
    ) -> Result<Vec<Commit>, GitError> {
        let mut git = self.command(["log", "-z", "--no-notes", "--no-color", FORMAT]);
        git.arg(format!("--skip={skip}")).arg(format!("--max-count={count}")).arg(tip).args(limit);
        Ok(self.records(&mut git)?.iter().map(|record| read_commit(record)).collect())
    }
}

/// Reads one record of a log in [`FORMAT`].
pub(crate) fn read_commit(record: &[u8]) -> Commit {
    let record = String::from_utf8_lossy(record);
    let mut fields = record.splitn(6, '\n');
    let mut field = |room| {
        let whole = fields.next().unwrap_or_default().trim_end();
        let shown = Budget::new(room).take(whole);
        shown.to_owned() + if shown.len() < whole.len() { "…" } else { "" }
    };
    Commit {
        commit: field(100),
        first_parent: field(1_000).split_whitespace().next().map(String::from),
        date: field(100),
        author: field(200),
        subject: field(500),
        body: field(BODY_BYTES),
    }
}
