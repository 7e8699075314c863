//! What a window driver cannot do costs a person one step, and never the job.

use std::sync::Arc;

use probridge_core::driver::{DriverError, Reply};
use probridge_core::job::State;
use probridge_manual::ManualDriver;
use probridge_testkit::{Fault, Instructions, StandIn};

use crate::rig::{Rig, code};

fn unknown_layout() -> Vec<Fault> {
    let error = DriverError::UnknownLayout { sought: "Send".into(), seen: "\"Go\"".into() };
    vec![Fault::Prepare(error); 100]
}

#[tokio::test]
async fn a_job_that_cannot_be_verified_is_pasted_once_and_so_is_its_followup() {
    let mut rig = Rig::new(StandIn::slow());
    rig.app.script(unknown_layout());
    let job = rig.start("shop", "One").await;
    let attention = rig.needs(&job, "unknown_layout").await.attention.unwrap();
    assert!(attention.message.contains("\"Go\""), "{attention:?}");
    assert!(attention.message.contains(&format!("probridge next {job}")));

    rig.restart().await;
    let handover = rig.bridge.hand_over(None).await.unwrap();
    assert_eq!(code(rig.bridge.hand_over(None).await), "nothing_to_paste");
    Instructions::read(&handover.message).write_report("completed", "Done");
    assert_eq!(rig.reaches(&job, State::Completed).await.verified, None);

    let followup = rig.follow(&job, "Two").await.unwrap();
    rig.needs(&followup, "unknown_layout").await;
    assert_eq!(rig.bridge.hand_over(None).await.unwrap().parent_job_id, Some(job));
    assert_eq!(rig.app.messages(), []);
}

#[tokio::test]
async fn a_job_whose_model_is_gone_holds_up_no_other() {
    let rig = Rig::new(StandIn::prompt());
    let stuck = rig.bridge.start(rig.task("shop", "One").model("GPT-4")).await.unwrap().job_id;
    rig.needs(&stuck, "model_unavailable").await;
    let next = rig.start("shop", "Two").await;
    rig.reaches(&next, State::Completed).await;
    assert_eq!(rig.bridge.hand_over(None).await.unwrap().model, "GPT-4");
    assert_eq!(rig.app.jobs(), [next]);
}

#[tokio::test]
async fn a_brief_that_the_driver_cannot_upload_is_offered_to_a_person() {
    let mut rig = Rig::by_hand();
    rig.scratch.configure("connector = \"none\"");
    let job = rig.start("shop", &"x".repeat(70_000)).await;
    rig.driver = Arc::new(rig.app.clone());
    rig.restart().await;
    rig.needs(&job, "cannot_upload").await;
    assert!(rig.bridge.hand_over(None).await.unwrap().attach.is_some());
    assert_eq!(rig.app.messages(), []);
}

#[tokio::test]
async fn with_no_connector_the_person_is_asked_for_each_answer() {
    let rig = Rig::new(StandIn::prompt());
    rig.scratch.configure("connector = \"none\"");
    let mut jobs = Vec::new();
    for prompt in ["One", "Two", "Three"] {
        jobs.push(rig.start("shop", prompt).await);
    }
    for job in &jobs {
        assert_eq!(rig.needs(job, "reply_needed").await.report, None);
    }
    let status = rig.bridge.reply(&jobs[0], "It is 42.".into()).await.unwrap();
    assert_eq!(status.state, State::Completed);
}

#[tokio::test]
async fn suspicious_activity_stops_the_queue_until_it_is_resumed() {
    let notice = || "Suspicious activity detected".to_owned();
    for is_in_a_reply in [false, true] {
        let mut rig = Rig::new(StandIn::slow());
        if is_in_a_reply {
            let warned = rig.running("Zero").await;
            rig.app.show(&warned, Reply::SuspiciousActivity { notice: notice() }).await;
            assert_eq!(rig.failure(&warned).await, "suspicious_activity");
        } else {
            rig.app.script([Fault::Prepare(DriverError::SuspiciousActivity { notice: notice() })]);
        }
        let sent = rig.app.messages();
        let first = rig.start("shop", "One").await;
        rig.needs(&first, "suspicious_activity").await;

        rig.restart().await;
        let other = rig.bridge.retry(&rig.start("blog", "Two").await).await.unwrap().job_id;
        rig.needs(&other, "suspicious_activity").await;
        assert_eq!(rig.app.messages(), sent);
        rig.bridge.resume().await.unwrap();
        for job in [&first, &other] {
            rig.reaches(job, State::Running).await;
        }
    }
}

#[tokio::test]
async fn pasting_by_hand_goes_on_while_the_queue_is_stopped() {
    let mut rig = Rig::new(StandIn::slow());
    rig.app.script([Fault::Prepare(DriverError::SuspiciousActivity { notice: "Odd".into() })]);
    let job = rig.start("shop", "One").await;
    rig.needs(&job, "suspicious_activity").await;
    assert_eq!(code(rig.bridge.hand_over(None).await), "nothing_to_paste");
    rig.driver = Arc::new(ManualDriver);
    rig.restart().await;
    rig.needs(&job, "paste_needed").await;
}
