//! Working in a browser's tabs.

use probridge_core::driver::{DriverError, Outgoing, Reply, SendOutcome};
use serde_json::json;

use super::OWN_CHAT;
use crate::{Case, File, Rig, cases, eventually, followup, new_job};

pub const CASES: &[Case] = cases![
    the_persons_tab_is_never_touched_and_keeps_the_front,
    a_chat_is_reopened_by_its_address_even_after_a_restart,
    a_deleted_chat_is_not_taken_for_a_new_one,
    each_running_job_is_watched_in_its_own_tab,
    tabs_are_closed_once_they_are_done_with,
    a_tab_that_the_person_takes_over_is_left_to_them,
    a_draft_that_the_site_restores_is_kept,
    a_challenge_goes_to_the_person_in_one_tab,
    a_chat_that_the_person_starts_after_a_challenge_is_not_closed,
    a_followup_sees_turns_that_were_added_elsewhere,
    a_reload_just_before_send_does_not_lose_the_model,
    files_finish_uploading_before_send,
    an_upload_that_never_finishes_sends_nothing,
];

fn open_tabs(rig: &Rig) -> usize {
    rig.with_browser(|browser| browser.tabs(false).len())
}

fn await_tabs(rig: &Rig, count: usize) {
    eventually(&format!("{count} tabs"), || (open_tabs(rig) == count).then_some(()));
}

fn the_persons_tab_is_never_touched_and_keeps_the_front(rig: &mut Rig) {
    rig.begin(json!({}));
    let parent = new_job("One.");
    rig.deliver(&parent);
    rig.close_tabs();
    rig.deliver(&followup(&parent, None));
    rig.block_on(rig.driver.inspect()).unwrap();
    assert_eq!(rig.state().disturbances, [""; 0]);
    let theirs = rig.with_browser(|browser| browser.tabs(true));
    assert!(!theirs.is_empty() && theirs.iter().all(|tab| tab["attached"] == false), "{theirs:?}");
}

fn a_chat_is_reopened_by_its_address_even_after_a_restart(rig: &mut Rig) {
    rig.begin(json!({ "sidebar": false }));
    let parent = new_job("One.");
    let chat = rig.deliver(&parent).chat;
    rig.quit_browser();
    rig.recover();
    rig.restart_driver();
    rig.page("set", json!({ "loadMs": 5500 }));
    assert_eq!(rig.observe(&parent.job, false).reply, Reply::Hidden);
    assert_eq!((rig.deliver(&followup(&parent, None)).chat, rig.state().visits), (chat, 0));
}

fn a_deleted_chat_is_not_taken_for_a_new_one(rig: &mut Rig) {
    rig.begin(json!({ "newChatOpens": "chat" }));
    let parent = new_job("One.");
    let id = rig.deliver(&parent).chat;
    rig.close_tabs();
    rig.page("delete", json!({ "id": id }));
    assert_eq!(rig.refused(&followup(&parent, None)), DriverError::ChatNotFound);
    await_tabs(rig, 0);
}

fn each_running_job_is_watched_in_its_own_tab(rig: &mut Rig) {
    rig.begin(json!({ "outcome": "hold" }));
    let jobs = [new_job("One."), new_job("Two.")];
    let chats = jobs.each_ref().map(|job| rig.deliver(job).chat);
    rig.page("reply", json!({ "id": chats[0], "state": "approval" }));
    rig.restart_driver();
    let replies = jobs.each_ref().map(|it| rig.observe(&it.job, false).reply);
    assert_eq!(replies, [Reply::AwaitingApproval, Reply::Responding]);

    rig.close_tabs();
    assert_eq!(rig.observe(&jobs[0].job, true).reply, Reply::AwaitingApproval);
    await_tabs(rig, 1);
}

fn tabs_are_closed_once_they_are_done_with(rig: &mut Rig) {
    rig.begin(json!({ "outcome": "hold" }));
    let running = new_job("Slow.");
    rig.deliver(&running);
    rig.page("set", json!({ "outcome": "finish" }));
    for _ in 0..4 {
        let outgoing = new_job("Quick.");
        rig.deliver(&outgoing);
        rig.outcome(&outgoing.job);
    }
    let mut unknown = new_job("Never.");
    unknown.target.model = "4".into();
    rig.refused(&unknown);
    await_tabs(rig, 3);
    assert_eq!(rig.observe(&running.job, false).reply, Reply::Responding);
}

fn a_tab_that_the_person_takes_over_is_left_to_them(rig: &mut Rig) {
    for (command, chatgpt_tabs) in [("open", 2), ("leave", 1)] {
        rig.begin(json!({}));
        let theirs = |rig: &Rig| rig.with_browser(|browser| browser.tabs(true));
        let before = theirs(rig).len();
        let parent = new_job("One.");
        let chat = rig.deliver(&parent).chat;
        rig.page(command, json!({ "id": OWN_CHAT }));
        eventually("them to move on", || {
            let has_left = theirs(rig).len() > before || rig.state().chat == Some(OWN_CHAT);
            has_left.then_some(())
        });
        assert_eq!(rig.observe(&parent.job, false).reply, Reply::Hidden);
        assert_eq!(rig.deliver(&followup(&parent, None)).chat, chat);
        assert_eq!(open_tabs(rig), chatgpt_tabs);
        assert!(theirs(rig).iter().all(|tab| tab["attached"] == false));
    }
}

fn a_draft_that_the_site_restores_is_kept(rig: &mut Rig) {
    rig.begin(json!({}));
    rig.deliver(&new_job("One."));
    rig.page("open", json!({}));
    rig.page("type", json!({ "text": "half a thought" }));
    for _ in 0..2 {
        assert_eq!(rig.refused(&new_job("Later.")), DriverError::DraftPresent);
    }
    await_tabs(rig, 1);
    assert_eq!(rig.state().drafts, ["half a thought"]);
    rig.page("type", json!({ "text": "" }));
    rig.deliver(&new_job("Now."));
}

fn a_challenge_goes_to_the_person_in_one_tab(rig: &mut Rig) {
    rig.begin(json!({ "challenge": true }));
    let outgoing = new_job("Later.");
    for _ in 0..2 {
        assert_eq!(rig.refused(&outgoing), DriverError::Challenge);
    }
    assert_eq!((open_tabs(rig), rig.stage.get().actions), (1, 0));
    rig.page("set", json!({ "challenge": false }));
    rig.deliver(&outgoing);
    await_tabs(rig, 1);
}

fn a_chat_that_the_person_starts_after_a_challenge_is_not_closed(rig: &mut Rig) {
    rig.begin(json!({ "challenge": true }));
    let outgoing = new_job("Later.");
    rig.refused(&outgoing);
    rig.page("set", json!({ "challenge": false }));
    rig.page("open", json!({ "id": OWN_CHAT }));
    rig.deliver(&outgoing);
    let tabs = rig.with_browser(|browser| browser.tabs(false));
    assert_eq!((tabs.len(), tabs.iter().filter(|tab| tab["attached"] == false).count()), (2, 1));
}

fn a_followup_sees_turns_that_were_added_elsewhere(rig: &mut Rig) {
    rig.begin(json!({}));
    let parent = new_job("One.");
    let chat = rig.deliver(&parent).chat;
    rig.outcome(&parent.job);
    // The open tab is not told.
    rig.site.log("message", json!({ "chat": chat, "text": "From my phone", "surface": "person" }));
    assert_eq!(rig.refused(&followup(&parent, None)), DriverError::ChatNotFound);
    await_tabs(rig, 0);
}

fn a_reload_just_before_send_does_not_lose_the_model(rig: &mut Rig) {
    rig.begin(json!({ "newChatOpens": "chat" }));
    let outgoing = new_job("Once.");
    rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
    rig.reload_tabs();
    eventually("the draft to be back", || (rig.state().drafts.len() == 1).then_some(()));
    let outcome = rig.block_on(rig.driver.send(&outgoing));
    let model = rig.received(&outgoing).and_then(|message| message.model);
    assert!(
        model.as_deref() == Some("6.2") || matches!(outcome, SendOutcome::NotLanded(_)),
        "{model:?}"
    );
}

fn with_files(rig: &Rig, outgoing: Outgoing, files: &[(&str, usize)]) -> Outgoing {
    let write = |(name, size): &(&str, usize)| {
        let path = rig.state_dir().join(name);
        std::fs::write(&path, vec![b'x'; *size]).map(|()| path).unwrap()
    };
    Outgoing { uploads: files.iter().map(write).collect(), ..outgoing }
}

fn files_finish_uploading_before_send(rig: &mut Rig) {
    rig.begin(json!({ "uploadMs": 1500 }));
    let files = [("task.brief.md", 200_000), ("1-图 a.png", 10)];
    let expected = files.map(|(name, size)| File { name: name.into(), size });
    let parent = with_files(rig, new_job("See these."), &files);
    assert_eq!(rig.deliver(&parent).files, expected);

    // Found through the sidebar, the chat has an earlier page with its own form mounted before it.
    rig.close_tabs();
    std::fs::remove_file(rig.state_dir().join("window-tabs.json")).unwrap();
    rig.restart_driver();
    assert_eq!(
        rig.deliver(&with_files(rig, followup(&parent, None), &files[1..])).files,
        expected[1..]
    );
}

fn an_upload_that_never_finishes_sends_nothing(rig: &mut Rig) {
    rig.begin(json!({ "uploadMs": 600_000 }));
    rig.override_profile("wait_ms.upload = 1000");
    let outgoing = with_files(rig, new_job("See this."), &[("a.pdf", 10)]);
    let error = rig.refused(&outgoing).to_string();
    assert!(error.contains("still uploading"), "{error}");
    await_tabs(rig, 0);
    rig.page("set", json!({ "uploadMs": 0 }));
    assert!(matches!(rig.attempt(&outgoing), SendOutcome::Landed { .. }));
    assert_eq!(rig.received(&outgoing).unwrap().files.len(), 1);
}
