//! Forgetting old jobs and undo data.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use probridge_core::job::{Job, Now};

use super::{Scheduler, now};
use crate::Error;
use crate::jobs_folder::JobsFolder;
use crate::store::Change;

const INTERVAL: Duration = Duration::from_hours(1);
/// Jobs removed at once, so that callers never wait long behind it.
const BATCH: usize = 500;

/// The time to measure ages from. A clock that jumps ahead is trusted only once it has stayed there.
fn trusted_time(earlier: Now, now: Now) -> Timestamp {
    let expected = earlier.wall.checked_add(now.awake.saturating_sub(earlier.awake));
    expected.map_or(now.wall, |expected| expected.min(now.wall))
}

impl Scheduler {
    pub(super) fn prune(&mut self) {
        let Ok(config) = self.active_config() else { return };
        let (now, retention) = (now(), config.settings().retention);
        let pruned = match self.last_pruning {
            Some(last) if now.awake.saturating_sub(last.awake) < retention.min(INTERVAL) => return,
            Some(last) => self.prune_at(trusted_time(last, now), retention),
            None => self.prune_undo_data(None).map(|()| true),
        };
        if pruned.inspect_err(|cause| log::warn!("not pruning: {cause}")).unwrap_or(true) {
            self.last_pruning = Some(now);
        }
    }

    /// Removes one batch of expired jobs, and says whether it was the last.
    fn prune_at(&mut self, time: Timestamp, retention: Duration) -> Result<bool, Error> {
        let cutoff = time.checked_sub(retention).unwrap_or(Timestamp::MIN);
        let mut old = self.store.ended_before(cutoff, BATCH)?;
        let is_last_batch = old.len() < BATCH;
        let needed: HashSet<_> =
            self.open_jobs().filter_map(|job| job.spec().parent.as_ref()).collect();
        old.retain(|stored| !needed.contains(stored.job.id()));
        let due = old.len();
        old.retain(|stored| self.probes.check(&stored.job.spec().workspace).is_ok());
        let removals: Vec<_> = old.iter().map(|stored| Change::Remove(stored.job.id())).collect();
        for stored in &old {
            JobsFolder(&stored.job.spec().workspace).remove(stored.job.id());
            self.queue.entries.remove(stored.job.id());
        }
        self.store.commit(&removals)?;
        self.prune_undo_data(Some(time))?;
        Ok(old.len() == due && (is_last_batch || old.is_empty()))
    }

    /// The journal also prunes itself, and must spare the jobs that are open.
    fn prune_undo_data(&self, now: Option<Timestamp>) -> Result<(), Error> {
        self.projects.prune(&self.open_jobs().map(|job| job.id().clone()).collect::<Vec<_>>(), now)
    }

    fn open_jobs(&self) -> impl Iterator<Item = &Job> {
        self.queue.entries.values().map(|entry| &entry.job).filter(|job| !job.state().has_ended())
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
        assert_eq!(trusted_time(at(100, 1), at(9000, 2)), at(101, 0).wall);
        assert_eq!(trusted_time(at(9000, 2), at(102, 3)), at(102, 0).wall);
        assert_eq!(trusted_time(at(9000, 2), at(9001, 3)), at(9001, 0).wall);
    }
}
