//! Finding a chat again.

use probridge_core::driver::{DriverError, Outgoing};
use serde_json::{Value, json};

use super::{chat_of, followup};
use crate::{Case, Rig, cases, new_job};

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
    the_search_stops_at_a_row_that_opens_no_chat,
];

/// Sends a first message, moves away from its chat, and gives it with its chat's id.
fn parent_left_behind(rig: &mut Rig, switches: Value) -> (Outgoing, i64) {
    rig.begin(switches);
    let parent = new_job("First.");
    let message = rig.deliver(&parent);
    rig.page("open", json!({ "surface": message.surface }));
    rig.restart_driver();
    (parent, message.chat)
}

fn each_chat_of_the_title_is_tried(rig: &mut Rig) {
    for (quick_chat, headings, locale) in [(true, false, "zh"), (false, true, "en")] {
        let switches = json!({ "title": "Review", "quickChat": quick_chat, "headings": headings, "locale": locale });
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
    for quick_chat in [true, false] {
        let (parent, chat) =
            parent_left_behind(rig, json!({ "quickChat": quick_chat, "titleAfterMs": 0 }));
        rig.page("rename", json!({ "id": chat, "title": "Renamed" }));
        rig.page("addChat", json!({ "title": "Task 1", "prompt": "An impostor" }));
        assert_eq!(rig.deliver(&followup(&parent, Some("Task 1"))).chat, chat);
    }
}

fn a_chat_far_down_the_list_is_reached_by_its_title(rig: &mut Rig) {
    for quick_chat in [true, false] {
        let (parent, chat) = parent_left_behind(rig, json!({ "quickChat": quick_chat }));
        rig.page("addChat", json!({ "title": "Newer", "prompt": "Hello", "count": 45 }));
        assert_eq!(rig.deliver(&followup(&parent, Some("Task 1"))).chat, chat);
        assert_eq!(rig.state().visits, 1);
    }
}

fn a_chat_that_the_person_has_written_in_is_refused(rig: &mut Rig) {
    // Scrolled up, the parent's turn is the last one in the tree.
    for scrolled_up in [false, true] {
        let (parent, chat) = parent_left_behind(rig, json!({ "scrolledUp": scrolled_up }));
        rig.page("write", json!({ "id": chat, "text": format!("What became of {}?", parent.job) }));
        assert_eq!(rig.refused(&followup(&parent, Some("Task 1"))), DriverError::ChatNotFound);
    }
}

fn an_editor_in_the_reply_is_not_the_composer(rig: &mut Rig) {
    let switches = json!({ "writingBlock": true, "quickChat": false, "locale": "es" });
    let (parent, chat) = parent_left_behind(rig, switches);
    assert_eq!(rig.deliver(&followup(&parent, Some("Task 1"))).chat, chat);
}

fn a_long_reply_does_not_hide_its_turn(rig: &mut Rig) {
    let (parent, chat) = parent_left_behind(rig, json!({ "reply": "<p>More.</p>".repeat(150) }));
    rig.page("set", json!({ "outcome": "hold" }));
    assert_eq!(rig.deliver(&followup(&parent, Some("Task 1"))).chat, chat);
}

fn a_chat_that_is_still_replying_is_waited_for(rig: &mut Rig) {
    let (parent, chat) = parent_left_behind(rig, json!({ "outcome": "hold" }));
    let next = followup(&parent, Some("Task 1"));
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
    for quick_chat in [true, false] {
        let (sent, _) = parent_left_behind(rig, json!({ "quickChat": quick_chat }));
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
}

fn the_search_stops_at_the_end_of_the_listed_chats(rig: &mut Rig) {
    let (parent, chat) = parent_left_behind(rig, json!({ "quickChat": false }));
    rig.page("addChat", json!({ "title": "Newer", "prompt": "Hello", "count": 50 }));
    let next = followup(&parent, Some("Task 1"));
    rig.override_profile("layout = { listed_chats = 50, recent_chats = 0 }");
    assert_eq!((rig.refused(&next), rig.state().visits), (DriverError::ChatNotFound, 0));
    rig.override_profile("layout = { listed_chats = 51, recent_chats = 0 }");
    assert_eq!(rig.deliver(&next).chat, chat);
}

fn the_search_stops_at_a_row_that_opens_no_chat(rig: &mut Rig) {
    rig.begin(json!({ "quickChat": false }));
    rig.stage.get().dead_presses = Some(0);
    let error = rig.refused(&followup(&new_job("Long ago."), None));
    assert!(error.to_string().contains("a chat to open from its row"), "{error}");
    assert_eq!(rig.stage.get().dead_presses, Some(1));
}
