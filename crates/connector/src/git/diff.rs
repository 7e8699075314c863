//! Diffs come from git's plumbing, which ignores display settings and never rewrites the index.

use std::ffi::{OsStr, OsString};

use probridge_workspace::budget::{Budget, CONTENT_BYTES};
use probridge_workspace::policy::RelPath;
use probridge_workspace::{FileError, Files, is_default};
use serde::Serialize;

use super::patch::Pager;
use super::{Git, GitError, position};

const MAX_PATHS: usize = 100;
const SUMMARY_BYTES: usize = 8 * 1024;

/// The size of one file's change. A binary file has no counts.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub struct FileStat {
    /// The path from the workspace's root.
    pub path: RelPath,
    /// Lines added.
    pub added: Option<u64>,
    /// Lines removed.
    pub removed: Option<u64>,
}

/// One page of a diff. Only the first has the lists.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    /// The files that differ.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileStat>,
    /// New files, which no diff shows until they are staged.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untracked: Vec<RelPath>,
    /// How many files did not fit in those lists.
    #[serde(skip_serializing_if = "is_default")]
    pub more_files: usize,
    /// How many changed files the policy hides.
    #[serde(skip_serializing_if = "is_default")]
    pub hidden: usize,
    /// The patch.
    pub diff: String,
    /// Where the next page starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

impl Git<'_> {
    /// Compares the files, or with `staged` the index, to the commit `base`, or else to the index.
    pub fn diff(
        &self,
        paths: &[String],
        base: Option<String>,
        staged: bool,
        cursor: Option<String>,
    ) -> Result<Diff, GitError> {
        if paths.len() > MAX_PATHS {
            return Err(FileError::TooMany { what: "paths", limit: MAX_PATHS }.into());
        }
        let paths: Vec<_> = paths.iter().map(|path| self.parse(path)).collect::<Result<_, _>>()?;
        let base = match base.as_deref() {
            None if !staged => None,
            None | Some("HEAD") => Some(self.or_empty_tree(self.head()?)?),
            Some(rev) => Some(self.resolve(rev)?),
        };
        let sides: &[&str] = match (&base, staged) {
            // A conflict is compared with our side. Git's combined form would ignore `--relative`.
            (None, _) => &["diff-files", "--ours"],
            (Some(base), false) => &["diff-index", base],
            (Some(base), true) => &["diff-index", "--cached", base],
        };
        let mut budget = Budget::new(CONTENT_BYTES);
        let (mut untracked, mut more_files) = (Vec::new(), 0);
        if cursor.is_none() && !staged {
            let mut git = self.command(["ls-files", "-z", "--others", "--exclude-standard"]);
            let mut room = Budget::new(SUMMARY_BYTES / 2);
            self.stream(git.args(self.limited_to(&paths)), |output| {
                while let Some(record) = output.next(0)? {
                    match self.visible(record) {
                        Some(path) if room.admits(&path) => untracked.push(path),
                        path => more_files += usize::from(path.is_some()),
                    }
                }
                Ok(())
            })?;
            budget.admits(&untracked);
        }
        let diff = self.compare(sides, &paths, cursor.as_deref(), budget)?;
        Ok(Diff { untracked, more_files: diff.more_files + more_files, ..diff })
    }

    /// Runs the plumbing command that `sides` begins, for its summary and then for its patch.
    pub(crate) fn compare(
        &self,
        sides: &[&str],
        paths: &[RelPath],
        cursor: Option<&str>,
        mut budget: Budget,
    ) -> Result<Diff, GitError> {
        let command = |format: &[&OsStr]| {
            let mut git =
                self.command([sides[0], "--no-renames", "--no-ext-diff", "--no-textconv"]);
            git.args(["--ignore-submodules=dirty", "--submodule=short"]).args(format);
            git.args(&sides[1..]).args(self.limited_to(paths));
            git
        };
        let files = Files::open(self.workspace.policy())?;

        let mut diff = Diff::default();
        if cursor.is_none() {
            let mut room = Budget::new(SUMMARY_BYTES);
            let mut previous = Vec::new();
            self.stream(&mut command(&["--numstat", "-z"].map(OsStr::new)), |output| {
                while let Some(record) = output.next(0)? {
                    let (added, removed, printed) = read_counts(record);
                    // A conflicted file is listed once for the conflict and once for its changes.
                    if std::mem::replace(&mut previous, printed.into()) == printed {
                        let path = self.visible(printed);
                        if let Some(last) =
                            diff.files.last_mut().filter(|last| Some(&last.path) == path.as_ref())
                        {
                            (last.added, last.removed) = (added, removed);
                        }
                        continue;
                    }
                    let Some(path) = self.visible(printed) else {
                        diff.hidden += 1;
                        continue;
                    };
                    let file = FileStat { path, added, removed };
                    if !room.admits(&file) {
                        diff.more_files += 1;
                    } else if files.is_secret_by_content(&file.path) {
                        diff.hidden += 1;
                    } else {
                        diff.files.push(file);
                    }
                }
                Ok(())
            })?;
            budget.admits(&diff.files);
        }
        let mut pager = Pager::new(position(cursor)?, budget);
        let mut relative = OsString::from("--relative=");
        self.prefix.names().for_each(|name| relative.extend([name, "/".as_ref()]));
        let may_show = |printed: &[u8]| {
            let in_repo = RelPath::from_bytes(printed).map(|path| self.prefix.join(&path));
            let path = in_repo.and_then(|path| self.visible(&path.to_bytes()));
            path.is_some_and(|path| !files.is_secret_by_content(&path))
        };
        let mut git = command(&["--patch".as_ref(), &relative]);
        self.stream(&mut git, |output| pager.fill(output, may_show))?;
        Ok(Diff { diff: pager.text, next_cursor: pager.next.map(|line| line.to_string()), ..diff })
    }
}

/// The lines added and removed, and the path, in a record of `--numstat -z`.
pub(crate) fn read_counts(record: &[u8]) -> (Option<u64>, Option<u64>, &[u8]) {
    let mut fields = record.splitn(3, |&byte| byte == b'\t');
    let mut count = || str::from_utf8(fields.next()?).ok()?.parse().ok();
    (count(), count(), fields.next().unwrap_or_default())
}
