//! Finding the right composer.

use probridge_core::Surface;
use probridge_core::driver::{DriverError, Watch};
use serde_json::json;

use crate::{Case, Rig, cases, new_job};

pub const CASES: &[Case] = cases![
    a_new_chat_goes_to_chat_whichever_it_opens_on,
    a_new_chat_that_cannot_leave_work_is_refused,
    quick_chat_is_not_replaced_by_another_surface,
    an_unknown_language_is_an_error_until_the_profile_has_it,
    a_composer_of_unknown_name_is_refused,
    being_signed_out_is_reported,
];

fn a_new_chat_goes_to_chat_whichever_it_opens_on(rig: &mut Rig) {
    for opens_on in ["work", "chat"] {
        rig.begin(json!({ "newChatOpens": opens_on, "mode": "Codex", "writingBlock": true }));
        let chats = [(); 2].map(|()| rig.deliver(&new_job("Look at this.")).chat);
        assert_eq!(chats, [1, 2]);
    }
}

fn a_new_chat_that_cannot_leave_work_is_refused(rig: &mut Rig) {
    rig.begin(json!({ "toggles": false, "ownExchanges": 1 }));
    let error = rig.refused(&new_job("Look.")).to_string();
    assert!(error.contains("Ask ChatGPT") && error.contains("Work with ChatGPT"), "{error}");
    assert!(rig.in_browser() || rig.state().chat == Some(super::OWN_CHAT));
}

fn quick_chat_is_not_replaced_by_another_surface(rig: &mut Rig) {
    rig.begin(json!({}));
    let mut outgoing = new_job("Look.");
    outgoing.target.surface = Surface::QuickChat;
    assert!(matches!(rig.refused(&outgoing), DriverError::SurfaceUnavailable { .. }));
}

fn an_unknown_language_is_an_error_until_the_profile_has_it(rig: &mut Rig) {
    rig.begin(json!({ "locale": "backwards", "newChatOpens": "chat" }));
    let error = rig.refused(&new_job("Look.")).to_string();
    assert!(error.contains("labels.picker") && error.contains("ledom TPGtahC tceleS"), "{error}");

    rig.override_profile("labels.send = 'dneS'");
    let error = rig.refused(&new_job("Look."));
    assert!(matches!(error, DriverError::InvalidProfile { .. }), "{error}");

    rig.override_profile(
        "[labels]
         picker.backwards = 'ledom TPGtahC tceleS'
         select_model.backwards = 'ledom tceleS'
         power_position.backwards = '.{total} fo {position} ,{value}'
         power.backwards = 'rewoP'
         main_composer.backwards = 'TPGtahC ksA'
         send.backwards = 'dneS'
         copy_message.backwards = 'egassem ypoC'",
    );
    rig.deliver(&new_job("Look."));
}

fn a_composer_of_unknown_name_is_refused(rig: &mut Rig) {
    rig.begin(json!({ "locale": "es", "newChatOpens": "chat" }));
    rig.override_profile("");
    let error = rig.refused(&new_job("Look.")).to_string();
    assert!(error.contains("labels.main_composer") && error.contains("Pregunta a"), "{error}");
}

fn being_signed_out_is_reported(rig: &mut Rig) {
    rig.begin(json!({ "signedOut": true, "locale": "es" }));
    assert_eq!(rig.refused(&new_job("Look.")), DriverError::SignedOut);
    let chat = super::chat_of(&new_job("Sent before."), None);
    let watch = Watch { chat, revisit: true, read_reply: false };
    assert_eq!(rig.block_on(rig.driver.observe(&watch)), Err(DriverError::SignedOut));
}
