//! Everything short of Send.

use std::time::Instant;

use probridge_core::JobId;
use probridge_core::driver::{ChatRef, DriverError, Outgoing, Rehearsal, Verified};
use probridge_core::text::excerpt;

use super::Session;
use super::reopen::{Search, Verdict};
use crate::profile::{Label, same};
use crate::screen::{Pane, View, same_text, trouble};
use crate::{Result, Tree};

/// A message that is ready to go. Sending takes it, so one `prepare` allows one press.
pub(super) struct Prepared {
    pub job: JobId,
    pub pane: Pane,
    pub at: Instant,
}

impl<T: Tree> Session<T> {
    /// Each step is named in `steps` as it starts.
    pub fn prepare(
        &mut self,
        outgoing: &Outgoing,
        steps: &mut Vec<&'static str>,
    ) -> Result<Verified> {
        let Outgoing { job, text, target, parent } = outgoing;
        self.prepared = None;
        self.surface = target.surface;

        steps.push("find the app");
        self.summon()?;
        steps.push("open the chat surface");
        let view = self.open_surface(target.surface)?;
        let pane = view.pane;

        // The person may have sent what an interrupted attempt left in the composer.
        self.check_unsent(&view, job)?;
        let has_draft = view.drafts().next().is_some();
        self.take_back_message(&view)?;
        let mut view = if has_draft { self.view(pane)? } else { view };
        if self.filled.is_loose(job)? {
            steps.push("look for the message in the recent chats");
            if let Some(found) = self.find_loose(view, outgoing)? {
                return Err(self.already_sent(&found, job));
            }
            // Its chat may have been deleted, archived or pushed down the list since.
            if !self.accounted_for.contains(job) {
                return Err(DriverError::MaybeSent);
            }
            self.filled.settle(job);
            view = self.view(pane)?;
        }

        steps.push(if parent.is_some() { "reopen the chat" } else { "start a new chat" });
        let view = match parent {
            Some(parent) => self.continue_chat(view, parent)?,
            None => self.new_chat(view)?,
        };
        self.borrow(&view)?;
        steps.push("check for limits and errors");
        self.check_notices(&view)?;
        if let Some(name) = &target.connector_name {
            steps.push("switch on the connector");
            if !self.switch_on_connector(&view, name)? {
                steps.pop();
                steps.push("look for the connector, which the composer's menu does not list");
            }
        }
        // First, so that the text is never one Enter away from the wrong model.
        steps.push("select the model and effort and read them back");
        self.choose(pane, target)?;
        steps.push("fill the composer and read it back");
        let verified = self.fill(pane, job, text).and_then(|()| {
            // A new chat resets the model, and need not do so at once.
            steps.push("read the model and effort back again");
            self.choose(pane, target)
        });
        let verified = verified.map_err(|error| self.unless_sent(pane, job, error))?;
        self.prepared = Some(Prepared { job: job.clone(), pane, at: Instant::now() });
        Ok(verified)
    }

    pub fn rehearse(&mut self, outgoing: &Outgoing) -> Rehearsal {
        let mut steps = Vec::new();
        let ready = self.prepare(outgoing, &mut steps).and_then(|_| {
            steps.push("find Send, ready to press");
            self.check_ready(outgoing)
        });
        match ready {
            Ok(_) => Rehearsal::passed(steps),
            Err(error) => {
                let failed = steps.pop().unwrap_or_default();
                Rehearsal::passed(steps).failed_at(failed, &error)
            }
        }
    }

    pub(super) fn check_unsent(&mut self, view: &View, job: &JobId) -> Result<()> {
        if view.shows_sent(job) { Err(self.already_sent(view, job)) } else { Ok(()) }
    }

    /// A job whose message has gone must not fail, which would invite a retry.
    pub(super) fn unless_sent(
        &mut self,
        pane: Pane,
        job: &JobId,
        error: DriverError,
    ) -> DriverError {
        match self.look(pane) {
            Ok(Some(view)) if view.shows_sent(job) => self.already_sent(&view, job),
            _ => error,
        }
    }

    /// The message stays loose, in case the engine never gets to record this.
    fn already_sent(&mut self, view: &View, job: &JobId) -> DriverError {
        self.undisturbed = None;
        self.place.sent = Some((view.pane, job.clone()));
        DriverError::AlreadySent { title: view.title() }
    }

    fn find_loose(&mut self, view: View, outgoing: &Outgoing) -> Result<Option<View>> {
        let Outgoing { job, parent, .. } = outgoing;
        let title = parent.as_ref().and_then(|parent| parent.title.as_deref());
        let titled = |row: &str| {
            title.is_some_and(|it| same(it, row)) || JobId::first_in(row).as_ref() == Some(job)
        };
        // They may have written something in front of it.
        let opening = format!("{}{job}", Outgoing::OPENING);
        let judge = |view: &View| {
            let is_within = view.last_prompt().is_some_and(|it| it.contains(&opening));
            if is_within || view.shows_sent(job) { Verdict::Found } else { Verdict::Other }
        };
        let recent = self.profile().layout.recent_chats;
        self.search(view, &Search { titled: &titled, recent, judge: &judge }, title.is_some())
    }

    fn continue_chat(&mut self, view: View, parent: &ChatRef) -> Result<View> {
        let view = self.open_chat_of(view, parent, true)?.ok_or(DriverError::ChatNotFound)?;
        // A report can be written well before its reply ends.
        let is_idle = |view: &View| view.button(Label::Stop).is_none();
        let waits_for_person = trouble::awaits_approval;
        let view = self.wait(self.waits().reply_end, |this| {
            Ok(Some(this.view(view.pane)?).filter(|it| is_idle(it) || waits_for_person(it)))
        })?;
        match view {
            Some(view) if waits_for_person(&view) => Err(DriverError::ApprovalNeeded),
            Some(view) => Ok(view),
            None => Err(DriverError::ReplyInProgress),
        }
    }

    fn fill(&mut self, pane: Pane, job: &JobId, text: &str) -> Result<()> {
        let view = self.view(pane)?;
        self.borrow(&view)?;
        let editor = self.require(view.composer().map(|it| it.editor), view.composer_label())?;
        self.check_person()?;
        self.filled.note(job, text)?;
        self.accounted_for.retain(|it| it != job);
        self.undisturbed = Some(job.clone());
        self.place.filled = Some(pane);
        let holds_it = |view: &View| view.composer().is_some_and(|it| it.holds(text));
        if holds_it(&view) {
            return Ok(());
        }
        let mut tried = false;
        let filled = self.insist(
            |this| {
                // A second try comes after a wait, in which they may have typed.
                if std::mem::replace(&mut tried, true) {
                    let view = this.view(pane)?;
                    this.check_unsent(&view, job)?;
                    this.borrow(&view)?;
                }
                this.set_text(editor, text)
            },
            |this| Ok(this.look(pane)?.filter(holds_it)),
        )?;
        if filled.is_some() {
            return Ok(());
        }
        let view = self.view(pane)?;
        self.check_notices(&view)?;
        Err(self.not_filled(&view, text))
    }

    /// The error for a composer that is not ready to send `text`.
    pub(super) fn not_filled(&mut self, view: &View, text: &str) -> DriverError {
        let read = view.composer().map_or("", |composer| composer.text);
        let (what, wanted, read) = if same_text(read, text) {
            let state = if view.button(Label::Send).is_some() { "disabled" } else { "missing" };
            (
                format!("button {}", view.profile.describe(Label::Send)),
                "enabled".into(),
                state.into(),
            )
        } else {
            let alike = text.chars().zip(read.chars()).take_while(|(a, b)| a == b).count();
            let from_there =
                |text: &str| excerpt(&text.chars().skip(alike).collect::<String>(), 30);
            let what = format!("composer's text from character {}", alike + 1);
            (what, from_there(text), from_there(read))
        };
        self.keep_failure(DriverError::NotVerified { what, wanted, read })
    }
}
