//! What any driver has to get right. In no case may a message go twice, to the wrong chat or to
//! the wrong model: [`Rig::received`](crate::Rig::received) checks that on every send.

mod connectors;
mod contract;
mod covered;
mod followups;
mod interruptions;
mod models;
mod person;
mod replies;
mod reports;
mod sending;
mod size;
mod soak;
mod surfaces;
mod tabs;

use probridge_core::driver::{ChatRef, Outgoing};

use crate::Case;

/// The chat that the app has open when the page is given `ownExchanges`.
const OWN_CHAT: i64 = -1;

pub(crate) fn common() -> Vec<Case> {
    [
        contract::CASES,
        surfaces::CASES,
        models::CASES,
        connectors::CASES,
        sending::CASES,
        person::CASES,
        followups::CASES,
        replies::CASES,
        interruptions::CASES,
        reports::CASES,
        size::CASES,
    ]
    .concat()
}

pub(crate) fn in_the_app() -> Vec<Case> {
    [person::IN_THE_APP, covered::CASES, interruptions::IN_THE_APP, soak::CASES].concat()
}

pub(crate) fn in_a_browser() -> Vec<Case> {
    [tabs::CASES, interruptions::IN_A_BROWSER].concat()
}

fn chat_of(sent: &Outgoing, title: Option<&str>) -> ChatRef {
    ChatRef { job: sent.job.clone(), title: title.map(Into::into) }
}
