//! Applies steps on disk through directory handles, following no symlink.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::step::{Node, Step, mode_of};
use super::store::Store;
use crate::files::{open_parent, open_root, open_unfollowed};
use crate::policy::RelPath;
use crate::{FileError, content};

/// The workspaces that a change has touched so far.
#[derive(Default)]
pub(super) struct Disk {
    roots: HashMap<PathBuf, Dir>,
}

impl Disk {
    fn open_parent<'a>(
        &mut self,
        root: &Path,
        path: &'a RelPath,
    ) -> Result<Option<(Dir, &'a OsStr)>, FileError> {
        if !self.roots.contains_key(root) {
            let unusable = |cause| FileError::WorkspaceUnreachable { root: root.into(), cause };
            self.roots.insert(root.into(), open_root(root).map_err(unusable)?);
        }
        open_parent(&self.roots[root], path).map_err(FileError::io("open", path))
    }

    pub fn look(&mut self, root: &Path, path: &RelPath) -> Result<Node, FileError> {
        self.open_parent(root, path)?
            .map_or(Ok(Node::Absent), |(folder, name)| look(&folder, name, path))
    }

    pub fn open(&mut self, step: &Step) -> Result<File, FileError> {
        let (folder, name) =
            self.open_parent(&step.root, &step.path)?.ok_or_else(|| changed(step))?;
        open_unfollowed(&folder, name).map_err(FileError::io("read", &step.path))
    }

    /// The absolute paths of what is in the step's folder.
    pub fn children(&mut self, step: &Step) -> Result<Vec<PathBuf>, FileError> {
        let (folder, name) =
            self.open_parent(&step.root, &step.path)?.ok_or_else(|| changed(step))?;
        let list = || -> io::Result<_> {
            let entries = folder.open_dir_nofollow(name)?.entries()?;
            entries.map(|entry| Ok(step.absolute().join(entry?.file_name()))).collect()
        };
        list().map_err(FileError::io("list", &step.path))
    }

    /// Turns `from` into `to` at the step's path atomically, if `from` is still there.
    pub fn put(
        &mut self,
        step: &Step,
        from: &Node,
        to: &Node,
        change_id: &str,
        store: &Store,
    ) -> Result<(), FileError> {
        let (folder, name) =
            self.open_parent(&step.root, &step.path)?.ok_or_else(|| changed(step))?;
        let staged = staged_name(change_id);
        let failed = |cause: io::Error| match cause.kind() {
            io::ErrorKind::AlreadyExists | io::ErrorKind::DirectoryNotEmpty => changed(step),
            _ => FileError::FileUnusable { action: "change", path: step.path.clone(), cause },
        };
        let put = || {
            if let Node::File { sha256, mode } = to {
                let mut file = create(&folder, &staged, *mode).map_err(failed)?;
                store.copy_out(sha256, &mut file, &step.path)?;
                finish_file(&file, *mode, folder.symlink_metadata(name).ok()).map_err(failed)?;
            }
            // Checked as late as possible, to narrow the race with another program's save.
            if !from.matches(&look(&folder, name, &step.path)?) {
                return Err(changed(step));
            }
            match (from, to) {
                (Node::Folder { .. }, Node::Absent) => folder.remove_dir(name),
                (_, Node::Absent) => folder.remove_file_or_symlink(name),
                (_, Node::Folder { mode }) => create_folder(&folder, name, *mode),
                (_, Node::Link { target }) => create_link(&folder, name, target),
                // A link cannot overwrite, but not every file system has links.
                (Node::Absent, Node::File { .. }) => match folder.hard_link(&staged, &folder, name)
                {
                    Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                        folder.rename(&staged, &folder, name)
                    }
                    linked => linked,
                },
                (_, Node::File { .. }) => folder.rename(&staged, &folder, name),
            }
            .map_err(failed)
        };
        let outcome = put();
        let _ = folder.remove_file(&staged);
        outcome
    }

    /// Removes the half-written file that a kill may have left beside the step's path.
    pub fn remove_staged(&mut self, step: &Step, change_id: &str) -> Result<(), FileError> {
        if let Some((folder, _)) = self.open_parent(&step.root, &step.path)? {
            let _ = folder.remove_file(staged_name(change_id));
        }
        Ok(())
    }

    /// Makes the steps' renames and removals survive a power cut. Windows cannot flush a folder.
    pub fn sync(&mut self, steps: &[Step]) -> Result<(), FileError> {
        let mut synced = BTreeSet::new();
        for step in steps.iter().filter(|_| cfg!(unix)) {
            if synced.insert(step.absolute().with_file_name(""))
                && let Some((folder, _)) = self.open_parent(&step.root, &step.path)?
            {
                // Some network file systems cannot either, and the change stands all the same.
                let _ = folder.open(".").and_then(|folder| folder.sync_all());
            }
        }
        Ok(())
    }
}

fn changed(step: &Step) -> FileError {
    FileError::ChangedMeanwhile { path: step.path.clone() }
}

fn staged_name(change_id: &str) -> String {
    format!(".probridge-{change_id}.tmp")
}

fn look(folder: &Dir, name: &OsStr, path: &RelPath) -> Result<Node, FileError> {
    let failed = FileError::io("read", path);
    match folder.symlink_metadata(name) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Node::Absent),
        Err(cause) => Err(failed(cause)),
        Ok(found) if found.is_dir() => Ok(Node::Folder { mode: mode_of(&found) }),
        Ok(found) if found.is_symlink() => {
            Ok(Node::Link { target: folder.read_link_contents(name).map_err(failed)?.into() })
        }
        Ok(found) if found.is_file() => {
            let sha256 = open_unfollowed(folder, name).and_then(content::sha256_of_stream);
            Ok(Node::file(sha256.map_err(failed)?, &found))
        }
        Ok(_) => Err(FileError::NotAFile { path: path.clone() }),
    }
}

#[cfg(unix)]
use unix::{create, create_folder, create_link, finish_file};

#[cfg(windows)]
use windows::{create, create_folder, create_link, finish_file};

#[cfg(unix)]
mod unix {
    use cap_std::fs::{
        DirBuilder, DirBuilderExt, MetadataExt, OpenOptionsExt, Permissions, PermissionsExt,
    };

    use super::*;

    /// A file whose mode is still to be set is private until then.
    pub fn create(folder: &Dir, name: &str, mode: Option<u32>) -> io::Result<File> {
        let at_first = if mode.is_some() { 0o600 } else { 0o666 };
        folder.open_with(name, OpenOptions::new().write(true).create_new(true).mode(at_first))
    }

    pub fn finish_file(
        file: &File,
        mode: Option<u32>,
        replaced: Option<Metadata>,
    ) -> io::Result<()> {
        if let Some(replaced) = replaced {
            // Refused unless we are root or in the group, and then the file stays ours.
            let _ = std::os::unix::fs::fchown(file, Some(replaced.uid()), Some(replaced.gid()));
        }
        if let Some(mode) = mode.filter(|_| file.metadata().is_ok_and(|now| mode_of(&now) != mode))
        {
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        file.sync_all()
    }

    pub fn create_folder(folder: &Dir, name: &OsStr, mode: Option<u32>) -> io::Result<()> {
        folder.create_dir_with(name, DirBuilder::new().mode(mode.unwrap_or(0o777)))?;
        if let Some(mode) = mode {
            // This only adds back what the umask took, so a failure leaves nothing too open.
            let _ =
                folder.open_dir_nofollow(name)?.set_permissions(".", Permissions::from_mode(mode));
        }
        Ok(())
    }

    pub fn create_link(folder: &Dir, name: &OsStr, target: &OsStr) -> io::Result<()> {
        folder.symlink_contents(target, name)
    }
}

#[cfg(windows)]
mod windows {
    use super::*;

    pub fn create(folder: &Dir, name: &str, _: Option<u32>) -> io::Result<File> {
        folder.open_with(name, OpenOptions::new().write(true).create_new(true))
    }

    pub fn finish_file(file: &File, _: Option<u32>, _: Option<Metadata>) -> io::Result<()> {
        file.sync_all()
    }

    pub fn create_folder(folder: &Dir, name: &OsStr, _: Option<u32>) -> io::Result<()> {
        folder.create_dir(name)
    }

    pub fn create_link(folder: &Dir, name: &OsStr, target: &OsStr) -> io::Result<()> {
        DirExt::symlink(folder, target, name)
    }
}
