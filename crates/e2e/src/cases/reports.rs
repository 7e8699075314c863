//! What `probridge doctor --ui` and `probridge inspect` get from the driver.

use serde_json::json;

use crate::{Case, Rig, cases, new_job};

pub const CASES: &[Case] = cases![
    a_rehearsal_sends_nothing_and_names_the_step_that_failed,
    a_report_has_the_labels_and_none_of_the_users_text,
];

fn a_rehearsal_sends_nothing_and_names_the_step_that_failed(rig: &mut Rig) {
    for (limited, failure) in [(json!({}), None), (json!({ "6.2": ["Pro"] }), Some("usage_limit"))]
    {
        let efforts = ["Instant", "High", "Pro"];
        rig.begin(json!({ "limited": limited, "efforts": efforts, "effortsOf": { "GPT-5.6 Sol": ["High"] } }));
        let rehearsal = rig.block_on(rig.driver.rehearse(&new_job("Only a rehearsal.")));
        rig.block_on(rig.driver.release());
        let filled = rehearsal.passed.iter().any(|step| step.contains("composer"));
        assert_eq!(filled, failure.is_none(), "the model comes first: {rehearsal:?}");
        assert_eq!(rehearsal.failed.as_ref().map(|(_, problem)| problem.code.as_str()), failure);
        let offered = rehearsal.offered.iter();
        let offered: Vec<_> =
            offered.map(|it| format!("{} {:?} {:?}", it.model, it.efforts, it.disabled)).collect();
        let newest = match failure {
            None => r#"6.2 ["Instant", "High", "Pro"] []"#,
            Some(_) => r#"6.2 ["Instant", "High"] ["Pro"]"#,
        };
        assert_eq!(
            offered,
            [newest, r#"6 ["Instant", "High", "Pro"] []"#, r#"GPT-5.6 Sol ["High"] []"#]
        );
        assert!(rehearsal.failed.is_none_or(|(step, _)| step.contains("model")));
        let state = rig.state();
        assert!(state.presses.is_empty() && state.drafts.is_empty(), "{state:?}");
    }
}

fn a_report_has_the_labels_and_none_of_the_users_text(rig: &mut Rig) {
    for (locale, labels) in [
        ("en", &["Ask ChatGPT", "GPT-5.6 Sol", "6 Instant, 1 of 5."][..]),
        ("backwards", &["ledom TPGtahC tceleS"]),
    ] {
        rig.begin(json!({ "locale": locale, "ownExchanges": 2, "writingBlock": true }));
        let report = rig.block_on(rig.driver.inspect()).unwrap().to_string();
        for label in labels {
            assert!(report.contains(label), "{label} is missing from {report}");
        }
        for private in ["Private", "A letter", "Three things", "A point"] {
            assert!(!report.contains(private), "{private} is in {report}");
        }
        assert!(!rig.state().menu_open);
    }
}
