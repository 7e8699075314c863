//! Turns the next step into a call for the driver, and records what comes of it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use probridge_core::driver::{
    ChatRef, DriverError, Observation, Outgoing, Remedy, Reply, Stopped, UiDriver, Watch,
};
use probridge_core::job::{Event, SendStatus, State};
use probridge_core::{JobId, Problem};

use super::Scheduler;
use super::reports::Staged;
use crate::Error;
use crate::queue::NextStep;

/// How long an ended job's chat is looked at: for its reply to end, and then for its title.
const AWAIT_REPLY_END: Duration = Duration::from_mins(10);
const AWAIT_TITLE: Duration = Duration::from_secs(10);
/// The wait after a failed attempt doubles this many times.
const MAX_DOUBLINGS: u32 = 5;
/// And this many once a person may paste the message, since each try moves their window.
const MAX_DOUBLINGS_WHEN_OFFERED: u32 = 10;

pub(crate) enum DriverOp {
    Send(Outgoing),
    FindSent(ChatRef),
    Look(Watch),
    Stop(ChatRef),
}

pub(crate) enum Work {
    Run(Arc<dyn UiDriver>, DriverOp),
    /// Nothing until this time, or until the next step changes.
    Wait(Option<Instant>),
}

impl Scheduler {
    /// Called only while the driver is idle, so a job that is `sending` has an unknown outcome.
    pub fn next_work(&mut self) -> Work {
        let (driver, step) = self.settle();
        match step {
            NextStep::Look(_) | NextStep::FindSent(_) => self.queue.last_op_was_look = true,
            NextStep::Send(_) => self.queue.last_op_was_look = false,
            _ => {}
        }
        let op = match step {
            NextStep::Wait(until) => return Work::Wait(until),
            NextStep::Look(id) => Some(DriverOp::Look(self.watch_of(&id))),
            NextStep::FindSent(id) => Some(DriverOp::FindSent(self.chat_of(&id))),
            NextStep::Stop(id) => Some(DriverOp::Stop(self.chat_of(&id))),
            NextStep::Send(id) => {
                let outgoing = self.outgoing(&id);
                let outgoing = self.note_staging(&id, outgoing).flatten();
                if outgoing.is_none() {
                    self.try_later(&id);
                }
                outgoing.map(DriverOp::Send)
            }
            NextStep::Disown(id) => {
                let event = match self.queue.entries[&id].stop_is_due() {
                    true => Event::StopTried(Stopped::Unreachable),
                    false => Event::SendUnconfirmed,
                };
                self.record(&id, &event).unwrap_or_else(|cause| log::warn!("{id}: {cause}"));
                None
            }
        };
        driver
            .zip(op)
            .map_or(Work::Wait(Some(Instant::now())), |(driver, op)| Work::Run(driver, op))
    }

    /// Applies what the driver did or saw, after any report that is already in the control file.
    pub fn record(&mut self, id: &JobId, event: &Event) -> Result<(), Error> {
        let pace = self.pace;
        let entry = self.entry(id)?;
        let pause = match event {
            Event::PrepareFailed(error) | Event::SendNotLanded(error)
                if error.remedy() != Remedy::Wait =>
            {
                entry.failures += 1;
                let stays_offered =
                    entry.job.may_be_pasted() && error.remedy() != Remedy::AskPerson;
                let max = if stays_offered { MAX_DOUBLINGS_WHEN_OFFERED } else { MAX_DOUBLINGS };
                pace.look * 2u32.pow((entry.failures - 1).min(max))
            }
            Event::SendUnconfirmed => pace.revisit,
            Event::SendIntended { .. } | Event::MaybeSentByPerson { .. } => Duration::ZERO,
            Event::Observed(_) if entry.job.state().has_ended() => pace.look / 4,
            _ => pace.look,
        };
        if matches!(event, Event::SendLanded { .. } | Event::SentByPerson { .. }) {
            entry.last_activity = Instant::now();
        }
        if let Event::PrepareFailed(error @ DriverError::UsageLimit { .. })
        | Event::SendNotLanded(error @ DriverError::UsageLimit { .. }) = event
        {
            let (target, now) = (entry.job.spec().target.clone(), Instant::now());
            self.queue.usage_limits.retain(|_, (_, until)| now < *until);
            let limit = (Problem::of(error), now + pace.usage_limit);
            self.queue.usage_limits.insert((target.model, target.effort), limit);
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
            entry.last_activity = Instant::now();
        }
        let chat = entry.job.chat();
        let is_done = |since: &mut Instant| match chat.send_status {
            SendStatus::ReplyOver => chat.title.is_some() || since.elapsed() > AWAIT_TITLE,
            _ => since.elapsed() > AWAIT_REPLY_END,
        };
        entry.watched_since_end.take_if(|since| (is_hidden && had_ended) || is_done(since));
        recorded
    }

    pub fn try_later(&mut self, id: &JobId) {
        self.postpone(id, self.pace.look);
    }

    fn postpone(&mut self, id: &JobId, pause: Duration) {
        if let Some(entry) = self.queue.entries.get_mut(id) {
            entry.due = Instant::now() + pause;
        }
    }

    fn watch_of(&self, id: &JobId) -> Watch {
        let (chat, entry) = (self.chat_of(id), &self.queue.entries[id]);
        let is_silent =
            entry.job.holds_slot() && entry.last_activity.elapsed() >= self.pace.revisit;
        let read_reply = entry.job.spec().target.read_reply && !entry.job.state().has_ended();
        Watch { chat, revisit: is_silent && self.queue.stopped_by.is_none(), read_reply }
    }

    /// A follow-up that has not seen its chat's title uses its parent's.
    fn chat_of(&self, id: &JobId) -> ChatRef {
        let entry = &self.queue.entries[id];
        let mut title = entry.job.chat().title.clone();
        let mut earlier = entry.job.spec().parent.clone();
        while let (None, Some(parent)) =
            (&title, earlier.as_ref().and_then(|id| self.store.job(id).ok()?))
        {
            (title, earlier) = (parent.job.chat().title.clone(), parent.job.spec().parent.clone());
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
        let parent = match &job.spec().parent {
            Some(parent) => {
                self.entry(parent)?;
                Some(self.chat_of(parent))
            }
            None => None,
        };
        let target = job.spec().target.clone();
        Ok(Some(Outgoing { job: id.clone(), text, target, parent, uploads }))
    }
}
