//! Recovery at start, and periodic work: the rescan and deadlines.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use probridge_core::job::{Event, State};
use probridge_core::{JobId, control};

use super::{Entry, Scheduler, now};
use crate::Error;

/// Ended jobs stay in memory, watched for a late report, up to this many and for this long.
/// After that a late report is taken when the job is next asked about.
const RECENT_JOBS: usize = 64;
const RECENT: Duration = Duration::from_hours(2);

fn ago(span: Duration) -> Timestamp {
    now().wall.checked_sub(span).unwrap_or(Timestamp::MIN)
}

impl Scheduler {
    pub(super) fn recover(&mut self) -> Result<(), Error> {
        let recent = self.store.ended_since(ago(RECENT), RECENT_JOBS)?;
        let unfinished = recent.into_iter().filter(|stored| stored.job.may_be_working());
        for stored in self.store.open_jobs()?.into_iter().chain(unfinished) {
            self.queue.entries.insert(stored.job.id().clone(), Entry::new(stored));
        }
        self.probes.wait_blocking(self.queue.entries.values().map(Entry::workspace));
        self.upkeep();
        Ok(())
    }

    pub(super) fn upkeep(&mut self) {
        self.forget_old_jobs();
        self.prune();
        // With a broken config no deadline is known, and none is enforced.
        let timeout =
            self.active_config().map_or(Duration::MAX, |config| config.settings().job_timeout);
        let is_live = |entry: &&Entry| {
            (entry.staged || matches!(entry.job.state(), State::Sending | State::Running))
                // A job whose report cannot be read yet must not time out.
                && self.probes.check(entry.workspace()).is_ok()
        };
        let ids: Vec<JobId> = self
            .queue
            .entries
            .values()
            .filter(is_live)
            .map(|entry| entry.job.id().clone())
            .collect();
        for id in ids {
            let checked = self.rescan(&id).and_then(|()| self.apply(&id, &Event::Tick { timeout }));
            checked.unwrap_or_else(|cause| log::warn!("{id}: {cause}"));
        }
        let in_use: HashSet<_> = self
            .queue
            .entries
            .values()
            .filter(|entry| entry.staged)
            .map(|entry| entry.workspace().clone())
            .collect();
        self.unwatch_unless(|workspace| in_use.contains(workspace));
    }

    fn rescan(&mut self, id: &JobId) -> Result<(), Error> {
        let entry = self.entry(id)?;
        let workspace = entry.workspace().clone();
        let (last_stamp, was_missing) =
            (entry.stamp, entry.stamp.is_none() && entry.report_problem.is_some());
        let is_open = !entry.job.state().has_ended();
        if entry.staged {
            self.watch(&workspace);
        }
        let folder = self.folder(&workspace)?;
        let stamp = folder.stamp(id);
        // A cleaned workspace gets its files back, since a connector may not make folders.
        if is_open
            && was_missing
            && stamp.is_none()
            && !folder.is_stashed(&control::path(&workspace, id))
        {
            let _ = self.stage(id);
        }
        // An open job's file is read in any case: two quick writes can leave the same stamp.
        if is_open || stamp != last_stamp { self.read_report(id) } else { Ok(()) }
    }

    fn forget_old_jobs(&mut self) {
        let mut ends: Vec<_> =
            self.queue.entries.values().filter_map(|entry| entry.job.ended_at()).collect();
        ends.sort_unstable();
        let oldest_kept =
            ends.iter().rev().nth(RECENT_JOBS).map_or(Timestamp::MIN, |end| *end).max(ago(RECENT));
        self.queue.entries.retain(|_, entry| {
            entry.job.ended_at().is_none_or(|end| end > oldest_kept) || entry.stop_is_due()
        });
        let workspaces: HashSet<_> = self.queue.entries.values().map(Entry::workspace).collect();
        self.queue.served.retain(|workspace, _| workspaces.contains(workspace));
    }
}
