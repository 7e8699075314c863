//! Renames never-writable files that appeared during a run.
//!
//! No mount can cover a name in every folder that a script might make. So afterwards each new one
//! is renamed, which loses nothing and keeps the user's tools from obeying it.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use probridge_workspace::policy::{
    Access, Kind, Repo, Survey, SurveyDepth, Workspace, git_command,
};

use crate::Purpose;
use crate::scan::WorkspaceScan;

/// Git would go on with the commands that these list.
const GIT_TO_DO_LISTS: [&str; 3] = ["rebase-merge", "rebase-apply", "sequencer"];

const MAX_ROUNDS: usize = 64;

/// The never-writable paths of a workspace at the start of a run.
pub(crate) struct Baseline {
    workspace: Workspace,
    repo: Option<Repo>,
    known: BTreeSet<PathBuf>,
    /// Links with guarded names, and their targets. A mount cannot cover a link.
    links: Vec<(PathBuf, PathBuf)>,
    closed: Vec<PathBuf>,
    /// For a hook: the unsafe entries that were in git's folder before it ran.
    in_git: Option<BTreeSet<PathBuf>>,
}

impl Baseline {
    pub(crate) fn new(
        workspace: &Workspace,
        scan: &WorkspaceScan,
        reserved: &[PathBuf],
        purpose: &Purpose,
    ) -> Self {
        let WorkspaceScan { survey, repo, .. } = scan;
        let guarded = survey.read_only.iter().chain(&survey.git).chain(reserved);
        Self {
            workspace: workspace.clone(),
            repo: repo.clone(),
            known: guarded.filter(|path| !path.is_symlink()).cloned().collect(),
            links: with_targets(survey),
            closed: survey.closed.clone(),
            in_git: repo.as_ref().filter(|_| purpose.scratch().is_some()).map(unsafe_entries_in),
        }
    }

    /// Renames what is new, and gives the paths that it had.
    pub(crate) fn sweep(&self) -> Vec<PathBuf> {
        let mut renamed = Vec::new();
        if let Some((repo, before)) = self.repo.as_ref().zip(self.in_git.as_ref()) {
            for path in unsafe_entries_in(repo).difference(before) {
                // Git would take a renamed link under `refs` for another branch.
                let _ = if path.is_dir() && !path.is_symlink() {
                    set_aside(&repo.common_dir, path)
                } else {
                    within(&repo.common_dir, path).and_then(|(base, name)| base.remove_file(name))
                };
                renamed.push(path.clone());
            }
        }
        // Repeated, since an unreadable folder, a link or a repository can hide more paths.
        for _ in 0..MAX_ROUNDS {
            if !self.sweep_once(&mut renamed) {
                break;
            }
        }
        renamed
    }

    /// Whether it changed anything.
    fn sweep_once(&self, renamed: &mut Vec<PathBuf>) -> bool {
        let (root, before) = (self.workspace.root().path(), renamed.len());
        let Ok(now) = self.workspace.policy().survey(SurveyDepth::Names) else { return false };
        let newly_closed = now.closed.iter().filter(|folder| !self.closed.contains(folder));
        let reopened = newly_closed.filter(|folder| reopen(folder).is_ok()).count();
        let links = with_targets(&now).into_iter().filter(|link| !self.links.contains(link));
        let links: Vec<_> = links.map(|(link, _)| link).collect();
        let others = now.read_only.iter().chain(&now.git).filter(|path| {
            !path.is_symlink() && !self.known.contains(*path) && self.is_guarded_by_name(path)
        });
        for path in links.iter().chain(others) {
            let is_empty = path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
            if (path.is_symlink() || !is_empty) && !self.came_from_git(path) {
                renamed.extend(set_aside(root, path).map(|()| path.clone()));
            }
        }
        reopened > 0 || renamed.len() > before
    }

    /// A new link or repository can name any of the user's files, which are not ours to rename.
    fn is_guarded_by_name(&self, path: &Path) -> bool {
        let kind = if path.is_dir() { Kind::Folder } else { Kind::File };
        let relative = path.strip_prefix(self.workspace.root().path());
        relative
            .is_ok_and(|relative| self.workspace.policy().access(relative, kind) != Access::Open)
    }

    /// Whether the user checked it out meanwhile. A script can change neither the list of worktrees
    /// nor, unless it is a hook, the commit that is checked out.
    fn came_from_git(&self, path: &Path) -> bool {
        // Git would obey a nested repository's config, which a script could have written.
        let Some(repo) = self.repo.as_ref().filter(|_| !self.workspace.in_nested_repo()) else {
            return false;
        };
        let is_new_worktree = |top: &PathBuf| {
            path.starts_with(top) && !self.known.contains(&top.join(".git")) && *top != repo.top
        };
        repo.worktrees().iter().any(is_new_worktree)
            || (!path.ends_with(".git") && self.in_git.is_none() && is_as_committed(repo, path))
    }
}

/// Git's lists of commands to go on with, and links in its folder, which it would write through.
fn unsafe_entries_in(repo: &Repo) -> BTreeSet<PathBuf> {
    let lists = GIT_TO_DO_LISTS.iter().map(|name| repo.git_dir.join(name));
    let mut found: BTreeSet<_> = lists.filter(|list| list.exists()).collect();
    let skipped = ["modules", "lfs"].map(|name| repo.common_dir.join(name));
    let mut pending = vec![repo.common_dir.clone()];
    while let Some(folder) = pending.pop() {
        let Ok(entries) = folder.read_dir() else {
            found.insert(folder);
            continue;
        };
        for entry in entries.flatten() {
            // Git writes an object by renaming, which follows no link.
            let holds_objects =
                folder == repo.common_dir.join("objects") && entry.file_name().len() == 2;
            match entry.file_type() {
                Ok(kind) if kind.is_file() => {}
                Ok(kind) if kind.is_dir() && (holds_objects || skipped.contains(&entry.path())) => {
                }
                Ok(kind) if kind.is_dir() => pending.push(entry.path()),
                _ => drop(found.insert(entry.path())),
            }
        }
    }
    found
}

fn within<'a>(base: &Path, path: &'a Path) -> io::Result<(Dir, &'a Path)> {
    let relative = path.strip_prefix(base).map_err(io::Error::other)?;
    Ok((Dir::open_ambient_dir(base, cap_std::ambient_authority())?, relative))
}

fn with_targets(survey: &Survey) -> Vec<(PathBuf, PathBuf)> {
    let links = survey.links.iter().chain(&survey.git);
    links.filter_map(|link| Some((link.clone(), link.read_link().ok()?))).collect()
}

fn is_as_committed(repo: &Repo, path: &Path) -> bool {
    let list = |flags: &[&str]| {
        let mut git = git_command(&repo.top);
        git.args(["-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files"]).args(flags);
        let output = git.arg("--").arg(path).output().ok()?;
        output.status.success().then_some(output.stdout)
    };
    list(&["--cached"]).is_some_and(|tracked| !tracked.is_empty())
        && list(&["--others", "--modified"]).is_some_and(|changed| changed.is_empty())
}

/// Renames a path to `<name>.set-aside-<number>`, which nothing obeys.
fn set_aside(base: &Path, path: &Path) -> io::Result<()> {
    let (base, relative) = within(base, path)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // With that ending the policy takes it for git's data, so nothing in it is renamed in turn.
    let (name, ending) = if name == ".git" { ("".into(), ".git") } else { (name, "") };
    let mut free =
        (1..).map(|number| relative.with_file_name(format!("{name}.set-aside-{number}{ending}")));
    let free = free.find(|name| base.symlink_metadata(name).is_err()).unwrap_or_default();
    let rename = || base.rename(relative, &base, &free);
    rename().or_else(|_| reopen(path.parent().unwrap_or(path)).and_then(|()| rename()))
}

/// Gives a folder's owner back the permissions that a script took away.
fn reopen(folder: &Path) -> io::Result<()> {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut permissions = folder.symlink_metadata()?.permissions();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        permissions.set_mode(permissions.mode() & 0o755 | 0o700);
    }
    std::fs::set_permissions(folder, permissions)
}
