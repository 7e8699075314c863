//! Changing files. Each call becomes one change in the [`Journal`], made wholly or not at all.

mod replace;
mod trash;

use std::collections::BTreeMap;

use probridge_core::limits::WRITTEN_FILE_BYTES;
use serde::Serialize;

use crate::files::LastLink;
use crate::journal::{Action, Journal, Node, Origin, Plan, Receipt};
use crate::policy::{Grant, Kind, RelPath, Workspace};
use crate::{FileError, Files, content};

pub use trash::Trashed;

/// The most edits in one call.
const MAX_EDITS: usize = 200;
/// Each new folder is opened from the root with the write lock held, so depth is quadratic.
const MAX_NEW_FILE_DEPTH: usize = 64;
/// The most file content that one call holds in memory.
const BATCH_BYTES: usize = 4 * WRITTEN_FILE_BYTES;

/// A change to one file.
#[derive(Clone, Debug, Serialize)]
pub struct Edit {
    /// The file, as the caller gave it.
    pub path: String,
    /// The file's hash as the caller last read it. Needed to overwrite a file.
    pub expected_sha256: Option<String>,
    /// What to do.
    pub operation: Operation,
}

/// What an [`Edit`] does.
#[derive(Clone, Debug, Serialize)]
pub enum Operation {
    /// Creates or overwrites the file.
    Write {
        /// The new text.
        content: String,
        /// Whether to write it as UTF-8 just as given, and not in the old file's encoding.
        exact: bool,
    },
    /// Replaces the only match of `old`.
    Replace {
        /// The text to find.
        old: String,
        /// What it becomes.
        new: String,
    },
}

/// Makes changes in a workspace that has the write grant.
#[derive(Debug)]
pub struct Editor<'a> {
    files: Files<'a>,
    journal: &'a Journal,
    origin: Origin,
}

/// One file during a batch of edits.
struct Draft {
    before: Node,
    bytes: Option<Vec<u8>>,
}

impl<'a> Editor<'a> {
    /// An editor whose changes are credited to `tag`.
    pub fn new(
        workspace: &'a Workspace,
        journal: &'a Journal,
        tag: Option<&str>,
    ) -> Result<Self, FileError> {
        workspace.require(Grant::Write)?;
        let origin = Origin { workspace: workspace.root().to_string(), tag: tag.map(String::from) };
        Ok(Self { files: Files::open(workspace.policy())?, journal, origin })
    }

    /// Applies the edits in order, each to the result of those before it.
    pub fn apply(&self, edits: &[Edit]) -> Result<Receipt, FileError> {
        if edits.is_empty() {
            return Err(FileError::EmptyArgument { argument: "edits" });
        } else if edits.len() > MAX_EDITS {
            return Err(FileError::TooMany { what: "edits", limit: MAX_EDITS });
        }
        let is_still_applied = || edits.iter().all(|edit| self.is_applied(edit));
        self.journal.change(&self.origin, Action::Edit, &edits, is_still_applied, |plan| {
            let mut drafts = BTreeMap::new();
            for (edit, number) in edits.iter().zip(1..) {
                self.draft(edit, &mut drafts).map_err(|cause| match edits.len() {
                    1 => cause,
                    _ => FileError::InEdit { number, cause: Box::new(cause) },
                })?;
            }
            for (path, draft) in drafts {
                plan.write(
                    self.files.policy.root(),
                    path,
                    draft.before,
                    draft.bytes.unwrap_or_default(),
                );
            }
            self.finish(plan, |paths| FileError::NotAFolder { path: paths[0].clone() })
        })
    }

    /// Whether the file shows this edit as made already.
    fn is_applied(&self, edit: &Edit) -> bool {
        let opened = self.files.parse(&edit.path).and_then(|path| self.files.load(&path));
        opened.is_ok_and(|opened| {
            let text = content::as_text(&opened.bytes);
            match &edit.operation {
                Operation::Write { content, .. } => text == *content,
                Operation::Replace { old, new } => replace::is_made(&text, old, new),
            }
        })
    }

    /// Adds the folders that the plan's files need, and has the policy check all of it.
    fn finish(
        &self,
        plan: &mut Plan,
        blocked: impl Fn(Vec<RelPath>) -> FileError,
    ) -> Result<(), FileError> {
        let in_the_way: Vec<_> = plan.add_parents()?.into_iter().map(|step| step.path).collect();
        if !in_the_way.is_empty() {
            return Err(blocked(in_the_way));
        }
        Ok(self.files.policy.check_writes(plan.steps().map(|step| (&step.path, step.kind())))?)
    }

    fn draft(&self, edit: &Edit, drafts: &mut BTreeMap<RelPath, Draft>) -> Result<(), FileError> {
        let given = self.files.parse(&edit.path)?;
        let located = self.files.locate_exactly(&given, LastLink::Follow)?;
        let path = located.path.clone();
        if given.is_root() || edit.path.ends_with('/') {
            return Err(FileError::NotAFile { path });
        }
        if located.found.is_none() && path.names().count() > MAX_NEW_FILE_DEPTH {
            return Err(FileError::TooMany {
                what: "names in a new file's path",
                limit: MAX_NEW_FILE_DEPTH,
            });
        }
        self.files.policy.check_writes([(&given, Kind::File), (&path, Kind::File)])?;
        let too_large = |what, limit: usize| FileError::TooLarge {
            path: path.clone(),
            what,
            limit_mib: limit >> 20,
        };

        let mut draft = match drafts.remove(&path) {
            Some(draft) => draft,
            None if located.found.is_none() => Draft { before: Node::Absent, bytes: None },
            None => match located.load()? {
                opened if !opened.is_whole() => {
                    return Err(too_large("an edited file", WRITTEN_FILE_BYTES));
                }
                opened if opened.metadata.permissions().readonly() => {
                    return Err(FileError::FileReadOnly { path });
                }
                opened => {
                    let before = Node::file(content::sha256(&opened.bytes), &opened.metadata);
                    Draft { before, bytes: Some(opened.bytes) }
                }
            },
        };
        let expected =
            edit.expected_sha256.as_deref().map(str::trim).filter(|hash| !hash.is_empty());
        let is_stale = expected.is_some_and(|expected| {
            !draft.before.sha256().is_some_and(|actual| actual.eq_ignore_ascii_case(expected))
        });
        let outcome = apply_operation(&path, draft.bytes.as_deref(), &edit.operation);
        // A write that changes nothing needs no hash.
        if outcome.as_ref().ok() != draft.bytes.as_ref() || outcome.is_err() {
            let overwrites =
                matches!(edit.operation, Operation::Write { .. }) && draft.before != Node::Absent;
            if is_stale {
                return Err(FileError::HashMismatch { path });
            } else if overwrites && expected.is_none() {
                return Err(FileError::HashRequired { path });
            }
        }
        let bytes = outcome?;
        let held: usize =
            drafts.values().filter_map(|draft| draft.bytes.as_ref()).map(Vec::len).sum();
        if bytes.len() > WRITTEN_FILE_BYTES {
            return Err(too_large("a written file", WRITTEN_FILE_BYTES));
        } else if held + bytes.len() > BATCH_BYTES {
            return Err(too_large("the files of one call", BATCH_BYTES));
        }
        draft.bytes = Some(bytes);
        drafts.insert(path, draft);
        Ok(())
    }
}

fn apply_operation(
    path: &RelPath,
    old: Option<&[u8]>,
    operation: &Operation,
) -> Result<Vec<u8>, FileError> {
    let old_text = old.filter(|bytes| !content::is_binary(bytes));
    match (operation, old_text) {
        (Operation::Write { content, exact: false }, Some(bytes)) => {
            replace::overwrite(path, bytes, content)
        }
        (Operation::Write { content, .. }, _) => Ok(content.as_bytes().into()),
        (Operation::Replace { old, new }, Some(bytes)) => replace::replace(path, bytes, old, new),
        (Operation::Replace { .. }, None) if old.is_some() => {
            Err(FileError::BinaryFile { path: path.clone() })
        }
        (Operation::Replace { .. }, None) => Err(FileError::NotFound { path: path.clone() }),
    }
}
