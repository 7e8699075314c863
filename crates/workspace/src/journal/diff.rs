//! Showing recorded changes as a patch.

use std::fmt::Write;
use std::time::Duration;

use probridge_core::limits::WRITTEN_FILE_BYTES;

use super::Journal;
use super::record::{Change, ChangeKind, ChangedFile};
use super::step::{Node, net};
use super::store::Store;
use crate::policy::RelPath;
use crate::{FileError, content};

impl Journal {
    /// The combined effect of changes, given oldest first, as a unified diff.
    pub fn diff(&self, changes: &[Change]) -> Result<String, FileError> {
        let store = self.reader()?;
        let mut patch = String::new();
        for step in net(changes.iter().flat_map(|change| &change.steps)) {
            let Some(ChangedFile { path, kind, .. }) = ChangedFile::of(&step) else { continue };
            let name = |side, absent_if| match kind == absent_if {
                true => "/dev/null".into(),
                false => format!("{side}/{path}").replace('\n', "\\n"),
            };
            let (old_name, new_name) =
                (name('a', ChangeKind::Created), name('b', ChangeKind::Deleted));
            let _ = match (text(&store, &step.before, &path)?, text(&store, &step.after, &path)?) {
                (Some(old), Some(new)) => {
                    let mut differ = similar::TextDiff::configure();
                    let diff = differ.timeout(Duration::from_secs(2)).diff_lines(&old, &new);
                    write!(patch, "--- {old_name}\n+++ {new_name}\n{}", diff.unified_diff())
                }
                _ => writeln!(patch, "Binary files {old_name} and {new_name} differ"),
            };
        }
        Ok(patch)
    }
}

/// What a node held, unless it is binary or huge.
fn text(store: &Store, node: &Node, path: &RelPath) -> Result<Option<String>, FileError> {
    Ok(match node {
        Node::Absent | Node::Folder { .. } => Some(String::new()),
        Node::Link { target } => Some(format!("link to {}\n", target.display())),
        Node::File { sha256, .. } if store.size_of(sha256)? > WRITTEN_FILE_BYTES as i64 => None,
        Node::File { sha256, .. } => {
            let mut bytes = Vec::new();
            store.copy_out(sha256, &mut bytes, path)?;
            let text = (!content::is_binary(&bytes)).then(|| content::as_text(&bytes));
            text.filter(|text| content::is_diffable(text)).map(String::from)
        }
    })
}
