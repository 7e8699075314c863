//! A walk in name order, by handles, over what the policy and the ignore files let through.
//!
//! The `ignore` crate's own walker opens folders by path, so a link swapped in could lead it out
//! of the workspace, and its parallel form has no order that a cursor could resume.

use std::ffi::{OsStr, OsString};
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, FileType};
use ignore::overrides::{Override, OverrideBuilder};

use crate::files::LastLink;
use crate::ignores::Ignores;
use crate::policy::{Access, FolderAccess, Kind, Policy, RelPath, Stamp};
use crate::{FileError, Files};

/// Which files a listing or a search covers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope<'a> {
    /// A folder or file. By default, the whole workspace.
    pub path: Option<&'a str>,
    /// A pattern as in `.gitignore`, from the workspace's root. With `!`, the files to leave out.
    pub glob: Option<&'a str>,
    /// Whether to disregard ignore files.
    pub include_ignored: bool,
}

/// A folder's entries, in name order.
pub(crate) type Names = Arc<[(OsString, FileType)]>;
/// Returns a folder's cached entries, if they were cached under this stamp.
pub(crate) type ListingCache<'t> = &'t (dyn Fn(&RelPath, Stamp) -> Option<Names> + Sync);

pub(crate) struct Folder {
    pub handle: Dir,
    pub path: RelPath,
    /// Taken before the folder was listed.
    pub stamp: Option<Stamp>,
    pub names: Names,
    /// What patterns are matched against.
    absolute: PathBuf,
    place: FolderAccess,
    /// `None` where ignore files are disregarded.
    ignores: Option<Ignores>,
}

pub(crate) struct Entry {
    pub folder: Arc<Folder>,
    pub name: OsString,
    pub file_type: FileType,
}

impl Entry {
    pub fn path(&self) -> RelPath {
        self.folder.path.child(&self.name)
    }
}

/// Regular files of one folder, in name order, that have yet to pass the [`PathFilter`].
pub(crate) struct Batch {
    pub folder: Arc<Folder>,
    positions: Range<usize>,
}

impl Batch {
    /// Each file's position among its folder's entries, and its name.
    pub fn files(&self) -> impl Iterator<Item = (usize, &OsStr)> {
        self.positions.clone().map(|at| (at, &*self.folder.names[at].0))
    }
}

/// What the policy, the glob and the ignore files let through.
#[derive(Clone)]
pub(crate) struct PathFilter<'t> {
    policy: &'t Policy,
    glob: Override,
}

impl PathFilter<'_> {
    pub fn admits(&self, folder: &Folder, name: &OsStr, kind: Kind) -> bool {
        let (absolute, is_folder) = (folder.absolute.join(name), kind == Kind::Folder);
        !self.glob.matched(&absolute, is_folder).is_ignore()
            && self.policy.classify(&folder.place, name, kind) != Access::Denied
            && !folder.ignores.as_ref().is_some_and(|ignores| ignores.hide(&absolute, is_folder))
    }
}

struct Frame {
    folder: Arc<Folder>,
    /// The positions of the entries that are still to come.
    rest: Range<usize>,
}

/// Gives files and links, and the folders that are too deep to enter.
pub(crate) struct Walk<'t> {
    pub filter: PathFilter<'t>,
    cached_names: ListingCache<'t>,
    frames: Vec<Frame>,
    resume_at: Option<RelPath>,
    /// How many levels of folders to open.
    pub depth: usize,
    /// Whether the scope is a single file.
    pub is_one_file: bool,
    /// The folders that could not be opened.
    pub unreadable: Vec<RelPath>,
}

impl<'t> Walk<'t> {
    /// A walk that leaves out all that sorts before `resume_at`.
    pub fn new(
        files: &'t Files<'t>,
        scope: Scope,
        resume_at: Option<RelPath>,
    ) -> Result<Self, FileError> {
        Self::with_cache(files, scope, resume_at, &|_, _| None)
    }

    /// As [`Walk::new`], but it lists only the folders that `cached_names` does not know.
    pub fn with_cache(
        files: &'t Files<'t>,
        scope: Scope,
        resume_at: Option<RelPath>,
        cached_names: ListingCache<'t>,
    ) -> Result<Self, FileError> {
        let start = files.locate(&files.parse(scope.path.unwrap_or("."))?, LastLink::Follow)?;
        let (name, path) = (start.name().to_owned(), start.path);
        let (parent, metadata) =
            start.found.ok_or_else(|| FileError::NotFound { path: path.clone() })?;
        let (policy, root) = (files.policy, files.policy.root());
        let mut glob = OverrideBuilder::new(root);
        if let Some(pattern) = scope.glob {
            check_length(pattern, "bytes of `glob`")?;
            glob.add(&anchored(pattern)).map_err(FileError::InvalidGlob)?;
        }
        let mut walk = Self {
            filter: PathFilter { policy, glob: glob.build().map_err(FileError::InvalidGlob)? },
            cached_names,
            frames: Vec::new(),
            resume_at,
            depth: usize::MAX,
            is_one_file: !metadata.is_dir(),
            unreadable: Vec::new(),
        };
        let folder_at = |handle, path: RelPath| Folder {
            handle,
            absolute: root.components().chain(path.as_path().components()).collect(),
            place: policy.place(path.as_path()),
            ignores: None,
            stamp: None,
            names: Names::default(),
            path,
        };
        if walk.is_one_file {
            let mut folder = folder_at(parent, path.split().unwrap_or_default().0);
            folder.names = [(name, metadata.file_type())].into();
            walk.frames.push(Frame { folder: folder.into(), rest: 0..1 });
            return Ok(walk);
        }
        let failed = FileError::io("list", &path);
        let mut folder = folder_at(parent.open_dir_nofollow(&name).map_err(&failed)?, path.clone());
        let top = policy.repo().map_or(root, |repo| &repo.top);
        folder.ignores = (!scope.include_ignored).then(|| Ignores::above(&folder.absolute, top));
        walk.enter(folder).map_err(failed)?;
        Ok(walk)
    }

    /// The next regular files, left to the caller to filter, so that threads can share that work.
    /// They share a folder, which bounds the handles that are open at once.
    pub fn next_batch(&mut self, max: usize) -> Option<Batch> {
        loop {
            let Frame { folder, rest } = self.next_frame()?;
            let is_file = |&at: &usize| folder.names[at].1.is_file();
            let positions =
                rest.start..rest.start + rest.clone().take(max).take_while(is_file).count();
            if !positions.is_empty() {
                rest.start = positions.end;
                return Some(Batch { folder: folder.clone(), positions });
            }
            self.step();
        }
    }

    /// The innermost folder with entries still to come.
    fn next_frame(&mut self) -> Option<&mut Frame> {
        while self.frames.pop_if(|frame| frame.rest.is_empty()).is_some() {}
        self.frames.last_mut()
    }

    /// Takes one entry of the innermost folder, and gives it unless it is left out or entered.
    fn step(&mut self) -> Option<Entry> {
        let may_descend = self.frames.len() < self.depth;
        let Frame { folder, rest } = self.frames.last_mut()?;
        let (name, file_type) = folder.names[rest.next()?].clone();
        let kind = if file_type.is_dir() { Kind::Folder } else { Kind::File };
        let is_special = !(file_type.is_dir() || file_type.is_file() || file_type.is_symlink());
        if is_special || !self.filter.admits(folder, &name, kind) {
            return None;
        }
        let entry = Entry { folder: folder.clone(), name, file_type };
        if kind == Kind::File || !may_descend {
            return Some(entry);
        }
        if self.open(&entry).and_then(|inner| self.enter(inner)).is_err() {
            self.unreadable.push(entry.path());
        }
        None
    }

    fn open(&self, entry: &Entry) -> io::Result<Folder> {
        let Entry { folder: outer, name, .. } = entry;
        Ok(Folder {
            handle: outer.handle.open_dir_nofollow(name)?,
            path: entry.path(),
            absolute: outer.absolute.join(name),
            place: self.filter.policy.enter(&outer.place, name),
            ignores: outer.ignores.clone(),
            stamp: None,
            names: Names::default(),
        })
    }

    /// Lists a folder, which so far has only the ignore rules from around it.
    fn enter(&mut self, mut folder: Folder) -> io::Result<()> {
        folder.stamp = Stamp::at(&folder.handle, ".".as_ref());
        let known = folder.stamp.and_then(|stamp| (self.cached_names)(&folder.path, stamp));
        folder.names = known.map_or_else(|| list(&folder.handle), Ok)?;
        if let Some(ignores) = &mut folder.ignores {
            let holds = |name: &OsStr| position_of(&folder.names, name).is_ok();
            *ignores = ignores.inside(&folder.handle, &folder.absolute, holds);
        }
        let resumed = self.resume_at.as_ref().and_then(|resume_at| resume_at.below(&folder.path));
        let first = resumed.as_ref().and_then(|path| path.names().next()).unwrap_or_default();
        let (Ok(start) | Err(start)) = position_of(&folder.names, first);
        self.frames.push(Frame { rest: start..folder.names.len(), folder: folder.into() });
        Ok(())
    }
}

fn list(folder: &Dir) -> io::Result<Names> {
    let mut entries = Vec::new();
    for entry in folder.entries()? {
        let entry = entry?;
        let mut file_type = entry.file_type()?;
        // Some file systems leave the type out of a listing.
        if file_type == FileType::unknown() {
            file_type = entry.metadata().map_or(file_type, |found| found.file_type());
        }
        entries.push((entry.file_name(), file_type));
    }
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries.into())
}

/// Where a name is among a folder's entries, or else where it would be.
pub(crate) fn position_of(names: &Names, name: &OsStr) -> Result<usize, usize> {
    names.binary_search_by(|entry| (*entry.0).cmp(name))
}

impl Iterator for Walk<'_> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        loop {
            self.next_frame()?;
            if let Some(entry) = self.step() {
                return Some(entry);
            }
        }
    }
}

/// Refuses a pattern that would take long to compile, and many times its size in memory.
pub(crate) fn check_length(pattern: &str, what: &'static str) -> Result<(), FileError> {
    let limit = 64 * 1024;
    if pattern.len() <= limit { Ok(()) } else { Err(FileError::TooMany { what, limit }) }
}

/// Spells a leading `./` as `.gitignore` does.
pub(crate) fn anchored(pattern: &str) -> String {
    let (negation, rest) = pattern.strip_prefix('!').map_or(("", pattern), |rest| ("!", rest));
    rest.strip_prefix("./").map_or_else(|| pattern.into(), |rest| format!("{negation}/{rest}"))
}
