//! That the pages of a read, a listing or a search add up to the whole, and that no cursor breaks them.

use std::collections::BTreeSet;

use probridge_workspace::audit::{Audit, Entry};
use probridge_workspace::read::ReadRange;
use probridge_workspace::search::Query;
use probridge_workspace::{Files, Scope};
use proptest::prelude::*;

use crate::Project;

/// Follows the cursors that `page` gives, from none to none.
fn all<T>(mut page: impl FnMut(Option<&str>) -> (Vec<T>, Option<String>)) -> Vec<T> {
    let (mut items, mut cursor) = page(None);
    while cursor.is_some() {
        let (more, next) = page(cursor.as_deref());
        assert_ne!(next, cursor);
        items.extend(more);
        cursor = next;
    }
    items
}

/// A text in each way that it can be saved. Windows-1252 has no emoji.
fn saved(text: &str, form: u8) -> Vec<u8> {
    let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    match form {
        0 => text.into(),
        1 => format!("\u{feff}{text}").into(),
        2 => units().flat_map(u16::to_le_bytes).collect(),
        3 => units().flat_map(u16::to_be_bytes).collect(),
        _ => text.chars().map(|c| c as u8).collect(),
    }
}

#[test]
fn a_file_reads_whole_and_is_found_in_each_encoding() {
    let project = Project::new();
    let files = Files::open(project.workspace.policy()).unwrap();
    proptest!(ProptestConfig::with_cases(24), |(piece in "a[a\"é\u{1}\u{1f600}\r\n]{0,8}", times in 1..30_000usize, form in 0..5u8)| {
        let piece = if form == 4 { piece.replace('\u{1f600}', "ß") } else { piece };
        let text = format!("début\n{}\nle café noir", piece.repeat(times));
        project.write("a", saved(&text, form));
        let pages = all(|cursor| {
            let page = files.read("a", ReadRange { cursor, ..ReadRange::default() }).unwrap();
            assert!(serde_json::to_string(&page).unwrap().len() <= 64 << 10);
            (vec![page.content.unwrap()], page.next_cursor)
        });
        prop_assert!(pages.concat() == text);
        let query = Query { text: "café", ..Query::default() };
        let found = files.search(query, Scope::default(), None, &Default::default(), std::time::SystemTime::now()).unwrap().matches;
        let found: Vec<_> = found.iter().map(|hit| (hit.line, &*hit.text)).collect();
        prop_assert_eq!(found, [(text.lines().count() as u64, "le café noir")]);
    });
}

#[test]
fn any_bytes_and_any_cursor_give_a_bounded_answer() {
    let project = Project::new();
    let files = Files::open(project.workspace.policy()).unwrap();
    let marks: &[&[u8]] = &[b"", b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf"];
    let bytes = prop::collection::vec(prop_oneof![1..=255u8, Just(b'x')], 0..900);
    let cursor = prop_oneof![".*", "[0-9]{1,21}:([0-9]{1,21}|a|\\.\\./a)"];
    proptest!(|(mark in prop::sample::select(marks), bytes in bytes, cursor in cursor)| {
        project.write("a", [mark, &bytes].concat());
        let whole = files.read("a", ReadRange::default()).unwrap().content.unwrap();
        prop_assert!(whole.chars().count() <= bytes.len());
        let query = Query { text: "x", ..Query::default() };
        for hit in files.search(query, Scope::default(), None, &Default::default(), std::time::SystemTime::now()).unwrap().matches {
            prop_assert!(hit.text.contains('x') && hit.text.chars().count() <= 310, "{hit:?}");
        }
        if let Ok(page) = files.read("a", ReadRange { cursor: Some(&cursor), ..ReadRange::default() }) {
            prop_assert!(page.content.unwrap().chars().count() <= mark.len() + bytes.len());
        }
        if let Ok(page) = files.search(query, Scope::default(), Some(&cursor), &Default::default(), std::time::SystemTime::now()) {
            prop_assert!(page.matches.iter().all(|hit| hit.path.to_string() == "a"));
        }
        if let Ok(page) = files.list(Scope::default(), None, Some(&cursor)) {
            prop_assert!(page.files.iter().all(|file| file == "a"));
        }
    });
}

#[test]
fn each_file_is_listed_once_and_each_line_found_once() {
    let folders = prop::collection::btree_set("[ab]([ +-][ab])?(/[ab]){0,2}", 3..8);
    proptest!(ProptestConfig::with_cases(3), |(folders in folders, lines in 1..4u64)| {
        let project = Project::new();
        let in_folder = |folder| (0..350).map(move |number| format!("{folder}/{number}.c"));
        let files: BTreeSet<_> = folders.iter().flat_map(in_folder).collect();
        files.iter().for_each(|file| project.write(file, "hit\n".repeat(lines as usize)));
        let tree = Files::open(project.workspace.policy()).unwrap();
        let listed = all(|cursor| {
            let page = tree.list(Scope::default(), None, cursor).unwrap();
            (page.files, page.next_cursor.map(|path| path.to_string()))
        });
        prop_assert!(listed.len() == files.len() && BTreeSet::from_iter(listed.clone()) == files);
        let found = all(|cursor| {
            let query = Query { text: "hit", ..Query::default() };
            let page = tree.search(query, Scope::default(), cursor, &Default::default(), std::time::SystemTime::now()).unwrap();
            (page.matches, page.next_cursor)
        });
        let wanted = listed.iter().flat_map(|file| (1..=lines).map(|line| (file.clone(), line)));
        prop_assert!(found.iter().map(|hit| (hit.path.to_string(), hit.line)).eq(wanted));
    });
}

#[test]
fn a_file_that_reads_as_text_is_searched_past_a_stray_nul() {
    let project = Project::new();
    project.write("log", format!("hit\n{}\0\nhit\n", "filler\n".repeat(3000)));
    let files = Files::open(project.workspace.policy()).unwrap();
    let query = Query { text: "hit", ..Query::default() };
    assert_eq!(
        files
            .search(
                query,
                Scope::default(),
                None,
                &Default::default(),
                std::time::SystemTime::now()
            )
            .unwrap()
            .matches
            .len(),
        2
    );
}

#[test]
fn a_torn_line_of_the_audit_log_costs_no_other() {
    let project = Project::new();
    let (audit, log) =
        (Audit::new(project.state.clone()), project.state.path().join("audit.jsonl"));
    proptest!(ProptestConfig::with_cases(128), |(target in r#"(\{"v":|[\n"\\é}]){0,6}"#, tear: prop::sample::Index)| {
        let entry = Entry { targets: vec![target], ..Entry::now("read_file") };
        let append = || audit.begin().unwrap().finish(entry.clone()).unwrap();
        std::fs::write(&log, "").unwrap();
        append();
        let line = std::fs::read(&log).unwrap();
        std::fs::write(&log, [&line, &line[..tear.index(line.len() - 1)]].concat()).unwrap();
        append();
        prop_assert_eq!(audit.entries().unwrap(), [entry.clone(), entry]);
    });
}
