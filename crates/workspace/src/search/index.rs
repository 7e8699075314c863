//! An in-memory index of folder listings and trigram filters, so that later searches read little.
//!
//! It only ever saves a read. Each search still opens every folder and applies the current policy
//! and ignore files, and uses a cached entry only while its stamp is unchanged.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::MAX_LINE_BYTES;
use super::trigrams::{TrigramFilter, TrigramQuery};
use crate::files::open_unfollowed;
use crate::policy::{Kind, Policy, RelPath, Stamp};
use crate::walk::{Folder, Names, Walk, position_of};
use crate::{FileError, Files, Scope};

/// The memory for all workspaces' indexes, which holds about 60,000 source files.
const MAX_BYTES: usize = 24 << 20;
/// What an entry of a folder costs beside its filter.
const ENTRY_BYTES: usize = 140;
/// Reading no more files than this costs less than refreshing the index.
const FEW_FILES: usize = 32;
/// Files newer than this are left out, since a write through a memory map updates the time late.
const MIN_AGE: Duration = Duration::from_secs(60);

/// The indexes of the most recently searched workspaces. Clones share them.
#[derive(Clone, Default)]
pub struct SearchIndex {
    /// Most recently used first.
    workspaces: Arc<Mutex<Vec<Arc<Index>>>>,
    refreshing: Arc<Mutex<()>>,
}

#[derive(Default)]
pub(super) struct Index {
    root: PathBuf,
    folders: HashMap<RelPath, IndexedFolder>,
    bytes: usize,
    indexed: usize,
    /// The files that cannot have a filter, or for which there is no room.
    left_out: usize,
}

/// One folder when it was indexed.
pub(super) struct IndexedFolder {
    stamp: Option<Stamp>,
    names: Names,
    /// In the order of `names`.
    filters: Vec<Option<(Stamp, TrigramFilter)>>,
}

/// What an index says of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lookup {
    NoMatch,
    MayMatch,
    /// It has no filter, or has changed.
    Unknown,
}

impl SearchIndex {
    /// The workspace's index, which is empty at first.
    pub(super) fn of(&self, root: &Path) -> Arc<Index> {
        let mut workspaces = self.workspaces.lock();
        let Some(at) = workspaces.iter().position(|index| index.root == root) else {
            return Arc::default();
        };
        workspaces[..=at].rotate_right(1);
        workspaces[0].clone()
    }

    /// Refreshes in the background, if a whole search found enough files that were not indexed.
    pub(super) fn refresh_if_stale(&self, policy: &Policy, unknown: usize, now: SystemTime) {
        let index = self.of(policy.root());
        let is_stale = unknown > index.left_out + FEW_FILES + index.indexed / 32;
        if is_stale && !self.refreshing.is_locked() && Stamp::is_exact_in(policy.root()) {
            let (this, policy) = (self.clone(), policy.clone());
            // Without the thread, searches are only slower.
            let _ = std::thread::Builder::new().spawn(move || this.refresh(&policy, now));
        }
    }

    /// Indexes the files that were last changed over a minute before `now`, and returns how many.
    pub fn refresh(&self, policy: &Policy, now: SystemTime) -> Result<usize, FileError> {
        let _refreshing = self.refreshing.lock();
        let (files, old) = (Files::open(policy)?, self.of(policy.root()));
        let mut index = Index { root: policy.root().into(), ..Index::default() };
        let (mut walk, mut buffer) = (Walk::new(&files, Scope::default(), None)?, Vec::new());
        while let Some(batch) = walk.next_batch(usize::MAX) {
            let folder = &*batch.folder;
            let earlier = old.folder(&folder.path);
            let is_exact = Stamp::is_exact_in(&policy.root().join(folder.path.as_path()));
            for (position, name) in batch.files() {
                let is_wanted = walk.filter.admits(folder, name, Kind::File);
                let stamp = is_wanted.then(|| Stamp::at(&folder.handle, name.as_ref())).flatten();
                let Some(stamp) = stamp.filter(|it| it.age(now) > MIN_AGE) else { continue };
                let trigrams = match earlier.and_then(|known| known.trigrams(name)) {
                    _ if index.bytes >= MAX_BYTES || !is_exact => None,
                    Some((then, trigrams)) if *then == stamp => Some(trigrams.clone()),
                    _ => filter_of(folder, name, stamp, &mut buffer),
                };
                match trigrams {
                    Some(trigrams) => index.add(folder, position, stamp, trigrams),
                    None => index.left_out += 1,
                }
            }
        }
        let (mut room, indexed) = (MAX_BYTES.saturating_sub(index.bytes), index.indexed);
        let mut workspaces = self.workspaces.lock();
        workspaces.retain(|other| {
            let left = room.checked_sub(other.bytes).filter(|_| other.root != index.root);
            left.map(|left| room = left).is_some()
        });
        workspaces.insert(0, index.into());
        Ok(indexed)
    }
}

impl Index {
    pub fn folder(&self, path: &RelPath) -> Option<&IndexedFolder> {
        self.folders.get(path)
    }

    /// A folder's entries, if its stamp is unchanged.
    pub fn cached_names(&self, path: &RelPath, stamp: Stamp) -> Option<Names> {
        self.folder(path).filter(|known| known.stamp == Some(stamp)).map(|it| it.names.clone())
    }

    fn add(&mut self, folder: &Folder, position: usize, stamp: Stamp, trigrams: TrigramFilter) {
        let known = self.folders.entry(folder.path.clone()).or_insert_with(|| {
            self.bytes += ENTRY_BYTES * (1 + folder.names.len());
            let filters = vec![None; folder.names.len()];
            IndexedFolder { stamp: folder.stamp, names: folder.names.clone(), filters }
        });
        self.bytes += trigrams.bytes();
        self.indexed += 1;
        known.filters[position] = Some((stamp, trigrams));
    }
}

impl IndexedFolder {
    /// `folder` is this one as it is now.
    pub fn look_up(&self, folder: &Folder, name: &OsStr, query: &TrigramQuery) -> Lookup {
        match self.trigrams(name) {
            Some((stamp, trigrams)) if stamp.holds_at(&folder.handle, name.as_ref()) => {
                if trigrams.may_match(query) { Lookup::MayMatch } else { Lookup::NoMatch }
            }
            _ => Lookup::Unknown,
        }
    }

    fn trigrams(&self, name: &OsStr) -> Option<&(Stamp, TrigramFilter)> {
        self.filters[position_of(&self.names, name).ok()?].as_ref()
    }
}

/// Large files get no filter, since a search must open them to report a line that is too long.
fn filter_of(
    folder: &Folder,
    name: &OsStr,
    stamp: Stamp,
    buffer: &mut Vec<u8>,
) -> Option<TrigramFilter> {
    let bytes = Some(stamp.bytes()).filter(|&bytes| bytes < MAX_LINE_BYTES as u64)?;
    buffer.clear();
    open_unfollowed(&folder.handle, name).ok()?.take(bytes).read_to_end(buffer).ok()?;
    stamp.holds_at(&folder.handle, name.as_ref()).then(|| TrigramFilter::of(buffer))?
}
#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use probridge_config::{Config, StateDir};

    use super::*;
    use crate::search::Query;

    #[test]
    fn a_whole_search_builds_an_index_that_rules_files_out() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("app");
        fs::create_dir(&root).unwrap();
        let write = |name: &str, text: &str| fs::write(root.join(name), text).unwrap();
        (0..2 * FEW_FILES).for_each(|number| write(&format!("{number}.txt"), "hay stack!"));
        write("found.txt", "the needle");
        let state = StateDir::at(scratch.path().join("state"));
        let policy = Policy::new(&root, &state, &Config::default()).unwrap();
        let (files, indexes) = (Files::open(&policy).unwrap(), SearchIndex::default());
        let query = Query { text: "the needle", ..Query::default() };
        let walk = || Walk::new(&files, Scope::default(), None).unwrap();
        let pause = || std::thread::sleep(Duration::from_millis(50));

        let last = walk().last().unwrap();
        while Stamp::at(&last.folder.handle, last.name.as_ref()).is_none() {
            pause();
        }
        files.search(query, Scope::default(), None, &indexes, SystemTime::now() + MIN_AGE).unwrap();
        assert!((0..1200).inspect(|_| pause()).any(|_| indexes.of(&root).indexed > 0));
        let (index, wanted) = (indexes.of(&root), TrigramQuery::of(query).unwrap());
        let known = index.folder(&RelPath::default()).unwrap();
        let lookups = walk().map(|entry| known.look_up(&entry.folder, &entry.name, &wanted));
        assert_eq!(lookups.filter(|it| *it == Lookup::NoMatch).count(), 2 * FEW_FILES);
    }
}
