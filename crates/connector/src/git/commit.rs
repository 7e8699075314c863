//! A commit is built in a copy of the index. The user's own index changes only once it is made.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::process::Command;
use std::time::Duration;

use probridge_workspace::budget::{Budget, CONTENT_BYTES};
use probridge_workspace::policy::{AccessError, Grant, RelPath};
use probridge_workspace::{FileError, Files, is_default};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::hooks::{COMMIT_EVENTS, Confined};
use super::process::{input, run_unattended};
use super::staging::StagingDir;
use super::{Git, GitError};

pub(crate) const MAX_FILES: usize = 2_000;
/// Signing may wait for the user to touch a key.
const COMMIT_TIME_LIMIT: Duration = Duration::from_mins(2);
const STAGE: [&str; 6] = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];

/// Paths from the top of the repository, as git spells them.
type Paths = BTreeSet<Vec<u8>>;

/// A commit that was made.
#[derive(Clone, Debug, Serialize)]
pub struct Committed {
    /// Its hash.
    pub commit: String,
    /// The branch that it is on. `None` if `HEAD` is detached.
    pub branch: Option<String>,
    /// The start of its message.
    pub subject: String,
    /// The listed files that it changed.
    pub files: Vec<RelPath>,
    /// Whether this repeats the call that made it.
    #[serde(skip_serializing_if = "is_default")]
    pub repeated: bool,
    /// What went wrong after it was made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Git<'_> {
    /// Commits exactly these files, as they are on disk.
    pub fn commit(mut self, files: &[String], message: &str) -> Result<Committed, GitError> {
        self.time_limit = super::WRITE_TIME_LIMIT;
        self.workspace.require(Grant::Write)?;
        if message.trim().is_empty() || message.contains('\0') {
            return Err(GitError::InvalidMessage);
        }
        let listed = self.listed(files)?;
        let staging = StagingDir::lock(self.gate.state(), self.repo)?;

        let (mut changed, mut to_stage, mut staged) = (Paths::new(), Paths::new(), Paths::new());
        let branch = self.scan(&[], |entry| {
            if listed.contains(entry.path) {
                changed.insert(entry.path.into());
                // A removal may be staged for a file that is still on disk, and now ignored.
                if entry.staged != Some("deleted") {
                    to_stage.insert(entry.path.into());
                }
            } else if entry.staged.is_some() || entry.unstaged == Some("conflicted") {
                staged.insert(entry.path.into());
            }
        })?;
        if let Some(operation) = branch.in_progress {
            return Err(GitError::OperationInProgress { operation });
        } else if !staged.is_empty() {
            let shown = |path: &Vec<u8>| self.visible(path).map(|path| format!("`{path}`"));
            let names =
                staged.iter().map(|path| shown(path).unwrap_or("files out of your reach".into()));
            return Err(GitError::OthersStaged {
                paths: names.collect::<BTreeSet<_>>().into_iter().collect(),
            });
        }
        let base = self.or_empty_tree(branch.head.clone())?;
        self.prepare(&staging, message)?;
        let filters = self.filters_of(&to_stage)?;
        if filters.is_empty() {
            self.text(
                self.command(STAGE)
                    .env("GIT_INDEX_FILE", staging.index())
                    .stdin(input(&joined(&to_stage, ""))?),
            )?;
        }
        let is_empty = filters.is_empty() && self.staged(&staging, &base)?.is_empty();
        if is_empty
            && let Some(head) =
                branch.head.as_deref().filter(|head| self.is_repeat(head, &listed, message))
        {
            return Ok(Committed {
                repeated: true,
                ..self.finish_commit(head, branch.branch, &changed)?
            });
        }
        self.check_known(&listed, &changed)?;
        if is_empty {
            return Err(GitError::NothingToCommit);
        }
        let names = filters.iter().map(|name| format!("the {name} filter")).collect();
        if self.may_run(&COMMIT_EVENTS, names)? {
            self.run_project_code(&staging, &to_stage, &filters)?;
            match self.staged(&staging, &base)? {
                now if now.is_empty() => return Err(GitError::NothingToCommit),
                now if !now.is_subset(&listed) => return Err(GitError::HookOverreached),
                now => changed.extend(now),
            }
        }
        // The index copy is based on the old `HEAD`, so committing it on a new one would revert work.
        if self.head()? != branch.head || self.repo.git_dir.join("index.lock").exists() {
            return Err(GitError::RepositoryBusy);
        }
        let mut git =
            self.command(["commit", "--quiet", "--no-verify", "--cleanup=whitespace", "--file"]);
        git.arg(staging.message()).env("GIT_INDEX_FILE", staging.index());
        if let (false, detail) = run_unattended(git, COMMIT_TIME_LIMIT)? {
            return Err(GitError::GitFailed { detail });
        }
        let mut committed = self.finish_commit(&self.resolve("HEAD")?, branch.branch, &changed)?;
        committed.warnings.extend(
            self.run_hooks(&staging, "post-commit", &[], None, &[]).err().map(
                |error| match error {
                    GitError::HookFailed { output, .. } => {
                        format!("The post-commit hook failed:\n{output}")
                    }
                    other => other.to_string(),
                },
            ),
        );
        Ok(committed)
    }

    fn listed(&self, files: &[String]) -> Result<Paths, GitError> {
        if files.is_empty() {
            return Err(FileError::EmptyArgument { argument: "files" }.into());
        } else if files.len() > MAX_FILES {
            return Err(FileError::TooMany { what: "files", limit: MAX_FILES }.into());
        }
        let on_disk = Files::open(self.workspace.policy())?;
        let composes =
            cfg!(target_os = "macos") && self.config.flag("core.precomposeunicode") == Some(true);
        let spell = |given: &String| {
            let path =
                on_disk.parse(&if composes { given.nfc().collect() } else { given.clone() })?;
            self.workspace.policy().check_commit(&path)?;
            if on_disk.is_secret_by_content(&path) || self.is_behind_junction(&path) {
                return Err(AccessError::PathDenied { path }.into());
            }
            Ok(self.prefix.join(&path).to_bytes())
        };
        files.iter().map(spell).collect()
    }

    fn prepare(&self, staging: &StagingDir, message: &str) -> io::Result<()> {
        fs::write(staging.message(), format!("{}\n", message.trim_end()))?;
        let mut original = match File::open(self.repo.git_dir.join("index")) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        let mut copy = File::create(staging.index())?;
        io::copy(&mut original, &mut copy)?;
        // Git distrusts the entries of files as new as the index, so the copy keeps its time.
        copy.set_modified(original.metadata()?.modified()?)
    }

    /// Refuses a listed path that has no change unless it is a tracked file.
    fn check_known(&self, listed: &Paths, changed: &Paths) -> Result<(), GitError> {
        let mut unknown: Paths = listed.difference(changed).cloned().collect();
        if !unknown.is_empty() {
            self.stream(self.command(["ls-files", "-z"]).args(self.limited_to(&[])), |output| {
                while let Some(path) = output.next(0)? {
                    unknown.remove(path);
                }
                Ok(())
            })?;
        }
        match unknown.is_empty() {
            true => Ok(()),
            false => Err(GitError::NotCommittable { paths: self.shown(&unknown) }),
        }
    }

    /// The filters that these files pass through and that may load project code.
    fn filters_of(&self, files: &Paths) -> Result<Vec<&str>, GitError> {
        let mut filters = self.project_filters();
        if !filters.is_empty() {
            let mut git = self.command(["check-attr", "-z", "--stdin", "filter"]);
            let answers = self.records(git.stdin(input(&joined(files, ""))?))?;
            filters.retain(|name| {
                answers.iter().skip(2).step_by(3).any(|value| value == name.as_bytes())
            });
        }
        Ok(filters)
    }

    /// Runs the filters and hooks on the index copy, confined.
    fn run_project_code(
        &self,
        staging: &StagingDir,
        files: &Paths,
        filters: &[&str],
    ) -> Result<(), GitError> {
        let [index, message] = staging.share()?;
        if !filters.is_empty() {
            // They may be defined in a config file that the sandbox hides. A failure must not let
            // the file through unfiltered.
            let keys = filters
                .iter()
                .flat_map(|name| ["clean", "process"].map(|key| format!("filter.{name}.{key}")));
            let commands =
                keys.filter_map(|key| Some((key.clone(), self.config.get(&key)?.into())));
            let required =
                filters.iter().map(|name| (format!("filter.{name}.required"), "true".into()));
            let filtering = Confined {
                name: format!("{} filter", filters.join(" or ")),
                args: STAGE.map(Into::into).into(),
                settings: commands.chain(required).collect(),
                index: Some(&index),
                input: &joined(files, ""),
            };
            self.run_confined(staging, filtering)?;
        }
        let hooks =
            |event, args: &[&OsStr]| self.run_hooks(staging, event, args, Some(&index), &[]);
        hooks("pre-commit", &[])?;
        hooks("prepare-commit-msg", &[message.as_ref(), "message".as_ref()])?;
        hooks("commit-msg", &[message.as_ref()])?;
        staging.unshare()
    }

    fn staged(&self, staging: &StagingDir, base: &str) -> Result<Paths, GitError> {
        let mut git = self.command(["diff-index", "--cached", "--ita-invisible-in-index"]);
        self.names(git.env("GIT_INDEX_FILE", staging.index()), &[base])
    }

    fn changed_by(&self, commit: &str) -> Result<Paths, GitError> {
        self.names(&mut self.command(["diff-tree", "-r", "--root", "--no-commit-id"]), &[commit])
    }

    fn names(&self, git: &mut Command, sides: &[&str]) -> Result<Paths, GitError> {
        git.args(["--name-only", "-z", "--no-renames", "--ignore-submodules=none"])
            .args(sides)
            .arg("--");
        Ok(self.records(git)?.into_iter().collect())
    }

    /// Whether `head` is what this call would have made. A hook may have added to the message.
    fn is_repeat(&self, head: &str, listed: &Paths, message: &str) -> bool {
        let first_line: String =
            message.trim().lines().next().unwrap_or_default().trim().chars().take(100).collect();
        self.describe(head).is_ok_and(|commit| commit.subject.contains(&first_line))
            && self.changed_by(head).is_ok_and(|files| !files.is_empty() && files.is_subset(listed))
    }

    /// Brings the user's index up to the commit, for the committed files alone.
    fn finish_commit(
        &self,
        commit: &str,
        branch: Option<String>,
        changed: &Paths,
    ) -> Result<Committed, GitError> {
        let update_index = || {
            let mut git =
                self.command(["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"]);
            self.text(git.stdin(input(&joined(changed, ":(literal)"))?))
        };
        // An editor's own git may hold the index for a moment.
        let pause = || std::thread::sleep(Duration::from_millis(200));
        let is_updated =
            changed.is_empty() || (0..10).any(|_| update_index().inspect_err(|_| pause()).is_ok());
        let stale = "The index was locked, so git_status will show these files as changed. Repeat this call to put that right.";
        Ok(Committed {
            commit: commit.into(),
            branch,
            subject: self.describe(commit)?.subject,
            files: self.shown(&self.changed_by(commit)?),
            repeated: false,
            warnings: (!is_updated).then(|| stale.into()).into_iter().collect(),
        })
    }

    fn shown(&self, paths: &Paths) -> Vec<RelPath> {
        let mut shown = paths.iter().filter_map(|path| self.visible(path)).collect();
        Budget::new(CONTENT_BYTES / 4).trim(&mut shown);
        shown
    }
}

/// Paths as git reads them with `-z`.
fn joined(paths: &Paths, prefix: &str) -> Vec<u8> {
    paths.iter().flat_map(|path| [prefix.as_bytes(), path, b"\0"].concat()).collect()
}
