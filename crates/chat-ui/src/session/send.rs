//! The one press of Send, and finding out what came of it.

use std::time::Duration;

use probridge_core::driver::{ChatRef, DriverError, Outgoing, SendOutcome};

use super::fill::has_exactly;
use super::{Session, remember};
use crate::node::Id;
use crate::profile::Label;
use crate::screen::{View, trouble};
use crate::{Result, Tree, unresponsive};

/// How long a reading of the picker is trusted. The engine only writes to disk in between.
const PICKER_FRESH_FOR: Duration = Duration::from_secs(2);

impl<T: Tree> Session<T> {
    pub fn send(&mut self, outgoing: &Outgoing) -> SendOutcome {
        let (button, chip) = match self.check_ready(outgoing) {
            Ok(ready) => ready,
            Err(sent @ DriverError::AlreadySent { .. }) => return SendOutcome::Unknown(sent),
            Err(error) => return SendOutcome::NotLanded(error),
        };
        let button = match self.check_person().and_then(|_| self.reader.element(button)) {
            Ok(button) => button,
            Err(error) => return SendOutcome::NotLanded(error),
        };

        // From here the tab may hold the chat, so it is not closed whatever happens.
        self.tabs.claim(&outgoing.job, None);
        // A press that fails may have landed and one that succeeds may do nothing, so only the
        // transcript counts, and there is no second press whatever it shows.
        let pressed = self.reader.tree.press(&button);
        match self.confirm(outgoing, chip.as_deref()) {
            Ok(Some(outcome)) => outcome,
            Ok(None) => SendOutcome::Unknown(pressed.err().unwrap_or_else(|| {
                self.keep_failure(unresponsive(
                    "show the message",
                    "Send was pressed, to no effect",
                ))
            })),
            Err(error) => SendOutcome::Unknown(error),
        }
    }

    /// Checks once more all that `prepare` verified. Gives Send, and the chip that is with the text.
    pub(super) fn check_ready(&mut self, outgoing: &Outgoing) -> Result<(Id, Option<String>)> {
        let prepared = self.prepared.take().filter(|prepared| prepared.job == outgoing.job);
        let prepared =
            prepared.ok_or_else(|| unresponsive("get the message", "it was not prepared"))?;
        // A page that has reloaded has its draft back, but not its model.
        let mut view = self.view()?;
        let is_same_page = view.button(Label::Picker).is_some_and(|it| it.id == prepared.picker);
        if prepared.at.elapsed() > PICKER_FRESH_FOR || !is_same_page {
            self.check_unsent(&view, &outgoing.job)?;
            let chosen = self.choose(&prepared.verified.model, &prepared.verified.effort);
            chosen.map_err(|error| self.unless_sent(&outgoing.job, error))?;
            view = self.view()?;
        }

        self.check_unsent(&view, &outgoing.job)?;
        let (in_place, wanted) = match &outgoing.parent {
            Some(parent) => (view.ends_with(&parent.job), "the earlier job's chat"),
            None => (view.is_new_chat(), "a new chat"),
        };
        if !in_place {
            let (what, wanted, read) = ("open chat".into(), wanted.into(), "another chat".into());
            return Err(self.keep_failure(DriverError::NotVerified { what, wanted, read }));
        }
        if let Some(notice) = trouble::beside_chat(&view) {
            return Err(notice);
        }
        if !outgoing.uploads.is_empty() && !has_exactly(&view, &outgoing.uploads) {
            return Err(self.not_uploaded(&view, &outgoing.uploads));
        }
        let composer =
            view.composer().filter(|it| it.holds(&outgoing.text, prepared.chip.as_deref()));
        match composer.and_then(|it| it.send) {
            Some(send) => Ok((send.id, prepared.chip)),
            None => Err(self.not_filled(&view, &outgoing.text)),
        }
    }

    fn confirm(&mut self, outgoing: &Outgoing, chip: Option<&str>) -> Result<Option<SendOutcome>> {
        let waits = self.waits();
        let has_landed = |view: &View| view.ends_with(&outgoing.job);
        let seen = self.until(waits.sent, |this| {
            Ok(this.look()?.filter(|it| has_landed(it) || trouble::beside_chat(it).is_some()))
        })?;
        let mut landed = seen.filter(has_landed);
        if landed.is_none() {
            // A notice may come before a message that went through all the same.
            landed = self.wait(waits.settle, |this| Ok(this.look()?.filter(has_landed)))?;
        }
        if let Some(view) = landed {
            return Ok(Some(self.landed(outgoing, &view)));
        }

        let view = self.view()?;
        let untouched = view.button(Label::Stop).is_none()
            && view.composer().is_some_and(|it| it.has_text(&outgoing.text, chip));
        Ok(self.check_notices(&view).err().map(|notice| match notice {
            // Only an outright refusal is certain. After an error the servers may have the message.
            DriverError::UsageLimit { .. } | DriverError::MessageTooLong if untouched => {
                self.tabs.unclaim();
                SendOutcome::NotLanded(notice)
            }
            notice => SendOutcome::Unknown(notice),
        }))
    }

    fn landed(&mut self, outgoing: &Outgoing, view: &View) -> SendOutcome {
        self.changes.sent = Some(outgoing.job.clone());
        self.filled.settle(&outgoing.job);
        SendOutcome::Landed { title: view.title() }
    }

    pub fn find_sent(&mut self, chat: &ChatRef) -> Result<Option<ChatRef>> {
        // From here, the job comes back to `prepare` only on a person's word that it was not sent.
        remember(&mut self.accounted_for, chat.job.clone());
        self.ensure_app_ready()?;
        let view = self.reach(chat)?;
        Ok(view.map(|view| ChatRef { job: chat.job.clone(), title: view.title() }))
    }
}
