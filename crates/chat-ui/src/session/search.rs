//! Finding a chat through the sidebar. The app shows no conversation id, so a title only says which
//! chats to try first, and the transcript decides.

use std::time::Instant;

use probridge_core::JobId;
use probridge_core::driver::ChatRef;

use super::Session;
use crate::node::Node;
use crate::profile::{Label, same};
use crate::screen::chat_list::{self, ChatRow};
use crate::screen::{self, View};
use crate::snapshot::Reach;
use crate::{Facts, Result, Role, Tree};

/// How many rows are read before any more are asked for.
const FIRST_ROWS: usize = 10;

pub(super) enum Match {
    Found,
    /// It is the chat, but has later turns. The search ends.
    MovedOn,
    Other,
}

pub(super) struct Search<'a> {
    /// Whether a row's title is one that the chat may have.
    pub titled: &'a dyn Fn(&str) -> bool,
    /// How many of the newest chats to try after those.
    pub recent: usize,
    pub judge: &'a dyn Fn(&View) -> Match,
    /// Whether `judge` goes by the transcript, so that a chat is not judged while it is loading.
    pub needs_turns: bool,
}

impl<T: Tree> Session<T> {
    /// Opens the chat whose last user turn is the job's message.
    pub(super) fn open_chat_of(
        &mut self,
        view: View,
        chat: &ChatRef,
        recent: bool,
    ) -> Result<Option<View>> {
        let late_title = self.late_title(&chat.job);
        let titles: Vec<_> = [&chat.title, &late_title].into_iter().flatten().collect();
        // Until its title arrives, a chat is listed by the start of its first message.
        let titled = |row: &str| {
            titles.iter().any(|title| same(title, row))
                || JobId::first_in(row).as_ref() == Some(&chat.job)
        };
        let judge = |view: &View| match () {
            () if view.ends_with(&chat.job) => Match::Found,
            () if view.shows_sent(&chat.job) => Match::MovedOn,
            () => Match::Other,
        };
        // A chat with a known address has been opened by it, and is nowhere else.
        let found = if self.in_browser() && self.tabs.address_of(&chat.job).is_some() {
            Some(self.scroll_to_end(view)?).filter(|view| view.ends_with(&chat.job))
        } else {
            let recent = if recent { self.profile().layout.recent_chats } else { 0 };
            let search = Search { titled: &titled, recent, judge: &judge, needs_turns: true };
            self.search(view, &search, !titles.is_empty())?
        };
        if let Some(view) = &found {
            self.tabs.claim(&chat.job, view.address());
        }
        Ok(found)
    }

    /// With `deep`, titles are looked for beyond the recent chats too.
    pub(super) fn search(
        &mut self,
        view: View,
        search: &Search,
        deep: bool,
    ) -> Result<Option<View>> {
        let mut showing = self.scroll_to_end(view)?;
        let mut limit = if deep { self.profile().layout.listed_chats } else { search.recent };
        let mut tried: Vec<ChatRow> = Vec::new();
        loop {
            match (search.judge)(&showing) {
                Match::Found => return Ok(Some(showing)),
                Match::MovedOn => return Ok(None),
                Match::Other => {}
            }
            let is_new = |row: &&ChatRow| !tried.iter().any(|it| it.is_same_chat(row));
            let is_next = |row: &&ChatRow| is_new(row) && (search.titled)(&row.title);
            let rows = self.list_chats(limit, |rows| rows.iter().any(|row| is_next(&row)))?;
            let titled = rows.iter().find(is_next);
            let Some(row) = titled.or_else(|| rows.iter().take(search.recent).find(is_new)) else {
                return Ok(None);
            };
            if titled.is_none() {
                // No title is left to find further down.
                limit = rows.len().min(search.recent);
            }
            showing = self.visit(row, &showing, search.needs_turns)?;
            tried.push(row.clone());
        }
    }

    /// Presses a row and waits for its chat.
    fn visit(&mut self, row: &ChatRow, before: &View, needs_turns: bool) -> Result<View> {
        let (prompt_before, waits) = (before.last_prompt(), self.waits());
        self.tabs.unclaim();
        self.press(row.id)?;
        let pressed = Instant::now();
        // What was pressed may be no chat's row, and then neither are the others.
        let opened = self.until(waits.step, |this| {
            let name_now = this.reader.node(row.id)?.map(|row| row.facts.name);
            let is_its_title = |title: String| {
                same(&title, &row.title) || name_now.as_ref().is_some_and(|it| same(&title, it))
            };
            Ok(this.look()?.filter(|view| match &row.address {
                Some(address) => view.address() == Some(address),
                None => {
                    view.listed_as().is_some_and(is_its_title)
                        || view.last_prompt().is_some_and(|now| Some(now) != prompt_before)
                }
            }))
        })?;
        opened.ok_or_else(|| self.unknown_layout("a chat to open from its row in the list"))?;

        // The old transcript may linger under the new title, or this may be the same chat. An empty
        // one proves nothing, since a chat can take many seconds to load.
        let loaded = self.wait(if needs_turns { waits.load } else { waits.nudge }, |this| {
            let is_loaded = |view: &View| {
                let prompt = view.last_prompt();
                prompt.is_some() && (prompt != prompt_before || pressed.elapsed() > waits.nudge)
            };
            Ok(this.look()?.filter(is_loaded))
        })?;
        match loaded {
            Some(view) => self.scroll_to_end(view),
            None if needs_turns => Err(self.unknown_layout("the turns of a chat that was opened")),
            None => self.view(),
        }
    }

    /// Turns that are scrolled far out of view are not in the tree, so the last one there may not be
    /// the chat's last.
    fn scroll_to_end(&mut self, view: View) -> Result<View> {
        let Some(button) = view.button(Label::ScrollToBottom).filter(|it| !it.disabled) else {
            return Ok(view);
        };
        self.press(button.id)?;
        // The button may stay in the tree for good.
        let is_at_end = |view: &View| view.button(Label::ScrollToBottom).is_none();
        self.wait(self.waits().nudge, |this| Ok(this.look()?.filter(is_at_end)))?;
        self.view()
    }

    /// Lists chats from the newest on, until there are `enough`, or `limit`, or no more.
    fn list_chats(
        &mut self,
        limit: usize,
        enough: impl Fn(&[ChatRow]) -> bool,
    ) -> Result<Vec<ChatRow>> {
        let (profile, frame, in_browser) = (self.profile(), self.frame()?, self.in_browser());
        // Links say that they are chats, so on the web they need no sidebar to vouch for them.
        let page = frame.children.first().filter(|_| in_browser);
        let Some(list) = screen::sidebar(&frame, &profile).or(page).map(|list| list.id) else {
            return Err(self.unknown_layout("the sidebar, which lists the chats"));
        };
        let read = |this: &mut Self, head: usize| {
            this.check_screen()?;
            let reach = Reach { head, tail: 0, enter: &|facts: &Facts| facts.role != Role::Main };
            let list = Node::holding(this.reader.snapshot(&[list], reach)?);
            let rows = match in_browser {
                true => chat_list::links(&list),
                false => chat_list::buttons(&list, &profile),
            };
            Ok((rows, list.all().any(|node| node.gap)))
        };

        // The list loads after the page.
        let mut head = FIRST_ROWS;
        let first = self.wait(self.waits().step, |this| {
            Ok(Some(read(this, head)?).filter(|(rows, _)| !rows.is_empty()))
        })?;
        let (mut rows, mut more) = first.unwrap_or_default();
        while !enough(&rows) && rows.len() < limit {
            head =
                if more { (head * 8).min(limit).max(head + 1) } else { head.max(rows.len() * 2) };
            // More rows load as the last one scrolls into view.
            if !more && let Some(last) = rows.last() {
                self.focus(last.id)?;
            }
            let longer = self.wait(self.waits().nudge, |this| {
                Ok(Some(read(this, head)?).filter(|(longer, _)| longer.len() > rows.len()))
            })?;
            let Some(longer) = longer else { break };
            (rows, more) = longer;
        }
        Ok(rows)
    }
}
