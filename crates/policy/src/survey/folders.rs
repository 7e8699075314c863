//! What each folder of a workspace holds, kept between surveys, since each script run takes two.
//! A survey lists only the folders that have changed, which their stamps or a [`Watch`] tell.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::FileType;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use rayon::prelude::*;

use super::DEPENDENCY_FOLDERS;
use super::watch::Watch;
use crate::keys::{SNIFFED_BYTES, holds_private_key, is_source};
use crate::{Access, Kind, Place, Policy, Stamp};

const MOST_WORKSPACES: usize = 8;
/// Fewer stamps than this are checked in about a millisecond, which is not worth the user's watches.
const WATCHED_FROM: usize = 1000;

/// Most recently used first.
static KEPT: Mutex<Vec<Folders>> = Mutex::new(Vec::new());

/// A workspace's folders, by paths that start with `.` for its root.
#[derive(Default)]
pub(super) struct Folders {
    /// The whole policy, since its rules decide what is kept.
    key: String,
    root: Option<Dir>,
    /// Each comes just before all that it holds.
    folders: BTreeMap<PathBuf, Folder>,
    /// If there is one, it has seen every change since the last survey began.
    watch: Option<Watch>,
}

#[derive(Default)]
pub(super) struct Folder {
    stamp: Option<Stamp>,
    /// It cannot be both listed and entered.
    pub is_closed: bool,
    /// The entries that are held to more than the folder is.
    pub guarded: Vec<(OsString, FileType, Access)>,
    inner: Vec<PathBuf>,
    data_files: Vec<DataFile>,
    /// Its data files have been looked at, and are known not to have changed since.
    is_read: bool,
}

/// A file that may be a private key.
struct DataFile {
    path: PathBuf,
    /// As it was when it was last read.
    stamp: Option<Stamp>,
    holds_key: bool,
}

impl Folders {
    /// The folders as they are now.
    pub(super) fn of(policy: &Policy) -> Self {
        let key = format!("{policy:?}");
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = kept.extract_if(.., |other| other.key == key).last();
        drop(kept);
        let root = Dir::open_ambient_dir(policy.root(), cap_std::ambient_authority()).ok();
        let mut this = Self { key, root, ..earlier.unwrap_or_default() };
        this.folders.entry(".".into()).or_default();
        let mut pending = this.changed(policy.root());
        // Outer folders go first, since a change there may remove an inner one.
        while let Some(path) = pending.pop_first() {
            pending.extend(this.renew(policy, path));
        }
        this
    }

    /// Keeps them for the next survey.
    pub(super) fn keep(mut self) {
        self.root = None;
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        kept.insert(0, self);
        kept.truncate(MOST_WORKSPACES);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Path, &Folder)> {
        self.folders.iter().map(|(path, folder)| (path.as_path(), folder))
    }

    /// The data files that hold a private key now. Only those that have changed are read.
    pub(super) fn private_keys(&mut self) -> Vec<PathBuf> {
        let Some(root) = &self.root else { return Vec::new() };
        let unread: Vec<_> = self.folders.values_mut().filter(|folder| !folder.is_read).collect();
        unread.into_par_iter().for_each(|folder| {
            let unreadable = folder.data_files.iter_mut().filter_map(|file| file.read(root).err());
            folder.is_read = unreadable.count() == 0;
        });
        let files = self.folders.values().flat_map(|folder| &folder.data_files);
        files.filter(|file| file.holds_key).map(|file| file.path.clone()).collect()
    }

    /// The folders to list again.
    fn changed(&mut self, root: &Path) -> BTreeSet<PathBuf> {
        if let Some(mut changed) = self.watch.as_mut().and_then(Watch::changes) {
            // No watch tells when a folder above the root is replaced, and a closed one has none.
            let closed = self.iter().filter(|(_, folder)| folder.is_closed).map(|(path, _)| path);
            changed.extend(closed.chain([Path::new(".")]).map(PathBuf::from));
            return changed;
        }
        let stamps: usize = self.folders.values().map(|it| 1 + it.data_files.len()).sum();
        let open = self.iter().filter(|(_, folder)| !folder.is_closed).map(|(path, _)| path);
        self.watch = (stamps >= WATCHED_FROM).then(|| Watch::over(root, open)).flatten();
        self.folders.values_mut().for_each(|folder| folder.is_read = false);
        let has_changed = |(path, folder): &(&PathBuf, &Folder)| !folder.is_at(&self.root, path);
        self.folders.par_iter().filter(has_changed).map(|(path, _)| path.clone()).collect()
    }

    /// Lists a folder again, and gives those in it that are new, or may have been replaced.
    fn renew(&mut self, policy: &Policy, path: PathBuf) -> Vec<PathBuf> {
        let Some(earlier) = self.folders.remove(&path) else { return Vec::new() };
        let is_watched = self.watch.as_mut().is_some_and(|watch| watch.add(&path));
        let stamp = self.root.as_ref().and_then(|root| Stamp::at(root, &path));
        let mut folder = match Folder::list(policy, &path) {
            Some(listed) => Folder { stamp, ..listed },
            None => Folder { is_closed: true, ..Folder::default() },
        };
        self.watch.take_if(|_| !is_watched && !folder.is_closed);

        let mut known: HashMap<_, _> =
            earlier.data_files.into_iter().map(|file| (file.path.clone(), file)).collect();
        for file in &mut folder.data_files {
            if let Some(known) = known.remove(&file.path) {
                *file = known;
            }
        }
        let mut gone = earlier.inner;
        gone.retain(|inner| folder.inner.binary_search(inner).is_err());
        while let Some(inner) = gone.pop() {
            gone.extend(self.folders.remove(&inner).into_iter().flat_map(|it| it.inner));
        }
        let mut changed = folder.inner.clone();
        changed.retain(|it| !self.folders.entry(it.clone()).or_default().is_at(&self.root, it));
        self.folders.insert(path, folder);
        changed
    }
}

impl Folder {
    /// Whether the path leads to this folder as it was listed.
    fn is_at(&self, root: &Option<Dir>, path: &Path) -> bool {
        self.stamp.zip(root.as_ref()).is_some_and(|(stamp, root)| stamp.holds_at(root, path))
    }

    fn list(policy: &Policy, path: &Path) -> Option<Self> {
        // With the dot, this fails unless the folder can be entered too.
        let absolute = policy.root().join(path).join(".");
        let mut folder = Self::default();
        // The name counts too, since the marker alone could be planted beside a secret.
        if path.ends_with("target") && absolute.join("CACHEDIR.TAG").is_file() {
            return Some(folder);
        }
        let place = policy.place(path.strip_prefix(".").ok()?);
        for entry in absolute.read_dir().ok()?.flatten() {
            if let Ok(file_type) = entry.file_type() {
                folder.add(policy, &place, path, entry.file_name(), file_type);
            }
        }
        folder.inner.sort_unstable();
        Some(folder)
    }

    fn add(&mut self, policy: &Policy, place: &Place, at: &Path, name: OsString, found: FileType) {
        let access =
            policy.judge(place, &name, if found.is_dir() { Kind::Folder } else { Kind::File });
        if access != Access::Denied {
            if found.is_dir() && DEPENDENCY_FOLDERS.iter().all(|known| name != *known) {
                self.inner.push(at.join(&name));
            } else if found.is_file() && !is_source(&name) {
                let path = at.join(&name);
                self.data_files.push(DataFile { path, stamp: None, holds_key: false });
            }
        }
        if access > place.access() {
            self.guarded.push((name, found, access));
        }
    }
}

impl DataFile {
    /// Reads its start, unless it is as it was.
    fn read(&mut self, root: &Dir) -> io::Result<()> {
        let stamp = Stamp::at(root, &self.path);
        if stamp.is_none() || stamp != self.stamp {
            let mut options = OpenOptions::new();
            options.read(true).follow(FollowSymlinks::No).nonblock(true);
            let mut start = Vec::with_capacity(SNIFFED_BYTES);
            let file = root.open_with(&self.path, &options)?;
            file.take(SNIFFED_BYTES as u64).read_to_end(&mut start)?;
            (self.stamp, self.holds_key) = (stamp, holds_private_key(&start));
        }
        Ok(())
    }
}
