//! The file tools.

use probridge_core::Problem;
use probridge_policy::Grant;
use probridge_workspace::Scope;
use probridge_workspace::budget::{Budget, CONTENT_BYTES};
use probridge_workspace::edit::{Edit, Operation};
use probridge_workspace::read::{FilePage, PageOrError, ReadRange};
use probridge_workspace::search::Query;
use serde_json::json;

use super::output::Paged;
use super::tool::arguments;
use super::{Call, ConnectorError, Effect, Output, Tool};

arguments! {
    struct List {
        /// A folder. Default: the root
        path: Option<String>,
        /// As in .gitignore, from the root: `*.rs`, `src/**/*.{ts,tsx}`, `!docs`
        glob: Option<String>,
        /// Levels to open; deeper folders end in `/`
        depth: Option<usize>,
        #[serde(default)]
        include_ignored: bool,
        cursor: Option<String>,
    }
    struct Read {
        path: String,
        /// From 1
        start_line: Option<u64>,
        line_count: Option<usize>,
        cursor: Option<String>,
    }
    struct ReadMany {
        paths: Vec<String>,
    }
    struct Search {
        query: String,
        /// Take `query` as a ripgrep regex. Default: literal text
        #[serde(default)]
        regex: bool,
        #[serde(default)]
        ignore_case: bool,
        /// A folder or file. Default: the root
        path: Option<String>,
        /// As in list_files
        glob: Option<String>,
        #[serde(default)]
        include_ignored: bool,
        cursor: Option<String>,
    }
    struct Write {
        path: String,
        content: String,
        /// Needed if the file exists: `sha256` from your latest read or write of it
        expected_sha256: Option<String>,
        /// Write UTF-8 just as given. Default: keep the old file's encoding and line endings
        #[serde(default)]
        exact: bool,
    }
    struct Replace {
        path: String,
        old_text: String,
        new_text: String,
    }
    struct OneEdit {
        path: String,
        old_text: Option<String>,
        new_text: Option<String>,
        content: Option<String>,
        expected_sha256: Option<String>,
    }
    struct Edits {
        edits: Vec<OneEdit>,
    }
    struct Trash {
        path: String,
    }
    struct ListTrash {
        cursor: Option<String>,
    }
    struct Restore {
        trash_id: String,
    }
}

pub(super) fn tools() -> Vec<Tool> {
    use {Effect::*, Grant::Read as R, Grant::Write as W};
    vec![
        Tool::new(
            "list_files",
            "Lists files in name order, obeying ignore files. Secrets are never listed.",
            R,
            Reads,
            list,
        ),
        Tool::new(
            "read_file",
            "Reads a file, or some of its lines, with the `sha256` that overwriting it needs. An image comes back as an image.",
            R,
            Reads,
            read,
        ),
        Tool::new(
            "read_files",
            "Reads up to 50 files in one call. Prefer it to several read_file calls.",
            R,
            Reads,
            read_many,
        ),
        Tool::new(
            "search_text",
            "Finds matching lines, obeying ignore files and skipping binary files.",
            R,
            Reads,
            search,
        ),
        Tool::new(
            "list_trash",
            "Lists what move_to_trash took in the last 30 days, newest first.",
            R,
            Reads,
            list_trash,
        ),
        Tool::new(
            "write_file",
            "Creates a file and its folders, or overwrites one that you have read. For part of a file use replace_text.",
            W,
            Overwrites,
            write,
        ),
        Tool::new(
            "replace_text",
            "Replaces `oldText`, which must match exactly one place in the file. LF matches CRLF.",
            W,
            Overwrites,
            replace,
        ),
        Tool::new(
            "apply_edits",
            "Makes up to 200 edits in order, all or none. Each has `path` and either `oldText` and `newText` as in \
             replace_text, or `content` (and `expectedSha256`) as in write_file.",
            W,
            Overwrites,
            apply,
        ),
        Tool::new(
            "move_to_trash",
            "Deletes a file or folder by moving it to a trash that is kept for 30 days.",
            W,
            Overwrites,
            |call, Trash { path }| Output::json(&call.editor()?.trash(&path)?),
        ),
        Tool::new(
            "restore_from_trash",
            "Puts a trashed file or folder back. It never overwrites.",
            W,
            Adds,
            |call, Restore { trash_id }| Output::json(&call.editor()?.restore(&trash_id)?),
        ),
    ]
}

fn list(call: &Call, args: List) -> Result<Output, Problem> {
    let scope = Scope {
        path: args.path.as_deref(),
        glob: args.glob.as_deref(),
        include_ignored: args.include_ignored,
    };
    Output::json(&call.tree()?.list(scope, args.depth, args.cursor.as_deref())?)
}

fn read(call: &Call, args: Read) -> Result<Output, Problem> {
    let window = ReadRange {
        start_line: args.start_line,
        line_count: args.line_count,
        cursor: args.cursor.as_deref(),
    };
    page(call.tree()?.read(&args.path, window)?)
}

pub(super) fn page(page: FilePage) -> Result<Output, Problem> {
    Ok(with_image(Output::json(&page)?, page))
}

fn with_image(output: Output, page: FilePage) -> Output {
    match page.image {
        Some((media_type, data)) => output.with_image(data, media_type),
        None => output,
    }
}

fn read_many(call: &Call, args: ReadMany) -> Result<Output, Problem> {
    let files = call.tree()?.read_many(&args.paths)?;
    let output = Output::json(&json!({ "files": files }))?;
    Ok(files.into_iter().fold(output, |output, file| match file {
        PageOrError::Page(page) => with_image(output, page),
        PageOrError::Error { .. } => output,
    }))
}

fn search(call: &Call, args: Search) -> Result<Output, Problem> {
    let query = Query { text: &args.query, regex: args.regex, ignore_case: args.ignore_case };
    let scope = Scope {
        path: args.path.as_deref(),
        glob: args.glob.as_deref(),
        include_ignored: args.include_ignored,
    };
    Output::json(&call.tree()?.search(query, scope, args.cursor.as_deref())?)
}

fn list_trash(call: &Call, args: ListTrash) -> Result<Output, Problem> {
    let mut items = call.shared.journal.trash(&call.workspace)?;
    let first = probridge_workspace::budget::position(args.cursor.as_deref())?.min(items.len());
    items.drain(..first);
    let is_cut = Budget::new(CONTENT_BYTES).trim(&mut items) > 0;
    Output::json(&Paged::new(json!({ "trash": items }), is_cut.then_some(first + items.len())))
}

fn write(
    call: &Call,
    Write { path, content, expected_sha256, exact }: Write,
) -> Result<Output, Problem> {
    let operation = Operation::Write { content, exact };
    Output::json(&call.editor()?.apply(&[Edit { path, expected_sha256, operation }])?)
}

fn replace(call: &Call, Replace { path, old_text, new_text }: Replace) -> Result<Output, Problem> {
    let operation = Operation::Replace { old: old_text, new: new_text };
    Output::json(&call.editor()?.apply(&[Edit { path, expected_sha256: None, operation }])?)
}

fn apply(call: &Call, args: Edits) -> Result<Output, Problem> {
    let edits = args.edits.into_iter().zip(1..).map(|(edit, number)| {
        let is_blank = |text: &Option<String>| text.as_deref().is_none_or(str::is_empty);
        let replaces = !is_blank(&edit.old_text);
        let is_mixed = !is_blank(if replaces { &edit.content } else { &edit.new_text });
        let operation = match (edit.content, edit.old_text, edit.new_text) {
            (_, Some(old), Some(new)) if replaces && !is_mixed => Operation::Replace { old, new },
            (Some(content), ..) if !replaces && !is_mixed => {
                Operation::Write { content, exact: false }
            }
            _ => return Err(ConnectorError::InvalidEdit(number)),
        };
        Ok(Edit { path: edit.path, expected_sha256: edit.expected_sha256, operation })
    });
    Output::json(&call.editor()?.apply(&edits.collect::<Result<Vec<_>, _>>()?)?)
}
