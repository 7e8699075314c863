use serde_json::json;

use crate::support::{Shop, column};

#[test]
fn undo_restores_bytes_and_mode_and_can_itself_be_undone() {
    let mut shop = Shop::new();
    shop.write("a", b"\xef\xbb\xbfone\r\n\xff");
    shop.write("folder/run.sh", "script\n");
    #[cfg(unix)]
    crate::support::set_mode(&shop.root.join("folder/run.sh"), 0o750);
    let before = shop.snapshot();
    shop.replace("a", "one", "two");
    shop.replace("a", "two", "three");
    shop.call("move_to_trash", json!({ "path": "folder" }));
    shop.call("write_file", json!({ "path": "folder", "content": "now a file\n" }));
    shop.call("write_file", json!({ "path": "new/deep/b", "content": "b\n" }));
    let after = shop.snapshot();
    let recorded = shop.cli(&["changes", "--diff"]);
    assert_eq!(
        column(&recorded["changedFiles"], "kind"),
        ["modified", "created", "deleted", "created"]
    );
    assert!(
        recorded["diff"]
            .as_str()
            .unwrap()
            .ends_with("--- /dev/null\n+++ b/new/deep/b\n@@ -0,0 +1 @@\n+b\n")
    );

    shop.cli(&["revoke", "."]);
    let undo = shop.cli(&["undo", "--since", "1h"]);
    assert_eq!(shop.snapshot(), before);
    assert_eq!(shop.scratch.json(&["undo", "--since", "1h"])["error"]["code"], "nothing_to_undo");
    shop.cli(&["undo", undo["changeId"].as_str().unwrap()]);
    assert_eq!(shop.snapshot(), after);
    shop.cli(&["undo", "--since", "1h"]);
    assert_eq!(shop.snapshot(), before);
}

#[test]
fn undo_refuses_and_names_the_files_that_someone_has_changed() {
    let mut shop = Shop::new();
    for path in ["after", "between", "untouched"] {
        shop.write(path, "one");
        shop.replace(path, "one", "two");
    }
    shop.write("after", "mine");
    shop.write("between", "two, and mine");
    let last = shop.replace("between", "two", "three");
    let before = shop.snapshot();
    let refusal = shop.scratch.json(&["undo", "--since", "1h"])["error"].take();
    let message = refusal["message"].as_str().unwrap();
    assert_eq!(refusal["code"], "changed_since");
    assert!(
        message.contains("after") && message.contains("between") && !message.contains("untouched"),
        "{message}"
    );
    assert_eq!(shop.snapshot(), before);
    shop.cli(&["undo", last["changeId"].as_str().unwrap()]);
    assert_eq!(shop.text("between"), "two, and mine");
}

#[test]
fn undo_keeps_a_new_folder_that_someone_has_used_and_other_projects_as_they_are() {
    let mut shop = Shop::new();
    let other = shop.scratch.project("shop2");
    shop.cli(&["allow", "../shop2"]);
    shop.call("write_file", json!({ "workspace": other, "path": "a", "content": "" }));
    shop.call("write_file", json!({ "path": "new/theirs", "content": "" }));
    shop.write("new/mine", "");
    shop.cli(&["undo", "--since", "1h", "--workspace", "."]);
    assert!(!shop.root.join("new/theirs").exists() && shop.root.join("new/mine").exists());
    assert!(other.join("a").exists());
}

#[test]
fn undo_passes_over_a_workspace_that_is_gone_until_it_is_back() {
    let mut shop = Shop::new();
    let (topic, away) = (shop.scratch.project("topic"), shop.scratch.home().join("away"));
    shop.cli(&["allow", "../topic"]);
    shop.call("write_file", json!({ "path": "a", "content": "" }));
    shop.call("write_file", json!({ "workspace": topic, "path": "b", "content": "" }));
    std::fs::rename(&topic, &away).unwrap();

    let undo = shop.cli(&["undo", "--since", "1h"]);
    assert_eq!(
        (column(&undo["files"], "path"), &undo["skippedWorkspaces"]),
        (vec!["a"], &json!([topic]))
    );
    assert!(shop.snapshot().is_empty() && !topic.exists());
    let refusal = shop.scratch.json(&["undo", "--since", "1h"]);
    assert_eq!(refusal["error"]["code"], "workspace_unreachable");

    std::fs::rename(&away, &topic).unwrap();
    assert!(shop.cli(&["undo", "--since", "1h"]).get("skippedWorkspaces").is_none());
    assert!(!topic.join("b").exists());
}

#[test]
fn undo_brings_back_a_workspace_that_was_trashed_from_the_one_around_it() {
    let mut shop = Shop::new();
    shop.write("web/app/a", "old");
    let before = shop.snapshot();
    let [web, app] = ["web", "web/app"].map(|path| shop.root.join(path));
    let edit = json!({ "workspace": app, "path": "a", "oldText": "old", "newText": "new" });
    shop.call("replace_text", edit);
    shop.call("move_to_trash", json!({ "workspace": web, "path": "app" }));
    shop.call("move_to_trash", json!({ "path": "web" }));
    assert!(shop.cli(&["undo", "--since", "1h"]).get("skippedWorkspaces").is_none());
    assert_eq!(shop.snapshot(), before);
}

#[test]
fn every_call_is_audited_without_contents_or_metadata() {
    let mut shop = Shop::new();
    let arguments =
        json!({ "workspace": shop.root, "edits": [{ "path": "a", "content": "confidential" }] });
    let meta = json!({ "openai/userLocation": { "city": "Springfield" } });
    shop.client.send(
        "tools/call",
        json!({ "name": "apply_edits", "arguments": arguments, "_meta": meta }),
    );
    shop.client.receive();
    shop.call("search_text", json!({ "query": "confidential" }));
    shop.attempt("read_file", json!({ "path": ".env" }));
    shop.attempt("read_file", json!({ "workspace": "nowhere", "path": "\u{1b}[2J\nforged" }));

    let calls = shop.cli(&["audit"])["calls"].take();
    assert_eq!(column(&calls, "outcome"), ["ok", "ok", "path_denied", "workspace_not_allowed"]);
    assert_eq!((&calls[0]["targets"], &calls[0]["workspace"]), (&json!(["a"]), &json!(shop.root)));
    let log = std::fs::read_to_string(shop.scratch.state().path().join("audit.jsonl")).unwrap();
    assert!(!log.contains("confidential") && !log.contains("Springfield"));
    let shown = String::from_utf8(shop.scratch.run(&["audit"], b"").stdout).unwrap();
    assert!(shown.lines().count() == 4 && !shown.contains('\u{1b}'), "{shown}");
}

#[test]
fn a_call_that_cannot_be_audited_does_not_run() {
    let mut shop = Shop::new();
    std::fs::create_dir(shop.scratch.state().path().join("audit.jsonl")).unwrap();
    shop.refused("state_unusable", "write_file", json!({ "path": "a", "content": "" }));
    assert!(shop.snapshot().is_empty());
}

#[test]
fn a_change_that_a_later_one_took_back_cannot_be_undone_alone() {
    let mut shop = Shop::new();
    shop.write("src/a", "mine");
    let before = shop.snapshot();
    let id = shop.call("move_to_trash", json!({ "path": "src" }))["trashId"].take();
    shop.call("restore_from_trash", json!({ "trashId": id }));
    assert_eq!(
        shop.scratch.json(&["undo", id.as_str().unwrap()])["error"]["code"],
        "changed_since"
    );
    shop.cli(&["undo", "--since", "1h"]);
    assert_eq!(shop.snapshot(), before);
}

#[test]
fn the_audit_of_a_change_is_the_call_that_made_it() {
    let mut shop = Shop::new();
    let [first, _] = ["a", "b"].map(|path| {
        shop.call("write_file", json!({ "path": path, "content": "" }))["changeId"].take()
    });
    shop.call("read_file", json!({ "path": "a" }));
    let calls = shop.cli(&["audit", first.as_str().unwrap()])["calls"].take();
    assert_eq!((column(&calls, "tool"), &calls[0]["targets"]), (vec!["write_file"], &json!(["a"])));
    assert_eq!(shop.cli(&["audit", "chg_0000000000000000"])["calls"], json!([]));
}

#[test]
fn a_commit_that_cannot_be_journalled_is_made_with_a_warning() {
    let mut shop = Shop::repository(&[("a", "1")]);
    let log = shop.scratch.home().join("stderr");
    let mut connector = shop.scratch.command(&["connector"]);
    connector.stderr(std::fs::File::create(&log).unwrap());
    shop.client = crate::support::Client::start(connector);
    let journal = shop.scratch.state().subfolder("journal").unwrap().join("journal.db");
    std::fs::write(journal, "not a database").unwrap();
    shop.write("a", "2");
    shop.call("git_commit", json!({ "files": ["a"], "message": "Change a" }));
    assert!(std::fs::read_to_string(log).unwrap().starts_with("warning: Cannot use the journal"));
}
