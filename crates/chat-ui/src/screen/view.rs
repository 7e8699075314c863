//! The main content of the window: a chat, or a Work or Codex thread.

use std::rc::Rc;

use probridge_core::JobId;

use super::address::Address;
use super::{Composer, Exchange, composer, is_our_message, transcript};
use crate::Role;
use crate::node::Node;
use crate::profile::{Label, Profile};

/// A snapshot of the main content.
pub(crate) struct View {
    pub root: Node,
    /// The page that it is in, without its children.
    pub page: Node,
    pub profile: Rc<Profile>,
}

impl View {
    /// Finds the main content among the app's pages.
    pub fn find(frame: &Node, profile: &Rc<Profile>) -> Option<Self> {
        let pages = frame.with_role(Role::Document);
        let with_main = pages.filter_map(|page| Some((page, page.with_role(Role::Main).next()?)));
        // The app has small windows too, but the main one has the sidebar.
        let (page, root) =
            with_main.min_by_key(|(page, _)| super::sidebar(page, profile).is_none())?;
        let page = Node { id: page.id, facts: page.facts.clone(), ..Node::default() };
        Some(Self { root: root.clone(), page, profile: profile.clone() })
    }

    /// On the web, the address that opens this chat again, once it has one.
    pub fn address(&self) -> Option<&str> {
        Address::of(&self.page.value)?.chat()
    }

    /// Whether the page is that of a chat, whose turns may still be loading.
    pub fn is_at_a_chat(&self) -> bool {
        match Address::of(&self.page.value) {
            Some(address) => address != Address::Home,
            None => self.listed_as().is_some(),
        }
    }

    /// The name that the chat has in lists, which may still be the start of its first message.
    pub fn listed_as(&self) -> Option<String> {
        let title = &self.page.name;
        let is_placeholder = |label| self.profile.is(label, title);
        let is_title = !title.is_empty()
            && ![Label::NoChat, Label::NewChat].into_iter().any(is_placeholder)
            && Address::of(&self.page.value) != Some(Address::Home);
        is_title.then(|| title.clone())
    }

    /// The chat's title, once it has arrived.
    pub fn title(&self) -> Option<String> {
        self.listed_as().filter(|title| !is_our_message(title))
    }

    /// Whether this is a chat that nothing has been said in.
    pub fn is_new_chat(&self) -> bool {
        let has_reply = self.profile.button(&self.root, Label::Copy).is_some();
        let is_work = self.button(Label::WorkToggle).is_some_and(|toggle| toggle.checked);
        !(self.is_at_a_chat() || has_reply || is_work)
            && self.turns().is_none()
            && self.composer().is_some()
    }

    /// The node that holds the transcript.
    pub fn turns(&self) -> Option<&Node> {
        transcript::container(&self.root, &self.profile)
    }

    pub fn last_exchange(&self) -> Option<Exchange<'_>> {
        Exchange::last_in(self.turns()?, &self.profile)
    }

    /// Whether the last user turn may be among the nodes that were left unread.
    pub fn needs_longer_read(&self) -> bool {
        self.last_exchange().is_none() && self.root.all().any(|node| node.gap)
    }

    pub fn last_prompt(&self) -> Option<String> {
        Some(self.last_exchange()?.prompt_text())
    }

    /// Whether the last user turn is this job's message.
    pub fn ends_with(&self, job: &JobId) -> bool {
        self.last_exchange().and_then(|exchange| exchange.job()).as_ref() == Some(job)
    }

    /// Whether the job's message is in this chat, last or not.
    pub fn shows_sent(&self, job: &JobId) -> bool {
        let has_it = |turns| transcript::jobs_in(turns, &self.profile).contains(job);
        self.ends_with(job) || self.turns().is_some_and(has_it)
    }

    /// The main content but for its transcript, whose text and buttons are not the app's own.
    pub fn chrome(&self) -> impl Iterator<Item = &Node> {
        // Where the composer is flattened in among the turns, the two cannot be told apart.
        let turns =
            self.turns().filter(|turns| self.profile.button(turns, Label::Picker).is_none());
        self.root.walk(move |node| {
            !node.is_control()
                && node.role != Role::List
                && !turns.is_some_and(|turns| std::ptr::eq(turns, node))
        })
    }

    /// A button outside the transcript.
    pub fn button(&self, label: Label) -> Option<&Node> {
        self.chrome().find(|node| self.profile.is_button(node, label))
    }

    /// The composer of a chat, and never that of Work or Codex.
    pub fn composer(&self) -> Option<Composer<'_>> {
        Composer::find(self)
    }

    /// The names of the files that are attached to the draft, unless one is still uploading.
    pub fn uploaded_files(&self) -> Option<Vec<String>> {
        let is_uploading =
            self.chrome().any(|it| self.profile.opens(Label::Uploading, &it.name).is_some());
        let buttons = self.chrome().filter(|node| node.role == Role::Button);
        let names = buttons.filter_map(|it| self.profile.value_in(Label::RemoveFile, &it.name));
        (!is_uploading).then(|| names.collect())
    }

    /// What has been typed and not sent, in a composer of any kind.
    pub fn drafts(&self) -> impl Iterator<Item = &str> {
        self.filled_editors().map(|editor| editor.value.as_str())
    }

    /// The editors that hold those drafts.
    pub fn filled_editors(&self) -> impl Iterator<Item = &Node> {
        self.chrome()
            .filter(|node| node.role == Role::TextArea)
            .filter(|editor| !self.profile.is(Label::ReplyEditor, &editor.name))
            .filter(|editor| !composer::typed_in(editor, &self.profile).is_empty())
    }

    /// Whether leaving this chat or filling its composer could lose something of the person's.
    pub fn has_persons_draft(&self, is_ours: impl Fn(&str) -> bool) -> bool {
        // Send is enabled over an empty composer when a file is attached.
        let attached = self.composer().is_some_and(|it| it.text.is_empty() && it.can_send());
        attached || self.drafts().any(|text| !is_ours(text))
    }
}
