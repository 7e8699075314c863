//! Slots, fairness and pauses.

use std::time::Duration;

use probridge_core::driver::{DriverError, Reply};
use probridge_core::job::State;
use probridge_core::limits;
use probridge_jobs::{ListQuery, Query};
use probridge_testkit::{Fault, StandIn, eventually};

use crate::rig::{Rig, code, quick};

#[tokio::test]
async fn workspaces_take_turns() {
    let rig = Rig::new(StandIn::slow());
    rig.scratch.configure("max_running = 1");
    let a1 = rig.running("1").await;
    let [a2, a3] = [rig.start("shop", "2").await, rig.start("shop", "3").await];
    let [b1, b2, c1] =
        [rig.start("blog", "1").await, rig.start("blog", "2").await, rig.start("wiki", "1").await];
    assert_eq!(
        (rig.status(&a3).await.queue_position, rig.status(&c1).await.queue_position),
        (Some(2), Some(1))
    );
    let order = [a1, b1, c1, a2, b2, a3];
    for (sent, job) in order.iter().enumerate() {
        rig.reaches(job, State::Running).await;
        rig.let_driver_work().await;
        assert_eq!(rig.app.jobs(), order[..=sent]);
        rig.app.finish(job, "completed", "Done").await;
    }
}

#[tokio::test]
async fn a_job_that_waits_for_a_person_holds_up_only_its_workspace() {
    let rig = Rig::new(StandIn::slow());
    rig.scratch.configure("max_running = 2");
    let (first, behind) = (rig.running("1").await, rig.start("shop", "2").await);
    let second = rig.start("blog", "1").await;
    rig.reaches(&second, State::Running).await;
    let third = rig.start("wiki", "1").await;
    rig.let_driver_work().await;
    assert_eq!(rig.app.messages().len(), 2);
    rig.app.show(&first, Reply::AwaitingApproval).await;
    rig.reaches(&third, State::Running).await;
    assert_eq!(rig.status(&behind).await.state, State::Queued);
}

#[tokio::test]
async fn raising_the_slots_applies_at_once() {
    let rig = Rig::new(StandIn::slow());
    rig.running("1").await;
    let second = rig.start("shop", "2").await;
    rig.scratch.configure("max_running_per_workspace = 2");
    rig.reaches(&second, State::Running).await;
}

#[tokio::test]
async fn an_attention_ends_a_wait_once() {
    let rig = Rig::new(StandIn::responding(|_| Reply::AwaitingApproval));
    let job = rig.start("shop", "Go").await;
    let attention =
        rig.bridge.status(Query::waiting(&job, Duration::MAX, None)).await.unwrap().attention;
    assert_eq!(attention.as_ref().unwrap().code, "approval_needed");
    let (status, ()) =
        tokio::join!(rig.bridge.status(Query::waiting(&job, Duration::MAX, attention)), async {
            rig.let_driver_work().await;
            rig.app.finish(&job, "blocked", "Which one?").await;
        });
    assert_eq!(status.unwrap().state, State::Blocked);
}

#[tokio::test]
async fn a_limit_seen_before_the_send_pauses_every_workspace_and_then_lifts() {
    let limit =
        || Fault::Prepare(DriverError::UsageLimit { notice: "Messages limit reached".into() });
    let rig = Rig::new(StandIn::prompt());
    rig.app.script([limit()]);
    rig.needs(&rig.start("shop", "1").await, "usage_limit").await;
    rig.needs(&rig.start("blog", "1").await, "usage_limit").await;
    assert_eq!(rig.app.calls(), 1);

    let mut pace = quick();
    pace.usage_limit = Duration::from_millis(5);
    let rig = Rig::paced(StandIn::prompt(), pace);
    rig.app.script(vec![limit(); 5]);
    rig.reaches(&rig.start("shop", "1").await, State::Completed).await;
}

#[tokio::test]
async fn a_limit_met_by_a_sent_job_pauses_the_queue_until_it_is_retried() {
    let rig = Rig::new(StandIn::slow());
    let job = rig.running("1").await;
    rig.app.show(&job, Reply::UsageLimit { notice: "Too many requests".into() }).await;
    rig.needs(&job, "usage_limit").await;
    let other = rig.start("blog", "1").await;
    rig.needs(&other, "usage_limit").await;
    let retry = rig.bridge.retry(&job).await.unwrap();
    assert_eq!(
        (retry.retry_of.as_ref(), rig.status(&job).await.state),
        (Some(&job), State::Cancelled)
    );
    rig.reaches(&other, State::Running).await;
    rig.reaches(&retry.job_id, State::Running).await;
    assert_eq!(rig.bridge.retry(&job).await.unwrap().job_id, retry.job_id);
}

#[tokio::test]
async fn two_silent_replies_pause_the_queue_across_a_restart_until_a_report_comes() {
    let mut rig = Rig::new(StandIn::responding(|_| Reply::Ended { text: None }));
    let jobs =
        [rig.start("shop", "1").await, rig.start("shop", "2").await, rig.start("shop", "3").await];
    rig.needs(&jobs[2], "queue_paused").await;
    rig.restart().await;
    rig.needs(&jobs[2], "queue_paused").await;
    rig.needs(&jobs[0], "no_report").await;
    assert_eq!(rig.app.jobs(), jobs[..2]);
    rig.app.finish(&jobs[0], "completed", "Here it is after all").await;
    rig.needs(&jobs[2], "no_report").await;
}

#[tokio::test]
async fn a_broken_config_holds_the_queue_and_loses_nothing() {
    let rig = Rig::new(StandIn::slow());
    let (first, second) = (rig.running("1").await, rig.start("shop", "2").await);
    rig.scratch.configure("max_running = many");
    rig.app.finish(&first, "completed", "Done").await;
    rig.reaches(&first, State::Completed).await;
    rig.needs(&second, "invalid_config").await;
    rig.scratch.configure("");
    rig.reaches(&second, State::Running).await;
}

#[tokio::test]
async fn a_jobs_folder_that_cannot_be_used_holds_the_queue_until_it_is_fixed() {
    let rig = Rig::new(StandIn::slow());
    let (first, second) = (rig.running("1").await, rig.start("shop", "2").await);
    let folder = rig.scratch.project("shop").join(".chatgpt-pro-jobs");
    let replace =
        || std::fs::remove_dir_all(&folder).and_then(|()| std::fs::write(&folder, "A file"));
    eventually("the folder to be replaced", async || replace().ok()).await;
    rig.bridge.cancel(&first).await.unwrap();
    assert_eq!(rig.needs(&second, "jobs_folder_unsafe").await.state, State::Queued);
    std::fs::remove_file(&folder).unwrap();
    assert_eq!(rig.reaches(&second, State::Running).await.attention, None);
}

#[tokio::test]
async fn one_job_that_falls_silent_twice_does_not_pause_the_queue() {
    let rig = Rig::new(StandIn::slow());
    let job = rig.running("1").await;
    for _ in 0..2 {
        rig.app.show(&job, Reply::Responding).await;
        rig.until(&job, "work", |status| status.attention.is_none()).await;
        rig.app.show(&job, Reply::Ended { text: None }).await;
        rig.needs(&job, "no_report").await;
    }
    rig.running("2").await;
}

#[tokio::test]
async fn each_limit_is_refused_only_past_it() {
    let rig = Rig::by_hand();
    let start = async |prompt: &str| rig.bridge.start(rig.task("shop", prompt)).await;
    assert_eq!(code(start(" \r\n").await), "empty_prompt");
    assert_eq!(code(start(&"x".repeat(limits::PROMPT_BYTES + 1)).await), "prompt_too_large");
    start(&"x".repeat(limits::PROMPT_BYTES)).await.unwrap();
    for number in 1..limits::WAITING_JOBS {
        start(&number.to_string()).await.unwrap();
    }
    assert_eq!(code(start("One more").await), "queue_full");

    let (mut listing, mut summaries) = (ListQuery::default(), Vec::new());
    loop {
        let page = rig.bridge.list(listing.clone()).await.unwrap();
        summaries.extend(page.jobs.into_iter().map(|job| job.summary));
        let Some(cursor) = page.next_cursor else { break };
        listing.cursor = Some(cursor);
    }
    summaries.pop();
    assert!(
        summaries.into_iter().eq((1..limits::WAITING_JOBS).rev().map(|number| number.to_string()))
    );
}
