//! Which folders have changed, from inotify. The kernel queues an event before the call that
//! causes it returns, so an empty queue proves that nothing has.

use std::collections::{BTreeSet, HashMap};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use crate::policy::Stamp;

/// The user's editors and dev servers draw on the same watches, so one workspace gets this share.
const SHARE_OF_WATCHES: usize = 16;

pub(super) struct Watch {
    events: OwnedFd,
    root: PathBuf,
    /// A folder may have had several paths.
    paths: HashMap<i32, BTreeSet<PathBuf>>,
    max_watches: usize,
    /// A mount changes what a path holds, with no event.
    mounts: Vec<u8>,
}

impl Watch {
    /// Watches these folders below `root`, if it can watch them all.
    pub(super) fn over<'a>(root: &Path, folders: impl Iterator<Item = &'a Path>) -> Option<Self> {
        let limit = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?;
        let max_watches = limit.trim().parse::<usize>().ok()? / SHARE_OF_WATCHES;
        let folders = Some(folders.collect::<Vec<_>>()).filter(|all| all.len() < max_watches)?;
        let mut watch = Self {
            events: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
            root: root.into(),
            paths: HashMap::new(),
            max_watches,
            mounts: mounts()?,
        };
        folders.into_iter().all(|folder| watch.add(folder)).then_some(watch)
    }

    /// Watches one more folder, and says whether it could.
    pub(super) fn add(&mut self, folder: &Path) -> bool {
        let absolute = self.root.join(folder);
        let reads = WatchFlags::ACCESS | WatchFlags::OPEN | WatchFlags::CLOSE_NOWRITE;
        let flags = (WatchFlags::ALL_EVENTS - reads) | WatchFlags::ONLYDIR;
        Stamp::is_exact_in(&absolute)
            && self.paths.len() < self.max_watches
            && inotify::add_watch(&self.events, absolute, flags)
                .map(|id| self.paths.entry(id).or_default().insert(folder.into()))
                .is_ok()
    }

    /// The folders in which anything has changed since the last call. `None` if that is not known.
    pub(super) fn changes(&mut self) -> Option<BTreeSet<PathBuf>> {
        mounts().filter(|now| *now == self.mounts)?;
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut events = inotify::Reader::new(&self.events, &mut buffer);
        let mut changed = BTreeSet::new();
        // More than the kernel queues, so that a busy writer cannot keep this going for ever.
        for _ in 0..1 << 15 {
            let event = match events.next() {
                Err(Errno::AGAIN) => return Some(changed),
                event => event.ok()?,
            };
            // An overflow of the queue comes from no folder.
            changed.extend(self.paths.get(&event.wd())?.iter().cloned());
            if event.events().contains(ReadFlags::IGNORED) {
                self.paths.remove(&event.wd());
            }
        }
        None
    }
}

fn mounts() -> Option<Vec<u8>> {
    std::fs::read("/proc/self/mountinfo").ok()
}
