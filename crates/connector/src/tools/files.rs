//! The file tools.

use std::time::SystemTime;

use probridge_core::Problem;
use probridge_workspace::Scope;
use probridge_workspace::budget::{Budget, CONTENT_BYTES, position};
use probridge_workspace::edit::{Edit, Operation, Trashed};
use probridge_workspace::journal::Receipt;
use probridge_workspace::list::FileList;
use probridge_workspace::policy::Grant::{Read, Write};
use probridge_workspace::read::{FilePage, PageOrError, ReadRange};
use probridge_workspace::search::{Matches, Query};
use serde::Serialize;

use crate::Call;
use crate::error::CallError;
use crate::tool::tools;

tools! {
    #[tool("list_files", Some(Read), Reads, logs(path, glob))]
    ListFiles {
        /// A folder. Default: the root
        pub path: Option<String>,
        /// As in .gitignore, from the root: `*.rs`, `src/**/*.{ts,tsx}`, `!docs`
        pub glob: Option<String>,
        /// Levels to open; deeper folders end in `/`
        pub depth: Option<usize>,
        #[serde(default)]
        pub include_ignored: bool,
        pub cursor: Option<String>,
    } -> FileList = list;

    #[tool("read_file", Some(Read), Reads, logs(path))]
    ReadFile {
        pub path: String,
        /// From 1
        pub start_line: Option<u64>,
        pub line_count: Option<usize>,
        pub cursor: Option<String>,
    } -> FilePage = read;

    #[tool("read_files", Some(Read), Reads, logs(paths))]
    ReadFiles { pub paths: Vec<String> } -> FilePages =
        |call, args| Ok(FilePages { files: call.files()?.read_many(&args.paths)? });

    #[tool("search_text", Some(Read), Reads, logs(path, glob))]
    SearchText {
        pub query: String,
        /// Take `query` as a ripgrep regex. Default: literal text
        #[serde(default)]
        pub regex: bool,
        #[serde(default)]
        pub ignore_case: bool,
        /// A folder or file. Default: the root
        pub path: Option<String>,
        /// As in list_files
        pub glob: Option<String>,
        #[serde(default)]
        pub include_ignored: bool,
        pub cursor: Option<String>,
    } -> Matches = search;

    #[tool("list_trash", Some(Read), Reads, logs())]
    ListTrash { pub cursor: Option<String> } -> TrashList = list_trash;

    #[tool("write_file", Some(Write), Overwrites, logs(path))]
    WriteFile {
        pub path: String,
        pub content: String,
        /// Needed if the file exists: `sha256` from your latest read or write of it
        pub expected_sha256: Option<String>,
        /// Write UTF-8 just as given. Default: keep the old file's encoding and line endings
        #[serde(default)]
        pub exact: bool,
    } -> Receipt = write;

    #[tool("replace_text", Some(Write), Overwrites, logs(path))]
    ReplaceText { pub path: String, pub old_text: String, pub new_text: String } -> Receipt = replace;

    #[tool("apply_edits", Some(Write), Overwrites, logs(edits))]
    ApplyEdits { pub edits: Vec<FileEdit> } -> Receipt = apply;

    #[tool("move_to_trash", Some(Write), Overwrites, logs(path))]
    MoveToTrash { pub path: String } -> Receipt =
        |call, args| Ok(call.editor()?.trash(&args.path)?);

    #[tool("restore_from_trash", Some(Write), Adds, logs(trash_id))]
    RestoreFromTrash { pub trash_id: String } -> Receipt =
        |call, args| Ok(call.editor()?.restore(&args.trash_id)?);
}

/// One edit of [`ApplyEdits`], with the fields of either [`ReplaceText`] or [`WriteFile`].
#[derive(Clone, Debug, Default, serde::Deserialize, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(description = "")]
#[allow(missing_docs, reason = "the fields are those of the two tools")]
pub struct FileEdit {
    pub path: String,
    pub old_text: Option<String>,
    pub new_text: Option<String>,
    pub content: Option<String>,
    pub expected_sha256: Option<String>,
}

/// The result of [`ReadFiles`].
#[derive(Clone, Debug, Serialize)]
pub struct FilePages {
    /// One for each path, in the order asked for.
    pub files: Vec<PageOrError>,
}

/// One page of a workspace's trash.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TrashList {
    /// Newest first.
    pub trash: Vec<Trashed>,
    /// Where the next page starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

fn list(call: &Call, args: ListFiles) -> Result<FileList, Problem> {
    let (path, glob) = (args.path.as_deref(), args.glob.as_deref());
    let scope = Scope { path, glob, include_ignored: args.include_ignored };
    Ok(call.files()?.list(scope, args.depth, args.cursor.as_deref())?)
}

fn read(call: &Call, args: ReadFile) -> Result<FilePage, Problem> {
    let ReadFile { path, start_line, line_count, cursor } = args;
    Ok(call
        .files()?
        .read(&path, ReadRange { start_line, line_count, cursor: cursor.as_deref() })?)
}

fn search(call: &Call, args: SearchText) -> Result<Matches, Problem> {
    let query = Query { text: &args.query, regex: args.regex, ignore_case: args.ignore_case };
    let (path, glob, cursor) = (args.path.as_deref(), args.glob.as_deref(), args.cursor.as_deref());
    let scope = Scope { path, glob, include_ignored: args.include_ignored };
    Ok(call.files()?.search(query, scope, cursor, &call.shared.index, SystemTime::now())?)
}

fn list_trash(call: &Call, args: ListTrash) -> Result<TrashList, Problem> {
    let mut trash = call.shared.journal.trash(call.workspace()?)?;
    let first = position(args.cursor.as_deref())?.min(trash.len());
    trash.drain(..first);
    let is_cut = Budget::new(CONTENT_BYTES).trim(&mut trash) > 0;
    Ok(TrashList { next_cursor: is_cut.then(|| (first + trash.len()).to_string()), trash })
}

fn write(call: &Call, args: WriteFile) -> Result<Receipt, Problem> {
    let WriteFile { path, content, expected_sha256, exact } = args;
    let operation = Operation::Write { content, exact };
    Ok(call.editor()?.apply(&[Edit { path, expected_sha256, operation }])?)
}

fn replace(call: &Call, args: ReplaceText) -> Result<Receipt, Problem> {
    let operation = Operation::Replace { old: args.old_text, new: args.new_text };
    Ok(call.editor()?.apply(&[Edit { path: args.path, expected_sha256: None, operation }])?)
}

fn apply(call: &Call, args: ApplyEdits) -> Result<Receipt, Problem> {
    let edits = args.edits.into_iter().zip(1..).map(|(edit, number)| {
        let is_blank = |text: &Option<String>| text.as_deref().is_none_or(str::is_empty);
        let replaces = !is_blank(&edit.old_text);
        let is_mixed = !is_blank(if replaces { &edit.content } else { &edit.new_text });
        let operation = match (edit.content, edit.old_text, edit.new_text) {
            (_, Some(old), Some(new)) if replaces && !is_mixed => Operation::Replace { old, new },
            (Some(content), ..) if !replaces && !is_mixed => {
                Operation::Write { content, exact: false }
            }
            _ => return Err(CallError::InvalidEdit(number)),
        };
        Ok(Edit { path: edit.path, expected_sha256: edit.expected_sha256, operation })
    });
    Ok(call.editor()?.apply(&edits.collect::<Result<Vec<_>, _>>()?)?)
}
