//! What a snapshot of the window means. Nothing here touches the window.

mod address;
pub(crate) mod chat_list;
mod composer;
pub(crate) mod markdown;
pub(crate) mod picker;
#[cfg(test)]
mod tests;
mod transcript;
pub(crate) mod trouble;
mod view;

pub(crate) use composer::{Composer, as_edited, is_our_message, same_text, without_chip};
pub(crate) use transcript::Exchange;
pub(crate) use view::View;

use crate::Role;
use crate::node::Node;
use crate::profile::{Label, Profile};

/// The main window's sidebar, unless it is hidden.
pub(crate) fn sidebar<'a>(frame: &'a Node, profile: &Profile) -> Option<&'a Node> {
    frame.all().find(|node| node.dom_id == profile.layout.sidebar_id)
}

/// The button that switches between ChatGPT and Codex, and the mode that it names.
pub(crate) fn mode<'a>(frame: &'a Node, profile: &Profile) -> Option<(&'a Node, String)> {
    let button = profile.button(frame, Label::SwitchMode)?;
    Some((button, profile.value_in(Label::SwitchMode, &button.name)?))
}

/// "New chat", which is a button in the app and a link on the web.
pub(crate) fn new_chat<'a>(scope: &'a Node, profile: &Profile) -> Option<&'a Node> {
    let is_it = |node: &&Node| {
        matches!(node.role, Role::Button | Role::Link) && profile.is(Label::NewChat, &node.name)
    };
    scope.walk(|node| node.role != Role::List).find(is_it)
}

/// A new chat's "Chat" toggle, which is known by the "Work" toggle beside it.
pub(crate) fn chat_toggle<'a>(frame: &'a Node, profile: &Profile) -> Option<&'a Node> {
    let work = profile.button(frame, Label::WorkToggle)?;
    let mut around = frame.ancestors_of(work).into_iter().take(2);
    around.find_map(|group| profile.button(group, Label::ChatToggle))
}
