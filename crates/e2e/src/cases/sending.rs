//! The composer, and the one press of Send.

use probridge_core::driver::{DriverError, SendOutcome};
use serde_json::json;

use super::chat_of;
use crate::faults::Fault;
use crate::{Case, Rig, cases, new_job};

pub const CASES: &[Case] = cases![
    awkward_text_arrives_as_it_was,
    the_longest_message_does_not_become_an_attachment,
    a_draft_that_stays_after_sending_is_cleared_not_resent,
    a_press_that_times_out_but_landed_counts_as_sent,
    a_press_that_does_nothing_is_not_repeated,
    a_message_that_shows_late_is_waited_for,
    a_limit_is_certain_but_an_error_is_not,
    a_change_between_prepare_and_send_stops_the_send,
    a_message_left_by_a_crash_is_replaced,
    a_message_that_is_already_in_the_chat_is_not_sent_again,
];

fn awkward_text_arrives_as_it_was(rig: &mut Rig) {
    rig.begin(json!({}));
    rig.deliver(&new_job(
        "One\n\n\nafter blank lines\n```rust\nfn main() {\n\tlet a  =  \"<b>&amp;</b>\";\n    x\n}\n```\n\
         - not a list\n请审查这段代码 👩‍💻🎉\nthe end\n",
    ));
}

fn the_longest_message_does_not_become_an_attachment(rig: &mut Rig) {
    rig.begin(json!({}));
    let lines = (0..300).map(|line| format!("{line:04} {}🙂\n\n", "x".repeat(190)));
    rig.deliver(&new_job(&lines.collect::<String>()));
    assert_eq!(rig.state().presses, ["send"]);
}

fn a_draft_that_stays_after_sending_is_cleared_not_resent(rig: &mut Rig) {
    rig.begin(json!({ "send": "draftStays" }));
    rig.deliver(&new_job("Once."));
    let state = rig.state();
    assert_eq!((state.presses, state.drafts), (vec!["send".into()], vec![]));
}

fn a_press_that_times_out_but_landed_counts_as_sent(rig: &mut Rig) {
    rig.begin(json!({}));
    let outgoing = new_job("Once.");
    rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
    let next = rig.stage.get().actions + 1;
    rig.stage.get().cue = Some((next, Fault::Timeout));
    let outcome = rig.block_on(rig.driver.send(&outgoing));
    assert!(matches!(outcome, SendOutcome::Landed { .. }), "{outcome:?}");
    assert!(rig.stage.get().cue.is_none() && rig.received(&outgoing).is_some());
}

fn a_press_that_does_nothing_is_not_repeated(rig: &mut Rig) {
    rig.begin(json!({ "send": "ignored" }));
    let outgoing = new_job("Once.");
    rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
    assert!(matches!(rig.block_on(rig.driver.send(&outgoing)), SendOutcome::Unknown(_)));
    assert!(matches!(rig.block_on(rig.driver.send(&outgoing)), SendOutcome::NotLanded(_)));
    rig.block_on(rig.driver.release());
    assert_eq!(rig.block_on(rig.driver.find_sent(&chat_of(&outgoing, None))), Ok(None));
    let state = rig.state();
    assert_eq!((state.presses, state.drafts), (vec!["send".into()], vec![]));
}

fn a_message_that_shows_late_is_waited_for(rig: &mut Rig) {
    rig.begin(json!({ "send": "late" }));
    rig.deliver(&new_job("Once."));
    assert_eq!(rig.state().presses, ["send"]);
}

fn a_limit_is_certain_but_an_error_is_not(rig: &mut Rig) {
    let limit = DriverError::UsageLimit { notice: "Messages limit reached".into() };
    rig.begin(json!({ "banner": "Messages limit reached" }));
    assert_eq!(rig.refused(&new_job("Wait.")), limit);

    let notice = "Suspicious activity detected. Try again later.";
    rig.begin(json!({ "banner": notice }));
    assert_eq!(
        rig.refused(&new_job("Wait.")),
        DriverError::SuspiciousActivity { notice: notice.into() }
    );

    rig.begin(json!({ "send": "limit" }));
    assert_eq!(rig.attempt(&new_job("Wait.")), SendOutcome::NotLanded(limit));

    rig.begin(json!({ "send": "error" }));
    let error = DriverError::AppError { notice: "Could not send this ChatGPT message".into() };
    assert_eq!(rig.attempt(&new_job("Maybe.")), SendOutcome::Unknown(error));
}

fn a_change_between_prepare_and_send_stops_the_send(rig: &mut Rig) {
    let outgoing = new_job("As prepared.");
    let edited = json!({ "text": "Mine now" });
    let moved = json!({ "id": super::OWN_CHAT });
    for (command, arguments) in [("type", edited), ("open", moved)] {
        rig.begin(json!({}));
        rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
        rig.page(command, arguments);
        let outcome = rig.block_on(rig.driver.send(&outgoing));
        assert!(matches!(outcome, SendOutcome::NotLanded(_)), "{outcome:?}");
        rig.block_on(rig.driver.release());
        let state = rig.state();
        assert!(state.presses.is_empty());
        assert_eq!(state.drafts == ["Mine now"], command == "type");
    }
}

fn a_message_left_by_a_crash_is_replaced(rig: &mut Rig) {
    rig.begin(json!({}));
    rig.block_on(rig.driver.prepare(&new_job("Abandoned."))).unwrap();
    rig.restart_driver();
    rig.deliver(&new_job("The next."));
    assert_eq!(rig.state().messages.len(), 1);
}

fn a_message_that_is_already_in_the_chat_is_not_sent_again(rig: &mut Rig) {
    rig.begin(json!({}));
    let outgoing = new_job("Once.");
    rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
    rig.page("pressSend", json!({}));
    rig.restart_driver();
    assert!(matches!(rig.refused(&outgoing), DriverError::AlreadySent { .. }));
}
