//! What the queue and the connector both say about a project's files.

use serde::{Deserialize, Serialize};

/// A rough rule, for estimates.
pub const BYTES_PER_TOKEN: usize = 4;

/// An image or a PDF, to go with the message as a file.
#[derive(Clone, Debug)]
pub struct Upload {
    /// A plain file name that no other upload of the pack has.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs, reason = "the names say it all")]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
}
