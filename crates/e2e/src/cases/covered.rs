//! The app behind another window, which is the usual layout.

use probridge_core::driver::{DriverError, Remedy, Reply};
use serde_json::json;

use super::OWN_CHAT;
use crate::faults::Cover;
use crate::{Case, Rig, cases, new_job};

pub const CASES: &[Case] = cases![
    keys_that_the_background_ignores_are_sent_in_front,
    an_approval_behind_a_covering_window_is_seen_on_a_revisit,
    typing_in_the_covering_window_spends_no_attempt,
    a_rehearsal_waits_out_the_key_that_started_it,
];

fn keys_that_the_background_ignores_are_sent_in_front(rig: &mut Rig) {
    rig.begin(json!({}));
    rig.stage.get().in_background = true;
    rig.restart_driver();
    rig.deliver(&new_job("Think."));
}

fn an_approval_behind_a_covering_window_is_seen_on_a_revisit(rig: &mut Rig) {
    rig.begin(json!({ "outcome": "hold" }));
    let outgoing = new_job("Write a file.");
    let id = rig.deliver(&outgoing).chat;
    rig.stage.get().cover = Some(Cover::Reported);
    assert_eq!(rig.observe(&outgoing.job, false).reply, Reply::Hidden);
    rig.page("reply", json!({ "id": id, "state": "approval" }));
    assert_eq!(rig.observe(&outgoing.job, true).reply, Reply::AwaitingApproval);
}

fn typing_in_the_covering_window_spends_no_attempt(rig: &mut Rig) {
    for cover in [Cover::Reported, Cover::Unreported] {
        rig.begin(json!({ "ownExchanges": 1 }));
        (rig.stage.get().cover, rig.stage.get().typing_elsewhere) = (Some(cover), true);
        let outgoing = new_job("Later.");
        let error = rig.refused(&outgoing);
        assert_eq!((error.remedy(), error), (Remedy::Wait, DriverError::PersonActive));
        rig.page("open", json!({ "id": OWN_CHAT }));
        rig.stage.get().typing_elsewhere = false;
        rig.deliver(&outgoing);
    }
}

fn a_rehearsal_waits_out_the_key_that_started_it(rig: &mut Rig) {
    rig.begin(json!({ "models": ["6"], "startsWith": 0, "efforts": ["High", "Pro"] }));
    let stage = rig.stage.clone();
    (stage.get().cover, stage.get().typing_elsewhere) = (Some(Cover::Reported), true);
    let typist = std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_secs(1));
        stage.get().typing_elsewhere = false;
    });
    assert_eq!(rig.block_on(rig.driver.rehearse(&new_job("Only a rehearsal."))).failed, None);
    rig.block_on(rig.driver.release());
    typist.join().unwrap();
}
