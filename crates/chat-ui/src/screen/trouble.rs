//! Approvals, limits, errors and sign-out. Their wording is known but their place is not, so they
//! are looked for everywhere that the person's and the model's words cannot be.

use probridge_core::driver::DriverError;
use probridge_core::text::excerpt;

use super::View;
use crate::Role;
use crate::node::Node;
use crate::profile::{Label, Profile};

const NOTICE_CHARS: usize = 200;

/// What stands in place of ChatGPT itself: a sign-in page, or a check that the user is human.
pub(crate) fn instead_of_app(frame: &Node, profile: &Profile) -> Option<DriverError> {
    if profile.button(frame, Label::Picker).is_some() {
        return None;
    }
    let is_bare = frame.with_role(Role::TextArea).next().is_none()
        && super::sidebar(frame, profile).is_none();
    let shows = |label| frame.all().any(|it| !it.name.is_empty() && profile.is(label, &it.name));
    if is_bare && shows(Label::Challenge) {
        return Some(DriverError::Challenge);
    }
    // Signed out, the site still has a composer.
    let signed_out =
        (is_bare && shows(Label::SignedOut)) || profile.button(frame, Label::LogIn).is_some();
    signed_out.then_some(DriverError::SignedOut)
}

/// Whether a card in the chat waits for the person. A reply's text cannot make buttons.
pub(crate) fn awaits_approval(view: &View) -> bool {
    asks(&view.root, &view.profile)
}

fn asks(scope: &Node, profile: &Profile) -> bool {
    [Label::Allow, Label::Deny].into_iter().all(|label| profile.button(scope, label).is_some())
}

/// A notice in the main content, outside its transcript.
pub(crate) fn beside_chat(view: &View) -> Option<DriverError> {
    if view.composer().is_none() && view.button(Label::LogIn).is_some() {
        return Some(DriverError::SignedOut);
    }
    let title = view.listed_as();
    let texts = view.chrome().filter(|node| matches!(node.role, Role::Text | Role::Heading));
    let names = texts.map(|node| node.name.as_str()).filter(|name| Some(*name) != title.as_deref());
    first_notice(names, &view.profile)
}

/// A notice in an alert or a dialog that floats over the window.
pub(crate) fn over_window(overlays: &Node, profile: &Profile) -> Option<DriverError> {
    // The buttons of an approval are beside its alert, not inside it.
    if asks(overlays, profile) {
        return Some(DriverError::ApprovalNeeded);
    }
    let floating = overlays.all().filter(|node| matches!(node.role, Role::Alert | Role::Dialog));
    // A dialog with an editor holds the person's own words.
    let mut notices = floating.filter(|node| node.with_role(Role::TextArea).next().is_none());
    notices.find_map(|notice| {
        let names = || notice.all().map(|node| node.name.as_str());
        if names().any(|name| profile.is(Label::SignedOut, name)) {
            Some(DriverError::SignedOut)
        } else {
            first_notice(names(), profile)
        }
    })
}

/// A notice in place of a reply, or in an alert within one. A reply that only quotes a notice is
/// not in trouble.
pub(crate) fn in_reply(view: &View) -> Option<DriverError> {
    let exchange = view.last_exchange()?;
    let parts = || exchange.activity.iter().chain(&exchange.answer).copied();
    let alerts = parts().flat_map(|part| part.with_role(Role::Alert));
    // A notice is the last thing shown. Thinking that speaks of an error is not one.
    let last = parts().rfind(|part| part.has_content()).into_iter().flat_map(Node::texts);
    let is_alone = exchange.answer.iter().flat_map(|part| part.texts()).count() <= 1;
    let last = last.filter(|text| text.chars().count() <= NOTICE_CHARS);
    let last = (is_alone || !exchange.has_footer).then_some(last).into_iter().flatten();
    first_notice(alerts.flat_map(Node::texts).chain(last), &view.profile)
}

fn first_notice<'a>(
    mut texts: impl Iterator<Item = &'a str>,
    profile: &Profile,
) -> Option<DriverError> {
    texts.find_map(|text| {
        let says = |label| profile.opens(label, text).is_some();
        let notice = excerpt(text, NOTICE_CHARS);
        if profile.says(Label::Suspicious, text) {
            Some(DriverError::SuspiciousActivity { notice })
        } else if says(Label::Limit) {
            Some(DriverError::UsageLimit { notice })
        } else if says(Label::TooLong) {
            Some(DriverError::MessageTooLong)
        } else if says(Label::LeaveChat) {
            // Whether to go on in Work, on another quota, is for the person to say.
            Some(DriverError::ApprovalNeeded)
        } else {
            profile.says(Label::Error, text).then_some(DriverError::AppError { notice })
        }
    })
}
