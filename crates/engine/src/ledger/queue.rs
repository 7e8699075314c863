//! Which queued jobs may go, in what order, and why the others wait.

use std::collections::HashMap;
use std::time::Instant;

use probridge_config::Settings;
use probridge_core::driver::{Delivery, DriverError};
use probridge_core::job::{Attention, Need, State};
use probridge_core::{Connector, JobId, Problem, WorkspaceRoot};

use super::{Entry, Ledger, now};
use crate::JobEvent;

/// Replies in a row with no report, after which the connector is taken to be down.
const SILENT_REPLIES_TO_PAUSE: u32 = 2;

impl Ledger {
    /// Brings the queue up to date, and tells the driver and those who wait.
    pub(super) fn settle(&mut self) {
        if !self.unsettled {
            return;
        }
        // An offer can fail its job, which makes room for the next.
        while std::mem::take(&mut self.unsettled) {
            self.arrange_queue();
        }
        self.announce();
        self.work.send_replace(());
    }

    fn arrange_queue(&mut self) {
        let mut queued: Vec<&Entry> =
            self.entries.values().filter(|entry| entry.job.state() == State::Queued).collect();
        queued.sort_unstable_by_key(|entry| entry.seq);
        let mut holds = HashMap::new();
        self.ready.clear();

        match (!queued.is_empty()).then(|| self.setup.in_force()?.usable()) {
            None => {}
            Some(Err(broken)) => {
                let problem = Problem::from(broken);
                holds.extend(queued.iter().map(|entry| (entry.job.id().clone(), problem.clone())));
            }
            Some(Ok(in_force)) => {
                let by_hand = in_force.driver.delivery() == Delivery::ByHand;
                let stop = self.stopped_by.clone().filter(|_| !by_hand);
                let stop =
                    stop.map(|notice| Problem::of(&DriverError::SuspiciousActivity { notice }));
                let for_all = stop.or_else(|| self.limit_met_by_a_sent_job());
                queued.retain(|entry| {
                    let hold = (for_all.clone())
                        .or_else(|| self.limit_seen_for(entry))
                        .or_else(|| self.pause_for(entry));
                    hold.map(|hold| holds.insert(entry.job.id().clone(), hold)).is_none()
                });
                self.ready = self.with_free_slots(&queued, in_force.settings());
                if by_hand {
                    self.offer_by_hand(&mut holds);
                }
            }
        }
        let (now, grace) = (now().wall, self.pace.invalid_report);
        for (id, entry) in &mut self.entries {
            // It is not tried again until its next turn, so the cause may be gone.
            entry.obstacle.take_if(|_| !self.ready.contains(id));
            let stays_invalid =
                entry.report_problem.as_ref().is_some_and(|(_, since)| since.elapsed() >= grace);
            let hold = match entry.job.state() {
                State::Queued => holds.remove(id).or_else(|| entry.obstacle.clone()),
                State::Running if let Err(blocked) = self.probes.check(entry.workspace()) => {
                    Some(blocked.into())
                }
                State::Running if stays_invalid && entry.job.attention().is_none() => {
                    Some(Need::ReportInvalid.problem(id))
                }
                _ => None,
            };
            // A job is offered once, and the offer must not look new after a restart.
            let is_offer = hold.as_ref().is_some_and(|hold| hold.code == Need::PasteNeeded.code());
            let since = if is_offer { entry.job.order().created_at } else { now };
            entry.hold = hold.map(|problem| Attention::raise(problem, entry.attention(), since));
        }
    }

    /// This holds while that job is open, since only another message could show that it has lifted.
    fn limit_met_by_a_sent_job(&self) -> Option<Problem> {
        let mut jobs = self.entries.values().map(|entry| &entry.job);
        let job = jobs.find(|job| job.state() == State::Running && job.needs(&Need::UsageLimit))?;
        Some(Need::UsageLimit.problem(job.id()))
    }

    /// A limit seen before a send lifts by itself, and says nothing of other models and efforts.
    fn limit_seen_for(&self, entry: &Entry) -> Option<Problem> {
        let target = &entry.job.order().target;
        let (problem, until) =
            self.usage_limits.get(&(target.model.clone(), target.effort.clone()))?;
        (Instant::now() < *until).then(|| problem.clone())
    }

    fn pause_for(&self, entry: &Entry) -> Option<Problem> {
        let order = entry.job.order();
        let needs_connector = order.target.connector != Connector::None && !order.target.read_reply;
        // Asking for the missing report is one way out of the pause.
        let asks_again = || {
            let parent = order.parent.as_ref().and_then(|parent| self.entries.get(parent));
            parent.is_some_and(|parent| parent.job.needs(&Need::NoReport))
        };
        (self.silent_replies >= SILENT_REPLIES_TO_PAUSE && needs_connector && !asks_again())
            .then(|| Need::QueuePaused.problem(&order.id))
    }

    /// Each workspace's oldest jobs, as far as it has slots; the workspace served longest ago first.
    fn with_free_slots(&self, queued: &[&Entry], settings: &Settings) -> Vec<JobId> {
        let mut taken: HashMap<&WorkspaceRoot, usize> = HashMap::new();
        let mut running = 0;
        for entry in self.entries.values().filter(|entry| entry.job.holds_slot()) {
            *taken.entry(entry.workspace()).or_default() += 1;
            // One that waits for a person holds up only its workspace, unless jobs go strictly one by one.
            running +=
                usize::from(entry.job.attention().is_none() || settings.max_running.get() == 1);
        }
        if running >= settings.max_running.get() {
            return Vec::new();
        }
        let mut ready = queued.to_vec();
        ready.retain(|entry| {
            let taken = taken.entry(entry.workspace()).or_default();
            let has_slot = *taken < settings.max_running_per_workspace.get();
            // One that the driver cannot send must not hold up those that it can.
            *taken += usize::from(!entry.job.may_be_pasted());
            has_slot
        });
        ready.sort_by_key(|entry| self.served.get(entry.workspace()));
        ready.iter().map(|entry| entry.job.id().clone()).collect()
    }

    fn offer_by_hand(&mut self, holds: &mut HashMap<JobId, Problem>) {
        for id in self.ready.clone() {
            let staged = match self.entries[&id].is_offered() {
                true => Ok(()),
                false => self.stage(&id).map(drop),
            };
            if self.note_obstacle(&id, staged).is_some() {
                holds.insert(id.clone(), Need::PasteNeeded.problem(&id));
            }
        }
    }

    fn announce(&mut self) {
        let mut news = Vec::new();
        for entry in self.entries.values_mut() {
            let (state, attention) = (entry.job.state(), entry.attention());
            let is_news = entry
                .announced
                .as_ref()
                .is_none_or(|last| (last.0, last.1.as_ref()) != (state, attention));
            if is_news {
                entry.announced = Some((state, attention.cloned()));
                news.push((entry.seq, entry.job.id().clone(), entry.changes.receiver_count() > 0));
            }
            let stop_due = entry.stop_is_due();
            entry.changes.send_if_modified(|was_due| {
                std::mem::replace(was_due, stop_due) != stop_due || is_news
            });
        }
        if self.subscribers.is_empty() {
            return;
        }
        news.sort_unstable();
        for (_, id, awaited) in news {
            let event = JobEvent { job: self.status_of(&self.entries[&id]), awaited };
            self.subscribers.retain(|subscriber| subscriber.send(event.clone()).is_ok());
        }
    }
}
