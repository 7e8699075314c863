use std::io;

use probridge_workspace::budget::{Budget, CONTENT_BYTES};
use probridge_workspace::is_default;
use probridge_workspace::policy::RelPath;
use serde::Serialize;

use super::process::Records;
use super::{Git, GitError, position};

const PAGE_FILES: usize = 500;
/// What git leaves in its folder while an operation waits for the user.
const OPERATIONS: [(&str, &str); 6] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
];

/// Where `HEAD` is.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Branch {
    /// The branch's name. `None` if `HEAD` is detached.
    pub branch: Option<String>,
    /// Whether `HEAD` is on no branch.
    #[serde(skip_serializing_if = "is_default")]
    pub detached: bool,
    /// The commit. `None` if there is none yet.
    pub head: Option<String>,
    /// The branch that it tracks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upstream: Option<String>,
    /// How many commits the upstream lacks.
    #[serde(skip_serializing_if = "is_default")]
    pub ahead: u64,
    /// How many commits only the upstream has.
    #[serde(skip_serializing_if = "is_default")]
    pub behind: u64,
    /// A merge, rebase or the like that waits for the user.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_progress: Option<&'static str>,
}

/// One changed file.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct FileStatus {
    /// The path from the workspace's root.
    pub path: RelPath,
    /// How the index differs from `HEAD`.
    pub staged: Option<&'static str>,
    /// How the file differs from the index, or `untracked` or `conflicted`.
    pub unstaged: Option<&'static str>,
}

/// One page of the uncommitted changes.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RepoStatus {
    /// Where `HEAD` is.
    #[serde(flatten)]
    pub branch: Branch,
    /// How many files have changed, on all pages.
    pub changes: usize,
    /// This page of them.
    pub files: Vec<FileStatus>,
    /// How many more the policy hides.
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: usize,
    /// Where the next page starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// A changed file as git names it, before the policy is asked.
pub(crate) struct StatusRecord<'a> {
    pub path: &'a [u8],
    pub staged: Option<&'static str>,
    pub unstaged: Option<&'static str>,
}

impl Git<'_> {
    /// The branch, and the workspace's uncommitted changes.
    pub fn status(&self, cursor: Option<&str>) -> Result<RepoStatus, GitError> {
        let first = position(cursor)?;
        let mut status = RepoStatus::default();
        let mut budget = Budget::new(CONTENT_BYTES);
        status.branch =
            self.scan(&self.limited_to(&[]), |StatusRecord { path, staged, unstaged }| {
                let Some(path) = self.visible(path) else { return status.hidden += 1 };
                let file = FileStatus { path, staged, unstaged };
                if status.changes >= first && status.next_cursor.is_none() {
                    if status.files.len() < PAGE_FILES && budget.admits(&file) {
                        status.files.push(file);
                    } else {
                        status.next_cursor = Some(status.changes.to_string());
                    }
                }
                status.changes += 1;
            })?;
        Ok(status)
    }

    pub(crate) fn scan(
        &self,
        limit: &[std::ffi::OsString],
        each: impl FnMut(StatusRecord),
    ) -> Result<Branch, GitError> {
        let mut git = self.command(["status", "--porcelain=v2", "-z", "--branch", "--no-renames"]);
        // Looking inside a submodule would run git under that repository's own config.
        git.args(["--untracked-files=all", "--ignore-submodules=dirty"]).args(limit);
        let waiting = OPERATIONS.iter().find(|(name, _)| self.repo.git_dir.join(name).exists());
        let branch = self.stream(&mut git, |output| read_status(output, each))?;
        Ok(Branch { in_progress: waiting.map(|(_, name)| *name), ..branch })
    }
}

/// Reads the output of `status --porcelain=v2 -z`.
pub(crate) fn read_status(
    output: &mut Records,
    mut each: impl FnMut(StatusRecord),
) -> io::Result<Branch> {
    let mut branch = Branch::default();
    while let Some(record) = output.next(0)? {
        let (fields_before_path, staged, unstaged) = match record {
            [b'1', b' ', staged, unstaged, ..] => (8, word(*staged), word(*unstaged)),
            [b'u', ..] => (10, None, Some("conflicted")),
            [b'?', ..] => (1, None, Some("untracked")),
            [b'#', b' ', header @ ..] => {
                branch.read(&String::from_utf8_lossy(header));
                continue;
            }
            _ => continue,
        };
        let mut fields = record.splitn(fields_before_path + 1, |&byte| byte == b' ');
        if let Some(path) = fields.nth(fields_before_path) {
            each(StatusRecord { path, staged, unstaged });
        }
    }
    Ok(branch)
}

impl Branch {
    fn read(&mut self, header: &str) {
        match header.split_once(' ').unwrap_or_default() {
            ("branch.oid", "(initial)") => {}
            ("branch.oid", commit) => self.head = Some(commit.into()),
            ("branch.head", "(detached)") => self.detached = true,
            ("branch.head", name) => self.branch = Some(name.into()),
            ("branch.upstream", name) => self.upstream = Some(name.into()),
            ("branch.ab", counts) => {
                let (ahead, behind) = counts.split_once(" -").unwrap_or_default();
                (self.ahead, self.behind) =
                    (ahead.parse().unwrap_or(0), behind.parse().unwrap_or(0));
            }
            _ => {}
        }
    }
}

fn word(letter: u8) -> Option<&'static str> {
    match letter {
        b'.' => None,
        b'A' => Some("added"),
        b'D' => Some("deleted"),
        _ => Some("modified"),
    }
}
