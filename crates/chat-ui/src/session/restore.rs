//! Noting where the person was, and putting them back there.

use probridge_core::JobId;
use probridge_core::driver::DriverError;

use super::search::{Match, Search};
use super::{Session, remember};
use crate::node::{Id, Node};
use crate::profile::same;
use crate::screen::View;
use crate::{Result, Role, Tree};

/// What has been changed since the window was last released.
#[derive(Default)]
pub(super) struct Changes {
    pub came_forward: bool,
    /// The mode that was switched from.
    pub mode: Option<String>,
    /// A menu may be open over this composer.
    pub menu_over: Option<Id>,
    /// A message was put in the composer.
    pub filled: bool,
    /// The job whose message landed.
    pub sent: Option<JobId>,
    /// The job whose chat was looked for.
    pub visited: Option<JobId>,
    /// Once the main content has been borrowed, the person's own chat in it, if any.
    own_chat: Option<Option<OwnChat>>,
    /// The text area that had the focus, by name, since going back to a chat redraws it.
    focus: Option<String>,
}

/// A chat that the person had open.
#[derive(Clone)]
struct OwnChat {
    title: String,
    /// Tells it from others of the same title.
    last_prompt: Option<String>,
}

impl OwnChat {
    fn is_in(&self, view: &View) -> bool {
        match &self.last_prompt {
            Some(prompt) => view.last_prompt().as_ref() == Some(prompt),
            None => view.listed_as().is_some_and(|title| same(&title, &self.title)),
        }
    }
}

impl<T: Tree> Session<T> {
    pub(super) fn note_focus(&mut self, frame: &Node) {
        if self.changes.focus.is_none() && !self.in_browser() {
            let focused = frame.with_role(Role::TextArea).find(|editor| editor.focused);
            self.changes.focus = focused.map(|editor| editor.name.clone());
        }
    }

    /// Called before navigating or typing. Refuses if the person has a draft there, and the first
    /// time, notes what they had open. A tab of ours has nothing of theirs to go back to.
    pub(super) fn borrow(&mut self, view: &View) -> Result<()> {
        if view.has_persons_draft(|text| self.filled.is_ours(text)) {
            return Err(DriverError::DraftPresent);
        }
        if self.changes.own_chat.is_none() && !self.in_browser() {
            let is_ours = self.left_showing.as_ref().is_some_and(|job| view.ends_with(job));
            let title = view.listed_as().filter(|_| !is_ours);
            let own_chat = title.map(|title| OwnChat { title, last_prompt: view.last_prompt() });
            self.changes.own_chat = Some(own_chat);
        }
        Ok(())
    }

    pub fn release(&mut self) -> Result<()> {
        self.prepared = None;
        let restored = self.put_back();
        if self.undisturbed.is_some() && restored.is_err() && self.has_quit() {
            self.account_for_message();
        }
        self.undisturbed = None;
        if self.in_browser() {
            // A message that could not be taken back stays on record with its tab.
            self.changes = Changes::default();
            return restored.and(self.close_spare_tabs());
        }
        if std::mem::take(&mut self.changes.came_forward) {
            self.reader.tree.give_back();
        }
        // What the screen kept us from doing is done at the next release. Once the person has taken
        // over, though, where they were before no longer matters.
        if !matches!(restored, Err(DriverError::ScreenLocked | DriverError::WindowHidden)) {
            // A message that could not be taken back is tried again, too.
            self.changes = Changes { filled: self.changes.filled, ..Changes::default() };
        }
        self.changes.sent = None;
        restored
            .or_else(|error| if error == DriverError::PersonActive { Ok(()) } else { Err(error) })
    }

    /// Whether the app, or the tab that was in use, is gone.
    fn has_quit(&mut self) -> bool {
        match self.tabs.current() {
            Some(tab) => !self.select_tab(&tab).unwrap_or(false),
            None => self.attach() == Ok(false),
        }
    }

    fn put_back(&mut self) -> Result<()> {
        if let Some(job) = self.changes.sent.as_ref().or(self.changes.visited.as_ref())
            && matches!(self.changes.own_chat, Some(None))
        {
            self.left_showing = Some(job.clone());
        }
        if self.changes.filled {
            if let Some(view) = self.look()?.filter(|view| view.drafts().next().is_some()) {
                // On a later try, the focus is wherever they have put it since.
                if self.changes.focus.is_none() {
                    let frame = self.frame()?;
                    self.note_focus(&frame);
                }
                self.take_back_message(&view)?;
            } else {
                self.account_for_message();
            }
            self.changes.filled = false;
        }
        if let Some(editor) = self.changes.menu_over
            && self.reader.node(editor)?.is_some()
        {
            self.focus(editor)?;
        }

        let own_chat = self.changes.own_chat.clone().flatten();
        if let Some(job) = self.changes.sent.clone() {
            if self.in_browser() {
                self.await_address(&job)?;
            } else if own_chat.is_some() || self.changes.mode.is_some() {
                self.await_title(job)?;
            }
        }
        if let Some(mode) = self.changes.mode.clone() {
            self.return_to_mode(&mode)?;
        }
        if let Some(own_chat) = own_chat {
            self.return_to(&own_chat)?;
        }
        if let Some(name) = self.changes.focus.clone() {
            let frame = self.frame()?;
            let editor = frame.with_role(Role::TextArea).find(|editor| editor.name == name);
            if let Some(editor) = editor.filter(|editor| !editor.focused) {
                self.focus(editor.id)?;
            }
        }
        Ok(())
    }

    /// Notes that this attempt's message is gone, if the person cannot have been the cause.
    fn account_for_message(&mut self) {
        if let Some(job) = self.undisturbed.take() {
            remember(&mut self.accounted_for, job);
        }
    }

    /// Gives a new chat a moment to get its title before it is left, which spares a search later.
    fn await_title(&mut self, job: JobId) -> Result<()> {
        let title = self.wait(self.waits().title, |this| {
            Ok(this.look()?.filter(|view| view.ends_with(&job)).and_then(|view| view.title()))
        })?;
        if let Some(title) = title {
            remember(&mut self.late_titles, (job, title));
        }
        Ok(())
    }

    fn return_to(&mut self, chat: &OwnChat) -> Result<()> {
        let Some(view) = self.look()?.filter(|view| !chat.is_in(view)) else { return Ok(()) };
        self.borrow(&view)?;
        let titled = |title: &str| same(title, &chat.title);
        let judge = |view: &View| if chat.is_in(view) { Match::Found } else { Match::Other };
        let needs_turns = chat.last_prompt.is_some();
        self.search(view, &Search { titled: &titled, recent: 0, judge: &judge, needs_turns }, true)
            .map(drop)
    }
}
