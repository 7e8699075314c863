//! What the driver should do next, and what comes of it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use probridge_core::driver::{
    ChatRef, Delivery, DriverError, Observation, Outgoing, Remedy, Reply, Stopped, UiDriver, Watch,
};
use probridge_core::job::{Event, Need, Standing, State};
use probridge_core::{JobId, Problem};

use super::reports::Staged;
use super::{Entry, Ledger};
use crate::Error;

/// How long an ended job's chat is looked at: for its reply to end, and then for its title.
const AWAIT_REPLY_END: Duration = Duration::from_mins(10);
const AWAIT_TITLE: Duration = Duration::from_secs(10);
/// The wait after a setback doubles this many times.
const MAX_DOUBLINGS: u32 = 5;
/// And this many once a person may paste the message, since each try moves their window.
const MAX_DOUBLINGS_WHEN_OFFERED: u32 = 10;

pub(crate) enum Errand {
    Send(Outgoing),
    FindSent(ChatRef),
    Look(Watch),
    Stop(ChatRef),
}

pub(crate) enum Chore {
    Do(Arc<dyn UiDriver>, Errand),
    /// Nothing until this time, or until a job changes.
    Rest(Option<Instant>),
}

impl Entry {
    pub(super) fn stop_is_due(&self) -> bool {
        let chat = self.job.chat();
        self.job.state() == State::Cancelled
            && self.job.may_be_working()
            && chat.driver.is_some()
            && !chat.stop_tried
    }

    fn is_in_view(&self) -> bool {
        self.job.chat().standing >= Standing::Sent
            && (self.job.state() == State::Running || self.ended_in_view.is_some())
    }

    fn may_still_be_replying(&self) -> bool {
        self.ended_in_view.is_some()
            && self.job.chat().standing == Standing::Sent
            && self.job.chat().driver.is_some()
    }
}

impl Ledger {
    /// Called only while the driver is idle, so a job that is `sending` has an unknown outcome.
    pub fn next_chore(&mut self) -> Chore {
        self.settle();
        let Ok(in_force) = self.in_force() else {
            return Chore::Rest(None);
        };
        let driver = in_force.driver.clone();
        self.leave_other_drivers_chats(driver.name());
        // The config may have changed since the queue was arranged. The next upkeep tells the jobs.
        if driver.delivery() == Delivery::ByHand || in_force.usable().is_err() {
            return Chore::Rest(None);
        }
        let now = Instant::now();
        let ours = || {
            self.entries
                .values()
                .filter(|entry| entry.job.chat().driver.as_deref() == Some(driver.name()))
        };
        if let Some(entry) = ours().find(|entry| entry.stop_is_due() && entry.due <= now) {
            return Chore::Do(driver.clone(), Errand::Stop(self.chat_of(entry)));
        }
        let needs_look = |entry: &&Entry| {
            let is_search_paused =
                self.stopped_by.is_some() && entry.job.needs(&Need::SendUnconfirmed);
            entry.is_in_view()
                || (entry.job.state() == State::Sending && !is_search_paused)
                || entry.stop_is_due()
        };
        let look = ours().filter(needs_look).min_by_key(|entry| entry.due);
        let sendable = || {
            self.ready.iter().map(|id| &self.entries[id]).filter(|entry| !self.awaits_parent(entry))
        };
        let send = sendable().find(|entry| entry.due <= now).map(|entry| entry.job.id().clone());

        // Looks and sends take turns, so that neither starves the other.
        let due_look =
            look.filter(|entry| entry.due <= now && !(self.last_chore_was_look && send.is_some()));
        if let Some(entry) = due_look {
            let errand = self.look_at(entry);
            self.last_chore_was_look = true;
            return Chore::Do(driver, errand);
        }
        let Some(id) = send else {
            return Chore::Rest(sendable().chain(look).map(|entry| entry.due).min());
        };
        self.last_chore_was_look = false;
        let outgoing = self.outgoing(&id);
        self.unsettled |= outgoing.is_err() || self.entries[&id].obstacle.is_some();
        if let Some(outgoing) = self.note_obstacle(&id, outgoing).flatten() {
            return Chore::Do(driver, Errand::Send(outgoing));
        }
        self.try_later(&id);
        Chore::Rest(Some(now))
    }

    /// Applies what the driver did or saw, after any report that is already in the control file.
    pub fn record(&mut self, id: &JobId, event: &Event) -> Result<(), Error> {
        let pace = self.pace;
        let entry = self.entry(id)?;
        let pause = match event {
            Event::PrepareFailed(error) | Event::SendNotLanded(error)
                if error.remedy() != Remedy::Wait =>
            {
                entry.setbacks += 1;
                let stays_offered =
                    entry.job.may_be_pasted() && error.remedy() != Remedy::AskPerson;
                let most = if stays_offered { MAX_DOUBLINGS_WHEN_OFFERED } else { MAX_DOUBLINGS };
                pace.look * 2u32.pow((entry.setbacks - 1).min(most))
            }
            Event::SendUnconfirmed => pace.revisit,
            Event::SendIntended { .. } | Event::MaybeSentByPerson { .. } => Duration::ZERO,
            Event::Observed(_) if entry.job.state().has_ended() => pace.look / 4,
            _ => pace.look,
        };
        if matches!(event, Event::SendLanded { .. } | Event::SentByPerson { .. }) {
            entry.last_heard = Instant::now();
        }
        if let Event::PrepareFailed(error @ DriverError::UsageLimit { .. })
        | Event::SendNotLanded(error @ DriverError::UsageLimit { .. }) = event
        {
            let (target, now) = (entry.job.order().target.clone(), Instant::now());
            self.usage_limits.retain(|_, (_, until)| now < *until);
            let limit = (Problem::of(error), now + pace.usage_limit);
            self.usage_limits.insert((target.model, target.effort), limit);
            self.unsettled = true;
        }
        let stored = self.read_report(id).and_then(|()| self.apply(id, event));
        self.postpone(id, if stored.is_ok() { pause } else { pause.max(pace.look) });
        stored
    }

    pub fn record_look(
        &mut self,
        watch: &Watch,
        seen: Result<Observation, DriverError>,
    ) -> Result<(), Error> {
        let id = &watch.chat.job;
        let is_hidden = !seen.as_ref().is_ok_and(|seen| seen.reply != Reply::Hidden);
        let was_interrupted = seen == Err(DriverError::PersonActive);
        let had_ended = self.entry(id)?.job.state().has_ended();
        let recorded = match seen {
            Ok(observation) => self.record(id, &Event::Observed(observation)),
            Err(error) => self.record(id, &Event::WatchFailed(error)),
        };
        let entry = self.entry(id)?;
        if !is_hidden || (watch.revisit && !was_interrupted) {
            entry.last_heard = Instant::now();
        }
        let chat = entry.job.chat();
        let is_done = |since: &mut Instant| match chat.standing {
            Standing::ReplyOver => chat.title.is_some() || since.elapsed() > AWAIT_TITLE,
            _ => since.elapsed() > AWAIT_REPLY_END,
        };
        entry.ended_in_view.take_if(|since| (is_hidden && had_ended) || is_done(since));
        recorded
    }

    pub fn try_later(&mut self, id: &JobId) {
        self.postpone(id, self.pace.look);
    }

    fn postpone(&mut self, id: &JobId, pause: Duration) {
        if let Some(entry) = self.entries.get_mut(id) {
            entry.due = Instant::now() + pause;
        }
    }

    /// Once the `driver` key has changed, nothing can look for those messages or stop their replies.
    fn leave_other_drivers_chats(&mut self, name: &str) {
        let mut events = Vec::new();
        for entry in self.entries.values_mut() {
            if entry.job.chat().driver.as_ref().is_some_and(|driver| driver != name) {
                entry.ended_in_view = None;
                if entry.stop_is_due() {
                    events.push((entry.job.id().clone(), Event::StopTried(Stopped::Unreachable)));
                } else if entry.job.state() == State::Sending {
                    events.push((entry.job.id().clone(), Event::SendUnconfirmed));
                }
            }
        }
        events.iter().for_each(|(id, event)| self.apply_logged(id, event));
    }

    fn awaits_parent(&self, entry: &Entry) -> bool {
        let parent = entry.job.order().parent.as_ref().and_then(|parent| self.entries.get(parent));
        parent.is_some_and(Entry::may_still_be_replying)
    }

    fn look_at(&self, entry: &Entry) -> Errand {
        let chat = self.chat_of(entry);
        if entry.job.state() == State::Sending {
            return Errand::FindSent(chat);
        }
        let is_silent = entry.job.holds_slot() && entry.last_heard.elapsed() >= self.pace.revisit;
        let read_reply = entry.job.order().target.read_reply && !entry.job.state().has_ended();
        Errand::Look(Watch { chat, revisit: is_silent && self.stopped_by.is_none(), read_reply })
    }

    /// A round that has not seen its chat's title goes by its parent's.
    fn chat_of(&self, entry: &Entry) -> ChatRef {
        let mut title = entry.job.chat().title.clone();
        let mut earlier = entry.job.order().parent.clone();
        while let (None, Some(parent)) =
            (&title, earlier.as_ref().and_then(|id| self.store.job(id).ok()?))
        {
            (title, earlier) = (parent.job.chat().title.clone(), parent.job.order().parent.clone());
        }
        ChatRef { job: entry.job.id().clone(), title }
    }

    /// `None` when a report shows that the job needs no sending after all.
    fn outgoing(&mut self, id: &JobId) -> Result<Option<Outgoing>, Error> {
        self.read_report(id)?;
        let job = self.entry(id)?.job.clone();
        if job.state() != State::Queued {
            return Ok(None);
        }
        let Staged { text, brief, uploads } = self.stage(id)?;
        let uploads = brief.into_iter().chain(uploads).collect();
        let parent = match &job.order().parent {
            Some(parent) => {
                self.entry(parent)?;
                Some(self.chat_of(&self.entries[parent]))
            }
            None => None,
        };
        let target = job.order().target.clone();
        Ok(Some(Outgoing { job: id.clone(), text, target, parent, uploads }))
    }
}
