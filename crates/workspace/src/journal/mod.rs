//! The record of every change that the file tools make, which serves both undo and the trash.
//!
//! A change is recorded, with the old and new contents, before any file is touched, and marked
//! as applied after the last. Whoever next finds one that is still pending rolls it back. A lock
//! file allows one writer at a time across processes, and is released if its holder dies.

mod diff;
mod disk;
mod plan;
mod record;
mod step;
mod store;
mod undo;

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use probridge_config::StateDir;
use probridge_core::files;
use serde::Serialize;

pub(crate) use plan::Plan;
pub use record::{
    Action, Change, ChangeKind, ChangedFile, Event, Filter, Origin, Receipt, Recorded, Undone,
};
pub(crate) use step::Node;

use crate::{FileError, content};
use disk::Disk;
use step::Step;
use store::Store;

/// How long changes, and so the trash, are kept at the least.
pub const RETENTION: Duration = Duration::from_hours(30 * 24);
/// How long after a call the same call counts as a repeat of it.
pub const REPEAT_WINDOW: Duration = Duration::from_mins(10);
/// Pruning measures age from the change this many back, so one jump of the clock deletes nothing.
const PRUNE_LAG_CHANGES: u32 = 20;

/// The journal of one state folder.
#[derive(Clone, Debug)]
pub struct Journal {
    state: StateDir,
}

/// The store, with the write lock held.
struct Writer {
    store: Store,
    marker: PathBuf,
    _lock: File,
}

impl Journal {
    /// Touches no file.
    pub fn new(state: StateDir) -> Self {
        Self { state }
    }

    /// Rolls back what a killed process left half done. With nothing to do, it costs one `stat`.
    pub fn recover(&self) -> Result<(), FileError> {
        if self.marker().exists() { self.writer().map(drop) } else { Ok(()) }
    }

    /// The changes that `filter` selects, oldest first.
    pub fn changes(&self, filter: &Filter) -> Result<Vec<Change>, FileError> {
        self.reader()?.changes(filter)
    }

    /// Records something other than a change of files, such as a commit or a check.
    pub fn record(&self, origin: &Origin, event: &Event) -> Result<(), FileError> {
        self.reader()?.add_event(origin, event, Timestamp::now())
    }

    /// The events that `filter` selects, oldest first.
    pub fn events(&self, filter: &Filter) -> Result<Vec<Recorded>, FileError> {
        self.reader()?.events(filter)
    }

    /// Forgets what is older than [`RETENTION`] at `now`. Each change also prunes.
    pub fn prune(&self, now: Timestamp) -> Result<(), FileError> {
        self.writer()?.store.prune(now - RETENTION)
    }

    /// Whether anything has ever been recorded.
    pub fn exists(&self) -> bool {
        self.state.path().join("journal").exists()
    }

    /// Exempts these tags' changes and events from pruning. Replaces the previous list.
    pub fn hold(&self, tags: &[String]) -> Result<(), FileError> {
        self.reader()?.hold(tags)
    }

    pub(crate) fn trashed(&self, workspace: &str) -> Result<Vec<Change>, FileError> {
        self.reader()?.trashed(workspace)
    }

    /// Makes the change that `build_plan` plans, unless `request` repeats one that is still applied.
    /// `is_still_applied` is asked when the files have changed in other ways since.
    pub(crate) fn change(
        &self,
        origin: &Origin,
        action: Action,
        request: &impl Serialize,
        is_still_applied: impl FnOnce() -> bool,
        build_plan: impl FnOnce(&mut Plan) -> Result<(), FileError>,
    ) -> Result<Receipt, FileError> {
        let request =
            serde_json::to_vec(&(origin, action, request)).expect("a request is plain data");
        let fingerprint = content::sha256(&request);
        let mut writer = self.writer()?;
        let mut plan = Plan::default();
        if let Some(earlier) =
            writer.store.latest(&fingerprint, Timestamp::now() - REPEAT_WINDOW)?
            && !earlier.steps.is_empty()
            && (earlier.steps.iter().all(|step| plan.finds(step, &step.after))
                || is_still_applied())
        {
            return Ok(Receipt::new(&earlier, true));
        }
        build_plan(&mut plan)?;
        Ok(Receipt::new(&writer.apply(origin, action, &fingerprint, plan)?, false))
    }

    /// Present while a change may be pending.
    fn marker(&self) -> PathBuf {
        self.state.path().join("journal").join("pending")
    }

    fn reader(&self) -> Result<Store, FileError> {
        Store::open(&self.state.subfolder("journal")?)
    }

    fn writer(&self) -> Result<Writer, FileError> {
        let folder = self.state.subfolder("journal")?;
        let lock = files::lock(&folder.join("write.lock")).map_err(store::unusable)?;
        let mut writer =
            Writer { store: Store::open(&folder)?, marker: self.marker(), _lock: lock };
        let mut is_clean = true;
        for change in writer.store.pending()? {
            // One on a disk that is unplugged must not hold up the others. It is tried again later.
            is_clean &= writer.roll_back(&change.id, &change.steps).is_ok();
        }
        if is_clean {
            let _ = std::fs::remove_file(&writer.marker);
        }
        Ok(writer)
    }
}

impl Writer {
    fn apply(
        &mut self,
        origin: &Origin,
        action: Action,
        fingerprint: &str,
        plan: Plan,
    ) -> Result<Change, FileError> {
        let mut random = [0; 8];
        getrandom::fill(&mut random)
            .map_err(|cause| store::unusable(std::io::Error::other(cause)))?;
        let (steps, mut disk, contents, reverses) = plan.into_parts();
        let change = Change {
            id: format!("chg_{}", hex::encode(random)),
            time: Timestamp::now(),
            origin: origin.clone(),
            action,
            undone_by: None,
            steps,
            reverses,
        };
        let others_pending = self.marker.exists();
        let marker = files::private().write(true).create(true).open(&self.marker);
        marker.and_then(|marker| marker.sync_all()).map_err(store::unusable)?;
        self.store.add_pending(&change, fingerprint, &contents, |step| disk.open(step))?;

        let mut done = 0;
        let mut apply = || {
            for step in &change.steps {
                disk.put(step, &step.before, &step.after, &change.id, &self.store)?;
                done += 1;
            }
            disk.sync(&change.steps)?;
            self.store.mark_applied(&change)
        };
        let outcome = apply();
        let is_settled =
            outcome.is_ok() || self.roll_back(&change.id, &change.steps[..done]).is_ok();
        if is_settled && !others_pending {
            let _ = std::fs::remove_file(&self.marker);
        }
        outcome?;
        // A failure to prune does not affect the change.
        if let Ok(Some(earlier)) = self.store.time_of_nth_latest(PRUNE_LAG_CHANGES) {
            let _ = self.store.prune(earlier.min(change.time) - RETENTION);
        }
        Ok(change)
    }

    /// Takes back each step that was made. A file that someone has changed since stays as it is.
    fn roll_back(&mut self, id: &str, steps: &[Step]) -> Result<(), FileError> {
        let mut disk = Disk::default();
        for step in steps {
            disk.remove_staged(step, id)?;
        }
        for step in steps.iter().rev() {
            if step.after.matches(&disk.look(&step.root, &step.path)?) {
                match disk.put(step, &step.after, &step.before, id, &self.store) {
                    Err(FileError::ChangedMeanwhile { .. }) => {}
                    outcome => outcome?,
                }
            }
        }
        disk.sync(steps)?;
        self.store.mark_rolled_back(id)
    }
}
