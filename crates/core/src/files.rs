//! Private files: atomic writes, locks and rotated logs.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::Path;

/// Options that give a new file mode 0600. On Windows the user's profile is what guards it.
pub fn private() -> OpenOptions {
    #[cfg_attr(windows, allow(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Replaces `path` with a private file that holds `bytes`, and returns it still open.
///
/// `before_rename` can sync the new file, lock it or set its permissions. If anything fails,
/// `path` is unchanged and no temporary file is left.
pub fn write_atomically(
    path: &Path,
    bytes: &[u8],
    before_rename: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<File> {
    // Opened here, since the library's errors name the random file and so differ at each try.
    let open = |path: &Path| private().write(true).create_new(true).open(path);
    let staged =
        tempfile::Builder::new().prefix(".probridge-").make_in(path.with_file_name(""), open);
    let (mut file, mut staged) = staged?.into_parts();
    file.write_all(bytes)?;
    before_rename(&file)?;
    // Unlike `persist`, this works on Windows while a reader has the old file open.
    fs::rename(&staged, path)?;
    staged.disable_cleanup(true);
    Ok(file)
}

/// Waits for an exclusive lock on a file, made if it is missing. Closing the file unlocks it.
pub fn lock(path: &Path) -> io::Result<File> {
    let file = private().read(true).write(true).create(true).open(path)?;
    file.lock().map(|()| file)
}

/// As [`lock`], but returns `None` at once if another holds it.
pub fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = private().read(true).write(true).create(true).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

/// Opens a log for appending, after renaming it to `older` if it has reached `max_bytes`.
/// Any number of processes may share the log.
pub fn open_log(path: &Path, older: &Path, max_bytes: u64) -> io::Result<File> {
    let is_full = || path.metadata().is_ok_and(|found| found.len() >= max_bytes);
    if is_full() {
        let _lock = lock(&path.with_added_extension("lock"))?;
        // Another process may have rotated it while this one waited.
        if is_full() {
            fs::rename(path, older)?;
        }
    }
    private().append(true).create(true).open(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_is_whole_or_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a");
        write_atomically(&path, b"old", File::sync_all).unwrap();
        write_atomically(&path, b"new", |_| Err(io::Error::other("refused"))).unwrap_err();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_lock_has_one_holder_until_it_is_closed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.lock");
        let held = lock(&path).unwrap();
        assert!(try_lock(&path).unwrap().is_none());
        drop(held);
        assert!(try_lock(&path).unwrap().is_some());
    }

    #[test]
    fn a_full_log_replaces_the_older_one() {
        let folder = tempfile::tempdir().unwrap();
        let [path, older] = ["log", "log.1"].map(|name| folder.path().join(name));
        for byte in b"abcde" {
            open_log(&path, &older, 2).unwrap().write_all(&[*byte]).unwrap();
        }
        assert_eq!([older, path].map(|path| fs::read_to_string(path).unwrap()), ["cd", "e"]);
    }
}
