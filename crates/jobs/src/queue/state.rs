//! What scheduling decisions are made from.

use std::collections::HashMap;
use std::time::Instant;

use probridge_core::job::{Attention, Job, Need, SendStatus, State};
use probridge_core::{Connector, JobId, Problem, WorkspaceRoot};
use tokio::sync::watch;

use crate::jobs_folder::Stamp;
use crate::store::Stored;

#[derive(Default)]
pub(crate) struct Queue {
    /// Every open job, and the last few that ended, which may still get a title or a late report.
    pub entries: HashMap<JobId, Entry>,
    /// When each workspace last had a message sent.
    pub served: HashMap<WorkspaceRoot, Instant>,
    /// How many replies in a row have ended with no report.
    pub silent_replies: u32,
    /// Limits seen before a send, by model and effort, with when to try again.
    pub usage_limits: HashMap<(String, String), (Problem, Instant)>,
    /// The notice of suspicious activity that has stopped the queue.
    pub stopped_by: Option<String>,
    pub last_op_was_look: bool,
}

impl Queue {
    pub fn parent_of(&self, entry: &Entry) -> Option<&Entry> {
        self.entries.get(entry.job.spec().parent.as_ref()?)
    }
}

/// A job, with the state that is kept only in memory.
pub(crate) struct Entry {
    pub seq: i64,
    pub job: Job,
    /// Why the queue holds it back, where that needs a person.
    pub hold: Option<Attention>,
    /// Why its files could not be written when its turn came.
    pub staging_error: Option<Problem>,
    /// Whether its control file has been made.
    pub staged: bool,
    pub stamp: Stamp,
    /// Why its control file is invalid, and since when.
    pub report_problem: Option<(String, Instant)>,
    pub counted_as_silent: bool,
    /// When the driver may next be asked about it.
    pub due: Instant,
    /// Failed attempts to send, for the backoff.
    pub failures: u32,
    pub last_activity: Instant,
    /// Set while an ended job's chat is still being looked at.
    pub watched_since_end: Option<Instant>,
    /// What subscribers were last told.
    pub announced: Option<(State, Option<Attention>)>,
    /// Wakes those who wait on it. The value says whether a press of Stop is still to come.
    pub changes: watch::Sender<bool>,
}

impl Entry {
    pub fn new(Stored { seq, job }: Stored) -> Self {
        Self {
            seq,
            hold: None,
            staged: job.chat().sent_at.is_some() && job.spec().target.connector != Connector::None,
            staging_error: None,
            stamp: None,
            counted_as_silent: job.needs(&Need::NoReport),
            report_problem: None,
            due: Instant::now(),
            failures: 0,
            last_activity: Instant::now(),
            watched_since_end: None,
            announced: Some((job.state(), job.attention().cloned())),
            changes: watch::Sender::new(false),
            job,
        }
    }

    pub fn workspace(&self) -> &WorkspaceRoot {
        &self.job.spec().workspace
    }

    pub fn is_offered(&self) -> bool {
        match &self.hold {
            Some(hold) => hold.code == Need::PasteNeeded,
            None => self.job.may_be_pasted(),
        }
    }

    pub fn attention(&self) -> Option<&Attention> {
        self.hold.as_ref().or(self.job.attention())
    }

    /// Whether it may still need the queue or a driver.
    pub fn is_active(&self) -> bool {
        let is_watched = self.watched_since_end.is_some() && self.job.chat().driver.is_some();
        !self.job.state().has_ended() || self.stop_is_due() || is_watched
    }

    pub fn stop_is_due(&self) -> bool {
        let chat = self.job.chat();
        self.job.state() == State::Cancelled
            && self.job.may_be_working()
            && chat.driver.is_some()
            && !chat.stop_tried
    }

    pub fn is_watched(&self) -> bool {
        self.job.chat().send_status >= SendStatus::Sent
            && (self.job.state() == State::Running || self.watched_since_end.is_some())
    }

    pub fn may_still_be_replying(&self) -> bool {
        self.watched_since_end.is_some()
            && self.job.chat().send_status == SendStatus::Sent
            && self.job.chat().driver.is_some()
    }
}
