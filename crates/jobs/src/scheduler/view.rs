//! Jobs as callers see them.

use probridge_core::job::{Fingerprint, Job, Outcome, Phase, SendStatus, State};
use probridge_core::{Connector, JobId, control, limits};
use tokio::sync::watch;

use super::{Entry, Scheduler};
use crate::page::page;
use crate::store::Text;
use crate::{Error, JobList, JobStatus, ListQuery, NextAction, Query, ReportPart};

const JOBS_PER_PAGE: usize = 20;

pub(crate) enum Answer {
    Now(Box<JobStatus>),
    /// Ask again once this changes.
    Later(watch::Receiver<bool>),
}

impl Scheduler {
    pub fn status(&mut self, query: &Query, may_wait: bool) -> Result<Answer, Error> {
        let id = &query.job.id;
        self.find(&query.job)?;
        let is_later_page = query.is_for_later_page();
        if !is_later_page {
            self.read_report(id)?;
        }
        let mut status = self.status_without_reports(id)?;
        if may_wait && !is_later_page && !status.is_news(query.seen.as_ref()) {
            return Ok(Answer::Later(self.entry(id)?.changes.subscribe()));
        }
        self.add_reports(&mut status, &query.part)?;
        Ok(Answer::Now(status.into()))
    }

    pub fn status_without_reports(&mut self, id: &JobId) -> Result<JobStatus, Error> {
        self.settle();
        self.describe(id)
    }

    pub(super) fn describe(&mut self, id: &JobId) -> Result<JobStatus, Error> {
        self.entry(id)?;
        Ok(self.status_of(&self.queue.entries[id]))
    }

    pub fn list(&mut self, query: &ListQuery) -> Result<JobList, Error> {
        let before = query
            .cursor
            .as_ref()
            .map_or(Ok(i64::MAX), |seq| seq.parse())
            .map_err(|_| Error::InvalidCursor)?;
        let mut found = self.store.newest(query.workspace.as_ref(), before, JOBS_PER_PAGE + 1)?;
        let next_cursor =
            (found.len() > JOBS_PER_PAGE).then(|| found[JOBS_PER_PAGE - 1].seq.to_string());
        found.truncate(JOBS_PER_PAGE);
        let jobs = found.into_iter().map(|stored| match self.queue.entries.get(stored.job.id()) {
            Some(entry) => self.status_of(entry),
            None => self.status_of(&Entry::new(stored)),
        });
        Ok(JobList { jobs: jobs.collect(), next_cursor })
    }

    pub(super) fn status_of(&self, entry: &Entry) -> JobStatus {
        let job = &entry.job;
        let (spec, chat, state) = (job.spec(), job.chat(), job.state());
        let is_ahead = |other: &&Entry| {
            other.seq <= entry.seq
                && other.job.state() == State::Queued
                && other.workspace() == &spec.workspace
        };
        let may_be_sent = chat.send_status != SendStatus::NotSent;
        JobStatus {
            job_id: spec.id.clone(),
            state,
            next: next_action(job, entry.attention().is_some()),
            duplicate: false,
            workspace: spec.workspace.clone(),
            summary: spec.summary.clone(),
            parent_job_id: spec.parent.clone(),
            retry_of: spec.retry_of.clone(),
            queue_position: (state == State::Queued)
                .then(|| self.queue.entries.values().filter(is_ahead).count()),
            waiting_for: self.slot_holder(entry),
            attention: entry.attention().cloned(),
            error: match job.phase() {
                Phase::Ended { outcome: Outcome::Failed(problem), .. } => Some(problem.clone()),
                _ => None,
            },
            chatgpt_may_be_working: matches!(state, State::Cancelled | State::Failed)
                .then(|| job.may_be_working()),
            report_status: job.report().filter(|_| job.shows_report()).map(|report| report.status),
            report: None,
            late_report: None,
            next_cursor: None,
            report_problem: entry.report_problem.as_ref().map(|(problem, _)| problem.clone()),
            control_file: (spec.target.connector != Connector::None)
                .then(|| control::path(&spec.workspace, &spec.id)),
            chat_title: chat.title.clone(),
            verified: chat.verified.clone().filter(|_| may_be_sent),
            connector: spec.target.connector,
            record: None,
            record_problem: None,
            created_at: spec.created_at,
            sent_at: chat.sent_at.filter(|_| may_be_sent),
            last_call_at: chat.last_call_at,
            ended_at: job.ended_at(),
        }
    }

    /// The oldest job that holds a slot in a waiting job's workspace, or else in any.
    fn slot_holder(&self, waiting: &Entry) -> Option<JobId> {
        if waiting.job.state() != State::Queued || self.ready.contains(waiting.job.id()) {
            return None;
        }
        let holders = self.queue.entries.values().filter(|entry| entry.job.holds_slot());
        holders
            .min_by_key(|entry| (entry.workspace() != waiting.workspace(), entry.seq))
            .map(|entry| entry.job.id().clone())
    }

    fn add_reports(&mut self, status: &mut JobStatus, part: &ReportPart) -> Result<(), Error> {
        let id = &status.job_id;
        let job = &self.queue.entries[id].job;
        let marks = [job.report().filter(|_| job.shows_report()), job.late_report()];
        let load = |index: usize, kind| {
            marks[index].map_or(Ok(String::new()), |_| self.store.text(id, kind))
        };
        let (report, late_report) = (load(0, Text::Report)?, load(1, Text::LateReport)?);
        let (cursor, size) = match part {
            ReportPart::Whole => (None, usize::MAX),
            ReportPart::Page(cursor) => (cursor.as_deref(), limits::REPORT_PAGE_BYTES),
        };
        let version = Fingerprint::of(marks.iter().flatten().map(|mark| mark.text.as_str()));
        let page = page([&report, &late_report], &version.as_str()[..8], cursor, size)?;
        [status.report, status.late_report] =
            page.parts.map(|part| (!part.is_empty()).then(|| part.into()));
        if page.next_cursor.is_some() {
            status.next = NextAction::ReadNextPage;
        }
        status.next_cursor = page.next_cursor;
        Ok(())
    }
}

fn next_action(job: &Job, has_attention: bool) -> NextAction {
    match job.state() {
        _ if has_attention => NextAction::TellUser,
        State::Queued | State::Sending | State::Running => NextAction::Wait,
        State::Completed => NextAction::ReadReport,
        State::Blocked => NextAction::AnswerQuestion,
        State::Failed | State::Cancelled if job.report().is_some() => NextAction::ReadPartialReport,
        State::Failed => NextAction::FixError,
        State::Cancelled if job.may_be_working() => NextAction::AskUserToStop,
        State::Cancelled if job.chat().send_status == SendStatus::NotSent => NextAction::Nothing,
        State::Cancelled => NextAction::CheckWorkspace,
    }
}
