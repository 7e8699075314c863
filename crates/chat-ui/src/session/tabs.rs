//! Working in a browser, where each chat has a background tab of its own and an address.

use std::time::Instant;

use probridge_core::JobId;
use probridge_core::driver::{DriverError, Outgoing};

use super::Session;
use super::look::Anchors;
use super::tab_list::{Tab, Usage};
use crate::screen::{View, trouble};
use crate::{Result, Role, Tabs, Tree, unresponsive};

impl<T: Tree> Session<T> {
    fn browser(&mut self) -> Result<&mut dyn Tabs> {
        self.reader.tree.tabs().ok_or_else(|| unresponsive("show a tab", "it has none"))
    }

    /// Says whether the tab is still there and still ours. If not, it is forgotten.
    pub(super) fn select_tab(&mut self, tab: &str) -> Result<bool> {
        if self.tabs.current().as_deref() != Some(tab) {
            self.anchors = Anchors::default();
        }
        self.tabs.set_current(tab);
        let is_there = self.browser()?.select(tab)?;
        if !is_there {
            self.tabs.remove(tab);
        }
        Ok(is_there)
    }

    /// Selects the tab that shows a job's chat, if it has one.
    pub(super) fn select_tab_of(&mut self, job: &JobId) -> Result<bool> {
        self.tabs.tab_of(job).map_or(Ok(false), |tab| self.select_tab(&tab))
    }

    /// Opens a spare tab at an address, or at a new chat, and waits for its page.
    pub(super) fn open_tab(&mut self, address: Option<&str>) -> Result<View> {
        let profile = self.profile();
        let tab = self.browser()?.open(address.unwrap_or(&profile.app.url))?;
        self.anchors = Anchors::default();
        self.tabs.add(tab);
        self.await_page()
    }

    /// Waits for the composer, and in a chat for its turns too.
    fn await_page(&mut self) -> Result<View> {
        let (waits, start) = (self.waits(), Instant::now());
        let is_ready = |view: &View| {
            let has_editor = view.root.with_role(Role::TextArea).next().is_some();
            view.last_exchange().is_some()
                || (has_editor && !view.is_at_a_chat())
                || trouble::beside_chat(view).is_some()
        };
        let view = self.wait(waits.load, |this| match this.frame() {
            // Most checks pass by themselves in a moment.
            Err(DriverError::Challenge) if start.elapsed() < waits.step => Ok(None),
            frame => Ok(this.view_in(&frame?)?.filter(is_ready)),
        })?;
        view.ok_or_else(|| self.unknown_layout("ChatGPT's page to load"))
    }

    /// Selects a tab for a job's chat. Without an address, it is one that the sidebar can be
    /// searched from.
    ///
    /// The job's own tab serves while its reply is going on. After that a new one is opened, since
    /// a page learns of no turn, limit or sign-in that happens elsewhere.
    pub(super) fn show_in_tab(&mut self, job: &JobId) -> Result<View> {
        let address = self.tabs.address_of(job);
        if self.select_tab_of(job)? {
            match self.await_page() {
                Ok(view) if view.ends_with(job) && !self.has_reply_ended(&view, job) => {
                    return Ok(view);
                }
                Ok(view) if view.ends_with(job) || !view.is_at_a_chat() => self.tabs.unclaim(),
                Err(error @ (DriverError::Challenge | DriverError::Interrupted)) => {
                    return Err(error);
                }
                Ok(_) | Err(_) => self.leave_tab_to_person()?,
            }
        }
        self.check_for_challenge()?;
        self.open_tab(address.as_deref())
    }

    fn leave_tab_to_person(&mut self) -> Result<()> {
        let Some(tab) = self.tabs.current() else { return Ok(()) };
        self.tabs.remove(&tab);
        self.browser()?.detach(&tab)
    }

    /// Refuses while a tab waits for the person to pass a check, so that no more are opened.
    fn check_for_challenge(&mut self) -> Result<()> {
        for tab in self.spare_tabs().iter().filter(|tab| tab.usage != Usage::Opened) {
            if self.select_tab(&tab.id)? && self.frame() == Err(DriverError::Challenge) {
                return Err(DriverError::Challenge);
            }
        }
        Ok(())
    }

    fn spare_tabs(&self) -> Vec<Tab> {
        self.tabs.all().into_iter().filter(|tab| tab.job.is_none()).collect()
    }

    /// Selects the tab that a message is to go in, once those that earlier attempts left are clear.
    pub(super) fn open_tab_for(&mut self, outgoing: &Outgoing) -> Result<()> {
        for tab in self.spare_tabs() {
            if !self.select_tab(&tab.id)? {
                continue;
            }
            match self.look() {
                Ok(Some(view)) => {
                    self.check_unsent(&view, &outgoing.job)?;
                    if view.drafts().any(|text| !self.filled.is_ours(text)) {
                        return Err(DriverError::DraftPresent);
                    }
                    if view.drafts().next().is_some() {
                        self.take_back_message(&view)?;
                        self.tabs.unclaim();
                    }
                }
                Err(DriverError::Challenge) => return Err(DriverError::Challenge),
                // Whatever else is wrong with it, a new tab shows it too.
                Ok(None) | Err(_) => {}
            }
        }
        match &outgoing.parent {
            Some(parent) => self.show_in_tab(&parent.job).map(drop),
            None => self.open_tab(None).map(drop),
        }
    }

    /// A new chat gets its address a moment after it is sent.
    pub(super) fn await_address(&mut self, job: &JobId) -> Result<()> {
        let has_one = |view: &View| view.address().is_some() && view.shows_sent(job);
        if let Some(view) =
            self.wait(self.waits().title, |this| Ok(this.look()?.filter(has_one)))?
        {
            self.tabs.claim(job, view.address());
        }
        Ok(())
    }

    /// Closes the spare tabs, and the oldest of those whose replies have ended.
    pub(super) fn close_spare_tabs(&mut self) -> Result<()> {
        let mut tabs = self.tabs.all();
        self.tabs.end_work();
        let mut kept = self.profile().layout.finished_tabs;
        // Each tab costs a look, which is spared while there are few.
        if tabs.iter().filter(|tab| tab.job.is_some()).count() <= kept {
            tabs.retain(|tab| tab.job.is_none());
        }
        for tab in tabs.iter().rev() {
            let fate = match (self.select_tab(&tab.id)?, &tab.job) {
                // The site itself may have sent it elsewhere, as to sign in.
                (false, _) if tab.usage == Usage::Opened => Fate::Close,
                (false, _) => continue,
                (true, None) => self.fate_of_spare(tab.usage),
                (true, Some(job)) => self.fate_of_claimed(job, &mut kept),
            };
            match fate {
                Fate::Keep => {}
                Fate::LeaveToPerson => self.leave_tab_to_person()?,
                Fate::Close => {
                    self.browser()?.close(&tab.id)?;
                    self.tabs.remove(&tab.id);
                }
            }
        }
        Ok(())
    }

    /// Any files that are left in a spare tab are our uploads, so only text counts as a draft.
    fn fate_of_spare(&mut self, usage: Usage) -> Fate {
        match (self.look(), usage) {
            (Err(DriverError::Challenge), _) => Fate::Keep,
            (_, Usage::Opened) => Fate::Close,
            (Ok(None), _) => Fate::Keep,
            (Ok(Some(view)), _) if view.drafts().next().is_some() => Fate::Keep,
            (Ok(Some(view)), Usage::Idle) if view.is_at_a_chat() => Fate::LeaveToPerson,
            (Ok(Some(_)), _) => Fate::Close,
            (Err(_), _) => Fate::LeaveToPerson,
        }
    }

    /// `kept` counts down the tabs that may still stay open with their replies ended.
    fn fate_of_claimed(&mut self, job: &JobId, kept: &mut usize) -> Fate {
        // One that shows no turns may be loading, which a look for its job will find out.
        let Ok(Some(view)) = self.look() else { return Fate::Keep };
        if !view.ends_with(job) {
            return if view.last_exchange().is_some() { Fate::LeaveToPerson } else { Fate::Keep };
        }
        self.tabs.note_address(job, view.address());
        let is_finished = view.address().is_some()
            && self.has_reply_ended(&view, job)
            && !view.has_persons_draft(|text| self.filled.is_ours(text));
        match is_finished.then(|| kept.checked_sub(1)) {
            Some(None) => return Fate::Close,
            Some(Some(left)) => *kept = left,
            None => {}
        }
        Fate::Keep
    }
}

/// What becomes of a tab at the end of a piece of work.
enum Fate {
    Keep,
    Close,
    LeaveToPerson,
}
