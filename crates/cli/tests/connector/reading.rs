use std::fs::File;
use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Shop, column};

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
}

#[test]
fn every_way_of_saving_reads_and_searches_as_the_same_text() {
    let mut shop = Shop::new();
    let text = "one\r\ncaf\u{e9} two\r\nthree";
    shop.write("bom", format!("\u{feff}{text}"));
    shop.write("le", utf16(text, u16::to_le_bytes));
    shop.write("be", utf16(text, u16::to_be_bytes));
    shop.write("latin", b"one\r\ncaf\xe9 two\r\nthree");
    for path in ["bom", "le", "be", "latin"] {
        assert_eq!(shop.call("read_file", json!({ "path": path }))["content"], text, "{path}");
        let line = shop.call("read_file", json!({ "path": path, "startLine": 2, "lineCount": 1 }));
        assert_eq!(
            (&line["content"], &line["totalLines"]),
            (&json!("caf\u{e9} two\r\n"), &json!(3))
        );
    }
    let found =
        shop.call("search_text", json!({ "query": "TWO$", "regex": true, "ignoreCase": true }));
    assert_eq!(column(&found["matches"], "text"), ["caf\u{e9} two"; 4]);
    shop.write("abc", "abc");
    let hash = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(shop.call("read_file", json!({ "path": "abc" }))["sha256"], hash);
}

#[test]
fn pages_join_up_to_the_whole_file() {
    let mut shop = Shop::new();
    let text = "\u{4e0a}\u{10a}\"\t\u{1}\u{1f600} line\n".repeat(9_000) + &"\u{e9}".repeat(90_000);
    shop.write("utf8", &text);
    shop.write("utf16", utf16(&text, u16::to_le_bytes));
    for path in ["utf8", "utf16"] {
        let pages = Value::from(shop.pages("read_file", json!({ "path": path })));
        assert!(column(&pages, "content").concat() == text, "{path}");
        let lines_before = pages[0]["content"].as_str().unwrap().lines().count();
        assert_eq!(pages[1]["startLine"], lines_before + 1);
        let late = shop.call("read_file", json!({ "path": path, "startLine": 9_001 }));
        assert!(late["content"].as_str().unwrap().starts_with('\u{e9}'));
    }
}

#[test]
fn huge_and_binary_files_get_a_bounded_answer_that_says_what_was_cut() {
    let mut shop = Shop::new();
    let mut log = File::create(shop.root.join("huge.log")).unwrap();
    log.write_all("a line of the log\n".repeat(20_000).as_bytes()).unwrap();
    log.set_len(1 << 30).unwrap();
    let page =
        shop.call("read_file", json!({ "path": "huge.log", "startLine": 19_999, "lineCount": 1 }));
    assert_eq!(
        (&page["bytes"], &page["content"]),
        (&json!(1 << 30), &json!("a line of the log\n"))
    );
    assert!(page.get("sha256").is_none());
    shop.refused(
        "too_large",
        "replace_text",
        json!({ "path": "huge.log", "oldText": "a", "newText": "b" }),
    );
    shop.refused("too_large", "move_to_trash", json!({ "path": "huge.log" }));

    shop.write("line.js", vec![b'x'; 100 << 20]);
    assert!(
        shop.call("read_file", json!({ "path": "line.js" }))["note"]
            .as_str()
            .unwrap()
            .contains("inside a line")
    );
    shop.write("min.js", format!("{0}needle{0}", "\u{e9}".repeat(100_000)));
    shop.write("a.bin", b"needle\0");
    let found = shop.call("search_text", json!({ "query": "needle" }));
    assert_eq!(
        (column(&found["matches"], "path"), column(&found["skipped"], "path")),
        (vec!["min.js"], vec!["huge.log", "line.js"])
    );
    assert_eq!(
        found["matches"][0]["text"],
        format!("…{}needle{}…", "\u{e9}".repeat(50), "\u{e9}".repeat(97))
    );
    let binary = shop.call("read_file", json!({ "path": "a.bin" }));
    assert!(binary["binary"] == true && binary.get("content").is_none());
}

#[test]
fn an_image_comes_back_as_an_image_with_text() {
    let mut shop = Shop::new();
    shop.write("logo", b"\x89PNG\r\n\x1a\n\0");
    shop.begin("read_file", json!({ "path": "logo" }));
    let content = shop.client.receive()["result"]["content"].take();
    assert_eq!(content[0]["type"], "text");
    assert_eq!(
        content[1],
        json!({ "type": "image", "mimeType": "image/png", "data": "iVBORw0KGgoA" })
    );
}

#[test]
fn many_files_share_one_result_and_small_ones_come_whole() {
    let mut shop = Shop::new();
    shop.write("big", "a long line\n".repeat(20_000));
    shop.write("small", "s\n".repeat(5_000));
    let files =
        shop.call("read_files", json!({ "paths": ["big", "missing", "big", "small"] }))["files"]
            .take();
    assert_eq!(files[1]["error"]["code"], "not_found");
    assert_eq!(files[3]["content"], "s\n".repeat(5_000));
    assert!(
        files[0]["content"].as_str().unwrap().len() > 15_000 && files[0]["nextCursor"].is_string()
    );
    assert_eq!(
        shop.call("read_files", json!({ "paths": vec!["big"; 50] }))["files"]
            .as_array()
            .unwrap()
            .len(),
        50
    );
}

#[test]
fn listing_and_search_see_the_files_that_git_sees() {
    let mut shop = Shop::repository(&[
        (".gitignore", "\u{feff}*.log\r\n!keep.log\r\n/build/\r\ndocs/*.html\r\n"),
        ("web/.gitignore", "!debug.log\ndist\n"),
    ]);
    shop.write(".git/info/exclude", "mine.txt\n");
    let paths = "a.log keep.log build/a web/build/a web/debug.log web/b.log web/dist/a docs/a.html docs/x/a.html mine.txt .hidden";
    paths.split(' ').for_each(|path| shop.write(path, "a.b"));
    shop.write("other", "axb");
    let listed = shop.git(&["ls-files", "--cached", "--others", "--exclude-standard"]);
    let mut expected: Vec<_> = listed.lines().collect();
    expected.sort();
    assert_eq!(shop.call("list_files", json!({}))["files"], json!(expected));
    expected.retain(|path| !path.ends_with(".gitignore") && *path != "other");
    assert_eq!(
        column(&shop.call("search_text", json!({ "query": "a.b" }))["matches"], "path"),
        expected
    );

    let web = shop.root.join("web");
    for (arguments, files) in [
        (json!({ "workspace": web }), json!([".gitignore", "build/a", "debug.log"])),
        (json!({ "path": "build" }), json!(["build/a"])),
        (
            json!({ "path": "web", "depth": 1 }),
            json!(["web/.gitignore", "web/build/", "web/debug.log"]),
        ),
        (json!({ "glob": "*.log" }), json!(["keep.log", "web/debug.log"])),
        (json!({ "glob": "./*.log", "includeIgnored": true }), json!(["a.log", "keep.log"])),
    ] {
        assert_eq!(shop.call("list_files", arguments)["files"], files);
    }
    shop.refused("invalid_query", "search_text", json!({ "query": "(", "regex": true }));
    shop.refused("invalid_glob", "list_files", json!({ "glob": "{a" }));
}

#[test]
fn paging_gives_each_name_and_match_once_and_in_order() {
    let mut shop = Shop::new();
    let paths: Vec<_> =
        (0..1_100).map(|n| format!("d{}/e{}/f{n:04}", n / 400, n / 70 + 10)).collect();
    paths.iter().for_each(|path| shop.write(path, "hit\n"));
    shop.write("z", "hit\n".repeat(450));
    let pages = shop.pages("list_files", json!({ "glob": "f*" }));
    let listed: Vec<_> =
        pages.iter().flat_map(|page| page["files"].as_array().unwrap().clone()).collect();
    assert_eq!((pages.len(), json!(listed)), (2, json!(paths)));

    let pages = shop.pages("search_text", json!({ "query": "hit" }));
    let found = pages.iter().flat_map(|page| page["matches"].as_array().unwrap());
    let found: Vec<_> =
        found.map(|hit| (hit["path"].as_str().unwrap(), hit["line"].as_u64().unwrap())).collect();
    let expected: Vec<_> = paths
        .iter()
        .map(|path| (path.as_str(), 1))
        .chain((1..=450).map(|line| ("z", line)))
        .collect();
    assert_eq!(found, expected);
}

#[cfg(unix)]
#[test]
fn a_fifo_is_refused_and_never_waited_on() {
    let mut shop = Shop::new();
    for name in ["pipe", ".gitignore"] {
        assert!(
            std::process::Command::new("mkfifo")
                .arg(shop.root.join(name))
                .status()
                .unwrap()
                .success()
        );
    }
    shop.refused("not_a_file", "read_file", json!({ "path": "pipe" }));
    assert_eq!(shop.call("search_text", json!({ "query": "a" })), json!({ "matches": [] }));
}
