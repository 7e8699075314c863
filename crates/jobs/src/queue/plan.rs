//! Which queued jobs may go, in what order, and why the others wait.

use std::collections::HashMap;
use std::time::Instant;

use probridge_config::Settings;
use probridge_core::driver::{Delivery, DriverError};
use probridge_core::job::{Need, State};
use probridge_core::{Connector, JobId, Problem, WorkspaceRoot};

use super::state::{Entry, Queue};

/// Replies in a row with no report, after which the connector is taken to be down.
const SILENT_REPLIES_TO_PAUSE: u32 = 2;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Plan {
    /// The queued jobs that may go now, fairest first.
    pub ready: Vec<JobId>,
    /// The queued jobs that wait for a person, and why. The rest wait for a slot.
    pub holds: HashMap<JobId, Problem>,
}

/// `config` is an error when the config or the driver cannot be used, which holds every job.
pub(crate) fn plan(
    queue: &Queue,
    config: Result<(&Settings, Delivery), &Problem>,
    now: Instant,
) -> Plan {
    let mut queued: Vec<_> =
        queue.entries.values().filter(|entry| entry.job.state() == State::Queued).collect();
    queued.sort_unstable_by_key(|entry| entry.seq);
    let for_all = match (config, queue.stopped_by.clone()) {
        (Err(problem), _) => Some(problem.clone()),
        (Ok((_, Delivery::Window)), Some(notice)) => {
            Some(Problem::of(&DriverError::SuspiciousActivity { notice }))
        }
        _ => limit_met_by_a_sent_job(queue),
    };
    let mut holds = HashMap::new();
    queued.retain(|entry| {
        let hold = for_all
            .clone()
            .or_else(|| usage_limit(queue, entry, now))
            .or_else(|| pause(queue, entry));
        hold.map(|hold| holds.insert(entry.job.id().clone(), hold)).is_none()
    });
    let ready = config.map(|(settings, _)| with_free_slots(queue, queued, settings));
    Plan { ready: ready.unwrap_or_default(), holds }
}

/// This holds while that job is open, since only another message could show that it has lifted.
fn limit_met_by_a_sent_job(queue: &Queue) -> Option<Problem> {
    let is_limited =
        |entry: &&Entry| entry.job.state() == State::Running && entry.job.needs(&Need::UsageLimit);
    let oldest = queue.entries.values().filter(is_limited).min_by_key(|entry| entry.seq)?;
    Some(Need::UsageLimit.problem(oldest.job.id()))
}

/// A limit seen before a send lifts by itself, and says nothing of other models and efforts.
fn usage_limit(queue: &Queue, entry: &Entry, now: Instant) -> Option<Problem> {
    let target = &entry.job.spec().target;
    let (problem, until) =
        queue.usage_limits.get(&(target.model.clone(), target.effort.clone()))?;
    (now < *until).then(|| problem.clone())
}

fn pause(queue: &Queue, entry: &Entry) -> Option<Problem> {
    let target = &entry.job.spec().target;
    let needs_connector = target.connector != Connector::None && !target.read_reply;
    // Asking for the missing report is one way out of the pause.
    let asks_again = queue.parent_of(entry).is_some_and(|parent| parent.job.needs(&Need::NoReport));
    (queue.silent_replies >= SILENT_REPLIES_TO_PAUSE && needs_connector && !asks_again)
        .then(|| Need::QueuePaused.problem(entry.job.id()))
}

/// Each workspace's oldest jobs, as far as it has slots; the workspace served longest ago first.
fn with_free_slots(queue: &Queue, mut queued: Vec<&Entry>, settings: &Settings) -> Vec<JobId> {
    let mut taken: HashMap<&WorkspaceRoot, usize> = HashMap::new();
    let mut running = 0;
    for entry in queue.entries.values().filter(|entry| entry.job.holds_slot()) {
        *taken.entry(entry.workspace()).or_default() += 1;
        // One that waits for a person holds up only its workspace, unless jobs go strictly one by one.
        running += usize::from(entry.job.attention().is_none() || settings.max_running.get() == 1);
    }
    if running >= settings.max_running.get() {
        return Vec::new();
    }
    queued.retain(|entry| {
        let taken = taken.entry(entry.workspace()).or_default();
        let has_slot = *taken < settings.max_running_per_workspace.get();
        // One that the driver cannot send must not hold up those that it can.
        *taken += usize::from(!entry.job.may_be_pasted());
        has_slot
    });
    queued.sort_by_key(|entry| queue.served.get(entry.workspace()));
    queued.iter().map(|entry| entry.job.id().clone()).collect()
}
