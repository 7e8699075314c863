//! A confined program's permission for each path. Both systems enforce this one plan.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// What a program can do at a path and below it. Ordered from loose to strict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Permission {
    /// A new, empty folder that is gone after the run.
    Temp,
    Write,
    Read,
    Hidden,
}

/// Rules for resolved paths. The innermost applies, and where none does the path is readable.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// Sorted, so each folder comes before what it holds.
    pub(crate) rules: BTreeMap<PathBuf, Permission>,
    /// Other names of readable paths, which lie in hidden folders.
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
}

impl Plan {
    /// What applies at a path.
    pub(crate) fn permission(&self, path: &Path) -> Permission {
        path.ancestors().find_map(|step| self.rules.get(step).copied()).unwrap_or(Permission::Read)
    }

    /// What applies in the folder that holds a path.
    pub(crate) fn permission_around(&self, path: &Path) -> Permission {
        path.parent().map_or(Permission::Read, |folder| self.permission(folder))
    }

    /// Writable folders that hold a guarded path. Renaming one would move it from under its rule.
    pub(crate) fn pinned(&self) -> BTreeSet<&Path> {
        let guarded = self.rules.iter().filter(|(_, permission)| **permission >= Permission::Read);
        let around = guarded.flat_map(|(path, _)| path.ancestors().skip(1));
        around.filter(|folder| self.permission(folder) == Permission::Write).collect()
    }
}
