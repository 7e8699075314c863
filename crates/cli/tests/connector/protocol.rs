use probridge_testkit::{Era, McpClient};
use serde_json::json;

use crate::support::{Shop, column};

/// The calls behind the first prompt in docs/connector.md.
#[tokio::test]
async fn a_supervisor_surveys_a_read_only_project_in_four_calls_and_changes_nothing() {
    let shop = Shop::repository(&[
        ("AGENTS.md", "Use tabs.\n"),
        ("README.md", "A shop.\n"),
        ("cart.rs", "old\n"),
    ]);
    shop.cli(&["allow", ".", "--read-only"]);
    shop.write("cart.rs", "new\n");
    shop.write("tax.rs", "tax\n");
    let before = shop.snapshot();
    for era in [Era::Discover, Era::Initialize] {
        let chatgpt = McpClient::start(shop.scratch.command(&["connector"]), era, &[]).await;
        let listed = chatgpt.call("list_workspaces", json!({})).await["workspaces"][0].take();
        assert_eq!((&listed["branch"], &listed["changes"]), (&json!("main"), &json!(2)));
        assert_eq!((&listed["path"], &listed["grants"]), (&json!(shop.root), &json!(["read"])));

        let id = &listed["id"];
        let rules = chatgpt
            .call("read_files", json!({ "workspace": id, "paths": listed["ruleFiles"] }))
            .await;
        assert_eq!(column(&rules["files"], "content"), ["Use tabs.\n", "A shop.\n"]);
        let status = chatgpt.call("git_status", json!({ "workspace": id })).await;
        assert_eq!(column(&status["files"], "unstaged"), ["modified", "untracked"]);
        let diff = chatgpt.call("git_diff", json!({ "workspace": id, "base": "HEAD" })).await;
        assert!(diff["diff"].as_str().unwrap().ends_with("-old\n+new\n"));
        assert_eq!(diff["untracked"], json!(["tax.rs"]));
        chatgpt.close().await;
    }
    assert_eq!(shop.snapshot(), before);
}

#[test]
fn the_tool_list_is_annotated_and_does_not_vary_with_the_grants() {
    let mut shop = Shop::new();
    shop.client.send("tools/list", json!({}));
    let tools = shop.client.receive()["result"]["tools"].take();
    shop.cli(&["revoke", "."]);
    shop.client.send("tools/list", json!({}));
    assert_eq!(shop.client.receive()["result"]["tools"], tools);

    let hints = |name: &str| {
        let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
        let names = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
        names.map(|hint| tool["annotations"][hint].as_bool().unwrap())
    };
    let reading = "list_workspaces list_files read_file read_files search_text git_status git_diff git_log git_show list_trash";
    for name in reading.split(' ') {
        assert_eq!(hints(name), [true, false, true, false], "{name}");
    }
    for name in ["write_file", "replace_text", "apply_edits", "move_to_trash"] {
        assert_eq!(hints(name), [false, true, true, false], "{name}");
    }
    assert_eq!(hints("git_commit"), hints("restore_from_trash"));
    assert_eq!(hints("git_push"), [false, false, true, true]);
}

#[test]
fn bad_arguments_are_named_and_blank_ones_are_absent() {
    let mut shop = Shop::new();
    shop.write("a.txt", "a");
    let message =
        shop.refused("invalid_arguments", "read_file", json!({ "path": "a.txt", "start_line": 2 }));
    assert!(message.contains("startLine"), "{message}");
    shop.refused("invalid_arguments", "read_files", json!({ "paths": "x".repeat(1 << 20) }));
    shop.refused("workspace_required", "read_file", json!({ "workspace": null, "path": "a.txt" }));
    shop.refused("invalid_cursor", "read_file", json!({ "path": "a.txt", "cursor": "x" }));
    let listing = shop.call("list_files", json!({ "path": "", "glob": "", "cursor": null }));
    assert_eq!(listing, json!({ "files": ["a.txt"] }));
    shop.begin("run_shell", json!({}));
    assert_eq!(shop.client.receive()["error"]["code"], -32602);
}

#[test]
fn every_tool_accepts_the_workspace_that_a_jobs_message_says_to_pass() {
    let mut shop = Shop::new();
    let config = std::fs::read_to_string(shop.scratch.state().config_path()).unwrap();
    shop.scratch.configure(&format!("connector = 'builtin'\n{config}"));
    shop.client.send("tools/list", json!({}));
    for tool in shop.client.receive()["result"]["tools"].as_array().unwrap() {
        assert_eq!(tool["inputSchema"]["properties"]["workspace"]["type"], "string", "{tool}");
    }
    let [first, second] =
        ["First", "Second"].map(|prompt| shop.cli(&["ask", "--no-wait", prompt])["jobId"].take());
    shop.call("list_workspaces", json!({ "workspace": first }));
    assert_eq!(shop.call("get_job", json!({ "workspace": shop.root }))["jobId"], first);
    assert_eq!(shop.call("get_job", json!({ "workspace": first, "jobId": "" }))["jobId"], first);

    let note = json!({ "workspace": first, "status": "working", "report": "Reading" });
    assert_eq!(shop.call("report_job", note)["state"], "running");
    // An ended job's id opens nothing, but must not cost its late report.
    let done =
        |job| json!({ "workspace": first, "jobId": job, "status": "completed", "report": "Done" });
    for job in [&first, &first, &second] {
        let answer = shop.call("report_job", done(job));
        assert_eq!((&answer["jobId"], &answer["state"]), (job, &json!("completed")));
    }
}
