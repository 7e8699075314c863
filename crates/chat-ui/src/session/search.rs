//! Finding a chat again. The app shows no conversation id, so a title only says which chats to
//! try first, and the transcript decides.

use std::time::Instant;

use probridge_core::JobId;
use probridge_core::driver::ChatRef;

use super::Session;
use crate::node::Node;
use crate::profile::{Label, same};
use crate::screen::chat_list::{self, ChatRow};
use crate::screen::{self, Pane, View};
use crate::snapshot::Reach;
use crate::{Result, Tree};

/// How many rows are read before any more are asked for.
const FIRST_ROWS: usize = 10;

pub(super) enum Verdict {
    Found,
    /// It is the chat, but no longer as it has to be. The search ends.
    Spoilt,
    Other,
}

pub(super) struct Search<'a> {
    /// Whether a row's title is one that the chat may have.
    pub titled: &'a dyn Fn(&str) -> bool,
    /// How many of the newest chats to try after those.
    pub recent: usize,
    pub judge: &'a dyn Fn(&View) -> Verdict,
}

impl<T: Tree> Session<T> {
    /// Opens, in the pane of `view`, the chat whose last user turn is the job's message.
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
            () if view.ends_with(&chat.job) => Verdict::Found,
            () if view.has_turn_of(&chat.job) => Verdict::Spoilt,
            () => Verdict::Other,
        };
        let recent = if recent { self.profile().layout.recent_chats } else { 0 };
        let deep = !titles.is_empty();
        self.search(view, &Search { titled: &titled, recent, judge: &judge }, deep)
    }

    /// With `deep`, titles are looked for beyond the recent chats too.
    pub(super) fn search(
        &mut self,
        view: View,
        search: &Search,
        deep: bool,
    ) -> Result<Option<View>> {
        let pane = view.pane;
        let mut showing = self.scroll_to_end(view)?;
        let mut limit = if deep { self.profile().layout.listed_chats } else { search.recent };
        let mut tried: Vec<(String, usize)> = Vec::new();
        loop {
            match (search.judge)(&showing) {
                Verdict::Found => return Ok(Some(showing)),
                Verdict::Spoilt => return Ok(None),
                Verdict::Other => {}
            }
            let is_new = |row: &&ChatRow| {
                !tried.iter().any(|it| (&it.0, it.1) == (&row.title, row.namesakes))
            };
            let is_next = |row: &&ChatRow| is_new(row) && (search.titled)(&row.title);
            let rows = self.list_chats(pane, limit, |rows| rows.iter().any(|row| is_next(&row)))?;
            let titled = rows.iter().find(is_next);
            let Some(row) = titled.or_else(|| rows.iter().take(search.recent).find(is_new)) else {
                let view = self.view(pane)?;
                return self.leave_history(view).map(|_| None);
            };
            if titled.is_none() {
                // No title is left to find further down.
                limit = rows.len().min(search.recent);
            }
            tried.push((row.title.clone(), row.namesakes));
            showing = self.visit(row, &showing)?;
        }
    }

    /// Presses a row and waits for its chat.
    fn visit(&mut self, row: &ChatRow, before: &View) -> Result<View> {
        let (prompt_before, nudge) = (before.last_prompt(), self.waits().nudge);
        self.press(row.id)?;
        let pressed = Instant::now();
        let arrived = self.until_view(before.pane, |view| {
            // The old transcript may linger under the new title, or this may be the same chat.
            let prompt = view.last_prompt();
            let changed = prompt.is_some() && prompt != prompt_before;
            !view.shows_history()
                && (changed || (pressed.elapsed() > nudge && prompt == prompt_before))
        })?;
        let view = match arrived {
            Some(view) => view,
            None => self.view(before.pane)?,
        };
        // What was pressed may be no chat's row, and then neither are the others.
        let name_now = self.reader.node(row.id)?.map(|row| row.facts.name);
        let is_its_title = |title: String| {
            same(&title, &row.title) || name_now.is_some_and(|name| same(&title, &name))
        };
        let opened = match view.pane {
            Pane::Panel => !view.shows_history(),
            Pane::Main => {
                view.last_prompt().is_some_and(|now| Some(now) != prompt_before)
                    || view.listed_as().is_some_and(is_its_title)
            }
        };
        if !opened {
            return Err(self.unknown_layout("a chat to open from its row in the list"));
        }
        self.scroll_to_end(view)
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
        self.wait(self.waits().nudge, |this| Ok(this.look(view.pane)?.filter(is_at_end)))?;
        self.view(view.pane)
    }

    /// Lists chats from the newest on, until there are `enough`, or `limit`, or no more.
    fn list_chats(
        &mut self,
        pane: Pane,
        limit: usize,
        enough: impl Fn(&[ChatRow]) -> bool,
    ) -> Result<Vec<ChatRow>> {
        let profile = self.profile();
        let list = match pane {
            Pane::Panel => self.open_history()?.root.id,
            Pane::Main => match screen::sidebar(&self.frame()?, &profile) {
                Some(sidebar) => sidebar.id,
                None => return Err(self.unknown_layout("the sidebar, which lists the chats")),
            },
        };
        let read = |this: &mut Self, head: usize| {
            this.check_screen()?;
            let list = Node::holding(this.reader.snapshot(&[list], Reach { head, ..Reach::ALL })?);
            Ok((chat_list::rows(&list, &profile), list.all().any(|node| node.gap)))
        };

        let mut head = FIRST_ROWS;
        let (mut rows, mut more) = read(self, head)?;
        while !enough(&rows) && rows.len() < limit {
            head =
                if more { (head * 8).min(limit).max(head + 1) } else { head.max(rows.len() * 2) };
            // The history loads more rows as its last one scrolls into view.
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

    fn open_history(&mut self) -> Result<View> {
        let view = self.view(Pane::Panel)?;
        if view.shows_history() {
            return Ok(view);
        }
        let buttons = [Label::CurrentChat, Label::History, Label::SeeAll];
        let history = self.press_until(&view, &buttons, View::shows_history)?;
        let [title, see_all, name] =
            [Label::CurrentChat, Label::SeeAll, Label::History].map(|it| view.profile.describe(it));
        history.ok_or_else(|| self.unknown_layout(&format!("{title} or {see_all} to open {name}")))
    }
}
