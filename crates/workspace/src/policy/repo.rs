//! Where a git repository keeps its parts, read from its files so that no call waits for git.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// One checkout of a git repository. All paths are absolute and resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repo {
    /// The top of the working tree.
    pub top: PathBuf,
    /// This checkout's `HEAD` and index.
    pub git_dir: PathBuf,
    /// The objects, refs, config and hooks that all worktrees share.
    pub common_dir: PathBuf,
}

impl Repo {
    /// The innermost checkout that holds the resolved `folder`.
    pub fn enclosing(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    /// The checkout whose top is `folder`.
    pub fn at(folder: &Path) -> Option<Self> {
        let dot_git = folder.join(".git");
        let git_dir = match dot_git.symlink_metadata().ok()? {
            found if found.is_dir() => dot_git,
            _ if dot_git.is_dir() => dunce::canonicalize(dot_git).ok()?,
            _ => read_pointer(&dot_git, "gitdir: ")?,
        };
        git_dir.join("HEAD").symlink_metadata().ok()?;
        let common_dir = read_pointer(&git_dir.join("commondir"), "");
        Some(Self {
            top: folder.into(),
            common_dir: common_dir.unwrap_or(git_dir.clone()),
            git_dir,
        })
    }

    /// The tops of the worktrees linked to this checkout, if it is the main one. Each must point
    /// back here, so a stale entry does not open whatever folder has taken its place.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let entries = self.git_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
        let mut tops: Vec<_> = entries
            .filter_map(|entry| {
                let linked = Self::at(read_pointer(&entry.path().join("gitdir"), "")?.parent()?)?;
                (linked.git_dir == entry.path()).then_some(linked.top)
            })
            .collect();
        tops.sort();
        tops
    }
}

/// The path that a one-line file of git's names, relative to the file's folder.
fn read_pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    // Opening a FIFO would block.
    file.is_file().then_some(())?;
    let mut text = String::new();
    File::open(file).ok()?.take(8192).read_to_string(&mut text).ok()?;
    let target = text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n']);
    dunce::canonicalize(file.parent()?.join(target)).ok()
}
