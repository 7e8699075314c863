//! Finds hard links to secret files, which must be hidden too.

use std::path::{Path, PathBuf};

/// The hard links under `root` to any of these secrets. It walks only if one of them has a link.
#[cfg(unix)]
pub(crate) fn other_names(root: &Path, secrets: &[PathBuf]) -> Vec<PathBuf> {
    use std::os::unix::fs::MetadataExt;

    use walkdir::{DirEntry, DirEntryExt, WalkDir};

    let found = secrets.iter().filter_map(|secret| secret.metadata().ok());
    let linked: Vec<_> = found.filter(|found| found.is_file() && found.nlink() > 1).collect();
    let is_linked = |entry: &DirEntry| {
        let mut alike = linked.iter().filter(|secret| secret.ino() == entry.ino());
        alike.any(|secret| entry.metadata().is_ok_and(|found| found.dev() == secret.dev()))
    };
    let entries = WalkDir::new(root).into_iter().take_while(|_| !linked.is_empty());
    entries.flatten().filter(is_linked).map(DirEntry::into_path).collect()
}

/// Nothing is hidden from scripts here.
#[cfg(not(unix))]
pub(crate) fn other_names(_root: &Path, _secrets: &[PathBuf]) -> Vec<PathBuf> {
    Vec::new()
}
