//! Rounds in one chat.

use probridge_core::JobId;
use probridge_core::driver::{DriverError, Reply};
use probridge_core::job::State;
use probridge_testkit::{Fault, StandIn};

use crate::rig::{Rig, code};

fn chats(rig: &Rig) -> Vec<String> {
    rig.app.messages().into_iter().map(|message| message.chat).collect()
}

#[tokio::test]
async fn a_followup_goes_only_to_the_latest_ended_round() {
    let rig = Rig::new(StandIn::slow());
    let first = rig.running("One").await;
    assert_eq!(code(rig.follow(&first, "Two").await), "parent_running");
    rig.app.finish(&first, "blocked", "Which one?").await;

    let busy = rig.running("Another chat").await;
    let second = rig.follow(&first, "Two").await.unwrap();
    assert_eq!(rig.follow(&first, "Two").await.unwrap(), second);
    assert_eq!(code(rig.follow(&first, "Not two").await), "followup_pending");
    for job in [&busy, &second] {
        rig.app.finish(job, "completed", "Done").await;
    }
    let third = rig.follow(&second, "Three").await.unwrap();
    rig.reaches(&third, State::Running).await;
    let refusal = rig.follow(&first, "Four").await;
    assert!(refusal.as_ref().unwrap_err().to_string().contains(third.as_str()));
    assert_eq!(code(refusal), "parent_superseded");
    assert_eq!(chats(&rig), ["Chat 1", "Chat 2", "Chat 1", "Chat 1"]);
}

#[tokio::test]
async fn a_parent_must_be_a_sent_job_of_the_same_workspace() {
    let rig = Rig::new(StandIn::prompt());
    rig.app.script([Fault::Prepare(DriverError::MessageTooLong)]);
    let unsent = rig.start("shop", "One").await;
    rig.failure(&unsent).await;
    assert_eq!(code(rig.follow(&unsent, "Two").await), "parent_not_sent");
    assert_eq!(code(rig.follow(&JobId::random(), "Two").await), "unknown_job");
    assert_eq!(code(rig.follow(&rig.start("blog", "One").await, "Two").await), "other_workspace");
}

#[tokio::test]
async fn a_followup_waits_for_the_reply_to_end_after_the_report() {
    let rig = Rig::new(StandIn::slow());
    let first = rig.running("One").await;
    rig.app.message_of(&first).await.write_report("completed", "Done");
    let second = rig.follow(&first, "Two").await.unwrap();
    rig.let_driver_work().await;
    assert_eq!(rig.status(&second).await.state, State::Queued);
    rig.app.show(&first, Reply::Ended { text: None }).await;
    rig.reaches(&second, State::Running).await;
}

#[tokio::test]
async fn a_followup_can_ask_for_a_missing_report_through_the_pause() {
    let rig = Rig::new(StandIn::responding(|_| Reply::Ended { text: None }));
    let jobs = [rig.start("shop", "1").await, rig.start("shop", "2").await];
    rig.needs(&jobs[1], "no_report").await;
    let again = rig.follow(&jobs[0], "Write the report").await.unwrap();
    rig.app.finish(&again, "completed", "Here").await;
    assert_eq!(chats(&rig), ["Chat 1", "Chat 2", "Chat 1"]);
}

#[tokio::test]
async fn a_retried_followup_stays_in_its_chat_whether_or_not_it_was_sent() {
    let rig = Rig::new(StandIn::slow());
    let first = rig.running("One").await;
    rig.app.finish(&first, "completed", "Done").await;
    rig.app.script([Fault::Prepare(DriverError::MessageTooLong)]);
    let unsent = rig.follow(&first, "Two").await.unwrap();
    rig.failure(&unsent).await;
    let sent = rig.bridge.retry(&unsent).await.unwrap().job_id;
    assert_eq!(rig.reaches(&sent, State::Running).await.parent_job_id, Some(first));
    let last = rig.bridge.retry(&sent).await.unwrap().job_id;
    assert_eq!(rig.reaches(&last, State::Running).await.parent_job_id, Some(sent));
    assert_eq!(chats(&rig), ["Chat 1"; 3]);
}
