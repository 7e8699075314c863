//! The one owner of the store and of every open job. All of it runs on one thread, so each
//! method here is atomic, and memory changes only after the store has.

mod accept;
mod by_hand;
#[cfg(feature = "daemon")]
mod connector;
mod driver_ops;
mod grants;
mod prune;
mod reports;
mod settle;
mod thread;
mod upkeep;
mod view;

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use probridge_core::job::{Event, Job, Need, Now, State};
use probridge_core::message::Request;
use probridge_core::{JobId, WorkspaceRoot};
use tokio::sync::{mpsc, watch};

pub(crate) use driver_ops::{DriverOp, Work};
pub(crate) use thread::{Handle, spawn};
pub(crate) use view::Answer;

use crate::config::{ActiveConfig, ConfigSource};
use crate::jobs_folder::JobsFolder;
use crate::probes::Probes;
use crate::projects::Projects;
use crate::queue::{Entry, NextStep, Queue};
use crate::store::{Change, Store, Text};
use crate::{Error, JobEvent, JobEvents, JobRef, JobStatus, Pace};

pub(crate) struct Scheduler {
    store: Store,
    queue: Queue,
    /// The queued jobs that may go, by the latest plan.
    ready: Vec<JobId>,
    config: ConfigSource,
    pace: Pace,
    projects: Arc<dyn Projects>,
    probes: Probes,
    /// A grant check that has outlasted its wait.
    blocked_grant_check: Cell<Option<Receiver<Result<(), Error>>>>,
    watcher: Option<notify::RecommendedWatcher>,
    watched: HashSet<WorkspaceRoot>,
    subscribers: Vec<mpsc::UnboundedSender<JobEvent>>,
    /// The driver's next step. A change wakes the window thread.
    work: watch::Sender<NextStep>,
    last_pruning: Option<Now>,
}

fn now() -> Now {
    let wall = Timestamp::now();
    let wall = Timestamp::from_millisecond(wall.as_millisecond()).unwrap_or(wall);
    Now { wall, awake: Duration::from_nanos(zeitstempel::now_awake()) }
}

impl Scheduler {
    pub fn active_config(&mut self) -> Result<ActiveConfig, Error> {
        self.config.active_config()
    }

    pub fn subscribe(&mut self) -> JobEvents {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.subscribers.push(sender);
        JobEvents(receiver)
    }

    /// Applies a caller's event, after any report that is already in the control file.
    pub fn apply_request(&mut self, job: &JobRef, event: &Event) -> Result<JobStatus, Error> {
        self.find(job)?;
        self.read_report(&job.id)?;
        self.apply(&job.id, event)?;
        self.status_without_reports(&job.id)
    }

    /// The receiver turns false once Stop has been tried, or at once if it will not be.
    pub fn cancel(&mut self, job: &JobRef) -> Result<watch::Receiver<bool>, Error> {
        self.apply_request(job, &Event::Cancelled)?;
        Ok(self.entry(&job.id)?.changes.subscribe())
    }

    /// Lifts whatever holds the whole queue back, and tries each queued job at once.
    pub fn resume(&mut self) -> Result<(), Error> {
        self.store.commit(&[Change::SilentReplies(0), Change::StoppedBy(None)])?;
        (self.queue.silent_replies, self.queue.stopped_by) = (0, None);
        self.queue.usage_limits.clear();
        for entry in self.queue.entries.values_mut() {
            (entry.due, entry.failures) = (Instant::now(), 0);
        }
        Ok(())
    }

    pub fn workspace_of(&mut self, id: &JobId) -> Result<WorkspaceRoot, Error> {
        Ok(self.entry(id)?.workspace().clone())
    }

    /// The only way to a workspace's files. It fails while an access to them could block.
    fn folder<'a>(&self, workspace: &'a WorkspaceRoot) -> Result<JobsFolder<'a>, Error> {
        self.probes.check(workspace).map(|()| JobsFolder(workspace))
    }

    /// Takes a job from the store if it is not in memory.
    fn entry(&mut self, id: &JobId) -> Result<&mut Entry, Error> {
        if !self.queue.entries.contains_key(id) {
            let stored = self.store.job(id)?.ok_or_else(|| Error::UnknownJob(id.clone()))?;
            self.queue.entries.insert(id.clone(), Entry::new(stored));
        }
        Ok(self.queue.entries.get_mut(id).expect("it was just inserted"))
    }

    fn find(&mut self, job: &JobRef) -> Result<&mut Entry, Error> {
        let entry = self.entry(&job.id)?;
        match &job.workspace {
            Some(workspace) if workspace != entry.workspace() => {
                Err(Error::OtherWorkspace(job.id.clone()))
            }
            _ => Ok(entry),
        }
    }

    /// The only way that a job changes.
    fn apply(&mut self, id: &JobId, event: &Event) -> Result<(), Error> {
        self.apply_with(id, event, Vec::new()).map(drop)
    }

    /// Commits `changes` together with the event's own, and gives the `seq` of a job that they add.
    fn apply_with(
        &mut self,
        id: &JobId,
        event: &Event,
        changes: Vec<Change<'_>>,
    ) -> Result<i64, Error> {
        let before = self.entry(id)?.job.clone();
        let after = before.after(event, now())?;
        // An ended job's chat shows its notice for good, and must not stop a resumed queue.
        let stopped_by = event.suspicious_activity().filter(|_| !before.state().has_ended());
        let mut changes: Vec<Change<'_>> = changes;
        changes.extend(stopped_by.map(|notice| Change::StoppedBy(Some(notice))));
        if after == before && changes.is_empty() {
            return Ok(0);
        }
        changes.push(Change::Update(&after));
        let mut silent_replies = self.queue.silent_replies;
        let slots = [
            (Text::Report, before.report(), after.report()),
            (Text::LateReport, before.late_report(), after.late_report()),
        ];
        for (kind, old, new) in slots {
            if old.map(|mark| &mark.text) != new.map(|mark| &mark.text) {
                changes.extend(event.report_text().map(|text| Change::Text(id, kind, text)));
                silent_replies = 0;
            }
        }
        let is_silent = after.needs(&Need::NoReport);
        silent_replies += u32::from(is_silent && !self.queue.entries[id].counted_as_silent);
        if *event == Event::ConnectorCalled {
            silent_replies = 0;
        }
        if silent_replies != self.queue.silent_replies {
            changes.push(Change::SilentReplies(silent_replies));
        }
        let seq = self.store.commit(&changes)?;

        self.queue.silent_replies = silent_replies;
        self.queue.stopped_by = stopped_by.map(String::from).or(self.queue.stopped_by.take());
        if before.state() == State::Queued && after.may_be_working() {
            self.queue.served.insert(after.spec().workspace.clone(), Instant::now());
        }
        let entry = self.entry(id)?;
        if after.state() != before.state() {
            entry.due = Instant::now();
            entry.watched_since_end = after.state().has_ended().then(Instant::now);
        }
        entry.counted_as_silent |= is_silent;
        entry.job = after;
        Ok(seq)
    }
}

fn request<'a>(job: &'a Job, prompt: &'a str, files: &'a str) -> Request<'a> {
    let spec = job.spec();
    Request {
        job: &spec.id,
        workspace: &spec.workspace,
        target: &spec.target,
        is_followup: spec.parent.is_some(),
        prompt,
        files,
    }
}
