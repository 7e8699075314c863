//! One folder of a workspace, as the finders of each tool see it.

use std::path::{Path, PathBuf};

use probridge_workspace::policy::{Access, Kind, RelPath};
use probridge_workspace::read::ReadRange;

use super::Finder;
use crate::scripts::ScriptError;

/// How much of a file is read.
pub(super) const MAX_BYTES: usize = 2 << 20;

pub(super) struct Folder<'a> {
    pub(super) finder: &'a Finder<'a>,
    pub(super) path: RelPath,
}

impl Folder<'_> {
    pub(super) fn absolute(&self) -> PathBuf {
        let mut absolute = self.finder.workspace.root().path().to_owned();
        absolute.extend(self.path.names());
        absolute
    }

    /// Whether something is at this relative path that the policy does not deny.
    pub(super) fn has(&self, name: &str) -> bool {
        let access =
            self.finder.workspace.policy().access(&self.path.as_path().join(name), Kind::File);
        self.absolute().join(name).exists() && access != Access::Denied
    }

    /// The text of the first of these files that exists, with LF line endings.
    pub(super) fn read(&self, names: &[&str]) -> Result<Option<String>, ScriptError> {
        let Some(name) = names.iter().find(|name| self.has(name)) else { return Ok(None) };
        let path = self.path.child(name.as_ref()).to_string();
        let (mut text, mut cursor) = (String::new(), None);
        loop {
            let window = ReadRange { cursor: cursor.as_deref(), ..ReadRange::default() };
            let page = self.finder.files.read(&path, window)?;
            text.extend(page.content);
            cursor = page.next_cursor;
            if cursor.is_none() || text.len() > MAX_BYTES {
                return Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")));
            }
        }
    }

    /// This folder, and each above it up to the workspace's root.
    pub(super) fn upwards(&self) -> impl Iterator<Item = Self> {
        let paths = std::iter::successors(Some(self.path.clone()), |path| Some(path.split()?.0));
        paths.map(|path| Self { finder: self.finder, path })
    }

    /// The absolute paths of this folder and those above it, up to the top of the repository. A
    /// monorepo keeps its lock file and environment there, outside a workspace that is one package.
    pub(super) fn up_to_repo(&self) -> Vec<PathBuf> {
        let workspace = self.finder.workspace;
        let top = workspace.repo().map_or(workspace.root().path(), |repo| &repo.top);
        self.absolute()
            .ancestors()
            .take_while(|above| above.starts_with(top))
            .map(Path::to_owned)
            .collect()
    }

    pub(super) fn is_installed(&self, program: &str) -> bool {
        self.finder.host.program(program.as_ref(), &self.absolute()).is_some()
    }
}
