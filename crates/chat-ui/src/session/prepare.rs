//! Everything short of Send.

use std::time::{Duration, Instant};

use probridge_core::driver::{
    ChatRef, DriverError, OfferedModel, Outgoing, Rehearsal, Remedy, Verified,
};
use probridge_core::{Connector, JobId, Surface};

use super::search::{Match, Search};
use super::{Session, remember};
use crate::node::Id;
use crate::profile::{Label, same};
use crate::screen::{View, trouble};
use crate::{Result, Tree};

/// How long after Stop has gone an answer may still come. Minutes have been reported.
const LATE_ANSWER: Duration = Duration::from_mins(10);

/// A message that is ready to go. Sending takes it, so one `prepare` allows one press.
pub(super) struct Prepared {
    pub job: JobId,
    pub verified: Verified,
    /// The connector whose chip is with the message.
    pub chip: Option<String>,
    /// The picker's button when it was read.
    pub picker: Id,
    pub at: Instant,
}

/// How far a `prepare` has got.
#[derive(Default)]
struct Progress {
    /// Each step, named as it starts.
    steps: Vec<&'static str>,
    /// No earlier attempt's message can have been sent.
    is_known_unsent: bool,
    /// Set in a rehearsal, which also lists the account's models.
    offered: Option<Vec<OfferedModel>>,
}

impl<T: Tree> Session<T> {
    pub fn prepare(&mut self, outgoing: &Outgoing) -> Result<Verified> {
        let mut progress = Progress::default();
        self.run_steps(outgoing, &mut progress).map_err(|error| {
            // Such an error ends in "nothing was sent", which is not known while an earlier draft is missing.
            let is_in_doubt = matches!(error.remedy(), Remedy::Retry | Remedy::OfferPaste)
                && !progress.is_known_unsent
                && !self.accounted_for.contains(&outgoing.job)
                && self.filled.is_draft_missing(&outgoing.job) == Ok(true);
            if is_in_doubt { DriverError::MaybeSent } else { error }
        })
    }

    pub fn rehearse(&mut self, outgoing: &Outgoing) -> Rehearsal {
        self.await_pause();
        let mut progress = Progress { offered: Some(Vec::new()), ..Progress::default() };
        let ready = self.run_steps(outgoing, &mut progress).and_then(|_| {
            progress.steps.push("find Send, ready to press");
            self.check_ready(outgoing)
        });
        let Progress { mut steps, offered, .. } = progress;
        let rehearsal = match ready {
            Ok(_) => Rehearsal::passed(steps),
            Err(error) => {
                let failed = steps.pop().unwrap_or_default();
                Rehearsal::passed(steps).failed_at(failed, &error)
            }
        };
        Rehearsal { offered: offered.unwrap_or_default(), ..rehearsal }
    }

    fn run_steps(&mut self, outgoing: &Outgoing, progress: &mut Progress) -> Result<Verified> {
        let Outgoing { job, target, parent, .. } = outgoing;
        let Progress { steps, is_known_unsent, offered } = progress;
        self.prepared = None;

        steps.push("find ChatGPT");
        if target.surface == Surface::QuickChat {
            return Err(DriverError::SurfaceUnavailable { surface: "Quick Chat".into() });
        }
        self.ensure_app_ready()?;
        steps.push("open Chat");
        if self.in_browser() {
            self.open_tab_for(outgoing)?;
        }
        let view = self.enter_chat_mode()?;
        let view = self.clear_earlier_attempt(view, outgoing)?;
        *is_known_unsent = true;

        steps.push(if parent.is_some() { "reopen the chat" } else { "start a new chat" });
        let view = match parent {
            Some(parent) => self.continue_chat(view, parent)?,
            None => self.new_chat(view)?,
        };
        self.borrow(&view)?;
        if let Some(offered) = offered {
            steps.push("list the models and their efforts");
            *offered = self.list_models()?;
        }
        steps.push("check for limits and errors");
        self.check_notices(&view)?;
        // First, so that the text is never one Enter away from the wrong model.
        steps.push("select the model and effort and read them back");
        let chosen = self.choose(&target.model, &target.effort)?;
        let prepared = self.write_message(outgoing, &chosen, steps);
        let prepared = prepared.map_err(|error| self.unless_sent(job, error))?;
        Ok(self.prepared.insert(prepared).verified.clone())
    }

    fn write_message(
        &mut self,
        outgoing: &Outgoing,
        chosen: &Verified,
        steps: &mut Vec<&'static str>,
    ) -> Result<Prepared> {
        let Outgoing { job, text, target, uploads, .. } = outgoing;
        let mut chip =
            target.connector_name.clone().filter(|_| target.connector != Connector::None);
        steps.push("fill the composer and read it back");
        self.fill(job, text, chip.as_deref())?;
        if let Some(name) = &chip {
            steps.push("add the connector");
            if !self.add_chip(text, name)? {
                steps.pop();
                steps.push("look for the connector, which the composer's menu does not list");
                chip = None;
            }
        }
        if !uploads.is_empty() {
            steps.push("upload the files");
            self.upload(uploads)?;
        }
        // A new chat resets the model, and need not do so at once.
        steps.push("read the model and effort back again");
        let view = self.view()?;
        let picker = self.require(view.button(Label::Picker), Label::Picker)?;
        let verified = self.choose(&chosen.model, &chosen.effort)?;
        Ok(Prepared { job: job.clone(), verified, chip, picker, at: Instant::now() })
    }

    /// Deals with what an interrupted attempt left in the composer, which the person may have sent.
    fn clear_earlier_attempt(&mut self, mut view: View, outgoing: &Outgoing) -> Result<View> {
        let job = &outgoing.job;
        self.check_unsent(&view, job)?;
        if view.drafts().next().is_some() {
            self.take_back_message(&view)?;
            view = self.view()?;
        }
        if !self.filled.is_draft_missing(job)? {
            return Ok(view);
        }
        if let Some(found) = self.find_missing_draft(view, outgoing)? {
            return Err(self.already_sent(&found, job));
        }
        // Its chat may have been deleted, archived or pushed down the list since.
        if !self.accounted_for.contains(job) {
            return Err(DriverError::MaybeSent);
        }
        self.filled.settle(job);
        // The search has left another chat showing.
        if let Some(parent) = &outgoing.parent
            && self.in_browser()
        {
            self.show_in_tab(&parent.job)?;
        }
        self.view()
    }

    pub(super) fn check_unsent(&mut self, view: &View, job: &JobId) -> Result<()> {
        if view.shows_sent(job) { Err(self.already_sent(view, job)) } else { Ok(()) }
    }

    /// A job whose message has gone must not fail, which would invite a retry.
    pub(super) fn unless_sent(&mut self, job: &JobId, error: DriverError) -> DriverError {
        match self.look() {
            Ok(Some(view)) if view.shows_sent(job) => self.already_sent(&view, job),
            _ => error,
        }
    }

    /// The draft stays on record as missing, in case the engine never gets to store this.
    fn already_sent(&mut self, view: &View, job: &JobId) -> DriverError {
        self.undisturbed = None;
        self.changes.sent = Some(job.clone());
        self.tabs.claim(job, view.address());
        DriverError::AlreadySent { title: view.title() }
    }

    fn find_missing_draft(&mut self, view: View, outgoing: &Outgoing) -> Result<Option<View>> {
        let Outgoing { job, parent, .. } = outgoing;
        let title = parent.as_ref().and_then(|parent| parent.title.as_deref());
        let titled = |row: &str| {
            title.is_some_and(|it| same(it, row)) || JobId::first_in(row).as_ref() == Some(job)
        };
        // They may have written something in front of it.
        let opening = format!("{}{job}", Outgoing::OPENING);
        let judge = |view: &View| {
            let is_within = view.last_prompt().is_some_and(|it| it.contains(&opening));
            if is_within || view.shows_sent(job) { Match::Found } else { Match::Other }
        };
        let recent = self.profile().layout.recent_chats;
        let search = Search { titled: &titled, recent, judge: &judge, needs_turns: true };
        self.search(view, &search, title.is_some())
    }

    fn continue_chat(&mut self, view: View, parent: &ChatRef) -> Result<View> {
        self.open_chat_of(view, parent, true)?.ok_or(DriverError::ChatNotFound)?;
        // A report can be written well before its reply ends.
        let view = self.wait(self.waits().reply_end, |this| {
            let view = this.view()?;
            if trouble::awaits_approval(&view) {
                return Err(DriverError::ApprovalNeeded);
            }
            Ok(this.has_reply_ended(&view, &parent.job).then_some(view))
        })?;
        view.ok_or(DriverError::ReplyInProgress)
    }

    /// Stop can go well before the answer comes, so its absence alone is believed only in the end.
    pub(super) fn has_reply_ended(&mut self, view: &View, job: &JobId) -> bool {
        if view.button(Label::Stop).is_some() || trouble::awaits_approval(view) {
            self.unanswered.retain(|(of, _)| of != job);
            return false;
        }
        if view.last_exchange().is_some_and(|it| it.has_footer) || trouble::in_reply(view).is_some()
        {
            return true;
        }
        let known = self.unanswered.iter().find(|(of, _)| of == job).map(|(_, until)| *until);
        let until = known.unwrap_or_else(|| Instant::now() + LATE_ANSWER);
        remember(&mut self.unanswered, (job.clone(), until));
        Instant::now() >= until
    }
}
