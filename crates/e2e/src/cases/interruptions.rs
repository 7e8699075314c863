//! Losing the app or the screen after each action of a send.

use probridge_core::driver::SendOutcome;
use serde_json::json;

use super::chat_of;
use crate::faults::Fault;
use crate::{Case, Rig, cases, new_job};

pub const CASES: &[Case] = cases![the_app_quits_at_each_step];
pub const IN_THE_APP: &[Case] = cases![
    the_window_goes_off_screen_at_each_step,
    the_screen_locks_at_each_step,
    the_person_starts_typing_at_each_step,
    a_mode_menu_that_was_left_open_is_no_obstacle,
];
pub const IN_A_BROWSER: &[Case] =
    cases![the_tab_is_closed_at_each_step, the_page_is_reloaded_at_each_step];

fn the_tab_is_closed_at_each_step(rig: &mut Rig) {
    at_each_step(rig, Fault::CloseTabs, None);
}

fn the_page_is_reloaded_at_each_step(rig: &mut Rig) {
    at_each_step(rig, Fault::ReloadTabs, None);
}

fn the_app_quits_at_each_step(rig: &mut Rig) {
    at_each_step(rig, Fault::Quit, None);
}

fn the_window_goes_off_screen_at_each_step(rig: &mut Rig) {
    at_each_step(rig, Fault::OffScreen, Some("window_hidden"));
}

fn the_screen_locks_at_each_step(rig: &mut Rig) {
    at_each_step(rig, Fault::Lock, Some("screen_locked"));
}

fn the_person_starts_typing_at_each_step(rig: &mut Rig) {
    at_each_step(rig, Fault::Person, Some("person_active"));
}

fn a_mode_menu_that_was_left_open_is_no_obstacle(rig: &mut Rig) {
    rig.begin(json!({ "mode": "Codex" }));
    rig.stage.get().cue = Some((1, Fault::Lock));
    let outgoing = new_job("Whatever happens.");
    rig.refused(&outgoing);
    rig.recover();
    assert!(rig.state().menu_open);
    rig.deliver(&outgoing);
    assert_eq!(rig.state().mode, "Codex");
}

/// Interrupts one send after each action in turn, until a send has fewer actions than that. Each
/// is then carried on as the engine would.
fn at_each_step(rig: &mut Rig, fault: Fault, code: Option<&str>) {
    for step in 1.. {
        // The newest model and two stops, since more would only repeat the same actions.
        rig.begin(json!({ "efforts": ["High", "Pro"], "startsWith": 0, "oldChats": 0 }));
        rig.stage.get().cue = Some((step, fault));
        let outgoing = new_job("Whatever happens.");
        let outcome = rig.attempt(&outgoing);
        if rig.stage.get().cue.is_some() {
            assert!(step > 8 && rig.received(&outgoing).is_some(), "step {step}: {outcome:?}");
            return;
        }
        assert_eq!(rig.stage.get().blind_actions, 0, "step {step}");
        rig.recover();

        let arrived = rig.received(&outgoing).is_some();
        match outcome {
            SendOutcome::Landed { .. } => assert!(arrived),
            SendOutcome::NotLanded(error) => {
                assert!(!arrived, "step {step}: {error}");
                assert!(
                    code.is_none_or(|code| code == <&str>::from(&error)),
                    "step {step}: {error}"
                );
                assert_eq!(rig.deliver(&outgoing).model.as_deref(), Some("6.2"));
            }
            SendOutcome::Unknown(_) => {
                let found = rig.block_on(rig.driver.find_sent(&chat_of(&outgoing, None))).unwrap();
                assert_eq!(found.is_some(), arrived, "step {step}");
            }
        }
    }
}
