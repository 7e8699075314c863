//! What each folder of a workspace holds, kept between surveys, since each script run takes two.
//! A survey lists only the folders that have changed, which their stamps or a [`Watch`] tell.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::FileType;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use cap_fs_ext::{FollowSymlinks, MetadataExt, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::DEPENDENCY_FOLDERS;
use super::watch::Watch;
use crate::policy::keys::{SNIFFED_BYTES, holds_private_key, is_data, is_in_history};
use crate::policy::{Access, FolderAccess, Kind, Policy, Stamp};

const MAX_WORKSPACES: usize = 8;
/// Fewer stamps than this are checked in about a millisecond, which is not worth the user's watches.
const MIN_STAMPS_TO_WATCH: usize = 1000;

/// Most recently used first.
static CACHE: Mutex<Vec<Folders>> = Mutex::new(Vec::new());

/// A workspace's folders, by paths that start with `.` for its root.
#[derive(Default)]
pub(super) struct Folders {
    /// The whole policy, since its rules decide what is cache.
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
    /// Whether stamps can be trusted in it.
    is_exact: bool,
    /// It cannot be both listed and entered.
    pub is_closed: bool,
    /// The entries whose access is stricter than the folder's.
    pub guarded: Vec<(OsString, FileType, Access)>,
    inner: Vec<PathBuf>,
    data_files: Vec<DataFile>,
    /// Its data files have been looked at, and are known not to have changed since.
    is_read: bool,
}

/// A file that may be a private key.
#[derive(Default)]
struct DataFile {
    path: PathBuf,
    /// As it was when it was last read.
    stamp: Option<Stamp>,
    holds_key: bool,
    is_watchable: bool,
}

impl Folders {
    /// The folders as they are now.
    pub(super) fn of(policy: &Policy) -> Self {
        let key = format!("{policy:?}");
        let mut cache = CACHE.lock();
        let earlier = cache.extract_if(.., |other| other.key == key).last();
        drop(cache);
        let root = Dir::open_ambient_dir(policy.root(), cap_std::ambient_authority()).ok();
        let mut this = Self { key, root, ..earlier.unwrap_or_default() };
        this.folders.entry(".".into()).or_default();
        let mut pending = this.changed(policy.root());
        // Outer folders go first, since a change there may remove an inner one.
        while let Some(path) = pending.pop_first() {
            pending.extend(this.rescan(policy, path));
        }
        this
    }

    /// Keeps them for the next survey.
    pub(super) fn keep(mut self) {
        self.root = None;
        let mut cache = CACHE.lock();
        cache.insert(0, self);
        cache.truncate(MAX_WORKSPACES);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Path, &Folder)> {
        self.folders.iter().map(|(path, folder)| (path.as_path(), folder))
    }

    /// The data files that hold a private key now. Only those that have changed are read.
    pub(super) fn private_keys(&mut self, policy: &Policy) -> Vec<PathBuf> {
        let Some(root) = &self.root else { return Vec::new() };
        let unread: Vec<_> = self.folders.values_mut().filter(|folder| !folder.is_read).collect();
        unread.into_par_iter().for_each(|folder| {
            for file in &mut folder.data_files {
                let stamp = folder.is_exact.then(|| Stamp::at(root, &file.path)).flatten();
                if stamp.is_none() || stamp != file.stamp {
                    file.is_watchable = file.read(root, policy, stamp).unwrap_or(false);
                }
            }
            folder.is_read = folder.data_files.iter().all(|file| file.is_watchable);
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
        self.watch = (stamps >= MIN_STAMPS_TO_WATCH).then(|| Watch::over(root, open)).flatten();
        self.folders.values_mut().for_each(|folder| folder.is_read = false);
        let has_changed = |(path, folder): &(&PathBuf, &Folder)| !folder.is_at(&self.root, path);
        self.folders.par_iter().filter(has_changed).map(|(path, _)| path.clone()).collect()
    }

    /// Lists a folder again, and gives those in it that are new, or may have been replaced.
    fn rescan(&mut self, policy: &Policy, path: PathBuf) -> Vec<PathBuf> {
        let Some(earlier) = self.folders.remove(&path) else { return Vec::new() };
        let is_watched = self.watch.as_mut().is_some_and(|watch| watch.add(&path));
        let is_exact = Stamp::is_exact_in(&policy.root().join(&path));
        let stamp = self.root.as_ref().filter(|_| is_exact).and_then(|root| Stamp::at(root, &path));
        let mut folder = match Folder::list(policy, &path) {
            Some(listed) => Folder { stamp, is_exact, ..listed },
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

    fn add(
        &mut self,
        policy: &Policy,
        place: &FolderAccess,
        at: &Path,
        name: OsString,
        found: FileType,
    ) {
        let access =
            policy.classify(place, &name, if found.is_dir() { Kind::Folder } else { Kind::File });
        if access != Access::Denied {
            if found.is_dir() && DEPENDENCY_FOLDERS.iter().all(|known| name != *known) {
                self.inner.push(at.join(&name));
            } else if found.is_file() && is_data(&name) {
                let path = at.join(&name);
                self.data_files.push(DataFile { path, ..DataFile::default() });
            }
        }
        if access > place.access() {
            self.guarded.push((name, found, access));
        }
    }
}

impl DataFile {
    /// Reads its start. Returns false for a hard link, since a watch could miss a write to it.
    fn read(&mut self, root: &Dir, policy: &Policy, stamp: Option<Stamp>) -> io::Result<bool> {
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = root.open_with(&self.path, &options)?;
        let mut start = Vec::with_capacity(SNIFFED_BYTES);
        (&file).take(SNIFFED_BYTES as u64).read_to_end(&mut start)?;
        let is_fixture = || {
            let repo = policy.repo().filter(|_| self.path.extension().is_some());
            repo.is_some_and(|repo| is_in_history(repo, &policy.root().join(&self.path)))
        };
        (self.stamp, self.holds_key) = (stamp, holds_private_key(&start) && !is_fixture());
        Ok(file.metadata()?.nlink() == 1)
    }
}
