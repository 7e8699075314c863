//! Each stated limit, at its edge and far above it, with the connector's memory capped.

use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use crate::http::{SERVE, Served};
use crate::support::{Client, Shop, hello};

const MIB: usize = 1 << 20;
const FILE: usize = 16 * MIB;
const REQUEST: usize = 48 * MIB;

fn under_cap(shop: &Shop, mib: usize, arguments: &[&str]) -> Command {
    let mut command = Command::new("prlimit");
    command.arg(format!("--data={}", mib * MIB)).arg(env!("CARGO_BIN_EXE_probridge"));
    shop.scratch.enclose(command.args(arguments).current_dir(&shop.root));
    command
}

fn capped(mut shop: Shop, mib: usize) -> Shop {
    shop.client = Client::start(under_cap(&shop, mib, &["connector"]));
    shop
}

/// A file that is text at its start, and takes no room on disk after that.
fn sparse(shop: &Shop, path: &str, length: usize) {
    shop.write(path, format!("old\n{}", "x".repeat(9_000)));
    let file = std::fs::File::options().write(true).open(shop.root.join(path)).unwrap();
    file.set_len(length as u64).unwrap();
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("d/{number}")).collect()
}

#[test]
fn a_request_over_stdio() {
    let mut shop = capped(Shop::new(), 128);
    let mut read = |padding: &[u8], times: usize| {
        let input = shop.client.child.stdin.as_mut().unwrap();
        let start = r#"{"method":"tools/call","params":{"name":"list_workspaces","arguments":{"#;
        input.write_all(start.as_bytes()).unwrap();
        (0..times).for_each(|_| input.write_all(padding).unwrap());
        // The `id` comes last, as the TypeScript SDK puts it.
        input.write_all(b"\"cursor\":null}},\"jsonrpc\":\"2.0\",\"id\":0}\n").unwrap();
        let answer = shop.client.receive();
        let text = answer["result"]["content"][0]["text"].as_str().unwrap();
        serde_json::from_str::<Value>(text).unwrap()["error"]["code"].take()
    };
    assert_eq!(read(&[b' '; 1024], 4 * REQUEST / 1024), "request_too_large");
    assert_eq!(read(&b"\"a\":[],".repeat(1000), 2000), "invalid_arguments");
    assert_eq!(read(&[b' '; 1024], REQUEST / 1024 - 1), Value::Null);
}

#[test]
fn a_request_over_http() {
    let shop = Shop::new();
    let served = Served::start(under_cap(&shop, 128, &SERVE));
    let padded = |length| {
        let body = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello() });
        let body = body.to_string();
        served.post_body("/mcp", &[], &(" ".repeat(length - body.len()) + &body)).0
    };
    assert_eq!([padded(3 * REQUEST), padded(REQUEST)], [413, 200]);
    assert_eq!(served.post_body("/mcp", &[], &format!("[{}0]", "0,".repeat(2_000_000))).0, 413);
}

#[test]
fn a_file_of_very_short_lines_is_written_searched_for_text_and_shown() {
    let mut shop = capped(Shop::new(), 192);
    let lines = "\n\nxxxxxx".repeat(FILE / 8);
    let made = shop.call("write_file", json!({ "path": "a", "content": lines }));
    let changed = format!("y{}y", &lines[1..FILE - 1]);
    let hash = &made["files"][0]["sha256"];
    let done =
        shop.call("write_file", json!({ "path": "a", "content": changed, "expectedSha256": hash }));
    assert!(shop.text("a") == changed);
    shop.refused("no_match", "replace_text", json!({ "path": "a", "oldText": "z", "newText": "" }));
    let grow = json!({ "path": "a", "oldText": "y\n", "newText": "yy\n" });
    assert!(shop.refused("too_large", "replace_text", grow).contains("16 MiB"));

    let mut changes = under_cap(&shop, 96, &["changes", done["changeId"].as_str().unwrap()]);
    assert!(changes.output().unwrap().stdout.ends_with(b"a/a and b/a differ\n"));
}

#[test]
fn a_huge_file_is_not_loaded() {
    let mut shop = capped(Shop::repository(&[("a", "")]), 64);
    sparse(&shop, "huge", 8 << 30);
    let edit = json!({ "path": "huge", "oldText": "old", "newText": "new" });
    assert!(shop.refused("too_large", "replace_text", edit).contains("16 MiB"));
    let trash = json!({ "path": "huge" });
    assert!(shop.refused("too_large", "move_to_trash", trash).contains("512 MiB"));
    assert!(shop.call("read_file", json!({ "path": "huge" }))["nextCursor"].is_string());
}

#[test]
fn a_search_of_long_lines_and_of_many_matches() {
    let mut shop = capped(Shop::new(), 96);
    let line = |bytes: usize| format!("{} needle\n", "x".repeat(bytes));
    shop.write("a/below", line(8 * MIB - 200 * 1024));
    shop.write("a/above", line(100 * MIB));
    shop.write("b/many", "needle\n".repeat(4 * MIB));
    let long = shop.call("search_text", json!({ "query": "needle", "path": "a" }));
    assert_eq!(long["matches"][0]["path"], "a/below");
    assert_eq!(long["skipped"][0]["why"], "stopped at a line of over 8 MiB");
    let many = shop.call("search_text", json!({ "query": "needle", "path": "b" }));
    assert_eq!(many["nextCursor"], "201:b/many");
    shop.refused(
        "invalid_query",
        "search_text",
        json!({ "query": r"(\w{999}){999}", "regex": true }),
    );
    shop.call(
        "search_text",
        json!({ "query": "x".repeat(64 << 10), "glob": "y".repeat(64 << 10) }),
    );
    shop.refused("too_many", "search_text", json!({ "query": "x".repeat(8 * MIB) }));
    shop.refused("too_many", "list_files", json!({ "glob": "*".repeat(8 * MIB) }));
}

#[test]
fn an_image() {
    let mut shop = capped(Shop::new(), 96);
    for (bytes, is_shown) in [(5 * MIB, true), (5 * MIB + 1, false), (8 << 30, false)] {
        shop.write("a.png", b"\x89PNG");
        let file = std::fs::File::options().write(true).open(shop.root.join("a.png")).unwrap();
        file.set_len(bytes as u64).unwrap();
        let page = shop.call("read_file", json!({ "path": "a.png" }));
        assert_eq!(page["note"].is_null(), is_shown, "{page}");
    }
}

#[test]
fn the_files_of_one_batch() {
    let mut shop = capped(Shop::new(), 192);
    names(200).iter().for_each(|path| sparse(&shop, path, FILE));
    let edits = names(200)
        .into_iter()
        .map(|path| json!({ "path": path, "oldText": "old", "newText": "new" }));
    let message =
        shop.refused("too_large", "apply_edits", json!({ "edits": Value::from_iter(edits) }));
    assert!(message.starts_with("Edit 5 failed") && message.contains("64 MiB"), "{message}");
}

#[test]
fn the_counts_in_one_call() {
    let mut shop = capped(Shop::repository(&[("a", "")]), 128);
    names(2_000).iter().for_each(|path| shop.write(path, ""));
    type Arguments = fn(usize) -> Value;
    let calls: [(&str, usize, Arguments); 5] = [
        ("read_files", 50, |count| json!({ "paths": names(count) })),
        ("git_diff", 100, |count| json!({ "paths": names(count) })),
        ("git_commit", 2_000, |count| json!({ "files": names(count), "message": "Add all" })),
        ("apply_edits", 200, |count| {
            let edit = |path| json!({ "path": format!("new/{path}"), "content": "" });
            json!({ "edits": Value::from_iter(names(count).into_iter().map(edit)) })
        }),
        (
            "write_file",
            64,
            |count| json!({ "path": vec!["e"; count.min(2_000)].join("/"), "content": "" }),
        ),
    ];
    for (tool, limit, arguments) in calls {
        for count in [limit + 1, 15_000] {
            let message = shop.refused("too_many", tool, arguments(count));
            assert!(message.contains(&format!("at most {limit} ")), "{message}");
        }
        shop.call(tool, arguments(limit));
    }
}

#[test]
fn the_entries_that_go_to_the_trash() {
    let mut shop = capped(Shop::new(), 96);
    names(10_000).iter().for_each(|path| shop.write(path, ""));
    assert!(shop.refused("too_many", "move_to_trash", json!({ "path": "d" })).contains("10000"));
    std::fs::remove_file(shop.root.join("d/0")).unwrap();
    let done = shop.call("move_to_trash", json!({ "path": "d" }));
    let listed = done["files"].as_array().unwrap().len();
    assert_eq!(done["moreFiles"], 9_999 - listed);
}

#[test]
fn files_and_messages_from_history() {
    let shop = Shop::repository(&[("a", "")]);
    sparse(&shop, "largest", FILE);
    sparse(&shop, "huge", 6 * FILE);
    shop.write(".git/message", "\u{1}".repeat(MIB));
    shop.git(&["add", "-A"]);
    shop.git(&["commit", "-qF", ".git/message"]);
    let mut shop = capped(shop, 80);
    let show = |path| json!({ "rev": "HEAD", "path": path });
    assert_eq!(shop.call("git_show", show("largest"))["bytes"], FILE);
    assert!(shop.refused("too_large", "git_show", show("huge")).contains("16 MiB"));
    let shown = shop.call("git_show", show(""));
    assert!(shown["diff"].as_str().unwrap().contains("b/huge differ"));
    let log = shop.call("git_log", json!({ "limit": u32::MAX }));
    assert!(log["commits"][0]["subject"].as_str().unwrap().ends_with('…'));
}

#[test]
fn the_files_that_name_scripts() {
    let mut shop = capped(Shop::new(), 96);
    let targets: String = (0..30_000).map(|number| format!("test-{number}:\n")).collect();
    shop.write("Makefile", format!("include {}\n{targets}", "Makefile ".repeat(50_000)));
    shop.write("package.json", format!("{{{}}}", " ".repeat(3 * MIB)));
    shop.write("inner/go.mod", "");
    let last = shop.call("list_scripts", json!({ "cursor": "29999" }));
    assert_eq!((&last["scripts"][0]["name"], last.get("nextCursor")), (&json!("test-29999"), None));
    assert!(last["problems"][0]["message"].as_str().unwrap().contains("2 MiB"), "{last}");
}

#[test]
fn a_scripts_output_on_one_line() {
    let mut shop = capped(Shop::new(), 50);
    shop.cli(&["allow", ".", "--run", "--unconfined"]);
    // It ends in the bytes that cost most as JSON.
    let flood = r"printf START; head -c 60000000 /dev/zero | tr \\0 x; printf \\351\\001%.0s $(seq 99999); printf END";
    let config = std::fs::read_to_string(shop.scratch.state().config_path()).unwrap();
    shop.scratch.configure(&format!("{config}checks.flood = ['sh', '-c', '{flood}']"));
    let mut run = shop.call("run_check", json!({ "script": "flood" }));
    while run["state"] == "running" {
        run = shop
            .call("read_process_log", json!({ "processId": run["processId"], "waitSeconds": 40 }));
    }
    let output = run["output"].as_str().unwrap();
    assert!(output.starts_with("STARTx") && output.ends_with("\u{fffd}END"), "{output:.200}");
    let pages =
        shop.pages("read_process_log", json!({ "processId": run["processId"], "cursor": "0" }));
    let not_kept = format!("[{} bytes were not kept]", 60_000_000 + 99_999 + 8 - (512 << 10));
    assert!(pages.iter().any(|page| page["output"].as_str().unwrap().starts_with(&not_kept)));
}
