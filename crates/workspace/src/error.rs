use std::fmt::Display;
use std::io;

use probridge_config::ConfigError;
use probridge_core::Problem;

use crate::policy::{AccessError, RelPath};

/// Why files could not be read, searched, changed or packed.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum FileError {
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error("Edit {number} failed, so no file was changed. {cause}")]
    InEdit { number: usize, cause: Box<FileError> },
    #[error("`{path}` does not exist. Find the right path with list_files.")]
    NotFound { path: RelPath },
    #[error("`{path}` is a folder or a special file. Name a regular file; list_files shows them.")]
    NotAFile { path: RelPath },
    #[error(
        "`{path}` is not a folder, so nothing can be inside it. Check the path with list_files."
    )]
    NotAFolder { path: RelPath },
    #[error("`{path}` goes through a loop of links. Name the file itself.")]
    LinkLoop { path: RelPath },
    #[error(
        "`{path}` is a hard link, and its other name may be a secret or lie outside the workspace. \
         The user can replace it with a copy."
    )]
    HardLink { path: RelPath },
    #[error("Cannot {action} `{path}`: {cause}. Check its permissions and the free space.")]
    FileUnusable { action: &'static str, path: RelPath, cause: io::Error },
    #[error(
        "The cursor is not one that this tool gave. Pass `nextCursor` as it came, or leave it out."
    )]
    InvalidCursor,
    #[error("The glob cannot be used: {0}. Write it as in .gitignore, such as `src/**/*.rs`.")]
    InvalidGlob(ignore::Error),
    #[error(
        "The query cannot be used: {0}. Give one line of text, or a Rust-style regex with `regex`."
    )]
    InvalidQuery(grep_regex::Error),
    #[error("`{argument}` is empty. Give it a value.")]
    EmptyArgument { argument: &'static str },
    #[error("One call takes at most {limit} {what}. Split the call.")]
    TooMany { what: &'static str, limit: usize },
    #[error(
        "`{path}` would be over the limit of {limit_mib} MiB for {what}. Leave it to the user."
    )]
    TooLarge { path: RelPath, what: &'static str, limit_mib: usize },
    #[error("`{path}` is binary, so it has no text to work on. Name a text file.")]
    BinaryFile { path: RelPath },
    #[error("`{path}` is marked read-only on disk. Ask the user whether it should change.")]
    FileReadOnly { path: RelPath },
    #[error("`{path}` exists. To overwrite it, read it and pass its `sha256` as `expectedSha256`.")]
    HashRequired { path: RelPath },
    #[error(
        "`{path}` is no longer as it was when `expectedSha256` was read. Read it again, and redo \
         the change on what is there now."
    )]
    HashMismatch { path: RelPath },
    #[error("`oldText` is not in `{path}`. {}", nearest_hint(nearest))]
    NoMatch { path: RelPath, nearest: Option<(usize, String)> },
    #[error(
        "`oldText` is in `{path}` more than once, at lines {}. Add surrounding text until it \
         matches one place only.",
        some_of(lines)
    )]
    ManyMatches { path: RelPath, lines: Vec<usize> },
    #[error(
        "`{path}` is not UTF-8, and its encoding has no way to write {character:?}. Use other \
         characters, or convert the whole file with write_file and `exact`."
    )]
    Unencodable { path: RelPath, character: char },
    #[error(
        "Someone else changed `{path}` during the call, so nothing was changed. Read it again."
    )]
    ChangedMeanwhile { path: RelPath },
    #[error("The workspace's root cannot be moved to the trash. Name a file or folder in it.")]
    RootNotTrashable,
    #[error(
        "`{path}` holds secret or never-writable files. Trash the other files in it one by one."
    )]
    FolderHoldsGuardedFiles { path: RelPath },
    #[error("This workspace's trash has no `{id}`. Take a `trashId` from list_trash.")]
    NotInTrash { id: String },
    #[error(
        "Nothing was restored, since that would overwrite {}. Move that to the trash first.",
        some_of(paths)
    )]
    RestoreWouldOverwrite { paths: Vec<String> },
    #[error(
        "No recorded change is left to undo for that. `probridge changes` lists what there is."
    )]
    NothingToUndo,
    #[error(
        "Nothing was undone, since these have been changed since: {}. Undo the later changes \
         first, or take what you need from `probridge changes`.",
        some_of(paths)
    )]
    ChangedSince { paths: Vec<String> },
    #[error(
        "Cannot use the journal (journal/journal.db in the state folder): {0}. Check the free \
         space. If the file is damaged, move it aside; the undo history goes with it."
    )]
    JournalUnusable(#[from] rusqlite::Error),
    #[error(
        "The journal's copy of `{path}` is damaged, so nothing was changed. Restore it from git or a backup."
    )]
    JournalDamaged { path: RelPath },
    #[error("Cannot open {}: {cause}. Put the folder back, and try again.", root.display())]
    WorkspaceUnreachable { root: std::path::PathBuf, cause: io::Error },
    #[error("The journal has format {0}, from a newer ProBridge. Upgrade ProBridge to use it.")]
    JournalTooNew(u32),
    #[error(
        "Cannot use the {what} in the state folder: {cause}. Check its permissions and the free space."
    )]
    StateUnusable { what: &'static str, cause: io::Error },
    #[error(
        "`{pattern}` matches no text file that may be attached. Check it against the workspace's \
         root, its ignore files and any `!` patterns."
    )]
    PatternMatchesNothing { pattern: String },
    #[error(
        "The files come to more than the limit of {limit} bytes. Leave some out with `!` \
         patterns. The largest: {}.",
        some_of(largest)
    )]
    PackTooLarge { limit: usize, largest: Vec<String> },
    #[error(
        "With `{path}` the images and PDFs are over the limit of {count} files of {limit_mib} MiB \
         each. Attach fewer or smaller ones."
    )]
    UploadsOverLimit { path: RelPath, count: usize, limit_mib: usize },
}

impl FileError {
    /// For `map_err`: names the path and what was being done to it.
    pub(crate) fn io(action: &'static str, path: &RelPath) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::NotFound => Self::NotFound { path: path.clone() },
            io::ErrorKind::InvalidFilename => {
                let why = "a name in it is too long, or one that the system forbids";
                AccessError::InvalidPath { given: path.to_string(), why }.into()
            }
            _ => Self::FileUnusable { action, path: path.clone(), cause },
        }
    }
}

impl From<ConfigError> for FileError {
    fn from(error: ConfigError) -> Self {
        Self::Access(error.into())
    }
}

impl From<FileError> for Problem {
    fn from(error: FileError) -> Self {
        let message = error.to_string();
        match error {
            FileError::Access(error) => error.into(),
            FileError::InEdit { cause, .. } => Self { message, ..(*cause).into() },
            _ => Self::of(&error),
        }
    }
}

fn nearest_hint(nearest: &Option<(usize, String)>) -> String {
    match nearest {
        Some((line, text)) => {
            format!("The nearest text is at line {line}; copy it exactly:\n{text}")
        }
        None => "Nothing there is like it. Read the file again.".into(),
    }
}

/// The first few of a list, for a message.
pub fn some_of(items: &[impl Display]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = items.iter().take(SHOWN).map(ToString::to_string).collect();
    shown.join(", ") + if items.len() > SHOWN { " and more" } else { "" }
}
