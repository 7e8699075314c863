//! Opens paths through directory handles, one component at a time, to defeat symlink races.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::path::{Component, Path};

use cap_fs_ext::{DirExt, FollowSymlinks, MetadataExt, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, File, Metadata, OpenOptions};
use probridge_core::limits::WRITTEN_FILE_BYTES;

use crate::FileError;
use crate::policy::{Access, AccessError, Kind, Policy, RelPath, SNIFFED_BYTES, holds_private_key};

const MAX_LINKS: usize = 40;

/// A workspace's files, as far as its policy lets them be reached.
#[derive(Debug)]
pub struct Files<'p> {
    pub(crate) policy: &'p Policy,
    root: Dir,
}

/// Whether a path that ends in a link means the link's target or the link.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LastLink {
    Follow,
    Keep,
}

/// Where a path really leads.
pub(crate) struct Located {
    /// The path with no link on the way.
    pub path: RelPath,
    /// If something is there: the folder that holds it, and what it is. For the root, the root itself.
    pub found: Option<(Dir, Metadata)>,
}

/// A regular file that may be read.
pub(crate) struct Opened {
    pub file: File,
    pub metadata: Metadata,
    /// The whole file, or only its start if it is too large to edit.
    pub bytes: Vec<u8>,
}

impl Opened {
    pub fn is_whole(&self) -> bool {
        self.metadata.len().max(self.bytes.len() as u64) <= WRITTEN_FILE_BYTES as u64
    }
}

impl<'p> Files<'p> {
    /// Opens the policy's root.
    pub fn open(policy: &'p Policy) -> Result<Self, FileError> {
        let root = open_root(policy.root()).map_err(FileError::io("open", &RelPath::default()))?;
        Ok(Self { policy, root })
    }

    /// Reads a path that a caller gave.
    pub fn parse(&self, given: &str) -> Result<RelPath, FileError> {
        Ok(RelPath::parse(given, self.policy.root())?)
    }

    /// Whether a regular file holds a private key or is a hard link. Symlinks are not followed.
    pub fn is_secret_by_content(&self, path: &RelPath) -> bool {
        let Ok(Some((folder, name))) = open_parent(&self.root, path) else { return false };
        let Ok(file) = open_unfollowed(&folder, name) else { return false };
        let mut start = Vec::new();
        let _ = (&file).take(SNIFFED_BYTES as u64).read_to_end(&mut start);
        file.metadata()
            .is_ok_and(|found| found.is_file() && check_content(path, &found, &start).is_err())
    }

    /// Follows a path, checking each name on the way and each name in each link.
    pub(crate) fn locate(
        &self,
        given: &RelPath,
        last_link: LastLink,
    ) -> Result<Located, FileError> {
        let failed = FileError::io("open", given);
        let denied = || AccessError::PathDenied { path: given.clone() };
        let outside = || AccessError::OutsideWorkspace { given: given.to_string() };
        let mut pending: Vec<OsString> = given.names().rev().map(OsString::from).collect();
        let top = (self.root.try_clone().map_err(&failed)?, self.policy.place(Path::new("")));
        let (mut folder, mut place) = top;
        let mut above = Vec::new();
        let mut path = RelPath::default();
        let mut links = 0;
        while let Some(name) = pending.pop() {
            if name == ".." {
                (folder, place, path) = above.pop().ok_or_else(outside)?;
                continue;
            }
            let is_last = pending.is_empty();
            let metadata = folder.symlink_metadata(&name);
            let is_folder = !is_last || metadata.as_ref().is_ok_and(Metadata::is_dir);
            let kind = if is_folder { Kind::Folder } else { Kind::File };
            if self.policy.classify(&place, &name, kind) == Access::Denied {
                return Err(denied().into());
            }
            let here = path.child(&name);
            match metadata {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                    if pending.iter().any(|name| name == "..") {
                        return Err(failed(cause));
                    }
                    let path = pending.iter().rev().fold(here, |path, name| path.child(name));
                    self.policy.check_read(&path, Kind::File).map_err(|_| denied())?;
                    return Ok(Located { path, found: None });
                }
                Err(cause) => return Err(failed(cause)),
                Ok(found) if found.is_symlink() && (!is_last || last_link == LastLink::Follow) => {
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(FileError::LinkLoop { path: given.clone() });
                    }
                    let target = folder.read_link_contents(&name).map_err(&failed)?;
                    let from_root =
                        dunce::simplified(&target).strip_prefix(self.policy.root()).ok();
                    for part in from_root.unwrap_or(&target).components().rev() {
                        match part {
                            Component::CurDir => {}
                            Component::Normal(_) | Component::ParentDir => {
                                pending.push(part.as_os_str().into())
                            }
                            Component::RootDir | Component::Prefix(_) => {
                                return Err(outside().into());
                            }
                        }
                    }
                    if from_root.is_some() {
                        pending.extend(above.iter().map(|_| "..".into()));
                    }
                }
                Ok(found) if is_last => {
                    self.policy.check_read(given, kind)?;
                    return Ok(Located { path: here, found: Some((folder, found)) });
                }
                Ok(found) if !found.is_dir() => return Err(FileError::NotAFolder { path: here }),
                Ok(_) => {
                    let inner = folder.open_dir_nofollow(&name).map_err(&failed)?;
                    let inner_place = self.policy.enter(&place, &name);
                    above.push((folder, place, path));
                    (folder, place, path) = (inner, inner_place, here);
                }
            }
        }
        let metadata = folder.dir_metadata().map_err(&failed)?;
        Ok(Located { path, found: Some((above.pop().map_or(folder, |above| above.0), metadata)) })
    }

    /// As [`Files::locate`], but with each name spelt as its folder lists it. Where the file system
    /// ignores case, an edit must not rename a file, nor the journal take one file for two.
    pub(crate) fn locate_exactly(
        &self,
        given: &RelPath,
        last_link: LastLink,
    ) -> Result<Located, FileError> {
        let located = self.locate(given, last_link)?;
        let mut exact = RelPath::default();
        for name in located.path.names() {
            let here = exact.child(name);
            let listed = open_parent(&self.root, &here)
                .ok()
                .flatten()
                .and_then(|(folder, _)| listed_name(&folder, name));
            exact = listed.map_or(here, |name| exact.child(&name));
        }
        if exact == located.path { Ok(located) } else { self.locate(&exact, last_link) }
    }

    /// Opens and loads the regular file that a path leads to.
    pub(crate) fn load(&self, given: &RelPath) -> Result<Opened, FileError> {
        self.locate(given, LastLink::Follow)?.load()
    }
}

impl Located {
    pub fn name(&self) -> &OsStr {
        self.path.names().next_back().unwrap_or(OsStr::new("."))
    }

    pub fn load(&self) -> Result<Opened, FileError> {
        let path = self.path.clone();
        match &self.found {
            None => Err(FileError::NotFound { path }),
            Some((_, found)) if !found.is_file() => Err(FileError::NotAFile { path }),
            Some((folder, _)) => load_entry(folder, self.name(), path),
        }
    }
}

/// The name under which a folder lists an entry, if that is not the name that it was found by.
fn listed_name(folder: &Dir, name: &OsStr) -> Option<OsString> {
    let identity =
        |name: &OsStr| folder.symlink_metadata(name).ok().map(|found| (found.dev(), found.ino()));
    let wanted = identity(name)?;
    let names: Vec<_> = folder.entries().ok()?.flatten().map(|entry| entry.file_name()).collect();
    if names.iter().any(|listed| listed == name) {
        return None;
    }
    names.into_iter().find(|listed| identity(listed) == Some(wanted))
}

/// Loads an entry whose name has passed the policy.
pub(crate) fn load_entry(folder: &Dir, name: &OsStr, path: RelPath) -> Result<Opened, FileError> {
    let load = || {
        let file = open_unfollowed(folder, name)?;
        let metadata = file.metadata()?;
        let wanted = match metadata.len() {
            _ if !metadata.is_file() => 0,
            size if size > WRITTEN_FILE_BYTES as u64 => SNIFFED_BYTES,
            _ => WRITTEN_FILE_BYTES + 1,
        };
        let mut bytes = Vec::with_capacity(wanted.min(metadata.len() as usize));
        (&file).take(wanted as u64).read_to_end(&mut bytes)?;
        Ok((file, metadata, bytes))
    };
    let (file, metadata, bytes) = load().map_err(FileError::io("read", &path))?;
    if !metadata.is_file() {
        return Err(FileError::NotAFile { path });
    }
    check_content(&path, &metadata, &bytes)?;
    Ok(Opened { file, metadata, bytes })
}

/// The checks that need the open file and not only its name.
pub(crate) fn check_content(
    path: &RelPath,
    metadata: &Metadata,
    start: &[u8],
) -> Result<(), FileError> {
    if metadata.nlink() > 1 && !Policy::is_dependency(path) {
        return Err(FileError::HardLink { path: path.clone() });
    }
    if holds_private_key(start) {
        return Err(AccessError::PathDenied { path: path.clone() }.into());
    }
    Ok(())
}

/// Opens a name for reading, without following a link or waiting on a FIFO.
pub(crate) fn open_unfollowed(folder: &Dir, name: &OsStr) -> io::Result<File> {
    folder.open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))
}

/// Opens a resolved absolute path, and fails if any part of it has since become a link.
pub(crate) fn open_root(root: &Path) -> io::Result<Dir> {
    #[cfg(target_os = "linux")]
    if let Ok(folder) = crate::policy::open_unlinked(root) {
        return Ok(folder.into());
    }
    let volume = root.ancestors().last().unwrap_or(root);
    let names = root.components().filter(|part| matches!(part, Component::Normal(_)));
    let volume = Dir::open_ambient_dir(volume, cap_std::ambient_authority())?;
    names.into_iter().try_fold(volume, |folder, name| folder.open_dir_nofollow(name))
}

/// The folder that holds `path` and its name there, if only real folders lead to it.
pub(crate) fn open_parent<'a>(
    root: &Dir,
    path: &'a RelPath,
) -> io::Result<Option<(Dir, &'a OsStr)>> {
    let mut names = path.names();
    let Some(last) = names.next_back() else { return Ok(None) };
    let mut folder = root.try_clone()?;
    for name in names {
        match folder.symlink_metadata(name) {
            Ok(found) if found.is_dir() => folder = folder.open_dir_nofollow(name)?,
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
            _ => return Ok(None),
        }
    }
    Ok(Some((folder, last)))
}
