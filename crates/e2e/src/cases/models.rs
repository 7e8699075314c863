//! Selecting the model, the effort and the connector.

use probridge_core::driver::{DriverError, Outgoing};
use serde_json::json;

use crate::{Case, Rig, cases, new_job};

pub const CASES: &[Case] = cases![
    each_layout_is_set_again_after_a_new_chat_resets_it,
    each_layout_works_in_chinese_and_spanish,
    a_last_stop_that_is_not_pro_is_not_taken_for_it,
    a_disabled_pro_or_a_missing_model_is_refused,
    a_choice_that_cannot_be_read_back_is_refused,
    unmarked_rows_are_read_back_from_the_button,
    a_picker_that_ignores_presses_is_refused,
    a_slider_that_reverts_on_closing_is_refused,
    an_unknown_picker_names_what_it_holds,
    keys_that_the_background_ignores_are_sent_in_front,
    the_connector_is_switched_on_where_it_is_offered,
];

const LAYOUTS: [&str; 3] = ["rows", "advanced", "power"];

fn with(model: &str, effort: &str) -> Outgoing {
    let mut outgoing = new_job("Think.");
    (outgoing.target.model, outgoing.target.effort) = (model.into(), effort.into());
    outgoing
}

fn pro() -> Outgoing {
    with("GPT-5.6 Sol", "Pro")
}

fn each_layout_is_set_again_after_a_new_chat_resets_it(rig: &mut Rig) {
    for picker in LAYOUTS {
        rig.begin(json!({ "picker": picker }));
        rig.deliver(&pro());
        rig.deliver(&with("GPT-5.6 Sol", "High"));
    }
}

fn each_layout_works_in_chinese_and_spanish(rig: &mut Rig) {
    for locale in ["zh", "es"] {
        for picker in LAYOUTS {
            rig.begin(json!({ "picker": picker, "locale": locale }));
            assert_eq!(rig.deliver(&pro()).surface, "panel");
        }
    }
}

fn a_last_stop_that_is_not_pro_is_not_taken_for_it(rig: &mut Rig) {
    let efforts = ["Instant", "Medium", "High"];
    rig.begin(json!({ "efforts": efforts }));
    let offered = efforts.map(String::from).into();
    assert_eq!(
        rig.refused(&pro()),
        DriverError::ModelUnavailable { wanted: "Pro".into(), offered }
    );

    rig.begin(json!({ "efforts": ["Instant", "Pro", "Pro Max"] }));
    rig.deliver(&pro());
}

fn a_disabled_pro_or_a_missing_model_is_refused(rig: &mut Rig) {
    for picker in LAYOUTS {
        rig.begin(json!({ "picker": picker, "disabled": ["Pro"] }));
        for (outgoing, missing) in [(pro(), "Pro"), (with("GPT-5.6", "High"), "GPT-5.6")] {
            let error = rig.refused(&outgoing);
            let DriverError::ModelUnavailable { wanted, offered } = &error else {
                panic!("{error}")
            };
            assert!(
                wanted == missing && offered.len() >= 3 && !offered.contains(wanted),
                "{error}"
            );
        }
        assert!(!rig.state().menu_open);
    }
}

fn a_choice_that_cannot_be_read_back_is_refused(rig: &mut Rig) {
    for picker in LAYOUTS {
        rig.begin(json!({ "picker": picker, "choiceShown": "nowhere" }));
        let error = rig.refused(&pro());
        assert!(matches!(error, DriverError::NotVerified { .. }), "{picker}: {error}");
        let is_silent =
            error.to_string().contains("effort should be \"Pro\" but reads back as \"nothing\"");
        assert!(is_silent || picker != "power", "{error}");
    }
}

fn unmarked_rows_are_read_back_from_the_button(rig: &mut Rig) {
    rig.begin(json!({ "picker": "rows", "choiceShown": "button" }));
    rig.deliver(&pro());
}

fn a_picker_that_ignores_presses_is_refused(rig: &mut Rig) {
    rig.begin(json!({ "pickerStuck": true }));
    let error = rig.refused(&with("GPT-6", "Pro")).to_string();
    assert!(error.contains("reads back as \"Instant\""), "{error}");
    let error = rig.refused(&with("GPT-5.6 Sol", "Instant")).to_string();
    assert!(error.contains("reads back as \"GPT-6\""), "{error}");
}

fn a_slider_that_reverts_on_closing_is_refused(rig: &mut Rig) {
    rig.begin(json!({ "sliderReverts": true, "efforts": ["High", "Pro"] }));
    let error = rig.refused(&with("GPT-6", "Pro")).to_string();
    assert!(error.contains("reads back as \"High\""), "{error}");
}

fn an_unknown_picker_names_what_it_holds(rig: &mut Rig) {
    rig.begin(json!({ "picker": "unknown" }));
    let error = rig.refused(&pro()).to_string();
    assert!(error.contains("labels.select_model") && error.contains("Brain size"), "{error}");
}

fn keys_that_the_background_ignores_are_sent_in_front(rig: &mut Rig) {
    rig.begin(json!({ "sidebar": false }));
    rig.stage.get().in_background = true;
    rig.restart_driver();
    assert_eq!(rig.deliver(&pro()).surface, "panel");
}

fn the_connector_is_switched_on_where_it_is_offered(rig: &mut Rig) {
    rig.begin(json!({ "connectors": ["LocalAnt", "ProBridge"] }));
    let using = |name: &str, mut outgoing: Outgoing| {
        outgoing.target.connector_name = Some(name.into());
        (rig.deliver(&outgoing).connector, outgoing)
    };
    assert_eq!(using("DevSpace", pro()).0, None);
    let (connector, parent) = using("probridge", pro());
    assert_eq!(connector.as_deref(), Some("ProBridge"));
    // It is on already in this chat, and a second press would switch it off.
    assert_eq!(using("ProBridge", super::followup(&parent, None)).0.as_deref(), Some("ProBridge"));
}
