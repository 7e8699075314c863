//! What an address on ChatGPT's site says. The app's own pages have none that means anything.

/// Where an address leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Address<'a> {
    /// Any page that is no chat.
    Home,
    /// A chat that was sent a moment ago, and has no id yet.
    PendingChat,
    /// A chat, with the address that opens it again.
    Chat(&'a str),
}

impl<'a> Address<'a> {
    pub fn of(url: &'a str) -> Option<Self> {
        let bare = url.split(['?', '#']).next().filter(|bare| bare.starts_with("http"))?;
        Some(match bare.rsplit_once("/c/") {
            Some((_, id)) if id.is_empty() || id.starts_with("local-") => Self::PendingChat,
            Some(_) => Self::Chat(bare),
            None => Self::Home,
        })
    }

    pub fn chat(self) -> Option<&'a str> {
        if let Self::Chat(address) = self { Some(address) } else { None }
    }
}
