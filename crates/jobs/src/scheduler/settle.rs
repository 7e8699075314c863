//! Applies the queue's plan: offers messages, sets attentions, and wakes whoever waits.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use probridge_core::driver::{Delivery, UiDriver};
use probridge_core::job::{Attention, Need, State};
use probridge_core::{JobId, Problem};

use super::{Scheduler, now};
use crate::JobEvent;
use crate::queue::{Entry, NextStep, Plan, next_step, plan};

impl Scheduler {
    /// Schedules from scratch, so it is safe to call at any time. Gives the driver's next step.
    pub(super) fn settle(&mut self) -> (Option<Arc<dyn UiDriver>>, NextStep) {
        let (mut holds, mut driver, mut step) = (HashMap::new(), None, NextStep::Wait(None));
        self.ready.clear();
        // An idle queue does not read the config or call the driver.
        if self.queue.entries.values().any(Entry::is_active) {
            let config = self.active_config();
            driver = config.as_ref().ok().map(|config| config.driver.clone());
            let config = config.and_then(|config| config.usable()).map_err(Problem::from);
            let config =
                config.as_ref().map(|config| (config.settings(), config.driver.delivery()));
            loop {
                Plan { ready: self.ready, holds } = plan(&self.queue, config, Instant::now());
                // An offer can fail its job, which makes room for the next.
                if !matches!(config, Ok((_, Delivery::ByHand))) || self.offer_by_hand(&mut holds) {
                    break;
                }
            }
            if let Some(driver) = &driver {
                let can_act = matches!(config, Ok((_, Delivery::Window)));
                step = next_step(&self.queue, &self.ready, driver.name(), can_act, Instant::now());
            }
        }
        self.set_holds(holds);
        self.announce();
        self.work.send_if_modified(|last| std::mem::replace(last, step.clone()) != step);
        (driver, step)
    }

    /// Stages the ready jobs for a person to paste. Says whether all of them are still queued.
    fn offer_by_hand(&mut self, holds: &mut HashMap<JobId, Problem>) -> bool {
        for id in self.ready.clone() {
            let entry = &self.queue.entries[&id];
            let staged = match entry.is_offered() {
                true => Ok(()),
                false if entry.staging_error.is_some() && Instant::now() < entry.due => continue,
                false => self.stage(&id).map(drop),
            };
            match self.note_staging(&id, staged) {
                Some(()) => drop(holds.insert(id.clone(), Need::PasteNeeded.problem(&id))),
                None => self.try_later(&id),
            }
        }
        self.ready.iter().all(|id| self.queue.entries[id].job.state() == State::Queued)
    }

    fn set_holds(&mut self, mut holds: HashMap<JobId, Problem>) {
        let (now, grace) = (now().wall, self.pace.invalid_report);
        for (id, entry) in &mut self.queue.entries {
            // It is not tried again until its next turn, so the cause may be gone.
            entry.staging_error.take_if(|_| !self.ready.contains(id));
            let stays_invalid =
                entry.report_problem.as_ref().is_some_and(|(_, since)| since.elapsed() >= grace);
            let hold = match entry.job.state() {
                State::Queued => holds.remove(id).or_else(|| entry.staging_error.clone()),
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
            let since = if is_offer { entry.job.spec().created_at } else { now };
            entry.hold = hold.map(|problem| Attention::raise(problem, entry.attention(), since));
        }
    }

    fn announce(&mut self) {
        let mut news = Vec::new();
        for entry in self.queue.entries.values_mut() {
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
            let event = JobEvent { job: self.status_of(&self.queue.entries[&id]), awaited };
            self.subscribers.retain(|subscriber| subscriber.send(event.clone()).is_ok());
        }
    }
}
