//! Selecting the model and the effort.

use probridge_core::driver::{DriverError, Outgoing};
use serde_json::json;

use crate::{Case, Rig, cases, new_job};

pub const CASES: &[Case] = cases![
    the_latest_is_the_highest_version_and_a_name_needs_no_family,
    the_latest_is_the_row_so_named_where_there_is_one,
    the_latest_is_the_highest_version_that_has_the_effort,
    a_limit_waits_and_never_moves_a_job_to_another_model,
    the_picker_works_in_chinese_and_spanish,
    a_last_stop_that_is_not_pro_is_not_taken_for_it,
    a_model_that_is_gone_is_not_replaced,
    a_slider_that_says_nothing_is_refused,
    a_picker_that_ignores_presses_is_refused,
    a_choice_that_reverts_on_closing_is_refused,
    an_unknown_picker_names_what_it_holds,
];

fn with(model: &str, effort: &str) -> Outgoing {
    let mut outgoing = new_job("Think.");
    (outgoing.target.model, outgoing.target.effort) = (model.into(), effort.into());
    outgoing
}

fn pro() -> Outgoing {
    new_job("Think.")
}

fn model_of(rig: &Rig, outgoing: &Outgoing) -> String {
    rig.deliver(outgoing).model.unwrap()
}

fn the_latest_is_the_highest_version_and_a_name_needs_no_family(rig: &mut Rig) {
    rig.begin(json!({}));
    assert_eq!(model_of(rig, &pro()), "6.2");
    assert_eq!(model_of(rig, &with("GPT-6", "High")), "6");
    assert_eq!(model_of(rig, &with("GPT-5.6 Sol", "Pro")), "GPT-5.6 Sol");
}

fn the_latest_is_the_row_so_named_where_there_is_one(rig: &mut Rig) {
    rig.begin(json!({ "models": ["Latest", "GPT-6"], "announces": "effort" }));
    assert_eq!(model_of(rig, &pro()), "Latest");
}

fn the_latest_is_the_highest_version_that_has_the_effort(rig: &mut Rig) {
    rig.begin(json!({ "effortsOf": { "6.2": ["Instant", "High"] } }));
    assert_eq!(model_of(rig, &pro()), "6");
    assert_eq!(model_of(rig, &with("latest", "High")), "6.2");
}

fn a_limit_waits_and_never_moves_a_job_to_another_model(rig: &mut Rig) {
    // With the limited model selected already, the menu opens on its rows.
    for starts_with in [1, 0] {
        rig.begin(
            json!({ "limited": { "6.2": ["Extra High", "Pro"] }, "startsWith": starts_with }),
        );
        let error = rig.refused(&pro());
        let DriverError::UsageLimit { notice } = &error else { panic!("{error}") };
        // The date shows under the pointer, and only a tab has one of its own.
        assert!(
            notice.starts_with("Pro") && notice.contains("Sep 15, 2026") == rig.in_browser(),
            "{notice}"
        );
        assert!(!rig.state().menu_open);
        assert_eq!(model_of(rig, &with("latest", "High")), "6.2");
    }
    // With one effort left, it never leaves them.
    rig.begin(json!({ "efforts": ["Instant", "Pro"], "limited": { "6.2": ["Pro"] } }));
    assert!(matches!(rig.refused(&pro()), DriverError::UsageLimit { .. }));

    rig.begin(json!({ "banner": "Capabilities reduced until November 3. Responses may have lower quality." }));
    let error = rig.refused(&pro());
    assert!(
        matches!(&error, DriverError::UsageLimit { notice } if notice.contains("November 3")),
        "{error}"
    );
}

fn the_picker_works_in_chinese_and_spanish(rig: &mut Rig) {
    for locale in ["zh", "es"] {
        rig.begin(json!({ "locale": locale }));
        assert_eq!(model_of(rig, &pro()), "6.2");
    }
}

fn a_last_stop_that_is_not_pro_is_not_taken_for_it(rig: &mut Rig) {
    let efforts = ["Instant", "Medium", "High"];
    rig.begin(json!({ "efforts": efforts }));
    let (wanted, offered) = ("Pro".into(), efforts.map(String::from).into());
    assert_eq!(rig.refused(&pro()), DriverError::ModelUnavailable { wanted, offered });

    rig.begin(json!({ "efforts": ["Instant", "Pro", "Pro Max"] }));
    rig.deliver(&pro());
}

fn a_model_that_is_gone_is_not_replaced(rig: &mut Rig) {
    rig.begin(json!({ "models": ["6.2", "6"] }));
    let (wanted, offered) = ("GPT-5.6 Sol".into(), vec!["6.2".into(), "6".into()]);
    let error = rig.refused(&with("GPT-5.6 Sol", "Pro"));
    assert_eq!(error, DriverError::ModelUnavailable { wanted, offered });
    assert!(!rig.state().menu_open);
}

fn a_slider_that_says_nothing_is_refused(rig: &mut Rig) {
    rig.begin(json!({ "announces": "nothing" }));
    let error = rig.refused(&pro()).to_string();
    assert!(error.contains("effort should be \"Pro\" but reads back as \"nothing\""), "{error}");
}

fn a_picker_that_ignores_presses_is_refused(rig: &mut Rig) {
    rig.begin(json!({ "pickerStuck": true, "announces": "effort" }));
    let error = rig.refused(&with("GPT-6", "Pro")).to_string();
    assert!(error.contains("reads back as \"Instant\""), "{error}");
    let error = rig.refused(&with("6.2", "Instant")).to_string();
    assert!(error.contains("reads back as \"6\""), "{error}");
}

fn a_choice_that_reverts_on_closing_is_refused(rig: &mut Rig) {
    rig.begin(json!({ "pickerReverts": true, "efforts": ["High", "Pro"] }));
    let error = rig.refused(&with("GPT-6", "Pro")).to_string();
    assert!(error.contains("reads back as \"High\""), "{error}");
}

fn an_unknown_picker_names_what_it_holds(rig: &mut Rig) {
    rig.begin(json!({ "picker": "unknown" }));
    let error = rig.refused(&pro()).to_string();
    assert!(error.contains("labels.select_model") && error.contains("Brain size"), "{error}");
}
