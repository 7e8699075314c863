//! Forgetting old jobs and undo data.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use probridge_core::job::{Job, Now};
use probridge_workspace::journal::Journal;

use super::{Ledger, now};
use crate::Error;
use crate::jobs_folder::JobsFolder;
use crate::store::Change;

const INTERVAL: Duration = Duration::from_hours(1);
/// Jobs removed at once, so that callers never wait long behind it.
const BATCH: usize = 500;

/// The time to measure ages from. A clock that jumps ahead is believed only once it has stayed there.
fn believed(earlier: Now, now: Now) -> Timestamp {
    let expected = earlier.wall.checked_add(now.awake.saturating_sub(earlier.awake));
    expected.map_or(now.wall, |expected| expected.min(now.wall))
}

impl Ledger {
    pub(super) fn prune(&mut self) {
        let Ok(in_force) = self.in_force() else { return };
        let (now, retention) = (now(), in_force.settings().retention);
        let pruned = match self.last_pruning {
            Some(last) if now.awake.saturating_sub(last.awake) < retention.min(INTERVAL) => return,
            Some(last) => self.prune_at(believed(last, now), retention),
            None => self.hold_undo_data().map(|_| true),
        };
        if pruned.inspect_err(|cause| log::warn!("not pruning: {cause}")).unwrap_or(true) {
            self.last_pruning = Some(now);
        }
    }

    /// Says whether that was all.
    fn prune_at(&mut self, time: Timestamp, retention: Duration) -> Result<bool, Error> {
        let cutoff = time.checked_sub(retention).unwrap_or(Timestamp::MIN);
        let mut old = self.store.ended_before(cutoff, BATCH)?;
        let is_last_batch = old.len() < BATCH;
        let needed: HashSet<_> =
            self.open_jobs().filter_map(|job| job.order().parent.as_ref()).collect();
        old.retain(|stored| !needed.contains(stored.job.id()));
        let due = old.len();
        old.retain(|stored| self.probes.check(&stored.job.order().workspace).is_ok());
        let removals: Vec<_> = old.iter().map(|stored| Change::Remove(stored.job.id())).collect();
        for stored in &old {
            JobsFolder(&stored.job.order().workspace).remove(stored.job.id());
            self.entries.remove(stored.job.id());
        }
        self.store.commit(&removals)?;
        if let Some(journal) = self.hold_undo_data()? {
            journal.prune(time)?;
        }
        Ok(old.len() == due && (is_last_batch || old.is_empty()))
    }

    /// The journal also prunes itself, and must spare the jobs that are open.
    fn hold_undo_data(&self) -> Result<Option<Journal>, Error> {
        let journal = Journal::new(self.gate.state().clone());
        if !journal.exists() {
            return Ok(None);
        }
        journal.hold(&self.open_jobs().map(|job| job.id().to_string()).collect::<Vec<_>>())?;
        Ok(Some(journal))
    }

    fn open_jobs(&self) -> impl Iterator<Item = &Job> {
        self.entries.values().map(|entry| &entry.job).filter(|job| !job.state().has_ended())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jump_of_the_clock_ages_nothing_until_it_has_lasted() {
        let at = |wall_hours, awake_hours| Now {
            wall: Timestamp::UNIX_EPOCH + Duration::from_hours(wall_hours),
            awake: Duration::from_hours(awake_hours),
        };
        assert_eq!(believed(at(100, 1), at(9000, 2)), at(101, 0).wall);
        assert_eq!(believed(at(9000, 2), at(102, 3)), at(102, 0).wall);
        assert_eq!(believed(at(9000, 2), at(9001, 3)), at(9001, 0).wall);
    }
}
