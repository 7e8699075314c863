//! Sharing the window with the person at the keyboard.

use probridge_core::driver::{DriverError, Reply, SendOutcome};
use serde_json::json;

use super::{OWN_CHAT, chat_of};
use crate::faults::Fault;
use crate::{Case, Rig, cases, new_job};

pub const CASES: &[Case] = cases![
    a_message_that_they_edit_becomes_their_draft,
    a_message_that_they_send_is_not_sent_again,
    a_message_that_they_send_first_is_not_verified,
    a_vanished_message_that_they_sent_out_of_reach_is_in_doubt,
    a_vanished_message_that_they_cleared_goes_on_their_word,
    a_vanished_message_that_the_app_lost_is_filled_again,
];
pub const IN_THE_APP: &[Case] = cases![
    a_draft_is_never_overwritten,
    taking_a_message_back_waits_until_they_pause,
    nothing_is_touched_while_they_type,
    their_mode_and_thread_are_put_back,
    their_chat_is_told_from_another_of_its_title,
    watching_never_flips_between_chats,
];

fn a_draft_is_never_overwritten(rig: &mut Rig) {
    for switches in [json!({}), json!({ "ownExchanges": 1 }), json!({ "mode": "Codex" })] {
        rig.begin(switches);
        rig.page("type", json!({ "text": "half a thought" }));
        assert_eq!(rig.refused(&new_job("Later.")), DriverError::DraftPresent);
        assert_eq!(rig.state().drafts, ["half a thought"]);
        assert_eq!(rig.stage.get().actions, 0);
    }
}

fn a_message_that_they_edit_becomes_their_draft(rig: &mut Rig) {
    rig.begin(json!({}));
    let outgoing = new_job("As prepared.");
    rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
    let edited = format!("{} And this.", outgoing.text);
    rig.page("type", json!({ "text": edited }));
    rig.block_on(rig.driver.release());
    rig.restart_driver();
    assert_eq!(rig.attempt(&outgoing), SendOutcome::NotLanded(DriverError::DraftPresent));
    assert_eq!(rig.refused(&new_job("The next.")), DriverError::DraftPresent);
    assert_eq!(rig.state().drafts, [edited]);
}

fn a_message_that_they_send_is_not_sent_again(rig: &mut Rig) {
    rig.begin(json!({}));
    let outgoing = new_job("Once.");
    rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
    rig.page("pressSend", json!({}));
    rig.page("open", json!({ "id": OWN_CHAT }));
    rig.restart_driver();
    assert!(matches!(rig.refused(&outgoing), DriverError::AlreadySent { .. }));
    assert!(rig.received(&outgoing).is_some());
    assert!(rig.in_browser() || rig.state().chat == Some(OWN_CHAT));
}

fn a_message_that_they_send_first_is_not_verified(rig: &mut Rig) {
    rig.begin(json!({}));
    let outgoing = new_job("Once.");
    rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
    rig.page("pressSend", json!({}));
    let outcome = rig.block_on(rig.driver.send(&outgoing));
    assert!(
        matches!(outcome, SendOutcome::Unknown(DriverError::AlreadySent { .. })),
        "{outcome:?}"
    );
    assert!(rig.received(&outgoing).is_some());
}

/// Ends an attempt with its message left in the person's reach. In the app they start typing. In
/// a browser, where that cannot be seen, the daemon dies.
fn interrupt(rig: &mut Rig) {
    if rig.in_browser() {
        return rig.restart_driver();
    }
    rig.stage.get().active = Some(Fault::Person);
    rig.block_on(rig.driver.release());
    rig.recover();
}

fn a_vanished_message_that_they_sent_out_of_reach_is_in_doubt(rig: &mut Rig) {
    rig.begin(json!({}));
    rig.override_profile("layout.recent_chats = 1");
    let outgoing = new_job("Once.");
    rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
    rig.page("pressSend", json!({}));
    rig.page("open", json!({}));
    rig.page("addChat", json!({ "title": "Newer", "prompt": "Hello" }));
    interrupt(rig);
    // The doubt stands until the engine has taken it over, whichever process dies first.
    for _ in 0..2 {
        assert_eq!(rig.refused(&outgoing), DriverError::MaybeSent);
        rig.restart_driver();
    }
    let state = rig.state();
    assert_eq!((state.presses, state.drafts), (vec!["send".into()], vec![]));
}

fn a_vanished_message_that_they_cleared_goes_on_their_word(rig: &mut Rig) {
    rig.begin(json!({ "oldChats": 0 }));
    let outgoing = new_job("Once.");
    rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
    interrupt(rig);
    rig.page("type", json!({ "text": "" }));
    assert_eq!(rig.refused(&outgoing), DriverError::MaybeSent);
    assert_eq!(rig.block_on(rig.driver.find_sent(&chat_of(&outgoing, None))), Ok(None));
    rig.block_on(rig.driver.release());
    assert!(rig.state().presses.is_empty());
    // As after `resolve --not-sent`.
    rig.deliver(&outgoing);
}

fn a_vanished_message_that_the_app_lost_is_filled_again(rig: &mut Rig) {
    for quits in [false, true] {
        rig.begin(json!({ "oldChats": 0 }));
        let outgoing = new_job("Once.");
        rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
        if quits {
            rig.quit_browser();
        } else if rig.in_browser() {
            rig.close_tabs();
        } else {
            rig.page("relaunch", json!({}));
        }
        rig.block_on(rig.driver.release());
        rig.recover();
        rig.deliver(&outgoing);
        assert!(rig.in_browser() || rig.state().visits > 0, "it was looked for first");
    }
}

fn taking_a_message_back_waits_until_they_pause(rig: &mut Rig) {
    rig.begin(json!({}));
    rig.block_on(rig.driver.prepare(&new_job("Later."))).unwrap();
    rig.stage.get().active = Some(Fault::Person);
    let actions = rig.stage.get().actions;
    rig.block_on(rig.driver.release());
    assert_eq!((rig.stage.get().actions, rig.state().drafts.len()), (actions, 1));

    rig.recover();
    rig.block_on(rig.driver.release());
    assert_eq!(rig.state().drafts, [""; 0]);
}

fn nothing_is_touched_while_they_type(rig: &mut Rig) {
    rig.begin(json!({}));
    rig.stage.get().active = Some(Fault::Person);
    assert_eq!(rig.refused(&new_job("Later.")), DriverError::PersonActive);
    assert_eq!(rig.stage.get().actions, 0);
}

fn their_mode_and_thread_are_put_back(rig: &mut Rig) {
    rig.begin(json!({ "mode": "Codex" }));
    let before = rig.state().chat;
    let outgoing = new_job("Meanwhile.");
    assert_eq!(rig.deliver(&outgoing).surface, "chat");
    let state = rig.state();
    assert_eq!((state.mode.as_str(), state.chat), ("Codex", before));
    // The title was noted on the way out.
    assert_eq!(rig.observe(&outgoing.job, false).title.as_deref(), Some("Task 1"));
}

fn their_chat_is_told_from_another_of_its_title(rig: &mut Rig) {
    rig.begin(json!({ "ownExchanges": 9, "title": "Private plans" }));
    rig.deliver(&new_job("Meanwhile."));
    assert_eq!(rig.state().chat, Some(OWN_CHAT));
}

fn watching_never_flips_between_chats(rig: &mut Rig) {
    rig.begin(json!({ "outcome": "approval" }));
    let outgoing = new_job("Write a file.");
    rig.deliver(&outgoing);
    rig.page("open", json!({ "id": OWN_CHAT }));
    let actions = rig.stage.get().actions;
    assert_eq!(rig.observe(&outgoing.job, false).reply, Reply::Hidden);
    assert_eq!(rig.stage.get().actions, actions);

    assert_eq!(rig.observe(&outgoing.job, true).reply, Reply::AwaitingApproval);
    let state = rig.state();
    assert_eq!((state.chat, state.presses), (Some(OWN_CHAT), vec!["send".into()]));
}
