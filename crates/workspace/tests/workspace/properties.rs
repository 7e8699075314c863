use probridge_workspace::Files;
use probridge_workspace::edit::{Edit, Operation};
use probridge_workspace::journal::Filter;
use probridge_workspace::pack::pack;
use probridge_workspace::read::ReadRange;
use proptest::prelude::*;

use crate::Project;

/// Whole characters and line endings as files hold them, with bytes that are not UTF-8.
fn messy_bytes() -> impl Strategy<Value = Vec<u8>> {
    let pieces: &[&[u8]] = &[
        b"a",
        b" ",
        b"\n",
        b"\r\n",
        b"\r",
        b"\xe9",
        b"\x81",
        b"\xc3\xa9",
        b"\xf0\x9f\x98\x80",
        b"\xe4\xb8",
    ];
    prop::collection::vec(prop::sample::select(pieces), 0..12).prop_map(|pieces| pieces.concat())
}

/// The text, with LF endings.
fn read(project: &Project, path: &str) -> String {
    let page = Files::open(project.workspace.policy()).unwrap().read(path, ReadRange::default());
    let mut text = page.unwrap().content.unwrap();
    while text.contains("\r\n") {
        text = text.replace("\r\n", "\n");
    }
    text
}

#[test]
fn an_edit_changes_its_own_bytes_only_and_undo_brings_them_back() {
    let project = Project::new();
    proptest!(ProptestConfig::with_cases(64), |(
        mark in prop::sample::select(vec![&b""[..], b"\xef\xbb\xbf"]),
        (head, old, tail) in (messy_bytes(), messy_bytes(), messy_bytes()),
        new in "[b\u{e9}\n]{0,6}",
    )| {
        let before = [mark, &head, b"<", &old, b">", &tail].concat();
        project.write("a", &before);
        // The text to find is what a reader would copy out, with LF endings.
        let text = read(&project, "a");
        let (start, end) = (text.find('<').unwrap(), text.find('>').unwrap() + 1);
        let receipt = project.replace(None, "a", &text[start..end], &format!("[{new}]")).unwrap();

        let after = project.bytes("a");
        prop_assert!(after.starts_with(&[mark, &head, b"["].concat()) && after.ends_with(&[b"]", &tail[..]].concat()));
        let expected = format!("{}[{new}]{}", &text[..start], &text[end..]);
        prop_assert_eq!(read(&project, "a"), expected);
        project.journal.undo(&Filter { id: Some(receipt.change_id), ..Filter::default() }).unwrap();
        prop_assert_eq!(project.bytes("a"), before);
    });
}

#[test]
fn an_edit_agrees_with_string_replacement_in_each_encoding() {
    let project = Project::new();
    let text = "[ab\u{4e0a}\u{1f600}\n]";
    proptest!(ProptestConfig::with_cases(128), |(
        file in prop::string::string_regex(&format!("{text}{{1,10}}")).unwrap(),
        old in prop::string::string_regex(&format!("{text}{{1,2}}")).unwrap(),
        new in prop::string::string_regex(&format!("{text}{{0,3}}")).unwrap(),
        (is_crlf, is_utf16) in any::<(bool, bool)>(),
    )| {
        let is_crlf = is_crlf && file.contains('\n');
        let save = |text: &str| -> Vec<u8> {
            let text = if is_crlf { text.replace('\n', "\r\n") } else { text.into() };
            if is_utf16 { format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect() } else { text.into() }
        };
        project.write("a", save(&file));
        let places = file.char_indices().filter(|(at, _)| file[*at..].starts_with(&old)).count();
        // A tag of its own keeps one case from being taken for a repeat of another.
        let outcome = project.replace(Some(&file), "a", &old, &new);
        prop_assert_eq!(outcome.is_ok(), places == 1);
        prop_assert_eq!(project.bytes("a"), save(&if places == 1 { file.replacen(&old, &new, 1) } else { file }));
    });
}

fn tree_of(folder: &std::path::Path) -> Vec<(std::path::PathBuf, Option<Vec<u8>>)> {
    let paths = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut entries: Vec<_> = paths
        .flat_map(|path| [tree_of(&path), vec![(path.clone(), std::fs::read(path).ok())]].concat())
        .collect();
    entries.sort();
    entries
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn any_run_of_changes_is_undone_exactly(calls in prop::collection::vec((0..4, "[ab](/[ab]){0,2}"), 1..10)) {
        let project = Project::new();
        ["a/a", "a/b/a", "b"].iter().for_each(|path| project.write(path, format!("x {path}")));
        project.write("marker", "x");
        let before = tree_of(&project.path(""));
        let editor = project.editor(Some("job"));
        project.replace(Some("job"), "marker", "x", "y").unwrap();
        // Many of these are refused, which must leave nothing behind either.
        for (number, (kind, path)) in calls.into_iter().enumerate() {
            let operation = Operation::Write { content: format!("x {number}"), exact: false };
            let trash = project.journal.trash(&project.workspace).unwrap();
            match kind {
                0 => drop(editor.apply(&[Edit { path, expected_sha256: None, operation }])),
                1 => drop(project.replace(Some("job"), &path, "x", &format!("x{number}"))),
                2 => drop(editor.trash(&path)),
                _ => drop(trash.last().map(|item| editor.restore(&item.trash_id))),
            }
        }
        project.journal.undo(&Filter { tag: Some("job".into()), ..Filter::default() }).unwrap();
        prop_assert_eq!(tree_of(&project.path("")), before);
    }
}

#[test]
fn a_pack_of_any_text_has_one_heading_and_only_numbered_lines() {
    let project = Project::new();
    let text = prop::string::bytes_regex(r"(?-u)(```|### File: b|[\r\n]|[^\x00]){0,20}").unwrap();
    proptest!(ProptestConfig::with_cases(128), |(text in text, limit in 0..200_usize, pattern in r"[!*?\[\]{},./\\a]{0,6}")| {
        project.write("a", text);
        let packed = |patterns: &[String], limit| pack(project.workspace.policy(), patterns, limit);
        let whole = packed(&["a".into()], usize::MAX - 1).unwrap().text;
        let lines = whole.strip_prefix("### File: a\n\n```\n").unwrap().strip_suffix("```\n\n").unwrap();
        for (line, number) in lines.split_terminator(['\r', '\n']).zip(1..) {
            let start = format!("{number}| ");
            prop_assert!(line.starts_with(&start), "{line:?}");
        }
        prop_assert_eq!(packed(&["a".into()], limit).is_ok(), whole.len() <= limit);
        if let Ok(pack) = packed(&[pattern], limit) {
            prop_assert_eq!(pack.text, whole);
        }
    });
}
