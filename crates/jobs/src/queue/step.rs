//! What the driver should do next.

use std::time::Instant;

use probridge_core::JobId;
use probridge_core::job::{Need, State};

use super::state::{Entry, Queue};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum NextStep {
    Send(JobId),
    /// Look for a message whose send has an unknown outcome.
    FindSent(JobId),
    Look(JobId),
    Stop(JobId),
    /// Another driver sent it, so this one can neither find its message nor stop its reply.
    Disown(JobId),
    /// Nothing until this time, or until the queue changes.
    Wait(Option<Instant>),
}

/// The step for the driver of this name, once it is idle. `can_act` is false if it is unusable, or
/// leaves the window to a person.
pub(crate) fn next_step(
    queue: &Queue,
    ready: &[JobId],
    driver: &str,
    can_act: bool,
    now: Instant,
) -> NextStep {
    let is_ours = |entry: &Entry| entry.job.chat().driver.as_deref() == Some(driver);
    let mut entries: Vec<_> =
        queue.entries.values().filter(|entry| entry.job.chat().driver.is_some()).collect();
    entries.sort_unstable_by_key(|entry| (entry.due, entry.seq));

    type Candidate<'a> = (fn(JobId) -> NextStep, &'a Entry);
    let [mut urgent, mut looks, mut sends]: [Vec<Candidate>; 3] = Default::default();
    for entry in entries {
        let is_sending = entry.job.state() == State::Sending;
        let has_asked = entry.job.needs(&Need::SendUnconfirmed);
        if !is_ours(entry) && (entry.stop_is_due() || (is_sending && !has_asked)) {
            urgent.push((NextStep::Disown, entry));
        } else if !is_ours(entry) || !can_act {
            continue;
        } else if entry.stop_is_due() {
            urgent.push((NextStep::Stop, entry));
        } else if is_sending && !(has_asked && queue.stopped_by.is_some()) {
            looks.push((NextStep::FindSent, entry));
        } else if entry.is_watched() {
            looks.push((NextStep::Look, entry));
        }
    }
    for entry in ready.iter().map(|id| &queue.entries[id]).filter(|_| can_act) {
        if !queue
            .parent_of(entry)
            .is_some_and(|parent| is_ours(parent) && parent.may_still_be_replying())
        {
            sends.push((NextStep::Send, entry));
        }
    }

    // Looks and sends take turns, so that neither starves the other.
    let candidates = match queue.last_op_was_look {
        true => [urgent, sends, looks].concat(),
        false => [urgent, looks, sends].concat(),
    };
    match candidates.iter().find(|(_, entry)| entry.due <= now) {
        Some((step, entry)) => step(entry.job.id().clone()),
        None => NextStep::Wait(candidates.iter().map(|(_, entry)| entry.due).min()),
    }
}
