//! Finding the right composer.

use probridge_core::Surface;
use probridge_core::driver::{DriverError, Outgoing, Watch};
use serde_json::json;

use crate::{Case, Rig, cases, new_job};

pub const CASES: &[Case] = cases![
    quick_chat_is_used_though_the_work_composer_comes_first,
    the_main_chat_is_used_where_there_is_no_quick_chat,
    the_shortcut_opens_quick_chat_when_the_sidebar_is_hidden,
    a_shortcut_that_opens_another_surface_sends_nothing_to_work,
    a_new_chat_that_opens_work_is_refused,
    an_unknown_language_is_an_error_until_the_profile_has_it,
    a_main_composer_of_unknown_name_is_refused,
    a_signed_out_app_is_reported,
];

fn on(surface: Surface) -> Outgoing {
    let mut outgoing = new_job("Look at this.");
    outgoing.target.surface = surface;
    outgoing
}

fn quick_chat_is_used_though_the_work_composer_comes_first(rig: &mut Rig) {
    rig.begin(json!({ "mode": "Codex", "writingBlock": true }));
    let first = rig.deliver(&on(Surface::Auto));
    let second = rig.deliver(&on(Surface::QuickChat));
    assert_eq!([first.surface, second.surface], ["panel", "panel"]);
    assert_ne!(first.chat, second.chat);
}

fn the_main_chat_is_used_where_there_is_no_quick_chat(rig: &mut Rig) {
    rig.begin(json!({ "quickChat": false }));
    assert_eq!(rig.deliver(&on(Surface::Auto)).surface, "main");
    let error = rig.refused(&on(Surface::QuickChat));
    assert!(matches!(error, DriverError::SurfaceUnavailable { .. }), "{error}");

    rig.begin(json!({}));
    assert_eq!(rig.deliver(&on(Surface::Main)).surface, "main");
}

fn the_shortcut_opens_quick_chat_when_the_sidebar_is_hidden(rig: &mut Rig) {
    rig.begin(json!({ "sidebar": false }));
    assert_eq!(rig.deliver(&on(Surface::Auto)).surface, "panel");
}

fn a_shortcut_that_opens_another_surface_sends_nothing_to_work(rig: &mut Rig) {
    rig.begin(json!({ "sidebar": false, "shortcut": "main", "ownExchanges": 1 }));
    let message = rig.deliver(&on(Surface::Auto));
    assert_eq!((message.surface.as_str(), message.chat), ("main", 1));

    rig.begin(json!({ "sidebar": false, "shortcut": "work" }));
    let error = rig.refused(&on(Surface::Auto));
    assert!(matches!(error, DriverError::UnknownLayout { .. }), "{error}");
}

fn a_new_chat_that_opens_work_is_refused(rig: &mut Rig) {
    rig.begin(json!({ "newChatOpens": "work", "ownExchanges": 1 }));
    let error = rig.refused(&on(Surface::Main)).to_string();
    assert!(error.contains("Ask ChatGPT") && error.contains("Do anything"), "{error}");
    assert_eq!(rig.state().main_chat, Some(super::OWN_CHAT));
}

fn an_unknown_language_is_an_error_until_the_profile_has_it(rig: &mut Rig) {
    rig.begin(json!({ "locale": "backwards", "picker": "rows" }));
    let error = rig.refused(&on(Surface::Main)).to_string();
    assert!(error.contains("labels.picker") && error.contains("ledom TPGtahC tceleS"), "{error}");

    rig.override_profile("labels.send = 'dneS'");
    let error = rig.refused(&on(Surface::Main));
    assert!(matches!(error, DriverError::InvalidProfile { .. }), "{error}");

    rig.override_profile(
        "[labels]
         picker.backwards = 'ledom TPGtahC tceleS'
         main_composer.backwards = 'TPGtahC ksA'
         send.backwards = 'dneS'
         copy_message.backwards = 'egassem ypoC'",
    );
    rig.deliver(&on(Surface::Main));
}

fn a_main_composer_of_unknown_name_is_refused(rig: &mut Rig) {
    rig.begin(json!({ "locale": "es", "quickChat": false }));
    rig.override_profile("");
    let error = rig.refused(&on(Surface::Main)).to_string();
    assert!(error.contains("labels.main_composer") && error.contains("Pregunta a"), "{error}");
}

fn a_signed_out_app_is_reported(rig: &mut Rig) {
    rig.begin(json!({ "signedOut": true, "locale": "es" }));
    assert_eq!(rig.refused(&on(Surface::Auto)), DriverError::SignedOut);
    let chat = super::chat_of(&new_job("Sent before."), None);
    let watch = Watch { chat, revisit: false, read_reply: false };
    assert_eq!(rig.block_on(rig.driver.observe(&watch)), Err(DriverError::SignedOut));
}
