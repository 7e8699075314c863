//! Finding a chat again.

use probridge_core::driver::{DriverError, Outgoing};
use serde_json::{Value, json};

use super::chat_of;
use crate::{Case, Rig, cases, followup, new_job};

pub const CASES: &[Case] = cases![
    each_chat_of_the_title_is_tried,
    a_title_that_changed_after_capture_is_no_obstacle,
    a_chat_far_down_the_list_is_reached_by_its_title,
    a_chat_that_the_person_has_written_in_is_refused,
    an_editor_in_the_reply_is_not_the_composer,
    a_long_reply_does_not_hide_its_turn,
    a_chat_that_is_still_replying_is_waited_for,
    a_lost_send_is_found_by_its_id,
    the_search_stops_after_the_recent_chats,
    the_search_stops_at_the_end_of_the_listed_chats,
    a_chat_that_is_slow_to_load_is_not_passed_over,
    the_search_stops_at_a_row_that_opens_no_chat,
];

/// Sends a first message, leaves its chat for the sidebar to find, and gives it with its chat's id.
fn parent_left_behind(rig: &mut Rig, switches: Value) -> (Outgoing, i64) {
    rig.begin(switches);
    let parent = new_job("First.");
    let message = rig.deliver(&parent);
    if rig.in_browser() {
        rig.close_tabs();
        std::fs::remove_file(rig.state_dir().join("window-tabs.json")).unwrap();
    } else {
        rig.page("open", json!({}));
    }
    rig.restart_driver();
    (parent, message.chat)
}

fn each_chat_of_the_title_is_tried(rig: &mut Rig) {
    for locale in ["zh", "en"] {
        let switches = json!({ "title": "Review", "locale": locale });
        let (parent, chat) = parent_left_behind(rig, switches);
        let mentioning = format!("{}\n{}", new_job("Compare with:").text, parent.text);
        for prompt in [mentioning.as_str(), "Something else"] {
            rig.page("addChat", json!({ "title": "Review", "prompt": prompt }));
        }
        assert_eq!(rig.deliver(&followup(&parent, Some("Review"))).chat, chat);
        assert_eq!(rig.state().visits, 3);
    }
}

fn a_title_that_changed_after_capture_is_no_obstacle(rig: &mut Rig) {
    let (parent, chat) = parent_left_behind(rig, json!({ "titleAfterMs": 0 }));
    rig.page("rename", json!({ "id": chat, "title": "Renamed" }));
    rig.page("addChat", json!({ "title": "Task 1", "prompt": "An impostor" }));
    assert_eq!(rig.deliver(&followup(&parent, Some("Task 1"))).chat, chat);
}

fn a_chat_far_down_the_list_is_reached_by_its_title(rig: &mut Rig) {
    let (parent, chat) = parent_left_behind(rig, json!({}));
    rig.page("addChat", json!({ "title": "Newer", "prompt": "Hello", "count": 45 }));
    assert_eq!(rig.deliver(&followup(&parent, Some("Task 1"))).chat, chat);
    assert_eq!(rig.state().visits, 1);
}

fn a_chat_that_the_person_has_written_in_is_refused(rig: &mut Rig) {
    // Scrolled up, the parent's turn is the last one in the tree.
    for scrolled_up in [false, true] {
        let (parent, chat) = parent_left_behind(rig, json!({ "scrolledUp": scrolled_up }));
        let text = format!("What became of {}?", parent.job);
        rig.page("message", json!({ "chat": chat, "text": text, "surface": "person" }));
        assert_eq!(rig.refused(&followup(&parent, Some("Task 1"))), DriverError::ChatNotFound);
    }
}

fn an_editor_in_the_reply_is_not_the_composer(rig: &mut Rig) {
    let switches = json!({ "writingBlock": true, "locale": "es" });
    let (parent, chat) = parent_left_behind(rig, switches);
    assert_eq!(rig.deliver(&followup(&parent, Some("Task 1"))).chat, chat);
}

fn a_long_reply_does_not_hide_its_turn(rig: &mut Rig) {
    let (parent, chat) =
        parent_left_behind(rig, json!({ "reply": "<p>More.</p>".repeat(150), "thoughts": 200 }));
    rig.page("set", json!({ "outcome": "hold" }));
    assert_eq!(rig.deliver(&followup(&parent, Some("Task 1"))).chat, chat);
}

fn a_chat_that_is_still_replying_is_waited_for(rig: &mut Rig) {
    let (parent, chat) = parent_left_behind(rig, json!({ "outcome": "hold" }));
    let next = followup(&parent, Some("Task 1"));
    assert_eq!(rig.refused(&next), DriverError::ReplyInProgress);
    rig.page("reply", json!({ "id": chat, "state": "silent" }));
    assert_eq!(rig.refused(&next), DriverError::ReplyInProgress);
    rig.page("reply", json!({ "id": chat, "state": "approval" }));
    assert_eq!(rig.refused(&next), DriverError::ApprovalNeeded);
    rig.page("reply", json!({ "id": chat, "state": "done" }));
    assert_eq!(rig.deliver(&next).chat, chat);
}

fn a_lost_send_is_found_by_its_id(rig: &mut Rig) {
    let (sent, _) = parent_left_behind(rig, json!({}));
    rig.page("addChat", json!({ "title": "Newer", "prompt": "Hello" }));
    let found = rig.block_on(rig.driver.find_sent(&chat_of(&sent, None)));
    assert_eq!(found, Ok(Some(chat_of(&sent, Some("Task 1")))));
}

fn the_search_stops_after_the_recent_chats(rig: &mut Rig) {
    let (sent, _) = parent_left_behind(rig, json!({}));
    for prompt in ["One", "Two"] {
        rig.page("addChat", json!({ "title": "Newer", "prompt": prompt }));
    }
    let mut is_found_among = |recent: usize| {
        rig.override_profile(&format!("layout.recent_chats = {recent}"));
        let found = rig.block_on(rig.driver.find_sent(&chat_of(&sent, None))).unwrap();
        (found.is_some(), rig.state().visits)
    };
    assert_eq!(is_found_among(2), (false, 2));
    assert_eq!(is_found_among(3), (true, 2 + 3));
}

fn the_search_stops_at_the_end_of_the_listed_chats(rig: &mut Rig) {
    let (parent, chat) = parent_left_behind(rig, json!({}));
    rig.page("addChat", json!({ "title": "Newer", "prompt": "Hello", "count": 50 }));
    let next = followup(&parent, Some("Task 1"));
    rig.override_profile("layout = { listed_chats = 50, recent_chats = 0 }");
    assert_eq!((rig.refused(&next), rig.state().visits), (DriverError::ChatNotFound, 0));
    rig.override_profile("layout = { listed_chats = 51, recent_chats = 0 }");
    assert_eq!(rig.deliver(&next).chat, chat);
}

fn a_chat_that_is_slow_to_load_is_not_passed_over(rig: &mut Rig) {
    let (parent, chat) = parent_left_behind(rig, json!({}));
    rig.page("set", json!({ "loadMs": 5500 }));
    assert_eq!(rig.deliver(&followup(&parent, Some("Task 1"))).chat, chat);
    assert_eq!(rig.state().visits, 1);
}

fn the_search_stops_at_a_row_that_opens_no_chat(rig: &mut Rig) {
    rig.begin(json!({}));
    rig.stage.get().dead_presses = Some(0);
    let error = rig.refused(&followup(&new_job("Long ago."), None));
    assert!(error.to_string().contains("a chat to open from its row"), "{error}");
    assert_eq!(rig.stage.get().dead_presses, Some(1));
}
