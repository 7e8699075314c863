//! `probridge mcp`.

use std::process::Stdio;

use probridge_testkit::{Era, McpClient};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::{agent, ask, paste, scratch, text};

const ERAS: [Era; 2] = [Era::Initialize, Era::Discover];

async fn start(client: &McpClient, prompt: &str) -> Value {
    client.call("gpt56_pro_start", json!({ "prompt": prompt })).await["jobId"].clone()
}

async fn wait(client: &McpClient, job: &Value) -> Value {
    client.call("gpt56_pro_status", json!({ "jobId": job, "waitSeconds": 45 })).await
}

#[tokio::test]
async fn start_wait_follow_up_cancel_and_list_in_both_eras() {
    for era in ERAS {
        let scratch = scratch();
        let client = McpClient::start(scratch.command(&["mcp"]), era, &[]).await;
        let job = start(&client, "Find the bug").await;
        assert_eq!(wait(&client, &job).await["attention"]["code"], "paste_needed");

        // That attention has been given, so this wait lasts until the report.
        let (done, ()) = tokio::join!(wait(&client, &job), async {
            client.call("gpt56_pro_list", json!({})).await;
            paste(&scratch).write_report("blocked", "Which bug?");
        });
        assert_eq!(
            (&done["state"], &done["report"], done.get("verified")),
            (&json!("blocked"), &json!("Which bug?"), None)
        );

        let child =
            client.call("gpt56_pro_followup", json!({ "jobId": job, "prompt": "The first" })).await;
        assert_eq!(child["parentJobId"], job);
        let cancelled = client.call("gpt56_pro_cancel", json!({ "jobId": child["jobId"] })).await;
        assert_eq!(
            (&cancelled["state"], &cancelled["chatgptMayBeWorking"]),
            (&json!("cancelled"), &json!(false))
        );
        let jobs = &client.call("gpt56_pro_list", json!({})).await["jobs"];
        assert_eq!([&jobs[0]["jobId"], &jobs[1]["jobId"]], [&child["jobId"], &job]);
    }
}

#[tokio::test]
async fn the_tool_list_is_small_and_starts_no_daemon() {
    let scratch = scratch();
    let tools = agent(&scratch).await.tools().await;
    let names: Vec<_> =
        tools.iter().map(|tool| tool.name.strip_prefix("gpt56_pro_").unwrap()).collect();
    assert_eq!(names, ["start", "status", "followup", "cancel", "list"]);
    assert!(json!({ "tools": tools }).to_string().len() <= 5000);
    assert_eq!(scratch.json(&["daemon", "status"])["running"], false);
}

#[tokio::test]
async fn a_wait_is_clamped_and_a_long_report_is_paged() {
    let scratch = scratch();
    let client =
        McpClient::start(scratch.command(&["mcp", "--max-wait", "0"]), Era::Discover, &[]).await;
    let job = start(&client, "Go").await;
    let message = paste(&scratch);
    for seconds in [1e300, -5.0] {
        assert_eq!(
            client.call("gpt56_pro_status", json!({ "jobId": job, "waitSeconds": seconds })).await
                ["state"],
            "running"
        );
    }
    let report = "A finding.\n".repeat(2500) + "End";
    message.write_report("completed", &report);
    let (mut pages, mut cursor) = (Vec::new(), Value::Null);
    while pages.is_empty() || !cursor.is_null() {
        let page = client.call("gpt56_pro_status", json!({ "jobId": job, "cursor": cursor })).await;
        pages.push(text(&page["report"]).to_owned());
        cursor = page["nextCursor"].clone();
    }
    assert_eq!((pages.len(), pages.concat()), (3, report));
}

#[tokio::test]
async fn a_model_and_an_effort_can_be_chosen_for_one_job() {
    let scratch = scratch();
    let client = agent(&scratch).await;
    let send = async |tool, arguments| {
        let job = client.call(tool, arguments).await["jobId"].clone();
        let next = scratch.json(&["next"]);
        scratch.run(&["reply", text(&job)], b"Done");
        (job, format!("{} {}", text(&next["model"]), text(&next["effort"])))
    };
    let (job, chosen) =
        send("gpt56_pro_start", json!({ "prompt": "One", "model": "6", "effort": "High" })).await;
    assert_eq!(chosen, "6 High");
    let more = json!({ "jobId": job, "prompt": "More", "effort": "Medium" });
    assert_eq!(send("gpt56_pro_followup", more).await.1, "6 Medium");
    let unset = json!({ "prompt": "Two", "model": "", "effort": null });
    assert_eq!(send("gpt56_pro_start", unset).await.1, "latest Pro");
}

#[tokio::test]
async fn each_status_of_an_open_job_names_a_new_poll() {
    let scratch = scratch();
    let client = agent(&scratch).await;
    let job = start(&client, "Go").await;
    let next = async |poll: Value| {
        let status = client.call("gpt56_pro_status", json!({ "jobId": job, "poll": poll })).await;
        text(&status["next"]).to_owned()
    };
    assert!(next(Value::Null).await.contains("`poll: 1`"));
    assert!(next(json!(7)).await.contains("`poll: 8`"));
    paste(&scratch).write_report("completed", "Done");
    wait(&client, &job).await;
    assert!(!next(json!(8)).await.contains("poll"));
}

#[tokio::test]
async fn a_waiting_call_reports_progress_only_if_it_has_a_token() {
    let scratch = scratch();
    let job = ask(&scratch, "Go");
    let message = paste(&scratch);
    let mut server = tokio::process::Command::from(scratch.command(&["mcp"]));
    let mut server =
        server.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let (mut input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
    let status = |id: u8, meta: Value| {
        json!({
            "jsonrpc": "2.0", "id": id, "method": "tools/call",
            "params": { "name": "gpt56_pro_status", "arguments": { "jobId": job, "waitSeconds": 45 }, "_meta": meta },
        })
    };
    let hello = json!({
        "jsonrpc": "2.0", "id": 0, "method": "initialize",
        "params": { "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } },
    });
    for request in [hello, status(1, json!({})), status(2, json!({ "progressToken": "mine" }))] {
        input.write_all(format!("{request}\n").as_bytes()).await.unwrap();
    }
    let mut lines = BufReader::new(output).lines();
    let mut read = async || -> Value {
        serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap()
    };
    assert_eq!(read().await["id"], 0);
    assert_eq!(
        read().await["params"],
        json!({ "progressToken": "mine", "progress": 10.0, "message": "Waiting for ChatGPT (0:10)" })
    );
    message.write_report("completed", "Done");
    let mut answered = 0;
    while answered < 2 {
        let line = read().await;
        match &line["result"]["structuredContent"]["report"] {
            Value::Null => assert_eq!(line["params"]["progressToken"], "mine"),
            _ => answered += 1,
        }
    }
}

#[tokio::test]
async fn bad_input_is_refused_with_a_code_and_the_daemon_stays_up() {
    let scratch = scratch();
    let client = agent(&scratch).await;
    let job = start(&client, "Go").await;
    let blog = scratch.project("blog");
    let foreign =
        &scratch.json(&["ask", "--no-wait", "--workspace", blog.to_str().unwrap(), "Go"])["jobId"];
    let pid = scratch.json(&["daemon", "status"])["pid"].clone();
    let cases = [
        ("gpt56_pro_start", json!({ "prompt": " " }), "empty_prompt"),
        ("gpt56_pro_start", json!({ "prompt": "x".repeat(3 << 20) }), "prompt_too_large"),
        ("gpt56_pro_start", json!({ "prompt": "Go", "model": "a\nb" }), "invalid_model_name"),
        ("gpt56_pro_start", json!({}), "invalid_arguments"),
        ("gpt56_pro_start", json!({ "prompt": "Go", "workspace": "/" }), "invalid_arguments"),
        ("gpt56_pro_status", json!({ "jobId": "../../etc/passwd" }), "invalid_job_id"),
        ("gpt56_pro_status", json!({ "jobId": "pro_00000000000000000000" }), "unknown_job"),
        ("gpt56_pro_status", json!({ "jobId": foreign }), "other_workspace"),
        ("gpt56_pro_cancel", json!({ "jobId": foreign }), "other_workspace"),
        ("gpt56_pro_followup", json!({ "jobId": foreign, "prompt": "More" }), "other_workspace"),
        ("gpt56_pro_followup", json!({ "jobId": job, "prompt": "More" }), "parent_running"),
        ("gpt56_pro_list", json!({ "cursor": "'; --" }), "invalid_cursor"),
    ];
    for (tool, arguments, code) in cases {
        assert_eq!(client.try_call(tool, arguments).await.unwrap_err().code, code);
    }
    assert_eq!(client.call("gpt56_pro_list", json!({})).await["jobs"].as_array().unwrap().len(), 1);
    assert_eq!(scratch.json(&["daemon", "status"])["pid"], pid);
}

#[cfg(not(target_os = "macos"))]
#[tokio::test]
async fn with_no_driver_nothing_is_queued_until_the_config_names_one() {
    let scratch = scratch();
    scratch.configure("");
    let client = agent(&scratch).await;
    let refusal = client.try_call("gpt56_pro_start", json!({ "prompt": "Go" })).await.unwrap_err();
    assert!(
        refusal.code == "unsupported_platform" && refusal.message.contains("manual"),
        "{refusal:?}"
    );
    assert_eq!(client.call("gpt56_pro_list", json!({})).await["jobs"], json!([]));
    scratch.configure("driver = \"manual\"");
    let job = start(&client, "Go").await;

    // A job that was accepted waits out a driver that cannot work.
    let comes_to = async |code: &str| {
        let has_it =
            async || (wait(&client, &job).await["attention"]["code"] == code).then_some(());
        probridge_testkit::eventually(code, has_it).await;
    };
    std::fs::write(scratch.state().config_path(), "notifications = false").unwrap();
    comes_to("unsupported_platform").await;
    scratch.configure("driver = \"manual\"");
    comes_to("paste_needed").await;
}

#[tokio::test]
async fn the_workspace_is_the_flag_then_the_hosts_root_then_the_working_directory() {
    let scratch = scratch();
    let [shop, blog, wiki] = ["shop", "my 博客", "wiki"].map(|name| scratch.project(name));
    let home = scratch.home().to_owned();
    let flag = ["mcp", "--workspace", wiki.to_str().unwrap()];
    let cases = [
        (&flag[..], vec![blog.clone()], Ok(&wiki)),
        (&["mcp", "--workspace", "~/projects/wiki"], vec![], Ok(&wiki)),
        (&["mcp", "--workspace", "${workspaceFolder}"], vec![], Ok(&shop)),
        (&["mcp", "--workspace", "${workspaceFolder}"], vec![blog.clone()], Ok(&blog)),
        (&["mcp", "--workspace", "${workspaceFolder}/../wiki"], vec![], Ok(&wiki)),
        (
            &["mcp", "--workspace", "${workspaceFolder}"],
            vec![home.clone()],
            Err("workspace_too_broad"),
        ),
        (&flag[..1], vec![blog.clone()], Ok(&blog)),
        (&flag[..1], vec![blog.clone(), shop.clone()], Ok(&shop)),
        (&flag[..1], vec![], Ok(&shop)),
        (&flag[..1], vec![blog.clone(), wiki.clone()], Err("workspace_ambiguous")),
        (&flag[..1], vec![home], Err("workspace_too_broad")),
    ];
    for era in ERAS {
        for (arguments, roots, expected) in &cases {
            let client = McpClient::start(scratch.command(arguments), era, roots).await;
            let started = client.try_call("gpt56_pro_start", json!({ "prompt": "Go" })).await;
            let found = started.map(|job| job["workspace"].clone()).map_err(|problem| problem.code);
            assert_eq!(
                found,
                expected.map(|path| json!(path)).map_err(String::from),
                "{era:?} {roots:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_job_outlives_its_host_and_the_next_client_is_told_its_attention() {
    let scratch = scratch();
    let first = agent(&scratch).await;
    let job = start(&first, "Go").await;
    wait(&first, &job).await;
    first.close().await;
    assert_eq!(wait(&agent(&scratch).await, &job).await["attention"]["code"], "paste_needed");
}
