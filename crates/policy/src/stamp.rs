//! Telling, without opening it, that a file or folder is as it was.

use std::path::Path;

use cap_std::fs::Dir;

/// A file's identity and the time of its last change, which no program can set. A folder changes
/// when an entry is added, removed or renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    device: u64,
    inode: u64,
    changed_ns: i64,
    bytes: u64,
}

impl Stamp {
    /// The stamp of a path below `folder`. Take it before reading what it will vouch for.
    ///
    /// File times are as coarse as two seconds, so what changed since then could change again
    /// unnoticed, and has no stamp yet.
    #[cfg(unix)]
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub fn at(folder: &Dir, path: &Path) -> Option<Self> {
        use std::time::{Duration, UNIX_EPOCH};

        let found = rustix::fs::statat(folder, path, rustix::fs::AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let changed = Duration::new(found.st_ctime.try_into().ok()?, found.st_ctime_nsec as u32);
        let age = (UNIX_EPOCH + changed).elapsed().ok()?;
        (age > Duration::from_secs(2)).then_some(Self {
            device: found.st_dev as u64,
            inode: found.st_ino as u64,
            changed_ns: changed.as_nanos() as i64,
            bytes: found.st_size as u64,
        })
    }

    /// Nothing has a stamp here, where any program can set every time.
    #[cfg(not(unix))]
    pub fn at(_folder: &Dir, _path: &Path) -> Option<Self> {
        None
    }

    /// Whether the path still has this stamp.
    pub fn holds_at(self, folder: &Dir, path: &Path) -> bool {
        Self::at(folder, path) == Some(self)
    }

    /// The file's size.
    pub fn bytes(self) -> u64 {
        self.bytes
    }
}
