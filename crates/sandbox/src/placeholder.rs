//! Stand-ins for guarded paths that do not exist, since a mount needs something to cover.
//!
//! A placeholder is known by its modification time, so anything that the user puts in one makes it
//! theirs. Each run that needs one holds a shared lock on it, and the last to end removes it.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, OpenOptions};
use probridge_core::control::FOLDER;
use probridge_workspace::policy::{GitConfig, Repo, Workspace};
use serde::{Deserialize, Serialize};

use crate::Purpose;
use crate::planner::GIT_SETTING_FOLDERS;
use crate::scan::WorkspaceScan;

/// The names at a workspace's root that a running editor, agent or git would obey at once. Other
/// never-writable names are set aside when the run ends.
const AT_ROOT: [&str; 8] =
    [".git", ".mcp.json", ".claude", ".codex", ".vscode", ".cursor", ".gemini", FOLDER];
/// An even second in 1985, which every file system can store.
const STAMP: Duration = Duration::from_secs(500_000_000);

/// A path that a script must not make.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Placeholder {
    /// A folder that no script can replace. All access stays inside it, whatever links there are.
    base: PathBuf,
    name: PathBuf,
    /// `None` for a folder, which git does not list while it is empty.
    content: Option<String>,
}

/// The paths that must exist for a run, whether or not they do.
pub(crate) fn needed(
    workspace: &Workspace,
    scan: &WorkspaceScan,
    purpose: &Purpose,
) -> Vec<Placeholder> {
    let (root, WorkspaceScan { survey, repo, .. }) = (workspace.root().path(), scan);
    let new = |base: &Path, name: &Path, content: Option<&str>| Placeholder {
        base: base.into(),
        name: name.into(),
        content: content.map(String::from),
    };
    let mut needed = AT_ROOT.map(|name| new(root, name.as_ref(), None)).to_vec();

    let nested = survey.git.iter().filter_map(|git| Repo::at(git.parent()?));
    let repos: Vec<_> = nested.chain(repo.clone()).collect();
    let holds_hooks = |path: &Path| {
        let mut configs = repos.iter().filter_map(|repo| GitConfig::of(repo).ok());
        configs.any(|config| config.hooks_folder() == path)
    };
    let of_other_runs = survey.read_only.iter().chain(&survey.git);
    let of_other_runs =
        of_other_runs.filter(|path| path.metadata().is_ok_and(|found| is_stamped(&found)));
    for path in survey.reserved.iter().chain(of_other_runs) {
        let first_missing =
            path.ancestors().take_while(|step| !step.exists()).last().unwrap_or(path);
        let is_file = first_missing == path && !holds_hooks(path);
        needed.extend(
            first_missing.strip_prefix(root).map(|name| new(root, name, is_file.then_some(""))),
        );
    }

    if let (Some(repo), Some(_)) = (repo, purpose.scratch()) {
        let common = &repo.common_dir;
        needed.extend(GIT_SETTING_FOLDERS.map(|name| new(common, name.as_ref(), None)));
        // This file says where the config is. "." is what its absence means.
        needed.push(new(common, "commondir".as_ref(), Some(".\n")));
        for folder in [common, &repo.git_dir] {
            needed.push(new(folder, "config.worktree".as_ref(), Some("")));
        }
    }
    needed
}

impl Placeholder {
    pub(crate) fn path(&self) -> PathBuf {
        self.base.join(&self.name)
    }

    /// Makes the path if it is missing. It stays for as long as the returned lock is held.
    pub(crate) fn hold(&self) -> io::Result<Option<File>> {
        let base = Dir::open_ambient_dir(&self.base, cap_std::ambient_authority())?;
        loop {
            let is_new = match self.make(&base) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => false,
                // What we cannot make here, the script cannot make either.
                Err(error) if error.kind() == ErrorKind::ReadOnlyFilesystem => return Ok(None),
                made => made.map(|()| true)?,
            };
            let held = match self.open(&base) {
                Ok(Some(held)) => held,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                other => return other,
            };
            if is_new {
                held.set_modified(SystemTime::UNIX_EPOCH + STAMP)?;
            }
            // Another run holds it exclusively only for the moment of removing it.
            let is_locked = (0..100).any(|_| match held.try_lock_shared() {
                Err(TryLockError::WouldBlock) => {
                    std::thread::sleep(Duration::from_millis(5));
                    false
                }
                _ => true,
            });
            if !is_locked {
                return Err(ErrorKind::ResourceBusy.into());
            }
            if identity(&held.metadata()?)
                == self.path().metadata().ok().and_then(|now| identity(&now))
            {
                return Ok(Some(held));
            }
        }
    }

    /// Removes the path if it is still a placeholder, and no run holds it.
    pub(crate) fn release(&self) -> io::Result<()> {
        let base = Dir::open_ambient_dir(&self.base, cap_std::ambient_authority())?;
        let Some(held) = self.open(&base)? else { return Ok(()) };
        let found = held.metadata()?;
        if !is_stamped(&found) || matches!(held.try_lock(), Err(TryLockError::WouldBlock)) {
            Ok(())
        } else if found.is_dir() {
            base.remove_dir(&self.name)
        } else if found.len() == self.content.as_ref().map_or(0, String::len) as u64 {
            base.remove_file(&self.name)
        } else {
            Ok(())
        }
    }

    fn make(&self, base: &Dir) -> io::Result<()> {
        let Some(content) = &self.content else { return base.create_dir(&self.name) };
        let mut file =
            base.open_with(&self.name, OpenOptions::new().write(true).create_new(true))?;
        file.write_all(content.as_bytes())
    }

    /// `None` for a link or a FIFO, which is no placeholder and may block whoever opens it.
    fn open(&self, base: &Dir) -> io::Result<Option<File>> {
        let found = base.symlink_metadata(&self.name)?;
        let is_plain = found.is_dir() || found.is_file();
        is_plain.then(|| Ok(base.open(&self.name)?.into_std())).transpose()
    }
}

fn is_stamped(found: &Metadata) -> bool {
    found.modified().is_ok_and(|time| time == SystemTime::UNIX_EPOCH + STAMP)
}

/// A file's device and inode, which change when it is replaced. Only Linux's mounts need it.
pub(crate) fn identity(found: &Metadata) -> Option<(u64, u64)> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        Some((found.dev(), found.ino()))
    }
    #[cfg(not(unix))]
    {
        let _ = found;
        None
    }
}
