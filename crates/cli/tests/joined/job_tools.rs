//! `get_job`, `report_job`, and a job's id as a workspace.

use std::fs;

use serde_json::json;

use crate::{Both, text};

#[tokio::test]
async fn asking_for_the_next_job_claims_nothing_and_the_first_use_of_its_id_starts_it() {
    let both = Both::allowing(&[]).await;
    let next =
        async || both.chatgpt.try_call("get_job", json!({})).await.map_err(|problem| problem.code);
    assert_eq!(next().await, Err("no_job_waiting".into()));
    let (first, second) = (both.start("First task").await, both.start("Second task").await);
    let offered = next().await.unwrap();
    assert!(
        text(&offered["task"]).contains("First task")
            && text(&offered["instructions"]).contains("report_job")
    );
    assert_eq!(
        (next().await.unwrap(), text(&both.status(&first).await["state"])),
        (offered, "queued")
    );

    both.chatgpt.call("list_files", json!({ "workspace": first })).await;
    let status = both.status(&first).await;
    assert!(
        status["state"] == "running"
            && status["lastCallAt"].is_string()
            && status.get("attention").is_none()
    );
    assert_eq!(next().await.unwrap()["jobId"], second);

    for job in [&first, &second] {
        both.report(job, "Completed", "Done").await.unwrap();
    }
    both.agent.call("gpt56_pro_followup", json!({ "jobId": first, "prompt": "More" })).await;
    assert_eq!(next().await, Err("no_job_waiting".into()));
}

#[tokio::test]
async fn a_read_only_project_can_report_and_the_id_grants_nothing_extra() {
    let both = Both::allowing(&["--read-only"]).await;
    let job = both.start("Review").await;
    assert_eq!(both.write(&job, "new.txt", "x").await, Err("grant_missing".into()));
    for (status, report) in
        [("done", "x"), ("pending", "x"), ("completed", " "), ("completed", &"x".repeat(5 << 20))]
    {
        assert_eq!(both.report(&job, status, report).await, Err("invalid_report".into()));
    }
    assert_eq!(both.report(&job, "working", "Reading").await.unwrap()["state"], "running");

    // The connector starts the daemon again, and a repeated call changes nothing.
    both.scratch.json(&["daemon", "stop"]);
    let report = "---\nstatus: failed\n---\nLooks fine.";
    for _ in 0..2 {
        assert_eq!(both.report(&job, "completed", report).await.unwrap()["state"], "completed");
    }
    let status = both.status(&job).await;
    assert_eq!(
        (text(&status["report"]), status.get("lateReport"), &status["changedFiles"]),
        (report, None, &json!([]))
    );
    assert!(fs::read_to_string(text(&status["controlFile"])).unwrap().contains("Looks fine."));
}

#[tokio::test]
async fn an_ended_jobs_id_opens_nothing_but_its_late_report_is_kept() {
    let both = Both::allowing(&[]).await;
    let job = both.start("Go").await;
    both.write(&job, "before.txt", "x").await.unwrap();
    let cancelled = both.agent.call("gpt56_pro_cancel", json!({ "jobId": job })).await;
    assert!(text(&cancelled["next"]).contains("does not revoke"));
    assert_eq!(cancelled["changedFiles"], json!([{ "path": "before.txt", "kind": "created" }]));

    assert_eq!(both.write(&job, "after.txt", "x").await, Err("job_ended".into()));
    assert_eq!(
        both.chatgpt.try_call("get_job", json!({ "jobId": job })).await.unwrap_err().code,
        "job_ended"
    );
    assert_eq!(
        both.write("pro_00000000000000000000", "after.txt", "x").await,
        Err("unknown_job".into())
    );
    assert_eq!(both.report(&job, "working", "Still at it").await, Err("job_ended".into()));
    both.scratch.configure("broken for the moment");
    both.report(&job, "completed", "Late").await.unwrap();
    let status = both.status(&job).await;
    assert_eq!((text(&status["state"]), text(&status["report"])), ("cancelled", "Late"));
}

#[tokio::test]
async fn without_a_grant_no_job_starts_and_no_id_works() {
    let both = Both::allowing(&[]).await;
    let blog = both.scratch.project("my blog");
    let refusal =
        &both.scratch.json(&["ask", "--workspace", blog.to_str().unwrap(), "Go"])["error"];
    assert_eq!(refusal["code"], "workspace_not_allowed");
    assert!(text(&refusal["message"]).contains(&format!("probridge allow '{}'", blog.display())));

    let jobs = [both.start("1").await, both.start("2").await, both.start("3").await];
    both.scratch.json(&["next"]);
    both.scratch.json(&["revoke", "."]);
    let not_allowed = Err("workspace_not_allowed".into());
    assert_eq!(both.write(&jobs[0], "a.txt", "x").await, not_allowed);
    assert_eq!(both.report(&jobs[0], "completed", "x").await, not_allowed);
    assert_eq!(
        both.chatgpt
            .try_call("get_job", json!({ "jobId": jobs[0] }))
            .await
            .map_err(|problem| problem.code),
        not_allowed
    );
    assert_eq!(
        both.chatgpt.try_call("get_job", json!({})).await.unwrap_err().code,
        "no_job_waiting"
    );
    // One that was still waiting is held before its message is spent.
    both.scratch.json(&["cancel", &jobs[0]]);
    assert_eq!(both.status(&jobs[2]).await["attention"]["code"], "workspace_not_allowed");
}

#[tokio::test]
async fn a_long_task_comes_in_pages() {
    let both = Both::allowing(&[]).await;
    let prompt = "A \"quoted\" 行.\n".repeat(20_000);
    let job = both.start(&prompt).await;
    let mut page = both.chatgpt.call("get_job", json!({})).await;
    let mut task = text(&page["task"]).to_owned();
    while let Some(cursor) = page.get("nextCursor") {
        page = both.chatgpt.call("get_job", json!({ "cursor": cursor })).await;
        task += text(&page["task"]);
    }
    assert!(task == format!("=== Task {job} ===\n{prompt}=== End of task {job} ==="));
}

#[tokio::test]
async fn a_report_is_kept_after_the_project_is_renamed() {
    let both = Both::allowing(&[]).await;
    let blog = both.scratch.project("blog");
    both.scratch.json(&["allow", blog.to_str().unwrap()]);
    let job = both.scratch.json(&["ask", "--no-wait", "--workspace", blog.to_str().unwrap(), "Go"]);
    let job = text(&job["jobId"]);
    both.scratch.json(&["next"]);
    fs::rename(&blog, blog.with_file_name("journal")).unwrap();

    let report = json!({ "jobId": job, "workspace": job, "status": "completed", "report": "Kept" });
    both.chatgpt.call("report_job", report).await;
    let status = both.scratch.json(&["show", job]);
    assert_eq!(text(&status["error"]["code"]), "workspace_missing");
    assert_eq!(status["report"], "Kept");
    assert!(!blog.exists());
}
