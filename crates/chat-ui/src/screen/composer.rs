//! The composer and the controls around it.

use probridge_core::JobId;
use probridge_core::driver::Outgoing;

use super::View;
use crate::Role;
use crate::node::Node;
use crate::profile::{Label, Profile, same};

pub(crate) struct Composer<'a> {
    pub editor: &'a Node,
    pub picker: &'a Node,
    pub send: Option<&'a Node>,
    /// What has been typed, with the name of any chip that is among it.
    pub text: &'a str,
}

impl<'a> Composer<'a> {
    /// Chat's editor, beside the model picker. Work's composer may have that picker too, so the
    /// editor has to be known by name.
    pub(super) fn find(view: &'a View) -> Option<Self> {
        let profile = &*view.profile;
        let picker = view.button(Label::Picker)?;
        let has_editor = |node: &&Node| node.with_role(Role::TextArea).next().is_some();
        let group = view.root.ancestors_of(picker).into_iter().find(has_editor)?;
        let is_named = |editor: &&Node| profile.is(Label::MainComposer, &editor.name);
        let editor = group.with_role(Role::TextArea).find(is_named)?;
        // An editor in a reply has buttons of its own, but they come earlier.
        let send = group
            .all()
            .skip_while(|node| !std::ptr::eq(*node, editor))
            .find(|node| profile.is_button(node, Label::Send));
        Some(Self { editor, picker, send, text: typed_in(editor, profile) })
    }

    pub fn can_send(&self) -> bool {
        self.send.is_some_and(|send| !send.disabled)
    }

    /// Whether the message is ready to go, with the chip of that connector if there is to be one.
    /// Chromium can echo a value that the editor never got, so the text alone proves nothing.
    pub fn holds(&self, message: &str, chip: Option<&str>) -> bool {
        self.can_send() && self.has_text(message, chip)
    }

    pub fn has_text(&self, message: &str, chip: Option<&str>) -> bool {
        let is_message = |text: &str| same_text(text, message);
        match chip {
            None => is_message(self.text),
            Some(name) => without_chip(self.text, name).any(is_message),
        }
    }
}

/// What is left of an editor's text if a chip of that name is at its start, and if it is at its end.
pub(crate) fn without_chip<'a>(text: &'a str, name: &str) -> impl Iterator<Item = &'a str> {
    // An editor puts invisible characters around a chip, for the caret to rest on.
    let is_padding = |c: char| c.is_whitespace() || "\u{200b}\u{2060}\u{feff}".contains(c);
    let text = text.trim_matches(is_padding);
    // Some platforms give any embedded object as one placeholder character.
    let spellings = [format!("@{name}"), name.into(), "\u{fffc}".into()];
    spellings.into_iter().flat_map(move |chip| {
        let at_start = text.split_at_checked(chip.len());
        let at_end = text.len().checked_sub(chip.len()).and_then(|at| text.split_at_checked(at));
        let splits = at_start.into_iter().chain(at_end.map(|(rest, end)| (end, rest)));
        splits
            .filter(move |(end, _)| same(end, &chip))
            .map(move |(_, rest)| rest.trim_matches(is_padding))
    })
}

/// An editor's text. When it is empty, its placeholder leaks into its value.
pub(super) fn typed_in<'a>(editor: &'a Node, profile: &Profile) -> &'a str {
    let value = &editor.value;
    let is_empty = value.trim().is_empty()
        || same(value, &editor.name)
        || profile.is(Label::Placeholder, value);
    if is_empty { "" } else { value }
}

/// Whether an editor holds the message, allowing only for what editors do to every text: drop
/// the last line breaks, and keep runs of spaces as no-break spaces.
pub(crate) fn same_text(read: &str, message: &str) -> bool {
    as_edited(read) == as_edited(message)
}

/// A text without the differences that [`same_text`] allows.
pub(crate) fn as_edited(text: &str) -> String {
    text.trim_end().replace("\r\n", "\n").replace('\u{a0}', " ")
}

/// The job whose message this is.
pub(super) fn job_of(text: &str) -> Option<JobId> {
    let rest = text.trim_start().strip_prefix(Outgoing::OPENING)?;
    JobId::first_in(rest).filter(|job| rest.starts_with(job.as_str()))
}

pub(crate) fn is_our_message(text: &str) -> bool {
    job_of(text).is_some()
}
