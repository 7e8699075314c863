//! The one owner of the store and of every open job. All of it runs on one thread, so each
//! method here is atomic, and memory changes only after the store has.

mod accept;
mod by_hand;
mod chores;
mod connector;
mod prune;
mod queue;
mod reports;
mod thread;
mod upkeep;
mod view;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use probridge_core::job::{Attention, Event, Job, Need, Now, State};
use probridge_core::message::Request;
use probridge_core::{Connector, JobId, Problem, WorkspaceRoot};
use probridge_workspace::policy::Gate;
use tokio::sync::{mpsc, watch};

pub(crate) use chores::{Chore, Errand};
pub(crate) use thread::{Handle, spawn};
pub(crate) use view::Answer;

use crate::jobs_folder::{JobsFolder, Stamp};
use crate::probes::Probes;
use crate::setup::{InForce, Setup};
use crate::store::{Change, Store, Stored, Text};
use crate::{Error, JobEvent, JobEvents, JobRef, JobStatus, Pace};

pub(crate) struct Ledger {
    store: Store,
    setup: Setup,
    gate: Arc<Gate>,
    probes: Probes,
    /// A grant check that has outlasted its wait.
    blocked_grant_check: Cell<Option<Receiver<Result<(), Error>>>>,
    pace: Pace,
    /// Every open job, and the last few that ended, which may still get a title or a late report.
    entries: HashMap<JobId, Entry>,
    watcher: Option<notify::RecommendedWatcher>,
    watched: HashSet<WorkspaceRoot>,
    subscribers: Vec<mpsc::UnboundedSender<JobEvent>>,
    /// Wakes the window thread.
    work: watch::Sender<()>,
    /// The queued jobs that may go now, fairest first.
    ready: Vec<JobId>,
    /// When each workspace last had a message sent.
    served: HashMap<WorkspaceRoot, Instant>,
    silent_replies: u32,
    /// Limits seen before a send, by the model and effort that met them, with when to try again.
    usage_limits: HashMap<(String, String), (Problem, Instant)>,
    /// The notice of suspicious activity that has stopped the queue.
    stopped_by: Option<String>,
    last_chore_was_look: bool,
    last_pruning: Option<Now>,
    /// Whether `ready` and the holds need working out again.
    unsettled: bool,
}

/// A job, with what is worked out afresh after a restart.
struct Entry {
    seq: i64,
    job: Job,
    /// Why the queue holds it back, where that needs a person.
    hold: Option<Attention>,
    /// Why its message could not be got ready when its turn came.
    obstacle: Option<Problem>,
    /// Whether its control file has been made.
    staged: bool,
    stamp: Stamp,
    /// With when it was first seen.
    report_problem: Option<(String, Instant)>,
    counted_as_silent: bool,
    /// When the driver may next be asked about it.
    due: Instant,
    setbacks: u32,
    last_heard: Instant,
    /// Set while an ended job's chat is still being looked at.
    ended_in_view: Option<Instant>,
    announced: Option<(State, Option<Attention>)>,
    /// Wakes those who wait on it. The value says whether a press of Stop is still to come.
    changes: watch::Sender<bool>,
}

impl Entry {
    fn new(Stored { seq, job }: Stored) -> Self {
        Self {
            seq,
            hold: None,
            staged: job.chat().sent_at.is_some() && job.order().target.connector != Connector::None,
            obstacle: None,
            stamp: None,
            counted_as_silent: job.needs(&Need::NoReport),
            report_problem: None,
            due: Instant::now(),
            setbacks: 0,
            last_heard: Instant::now(),
            ended_in_view: None,
            announced: Some((job.state(), job.attention().cloned())),
            changes: watch::Sender::new(false),
            job,
        }
    }

    fn workspace(&self) -> &WorkspaceRoot {
        &self.job.order().workspace
    }

    fn is_offered(&self) -> bool {
        match &self.hold {
            Some(hold) => hold.code == Need::PasteNeeded.code(),
            None => self.job.may_be_pasted(),
        }
    }

    fn attention(&self) -> Option<&Attention> {
        self.hold.as_ref().or(self.job.attention())
    }
}

fn now() -> Now {
    let wall = Timestamp::now();
    let wall = Timestamp::from_millisecond(wall.as_millisecond()).unwrap_or(wall);
    Now { wall, awake: Duration::from_nanos(zeitstempel::now_awake()) }
}

impl Ledger {
    pub fn in_force(&mut self) -> Result<InForce, Error> {
        self.setup.in_force()
    }

    pub fn subscribe(&mut self) -> JobEvents {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.subscribers.push(sender);
        JobEvents(receiver)
    }

    /// Applies a caller's event, after any report that is already in the control file.
    pub fn tell(&mut self, job: &JobRef, event: &Event) -> Result<JobStatus, Error> {
        self.find(job)?;
        self.read_report(&job.id)?;
        self.apply(&job.id, event)?;
        self.brief_status(&job.id)
    }

    /// The receiver turns false once Stop has been tried, or at once if it will not be.
    pub fn cancel(&mut self, job: &JobRef) -> Result<watch::Receiver<bool>, Error> {
        self.tell(job, &Event::Cancelled)?;
        Ok(self.entry(&job.id)?.changes.subscribe())
    }

    /// Lifts whatever holds the whole queue back, and tries each queued job at once.
    pub fn resume(&mut self) -> Result<(), Error> {
        self.store.commit(&[Change::SilentReplies(0), Change::StoppedBy(None)])?;
        (self.silent_replies, self.stopped_by, self.unsettled) = (0, None, true);
        self.usage_limits.clear();
        for entry in self.entries.values_mut() {
            (entry.due, entry.setbacks) = (Instant::now(), 0);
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
        if !self.entries.contains_key(id) {
            let stored = self.store.job(id)?.ok_or_else(|| Error::UnknownJob(id.clone()))?;
            self.entries.insert(id.clone(), Entry::new(stored));
        }
        Ok(self.entries.get_mut(id).expect("it was just inserted"))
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
        let mut silent_replies = self.silent_replies;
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
        silent_replies += u32::from(is_silent && !self.entries[id].counted_as_silent);
        if *event == Event::ConnectorCalled {
            silent_replies = 0;
        }
        if silent_replies != self.silent_replies {
            changes.push(Change::SilentReplies(silent_replies));
        }
        let seq = self.store.commit(&changes)?;

        self.silent_replies = silent_replies;
        self.stopped_by = stopped_by.map(String::from).or(self.stopped_by.take());
        self.unsettled = true;
        if before.state() == State::Queued && after.may_be_working() {
            self.served.insert(after.order().workspace.clone(), Instant::now());
        }
        let entry = self.entry(id)?;
        if after.state() != before.state() {
            entry.due = Instant::now();
            entry.ended_in_view = after.state().has_ended().then(Instant::now);
        }
        entry.counted_as_silent |= is_silent;
        entry.job = after;
        Ok(seq)
    }
}

fn request<'a>(job: &'a Job, prompt: &'a str, files: &'a str) -> Request<'a> {
    let order = job.order();
    Request {
        job: &order.id,
        workspace: &order.workspace,
        target: &order.target,
        is_followup: order.parent.is_some(),
        prompt,
        files,
    }
}
