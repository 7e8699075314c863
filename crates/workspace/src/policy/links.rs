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

/// Opens an `O_PATH` handle, and fails if any component is a symlink. Needs Linux 5.6.
#[cfg(target_os = "linux")]
pub fn open_unlinked(path: &Path) -> std::io::Result<std::os::fd::OwnedFd> {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    Ok(openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}
