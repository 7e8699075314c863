//! Never-writable files that are found through git config and symlinks, not by name.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use crate::policy::resolve;
use crate::policy::{Access, AccessError, GitConfig, Kind, Policy, RelPath, Repo, fold};

impl Policy {
    /// Refuses unless every path may be written.
    ///
    /// Beyond [`Policy::access`], this guards what each enclosing repository's config runs, and the
    /// targets of links with guarded names.
    pub fn check_writes<'a>(
        &self,
        paths: impl IntoIterator<Item = (&'a RelPath, Kind)>,
    ) -> Result<(), AccessError> {
        let mut seen = BTreeSet::new();
        let mut trusted = Vec::new();
        for (path, kind) in paths {
            self.check_read(path, kind)?;
            for folder in path.as_path().ancestors().skip(1).filter(|&folder| seen.insert(folder)) {
                trusted
                    .extend(self.trusted_from(folder)?.iter().map(|path| fold::path(path) + "/"));
            }
            let folded = fold::path(&self.root().join(path.as_path())) + "/";
            if self.access(path.as_path(), kind) == Access::ReadOnly
                || trusted.iter().any(|trusted| folded.starts_with(trusted))
            {
                return Err(AccessError::PathNeverWritable { path: path.clone() });
            }
        }
        Ok(())
    }

    /// What the user's tools would run from `folder`, if it is the root or the top of a repository.
    pub(crate) fn trusted_from(&self, folder: &Path) -> Result<Vec<PathBuf>, AccessError> {
        let absolute = self.root().join(folder);
        let is_root = folder.as_os_str().is_empty();
        let repo = if is_root { self.repo.clone() } else { Repo::at(&absolute) };
        let mut trusted = Vec::new();
        let mut guarded_folders = Vec::new();
        if let Some(repo) = &repo {
            let config = GitConfig::of(repo)?;
            trusted.extend(config.trusted_paths());
            guarded_folders.push(config.hooks_folder());
        } else if !is_root {
            return Ok(trusted);
        }
        // A subfolder that is a workspace of its own is still under its repository's settings.
        let homes: BTreeSet<_> = repo.map(|repo| repo.top).into_iter().chain([absolute]).collect();
        for entry in homes.iter().flat_map(|home| entries(home)) {
            let name = entry.file_name();
            if crate::policy::names::classify("", &fold::name(&name), Kind::Folder, false)
                == Access::ReadOnly
                || name == ".envrc"
            {
                trusted.push(entry.path());
                guarded_folders.push(entry.path());
            }
        }
        let mut depth = 0;
        while !guarded_folders.is_empty() && depth < 2 {
            let inner = guarded_folders.iter().flat_map(|folder| entries(folder));
            let inner: Vec<_> = inner.map(|entry| entry.path()).collect();
            trusted.extend(inner.iter().filter(|path| path.is_symlink()).cloned());
            guarded_folders = inner.into_iter().filter(|path| !path.is_symlink()).collect();
            depth += 1;
        }
        // An entry at or above the root would close the whole workspace, which the user opened.
        let resolved = trusted.iter().map(|path| resolve(path));
        Ok(resolved.filter(|path| !self.root().starts_with(path)).collect())
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}
