//! A workspace's listings and the sketches of its files, in memory, so that later searches read little.
//!
//! An index only ever saves a read. Each search still opens every folder and applies the policy
//! and the ignore files as they are, and trusts a listing or a sketch only while its stamp holds.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use probridge_policy::{Kind, Policy, RelPath, Stamp};

use super::LONGEST_LINE;
use super::sketch::{Need, Sketch};
use crate::tree::open_unfollowed;
use crate::walk::{Folder, Names, Walk, place_of};
use crate::{Scope, Tree};

/// The memory for all workspaces' indexes, which holds about 60,000 source files.
const MOST_BYTES: usize = 24 << 20;
/// What an entry of a folder costs beside its sketch.
const ENTRY_BYTES: usize = 140;
/// Reading no more files than this costs less than renewing the index.
const FEW_FILES: usize = 32;
/// A write through a shared mapping moves a file's time only once for each writing back of its page.
const QUIET_FOR: Duration = Duration::from_secs(if cfg!(test) { 0 } else { 60 });

/// Most recently used first.
static KEPT: Mutex<Vec<(PathBuf, Arc<Index>)>> = Mutex::new(Vec::new());
static RENEWING: Mutex<()> = Mutex::new(());

#[derive(Default)]
pub(super) struct Index {
    folders: HashMap<RelPath, Known>,
    bytes: usize,
    sketches: usize,
    /// The files that cannot have a sketch, or for which there is no room.
    left_out: usize,
}

/// One folder as it was.
pub(super) struct Known {
    stamp: Option<Stamp>,
    names: Names,
    /// In the order of `names`.
    sketches: Vec<Option<(Stamp, Sketch)>>,
}

/// What an index says of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    NoMatch,
    MayMatch,
    /// It has no sketch, or has changed.
    Unknown,
}

impl Index {
    /// The workspace's index, which is empty at first.
    pub fn of(root: &Path) -> Arc<Self> {
        let mut kept = kept();
        let Some(at) = kept.iter().position(|(other, _)| other == root) else {
            return Arc::default();
        };
        kept[..=at].rotate_right(1);
        kept[0].1.clone()
    }

    pub fn folder(&self, path: &RelPath) -> Option<&Known> {
        self.folders.get(path)
    }

    /// A folder's entries, if it still has the stamp that it had.
    pub fn recall(&self, path: &RelPath, stamp: Stamp) -> Option<Names> {
        self.folder(path).filter(|known| known.stamp == Some(stamp)).map(|it| it.names.clone())
    }

    /// After a search of the whole workspace that did not know this many files, renews the index
    /// in the background if that is worth it.
    pub fn catch_up(self: Arc<Self>, policy: &Policy, unknown: usize) {
        let is_behind = unknown > self.left_out + FEW_FILES + self.sketches / 32;
        if is_behind && Stamp::is_exact_in(policy.root()) {
            let policy = policy.clone();
            // Without the thread, searches are only slower.
            let _ = std::thread::Builder::new().spawn(move || {
                if let Ok(_alone) = RENEWING.try_lock() {
                    self.renew(&policy);
                }
            });
        }
    }

    fn renew(&self, policy: &Policy) -> Option<()> {
        let tree = Tree::open(policy).ok()?;
        let (mut index, mut buffer) = (Self::default(), Vec::new());
        let mut walk = Walk::new(&tree, Scope::default(), None).ok()?;
        while let Some(batch) = walk.next_batch(usize::MAX) {
            let folder = &*batch.folder;
            let earlier = self.folder(&folder.path);
            let is_exact = Stamp::is_exact_in(&policy.root().join(folder.path.as_path()));
            for (place, name) in batch.files() {
                let is_wanted = walk.filter.admits(folder, name, Kind::File);
                let stamp = is_wanted.then(|| Stamp::at(&folder.handle, name.as_ref())).flatten();
                let Some(stamp) = stamp.filter(|it| it.age() > QUIET_FOR) else { continue };
                let sketch = match earlier.and_then(|known| known.sketch(name)) {
                    _ if index.bytes >= MOST_BYTES || !is_exact => None,
                    Some((then, sketch)) if *then == stamp => Some(sketch.clone()),
                    _ => sketch_of(folder, name, stamp, &mut buffer),
                };
                match sketch {
                    Some(sketch) => index.add(folder, place, stamp, sketch),
                    None => index.left_out += 1,
                }
            }
        }
        let mut room = MOST_BYTES.saturating_sub(index.bytes);
        let mut kept = kept();
        kept.retain(|(root, other)| {
            let left = room.checked_sub(other.bytes).filter(|_| root != policy.root());
            left.map(|left| room = left).is_some()
        });
        kept.insert(0, (policy.root().into(), index.into()));
        Some(())
    }

    fn add(&mut self, folder: &Folder, place: usize, stamp: Stamp, sketch: Sketch) {
        let known = self.folders.entry(folder.path.clone()).or_insert_with(|| {
            self.bytes += ENTRY_BYTES * (1 + folder.names.len());
            let sketches = vec![None; folder.names.len()];
            Known { stamp: folder.stamp, names: folder.names.clone(), sketches }
        });
        (self.bytes, self.sketches) = (self.bytes + sketch.bytes(), self.sketches + 1);
        known.sketches[place] = Some((stamp, sketch));
    }
}

impl Known {
    /// `folder` is this one as it is now.
    pub fn judge(&self, folder: &Folder, name: &OsStr, need: &Need) -> Verdict {
        match self.sketch(name) {
            Some((stamp, sketch)) if stamp.holds_at(&folder.handle, name.as_ref()) => {
                if sketch.may_meet(need) { Verdict::MayMatch } else { Verdict::NoMatch }
            }
            _ => Verdict::Unknown,
        }
    }

    fn sketch(&self, name: &OsStr) -> Option<&(Stamp, Sketch)> {
        self.sketches[place_of(&self.names, name).ok()?].as_ref()
    }
}

fn kept() -> MutexGuard<'static, Vec<(PathBuf, Arc<Index>)>> {
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A larger file has none, since a search has to say where it stops short in one.
fn sketch_of(folder: &Folder, name: &OsStr, stamp: Stamp, buffer: &mut Vec<u8>) -> Option<Sketch> {
    let bytes = Some(stamp.bytes()).filter(|&bytes| bytes < LONGEST_LINE as u64)?;
    buffer.clear();
    open_unfollowed(&folder.handle, name).ok()?.take(bytes).read_to_end(buffer).ok()?;
    stamp.holds_at(&folder.handle, name.as_ref()).then(|| Sketch::of(buffer))?
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::time::Duration;

    use probridge_config::{Config, StateDir};

    use super::*;
    use crate::search::Query;

    #[test]
    fn a_search_skips_known_files_and_misses_no_change() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("app");
        fs::create_dir(&root).unwrap();
        let write = |name: &str, text: &str| fs::write(root.join(name), text).unwrap();
        (0..2 * FEW_FILES).for_each(|number| write(&format!("{number}.txt"), "hay stack!"));
        write("found.txt", "the needle");
        let state = StateDir::at(scratch.path().join("state"));
        let policy = Policy::new(&root, &state, &Config::default()).unwrap();
        let tree = Tree::open(&policy).unwrap();
        let query = Query { text: "the needle", ..Query::default() };
        let found = || -> Vec<_> {
            let page = tree.search(query, Scope::default(), None).unwrap();
            page.matches.iter().map(|hit| hit.path.to_string()).collect()
        };
        let verdicts = || -> Vec<_> {
            let (index, need) = (Index::of(&root), Need::of(query).unwrap());
            let walk = Walk::new(&tree, Scope::default(), None).unwrap();
            let Some(known) = index.folder(&RelPath::default()) else {
                return vec![Verdict::Unknown];
            };
            walk.map(|entry| known.judge(&entry.folder, &entry.name, &need)).collect()
        };

        let last = Walk::new(&tree, Scope::default(), None).unwrap().last().unwrap();
        while Stamp::at(&last.folder.handle, last.name.as_ref()).is_none() {
            std::thread::sleep(Duration::from_millis(50));
        }
        let is_indexed = (0..1200).any(|_| {
            assert_eq!(found(), ["found.txt"]);
            std::thread::sleep(Duration::from_millis(50));
            !verdicts().contains(&Verdict::Unknown)
        });
        assert!(is_indexed);
        assert_eq!(verdicts().iter().filter(|&&it| it == Verdict::NoMatch).count(), 2 * FEW_FILES);

        let before = root.join("1.txt").metadata().unwrap().modified().unwrap();
        write("1.txt", "the needle");
        fs::File::open(root.join("1.txt")).unwrap().set_modified(before).unwrap();
        assert_eq!(found(), ["1.txt", "found.txt"]);
        fs::rename(root.join("found.txt"), root.join("2.txt")).unwrap();
        write("new.txt", "the needle");
        write(".env", "the needle");
        assert_eq!(found(), ["1.txt", "2.txt", "new.txt"]);
    }
}
