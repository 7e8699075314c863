//! The connector's chip, which goes inside the editor.

use probridge_core::driver::{Outgoing, Reply};
use serde_json::json;

use crate::{Case, Rig, cases, followup, new_job};

pub const CASES: &[Case] = cases![
    a_message_and_its_followup_go_with_the_chip,
    a_connector_is_searched_for_and_never_mistaken_for_another,
    a_chip_that_a_crash_left_is_no_draft,
];

fn using(name: &str, mut outgoing: Outgoing) -> Outgoing {
    outgoing.target.connector_name = Some(name.into());
    outgoing
}

fn a_message_and_its_followup_go_with_the_chip(rig: &mut Rig) {
    for place in ["caret", "start"] {
        rig.begin(json!({ "chipAt": place }));
        let parent = using("probridge", new_job("One."));
        let first = rig.deliver(&parent);
        assert_eq!(rig.outcome(&parent.job), Reply::Ended { text: Some("Done.".into()) });
        let second = rig.deliver(&using("ProBridge", followup(&parent, None)));
        assert_eq!([first.connector, second.connector], [(); 2].map(|()| Some("ProBridge".into())));
        assert_eq!(first.chat, second.chat);
    }
}

fn a_connector_is_searched_for_and_never_mistaken_for_another(rig: &mut Rig) {
    rig.begin(json!({ "connectors": ["Files Pro", "LocalAnt", "Mail", "DevSpace"] }));
    let connector = |name| rig.deliver(&using(name, new_job("Go."))).connector;
    assert_eq!(connector("DevSpace").as_deref(), Some("DevSpace"));
    assert_eq!(connector("Files"), None);
}

fn a_chip_that_a_crash_left_is_no_draft(rig: &mut Rig) {
    rig.begin(json!({}));
    rig.block_on(rig.driver.prepare(&using("ProBridge", new_job("Abandoned.")))).unwrap();
    rig.restart_driver();
    assert_eq!(rig.deliver(&new_job("The next.")).connector, None);
    assert_eq!(rig.state().drafts, [""; 0]);
}
