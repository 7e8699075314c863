//! The sidebar's chats.

use super::address::Address;
use crate::Role;
use crate::node::{Id, Node};
use crate::profile::{Label, Profile};

#[derive(Clone)]
pub(crate) struct ChatRow {
    pub id: Id,
    pub title: String,
    /// On the web, where the row leads.
    pub address: Option<String>,
    /// How many earlier rows have the same title.
    pub namesakes: usize,
}

impl ChatRow {
    /// Whether both stand for one chat. Rows are redrawn, so their ids do not say.
    pub fn is_same_chat(&self, other: &Self) -> bool {
        match &self.address {
            Some(_) => self.address == other.address,
            None => (&self.title, self.namesakes) == (&other.title, other.namesakes),
        }
    }
}

/// The chats that are listed on the web, where a link's address says that it is one.
pub(crate) fn links(scope: &Node) -> Vec<ChatRow> {
    let mut rows: Vec<ChatRow> = Vec::new();
    for link in scope.with_role(Role::Link) {
        let address = Address::of(&link.value).and_then(Address::chat).map(String::from);
        if address.is_some() && rows.iter().all(|row| row.address != address) {
            rows.push(ChatRow { id: link.id, title: link.name.clone(), address, namesakes: 0 });
        }
    }
    rows
}

/// The chats that the app lists, newest first as far as that can be told. Any of them may get
/// pressed, so a button counts only if it is the first of a list item or has a chat's own menu.
pub(crate) fn buttons(scope: &Node, profile: &Profile) -> Vec<ChatRow> {
    /// `item_is_open` holds within a list's item until its first button. Any after that are the
    /// row's actions, such as Archive.
    fn collect<'a>(node: &'a Node, item_is_open: &mut bool, found: &mut Vec<(&'a Node, bool)>) {
        if node.role == Role::Button {
            return found.push((node, std::mem::take(item_is_open)));
        }
        for child in &node.children {
            match node.role {
                Role::List => collect(child, &mut true, found),
                _ => collect(child, item_is_open, found),
            }
        }
    }
    let mut buttons = Vec::new();
    collect(scope, &mut false, &mut buttons);
    // Pinned chats and projects come before the recent ones.
    let recents =
        buttons.iter().position(|(it, listed)| !listed && profile.is(Label::Recents, &it.name));
    buttons.rotate_left(recents.unwrap_or(0));

    let mut rows: Vec<ChatRow> = Vec::new();
    for (button, in_list) in buttons {
        let has_menu =
            button.children.iter().any(|it| profile.button(it, Label::ChatActions).is_some());
        if has_menu || (in_list && !button.has_popup && !profile.is(Label::ShowMore, &button.name))
        {
            let namesakes = rows.iter().filter(|row| row.title == button.name).count();
            let title = button.name.clone();
            rows.push(ChatRow { id: button.id, title, address: None, namesakes });
        }
    }
    rows
}
