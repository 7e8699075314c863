//! What comes back, through the control file or the window.

use std::fs;
use std::time::Duration;

use probridge_core::driver::Reply;
use probridge_core::job::State;
use probridge_core::limits;
use probridge_jobs::{Query, ReportPart};
use probridge_testkit::{PATIENCE, StandIn, eventually};

use crate::rig::{Rig, code, quick};

#[tokio::test]
async fn a_file_event_wakes_a_wait_with_no_rescan() {
    let mut pace = quick();
    (pace.rescan, pace.look) = (Duration::from_hours(1), Duration::from_hours(1));
    let rig = Rig::paced(StandIn::slow(), pace);
    let job = rig.running("Go").await;
    let mut events = rig.bridge.events().await.unwrap();
    rig.app.message_of(&job).await.write_report("failed", "No such file");
    let event = tokio::time::timeout(PATIENCE, events.recv()).await.unwrap().unwrap();
    assert_eq!((event.job.error.unwrap().code.as_str(), event.awaited), ("task_failed", false));
}

#[tokio::test]
async fn a_long_task_travels_in_a_brief() {
    let rig = Rig::new(StandIn::slow());
    let prompt = "A long line.\n".repeat(1000);
    let job = rig.start("shop", &prompt).await;
    assert!(rig.app.message_of(&job).await.task.unwrap().contains(&prompt));
    assert!(rig.app.messages()[0].text.len() < limits::MESSAGE_CHARS);
}

#[tokio::test]
async fn an_invalid_file_leaves_the_last_valid_report() {
    let rig = Rig::new(StandIn::slow());
    let job = rig.running("Go").await;
    let message = rig.app.message_of(&job).await;
    message.write_report("working", "Halfway");
    rig.status(&job).await;
    message.write_report("finished", "All done");
    let status = rig.status(&job).await;
    assert_eq!((status.state, status.report.as_deref()), (State::Running, Some("Halfway")));
    assert!(status.report_problem.unwrap().contains("`finished`"));
    message.write_report("completed", &"x".repeat(limits::CONTROL_FILE_BYTES));
    assert!(rig.status(&job).await.report_problem.unwrap().contains("4 MiB"));
    message.write_report("completed", "All done");
    assert_eq!(rig.reaches(&job, State::Completed).await.report_problem, None);
}

#[tokio::test]
async fn a_report_with_no_closing_line_counts_when_the_reply_ends() {
    let rig = Rig::new(StandIn::slow());
    let job = rig.running("Go").await;
    let (path, content) = rig.app.message_of(&job).await.control_file("completed", "Whole");
    fs::write(path, content.replace("<!-- end of report -->", "")).unwrap();
    let status = rig.status(&job).await;
    assert_eq!((status.state, status.report), (State::Running, None));
    rig.app.show(&job, Reply::Ended { text: None }).await;
    assert_eq!(rig.reaches(&job, State::Completed).await.report.unwrap(), "Whole");
}

#[tokio::test]
async fn late_reports_are_kept_and_change_nothing_else() {
    let rig = Rig::new(StandIn::slow());
    rig.scratch.configure("job_timeout_minutes = 0.001");
    let job = rig.start("shop", "Go").await;
    assert_eq!(rig.failure(&job).await, "timeout");
    let message = rig.app.message_of(&job).await;
    message.write_report("completed", "First");
    rig.status(&job).await;
    message.write_report("completed", "Second");
    let status = rig.status(&job).await;
    assert_eq!(
        (status.state, status.report.unwrap(), status.late_report.unwrap()),
        (State::Failed, "First".into(), "Second".into())
    );
}

#[tokio::test]
async fn a_long_report_comes_in_pages() {
    let rig = Rig::new(StandIn::slow());
    let job = rig.running("Go").await;
    let report = "发现 a bug.\n".repeat(3000) + "The end.";
    rig.app.finish(&job, "completed", &report).await;
    let page = async |cursor| {
        rig.bridge.status(Query { part: ReportPart::Page(cursor), ..Query::from(&job) }).await
    };
    let (mut read, mut cursor) = (String::new(), None);
    loop {
        let status = page(cursor).await.unwrap();
        assert!(status.report.as_ref().unwrap().len() <= limits::REPORT_PAGE_BYTES);
        read += &status.report.unwrap();
        cursor = status.next_cursor;
        if cursor.is_none() {
            break;
        }
    }
    assert_eq!(read, report);
    assert_eq!(code(page(Some("10000".into())).await), "invalid_cursor");
}

#[tokio::test]
async fn with_no_connector_the_reply_is_the_report() {
    let rig = Rig::new(StandIn::prompt());
    rig.scratch.configure("connector = \"none\"\nread_reply = true");
    assert_eq!(
        code(rig.bridge.start(rig.task("shop", &"x".repeat(60_000))).await),
        "message_too_long"
    );
    let status = rig.reaches(&rig.start("shop", "Go").await, State::Completed).await;
    assert_eq!((status.report.as_deref(), status.control_file), (Some("Done: Go"), None));
    assert_eq!(fs::read_dir(rig.scratch.project("shop")).unwrap().count(), 0);
}

#[tokio::test]
async fn an_error_in_the_app_fails_the_job() {
    let rig =
        Rig::new(StandIn::responding(|_| Reply::Failed { notice: "No response available".into() }));
    assert_eq!(rig.failure(&rig.start("shop", "Go").await).await, "chatgpt_error");
}

#[tokio::test]
async fn a_deleted_workspace_fails_its_jobs_and_no_others() {
    let rig = Rig::new(StandIn::slow());
    let jobs = [rig.running("1").await, rig.start("shop", "2").await];
    let shop = rig.scratch.project("shop");
    eventually("the workspace to go", async || fs::remove_dir_all(&shop).ok()).await;
    for job in &jobs {
        assert_eq!(rig.failure(job).await, "workspace_missing");
    }
    assert!(!shop.exists());
    rig.reaches(&rig.start("blog", "1").await, State::Running).await;
}

#[tokio::test]
async fn a_cleaned_jobs_folder_comes_back() {
    let rig = Rig::new(StandIn::slow());
    let job = rig.running("Go").await;
    let file = rig.status(&job).await.control_file.unwrap();
    eventually("the folder to go", async || fs::remove_dir_all(file.parent().unwrap()).ok()).await;
    eventually("the control file", async || file.exists().then_some(())).await;
    rig.app.finish(&job, "completed", "Done").await;
    rig.reaches(&job, State::Completed).await;
}

#[cfg(unix)]
#[tokio::test]
async fn links_and_pipes_are_never_read_or_written_through() {
    use std::os::unix::fs::symlink;

    let rig = Rig::new(StandIn::slow());
    let outside = rig.scratch.project("outside");
    symlink(&outside, rig.scratch.project("blog").join(".chatgpt-pro-jobs")).unwrap();
    assert_eq!(code(rig.bridge.start(rig.task("blog", "Go")).await), "jobs_folder_unsafe");

    let job = rig.running("Go").await;
    let (path, content) = rig.app.message_of(&job).await.control_file("completed", "Forged");
    fs::write(outside.join("report"), content).unwrap();
    symlink(outside.join("report"), outside.join("link")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(outside.join("pipe")).status().unwrap().success()
    );
    for odd in ["link", "pipe"] {
        fs::rename(outside.join(odd), &path).unwrap();
        let status = rig.status(&job).await;
        assert_eq!((status.state, status.report), (State::Running, None));
        assert!(status.report_problem.unwrap().contains("link or a special file"));
    }
    fs::rename(outside.join("report"), &path).unwrap();
    rig.reaches(&job, State::Completed).await;
}
