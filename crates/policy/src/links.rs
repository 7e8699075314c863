//! Where a path really leads.

use std::path::{Path, PathBuf};

/// A path with its links resolved as far as it exists, so that it can be guarded before it does.
pub fn resolve(path: &Path) -> PathBuf {
    fn follow(path: &Path, links_left: u8) -> PathBuf {
        dunce::canonicalize(path).unwrap_or_else(|_| {
            let Some(parent) = path.parent() else { return path.into() };
            let folder = follow(parent, links_left);
            match (path.read_link(), path.file_name()) {
                (Ok(target), _) if links_left > 0 => follow(&folder.join(target), links_left - 1),
                (_, Some(name)) => folder.join(name),
                (_, None) => folder.parent().unwrap_or(&folder).into(),
            }
        })
    }
    follow(path, 4)
}
