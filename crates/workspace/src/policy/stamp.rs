//! Detects changes to a file or folder from its metadata.

use std::path::Path;
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;

/// A file's identity and the time of its last change, which no program can set. A folder changes
/// when an entry is added, removed or renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    device: u64,
    inode: u64,
    changed: SystemTime,
    bytes: u64,
}

impl Stamp {
    /// Whether stamps can be trusted in this folder. Other file systems let a program set every
    /// time, or are changed from other machines.
    pub fn is_exact_in(folder: &Path) -> bool {
        std::cfg_select! {
            target_os = "linux" => {
                // ext4, XFS, Btrfs, F2FS, tmpfs and overlayfs.
                let exact = [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x0102_1994, 0x794c_7630];
                rustix::fs::statfs(folder).is_ok_and(|found| exact.contains(&(found.f_type as u32)))
            }
            target_os = "macos" => {
                let name = rustix::fs::statfs(folder).map(|found| found.f_fstypename.map(|c| c as u8));
                name.is_ok_and(|name| name.starts_with(b"apfs\0"))
            }
            _ => {
                let _ = folder;
                false
            }
        }
    }

    /// The stamp of a path below `folder`. Take it before reading the contents.
    ///
    /// File times can be coarse, so what changed in the last two seconds could change again
    /// unnoticed, and has no stamp yet.
    #[cfg(unix)]
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub fn at(folder: &Dir, path: &Path) -> Option<Self> {
        let found = rustix::fs::statat(folder, path, rustix::fs::AtFlags::SYMLINK_NOFOLLOW).ok()?;
        let changed = Duration::new(found.st_ctime.try_into().ok()?, found.st_ctime_nsec as u32);
        let stamp = Self {
            device: found.st_dev as u64,
            inode: found.st_ino as u64,
            changed: SystemTime::UNIX_EPOCH + changed,
            bytes: found.st_size as u64,
        };
        (stamp.age(SystemTime::now()) > Duration::from_secs(2)).then_some(stamp)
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

    /// The time since the change.
    pub fn age(self, now: SystemTime) -> Duration {
        now.duration_since(self.changed).unwrap_or_default()
    }

    /// The file's size.
    pub fn bytes(self) -> u64 {
        self.bytes
    }
}
