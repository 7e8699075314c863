//! Other names of secrets, which the file tools know once a file is open.

use std::path::{Path, PathBuf};

/// The hard links under `root` to any of these secrets. It walks only if one of them has a link.
#[cfg(unix)]
pub(crate) fn other_names(root: &Path, secrets: &[PathBuf]) -> Vec<PathBuf> {
    use std::os::unix::fs::{DirEntryExt, MetadataExt};

    let found = secrets.iter().filter_map(|secret| secret.metadata().ok());
    let linked: Vec<_> = found
        .filter(|found| found.is_file() && found.nlink() > 1)
        .map(|found| found.ino())
        .collect();
    let (mut names, mut pending) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = pending.pop().filter(|_| !linked.is_empty()) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => pending.push(entry.path()),
                Ok(kind) if kind.is_file() && linked.contains(&entry.ino()) => {
                    names.push(entry.path())
                }
                _ => {}
            }
        }
    }
    names
}

/// Nothing is hidden from scripts here.
#[cfg(not(unix))]
pub(crate) fn other_names(_root: &Path, _secrets: &[PathBuf]) -> Vec<PathBuf> {
    Vec::new()
}
