//! The trash. Deleted files are copied into the journal, so it works across file systems.

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use jiff::Timestamp;
use serde::Serialize;

use super::Editor;
use crate::files::LastLink;
use crate::journal::{Action, Journal, Node, Plan, Receipt};
use crate::policy::{AccessError, Kind, RelPath, Workspace};
use crate::{FileError, is_default};

/// The most files and folders that one call moves to the trash.
const MAX_ENTRIES: usize = 10_000;
/// The most bytes that one call moves to the trash.
const MAX_BYTES: u64 = 512 << 20;

/// One item in the trash.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trashed {
    /// The id to restore it by, which is that of the change that trashed it.
    pub trash_id: String,
    /// Where it was.
    pub path: RelPath,
    /// Whether it is a folder.
    #[serde(skip_serializing_if = "is_default")]
    pub folder: bool,
    /// When it was trashed.
    pub time: Timestamp,
}

impl Journal {
    /// What is in a workspace's trash, newest first.
    pub fn trash(&self, workspace: &Workspace) -> Result<Vec<Trashed>, FileError> {
        let items = self.trashed(workspace.root().as_str())?.into_iter().filter_map(|change| {
            // A folder goes after all that it holds.
            let top = change.steps.last()?;
            workspace.policy().check_read(&top.path, top.kind()).ok()?;
            let (path, folder) = (top.path.clone(), top.kind() == Kind::Folder);
            Some(Trashed { trash_id: change.id, path, folder, time: change.time })
        });
        Ok(items.collect())
    }
}

impl Editor<'_> {
    /// Moves a file, a link itself, or a folder with all that it holds to the trash.
    pub fn trash(&self, path: &str) -> Result<Receipt, FileError> {
        let given = self.files.parse(path)?;
        let plan = |plan: &mut Plan| {
            let located = self.files.locate_exactly(&given, LastLink::Keep)?;
            let top = located.path;
            if top.is_root() {
                return Err(FileError::RootNotTrashable);
            }
            let (parent, _) =
                located.found.ok_or_else(|| FileError::NotFound { path: top.clone() })?;
            let mut found = Subtree { top: &top, entries: Vec::new(), bytes: 0 };
            found.add(&parent, top.clone())?;

            let policy = self.files.policy;
            policy.check_writes([(&given, found.entries[0].1), (&top, found.entries[0].1)])?;
            let guarded = || FileError::FolderHoldsGuardedFiles { path: top.clone() };
            policy.check_writes(found.entries.iter().map(|(path, kind)| (path, *kind))).map_err(
                |error| match error {
                    AccessError::PathDenied { .. } | AccessError::PathNeverWritable { .. } => {
                        guarded()
                    }
                    other => other.into(),
                },
            )?;
            for (path, _) in found.entries {
                if self.files.is_secret_by_content(&path) {
                    return Err(match self.files.load(&path) {
                        Err(cause)
                            if path == top || matches!(cause, FileError::HardLink { .. }) =>
                        {
                            cause
                        }
                        _ => guarded(),
                    });
                }
                let before = plan.look(policy.root(), &path)?;
                plan.set(policy.root(), path, before, Node::Absent);
            }
            Ok(())
        };
        self.journal.change(&self.origin, Action::Trash, &given, || false, plan)
    }

    /// Puts back what a call to [`Editor::trash`] took, unless anything is in its way.
    pub fn restore(&self, trash_id: &str) -> Result<Receipt, FileError> {
        let plan = |plan: &mut Plan| {
            let mut trash = self.journal.trashed(&self.origin.workspace)?.into_iter();
            let missing = || FileError::NotInTrash { id: trash_id.chars().take(100).collect() };
            let trashed = trash.find(|change| change.id == trash_id).ok_or_else(missing)?;
            let blocked = |paths: Vec<RelPath>| FileError::RestoreWouldOverwrite {
                paths: paths.iter().map(|path| format!("`{path}`")).collect(),
            };
            let mut in_the_way = Vec::new();
            for step in trashed.steps {
                // The rules may have changed since, and a refusal must not name what they now hide.
                self.files.policy.check_read(&step.path, step.kind()).map_err(|_| missing())?;
                match plan.look(&step.root, &step.path)? {
                    Node::Absent => plan.set(&step.root, step.path, Node::Absent, step.before),
                    Node::Folder { .. } if step.kind() == Kind::Folder => {}
                    _ => in_the_way.push(step.path),
                }
            }
            if !in_the_way.is_empty() {
                return Err(blocked(in_the_way));
            }
            plan.reverses = vec![trashed.id];
            self.finish(plan, blocked)
        };
        self.journal.change(&self.origin, Action::Restore, &trash_id, || false, plan)
    }
}

/// All that lies at and below `top`, counted against the limits before anything is read.
struct Subtree<'a> {
    top: &'a RelPath,
    entries: Vec<(RelPath, Kind)>,
    bytes: u64,
}

impl Subtree<'_> {
    fn add(&mut self, parent: &Dir, path: RelPath) -> Result<(), FileError> {
        let failed = FileError::io("list", self.top);
        let name = path.names().next_back().unwrap_or_default();
        let metadata = parent.symlink_metadata(name).map_err(&failed)?;
        self.bytes += metadata.len();
        self.entries
            .push((path.clone(), if metadata.is_dir() { Kind::Folder } else { Kind::File }));
        if self.entries.len() > MAX_ENTRIES {
            return Err(FileError::TooMany {
                what: "files and folders to the trash",
                limit: MAX_ENTRIES,
            });
        } else if self.bytes > MAX_BYTES {
            let limit_mib = (MAX_BYTES >> 20) as usize;
            return Err(FileError::TooLarge {
                path: self.top.clone(),
                what: "the trash",
                limit_mib,
            });
        }
        if metadata.is_dir() {
            let folder = parent.open_dir_nofollow(name).map_err(&failed)?;
            for entry in folder.entries().map_err(&failed)? {
                self.add(&folder, path.child(&entry.map_err(&failed)?.file_name()))?;
            }
        }
        Ok(())
    }
}
