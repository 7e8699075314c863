use std::time::Duration;

use super::{Attention, Job, Need, Now, Outcome, Phase, ReportMark, SendStatus, State, Timer};
use crate::control::{Report, Status};
use crate::driver::{DriverError, Observation, Remedy, Reply, Stopped, Verified};
use crate::text::excerpt;
use crate::{Connector, Problem};

pub(super) const ATTEMPTS: u32 = 3;
/// How long a final report may lack its closing line before it is shown anyway.
const INCOMPLETE_AFTER: Duration = Duration::from_secs(60);

/// Something that happens to a job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The driver could not prepare the message.
    PrepareFailed(DriverError),
    /// The message is ready, and Send will be pressed once this is on disk.
    SendIntended {
        /// The driver's name.
        driver: String,
        /// What it read back.
        verified: Verified,
    },
    /// The message is in the chat.
    SendLanded {
        /// The chat's title, if it has one yet.
        title: Option<String>,
    },
    /// The person sent what the driver had put in the composer, with whatever model was selected.
    SentByPerson {
        /// The driver's name.
        driver: String,
        /// The chat's title, if it has one yet.
        title: Option<String>,
    },
    /// The person may have sent what the driver had put in the composer.
    MaybeSentByPerson {
        /// The driver's name.
        driver: String,
    },
    /// The message certainly did not go.
    SendNotLanded(DriverError),
    /// The outcome of the send is unknown, and the message was not found.
    SendUnconfirmed,
    /// A person answers `send_unconfirmed`.
    Resolved {
        /// Whether they found the message.
        sent: bool,
    },
    /// A person takes the message to paste it.
    HandedOver,
    /// The control file holds this.
    Reported(Report),
    /// A person gives ChatGPT's answer.
    Answered {
        /// A final status.
        status: Status,
        /// The answer.
        text: String,
    },
    /// ChatGPT called our connector with the job's id.
    ConnectorCalled,
    /// The driver looked at the chat.
    Observed(Observation),
    /// The driver could not look at the chat.
    WatchFailed(DriverError),
    /// The driver was asked to press Stop.
    StopTried(Stopped),
    /// The job cannot go on.
    Abandoned(Problem),
    /// Someone cancels it.
    Cancelled,
    /// Time has passed.
    Tick {
        /// The job timeout.
        timeout: Duration,
    },
}

/// An event that the job's state does not allow. Events that only report a fact are never refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Refused {
    #[error("The job is {0}, so it is not sent again. To send it anew, use `probridge retry`.")]
    NotQueued(State),
    #[error(
        "The job is {0} and its send is not in doubt. `resolve` only answers `send_unconfirmed`."
    )]
    NothingToResolve(State),
}

/// The failures that a job comes to by itself.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Failure {
    #[error(
        "No whole report came within {0} minutes. ChatGPT may still be working, and a late report is kept. \
         Look at the chat, or raise `job_timeout_minutes` and retry."
    )]
    Timeout(f64),
    #[error("ChatGPT reports that it could not do the task. Its report says why.")]
    TaskFailed,
    #[error("ChatGPT answered with an error (\"{0}\"). Retry the job.")]
    ChatgptError(String),
}

impl Job {
    /// The job after `event`.
    pub fn after(&self, event: &Event, now: Now) -> Result<Self, Refused> {
        let mut job = self.clone();
        match (event, &self.phase) {
            (Event::SendIntended { driver, verified }, &Phase::Queued { failures }) => {
                job.begin_send(driver, Some(verified), failures, now)
            }
            (Event::MaybeSentByPerson { driver }, &Phase::Queued { failures }) => {
                job.begin_send(driver, None, failures, now)
            }
            (Event::HandedOver, Phase::Queued { .. }) => {
                (job.chat.driver, job.chat.verified, job.chat.sent_at) = (None, None, None);
                job.confirm_send(now);
            }
            (Event::SendIntended { .. } | Event::HandedOver, _) => {
                return Err(Refused::NotQueued(self.state()));
            }

            (Event::Resolved { sent }, &Phase::Sending { failures, .. })
                if self.needs(&Need::SendUnconfirmed) =>
            {
                if *sent {
                    job.confirm_send(now)
                } else {
                    job.requeue(failures)
                }
            }
            (Event::Resolved { .. }, _) => return Err(Refused::NothingToResolve(self.state())),

            (Event::PrepareFailed(error), &Phase::Queued { failures })
            | (Event::SendNotLanded(error), &Phase::Sending { failures, .. }) => {
                job.fail_attempt(error, failures, now)
            }
            (Event::SendNotLanded(_), Phase::Ended { .. })
                if self.chat.send_status == SendStatus::Unknown =>
            {
                job.chat.send_status = SendStatus::NotSent;
            }
            (Event::SendUnconfirmed, Phase::Sending { .. }) => {
                job.raise(&Need::SendUnconfirmed, now)
            }
            (
                Event::PrepareFailed(_)
                | Event::SendNotLanded(_)
                | Event::SendUnconfirmed
                | Event::MaybeSentByPerson { .. },
                _,
            ) => {}

            (Event::SendLanded { title }, _) => {
                job.confirm_send(now);
                job.note_title(title.as_deref());
            }
            (Event::SentByPerson { driver, title }, _) => {
                (job.chat.driver, job.chat.verified) = (Some(driver.clone()), None);
                job.confirm_send(now);
                job.note_title(title.as_deref());
            }
            (Event::ConnectorCalled, _) => job.note_call(now),
            (Event::Reported(report), _) => job.read_control_file(report, now),
            (Event::Answered { status, text }, _) => job.take_answer(*status, text, now),
            (Event::Observed(observation), _) => job.observe(observation, now),
            (Event::WatchFailed(error), Phase::Running { .. })
                if DriverError::WATCH_BLOCKERS.contains(&error.into())
                    && self.attention.as_ref().is_none_or(blocks_watching) =>
            {
                job.raise_problem(Problem::of(error), now);
            }
            (Event::WatchFailed(_), _) => {}
            (Event::StopTried(stopped), _) => {
                job.chat.stop_tried = true;
                if *stopped == Stopped::Yes {
                    job.chat.send_status = SendStatus::ReplyOver;
                }
            }
            (Event::Abandoned(problem), _) => job.end(Outcome::Failed(problem.clone()), now),
            (Event::Cancelled, _) => job.end(Outcome::Cancelled, now),
            (Event::Tick { timeout }, _) => job.tick(*timeout, now),
        }
        let awaits_person = job.needs(&Need::ApprovalNeeded)
            || job.needs(&Need::ReplyNeeded)
            || job.attention.as_ref().is_some_and(blocks_watching);
        if let Phase::Sending { timer, .. } | Phase::Running { timer } = &mut job.phase {
            timer.set_running(!awaits_person, now);
        }
        Ok(job)
    }

    /// The only way into an ended state, and there is none out of it.
    fn end(&mut self, outcome: Outcome, now: Now) {
        if !self.state().has_ended() {
            self.phase = Phase::Ended { outcome, at: now.wall };
            self.attention = None;
        }
    }

    fn fail(&mut self, failure: &Failure, now: Now) {
        self.end(Outcome::Failed(Problem::of(failure)), now);
    }

    fn raise(&mut self, need: &Need, now: Now) {
        self.raise_problem(need.problem(self.id()), now);
    }

    fn raise_problem(&mut self, problem: Problem, now: Now) {
        if !self.state().has_ended() {
            self.attention = Some(Attention::raise(problem, self.attention.as_ref(), now.wall));
        }
    }

    fn begin_send(&mut self, driver: &str, verified: Option<&Verified>, failures: u32, now: Now) {
        self.phase = Phase::Sending { failures, timer: Timer::started(now) };
        self.attention = None;
        self.chat.send_status = SendStatus::Unknown;
        self.chat.driver = Some(driver.into());
        self.chat.verified = verified.cloned();
        self.chat.sent_at = Some(now.wall);
    }

    fn requeue(&mut self, failures: u32) {
        self.phase = Phase::Queued { failures };
        self.chat.send_status = SendStatus::NotSent;
        self.attention = None;
    }

    fn fail_attempt(&mut self, error: &DriverError, failures: u32, now: Now) {
        let attention = self.attention.clone();
        let remedy = error.remedy();
        let failures = match remedy {
            Remedy::Retry => ATTEMPTS.min(failures + 1),
            Remedy::OfferPaste => ATTEMPTS,
            Remedy::Wait | Remedy::AskPerson | Remedy::GiveUp => failures,
        };
        self.requeue(failures);
        match remedy {
            // A person at the keyboard says nothing about whether their draft is gone.
            Remedy::Wait => self.attention = attention,
            Remedy::AskPerson => {
                self.attention = attention;
                self.raise_problem(Problem::of(error), now);
            }
            Remedy::Retry if failures < ATTEMPTS => {}
            Remedy::Retry | Remedy::OfferPaste => {
                let mut problem = Problem::of(error);
                problem.message += &format!(
                    " Nothing was sent. To paste the message yourself, run `probridge next {}`.",
                    self.id()
                );
                self.attention = attention;
                self.raise_problem(problem, now);
            }
            Remedy::GiveUp => self.end(Outcome::Failed(Problem::of(error)), now),
        }
    }

    fn confirm_send(&mut self, now: Now) {
        self.chat.send_status = self.chat.send_status.max(SendStatus::Sent);
        self.chat.sent_at.get_or_insert(now.wall);
        let timer = match self.phase {
            Phase::Queued { .. } => Timer::started(now),
            Phase::Sending { timer, .. } => timer,
            Phase::Running { .. } | Phase::Ended { .. } => return,
        };
        self.phase = Phase::Running { timer };
        self.attention = None;
    }

    /// ChatGPT is at work again, whatever it was thought to be waiting for.
    fn see_activity(&mut self, now: Now) {
        self.confirm_send(now);
        if !self.state().has_ended() {
            self.chat.send_status = SendStatus::Sent;
            self.attention.take_if(|attention| attention.code != Need::ReportIncomplete);
        }
    }

    fn note_call(&mut self, now: Now) {
        self.see_activity(now);
        // Whole seconds, so that a burst of calls is not a burst of disk syncs.
        self.chat.last_call_at = jiff::Timestamp::from_second(now.wall.as_second()).ok();
    }

    fn note_title(&mut self, title: Option<&str>) {
        if let Some(title) = title {
            self.chat.title = Some(title.into());
        }
    }

    fn read_control_file(&mut self, report: &Report, now: Now) {
        let mark = ReportMark::of(report, now);
        let already_read = self.last_read.as_ref().is_some_and(|last| last.has_same_content(&mark));
        if report.status != Status::Pending && !already_read {
            self.last_read = Some(mark.clone());
            self.see_activity(now);
            self.attention = None;
            self.keep(mark, now);
        }
    }

    fn take_answer(&mut self, status: Status, text: &str, now: Now) {
        self.confirm_send(now);
        self.chat.send_status = SendStatus::ReplyOver;
        let report = Report { status, text: text.into(), closed: true };
        self.keep(ReportMark::of(&report, now), now);
    }

    fn keep(&mut self, mark: ReportMark, now: Now) {
        if let Some(accepted) = self.report.as_ref().filter(|report| report.ends_job()) {
            let loses_a_whole_one =
                !mark.whole && self.late_report.as_ref().is_some_and(|late| late.whole);
            if mark.status.is_final() && mark.text != accepted.text && !loses_a_whole_one {
                self.late_report = Some(mark);
            }
            return;
        }
        match mark.status {
            _ if !mark.whole => {}
            Status::Pending | Status::Working => {}
            Status::Completed => self.end(Outcome::Completed, now),
            Status::Blocked => self.end(Outcome::Blocked, now),
            Status::Failed => self.fail(&Failure::TaskFailed, now),
        }
        self.report = Some(mark);
    }

    fn observe(&mut self, observation: &Observation, now: Now) {
        if self.chat.send_status < SendStatus::Sent {
            return;
        }
        self.note_title(observation.title.as_deref());
        match &observation.reply {
            Reply::Hidden => {
                self.attention.take_if(|attention| blocks_watching(attention));
                return;
            }
            Reply::Responding => return self.see_activity(now),
            Reply::AwaitingApproval => {
                self.chat.send_status = SendStatus::Sent;
                return self.raise(&Need::ApprovalNeeded, now);
            }
            Reply::UsageLimit { .. } => self.raise(&Need::UsageLimit, now),
            Reply::SuspiciousActivity { notice } => {
                let error = DriverError::SuspiciousActivity { notice: notice.clone() };
                self.end(Outcome::Failed(Problem::of(&error)), now);
            }
            Reply::Failed { notice } => {
                self.fail(&Failure::ChatgptError(excerpt(notice, 200)), now)
            }
            Reply::Ended { text } => self.see_reply_end(text.as_deref(), now),
        }
        self.chat.send_status = SendStatus::ReplyOver;
    }

    fn see_reply_end(&mut self, text: Option<&str>, now: Now) {
        if self.state().has_ended() {
            return;
        }
        let unclosed = self.report.clone().filter(|report| report.status.is_final());
        let answer = text.filter(|text| self.spec.target.read_reply && !text.trim().is_empty());
        match (unclosed, answer) {
            (Some(report), _) => self.keep(ReportMark { whole: true, ..report }, now),
            (None, Some(text)) => self.take_answer(Status::Completed, text, now),
            (None, None) if self.spec.target.connector == Connector::None => {
                self.raise(&Need::ReplyNeeded, now)
            }
            (None, None) => self.raise(&Need::NoReport, now),
        }
    }

    fn tick(&mut self, timeout: Duration, now: Now) {
        let (Phase::Sending { timer, .. } | Phase::Running { timer }) = self.phase else {
            return;
        };
        let is_overdue = |report: &ReportMark| {
            report.status.is_final() && report.age.elapsed(now) >= INCOMPLETE_AFTER
        };
        if timer.elapsed(now) >= timeout {
            self.fail(&Failure::Timeout((timeout.as_secs_f64() / 0.6).round() / 100.0), now);
        } else if self.attention.is_none() && self.report.as_ref().is_some_and(is_overdue) {
            self.raise(&Need::ReportIncomplete, now);
        }
    }
}

fn blocks_watching(attention: &Attention) -> bool {
    DriverError::WATCH_BLOCKERS.contains(&attention.code.as_str())
}

impl Event {
    /// ChatGPT's words, if this event shows it warning of suspicious activity.
    pub fn suspicious_activity(&self) -> Option<&str> {
        match self {
            Self::PrepareFailed(DriverError::SuspiciousActivity { notice })
            | Self::SendNotLanded(DriverError::SuspiciousActivity { notice })
            | Self::WatchFailed(DriverError::SuspiciousActivity { notice })
            | Self::Observed(Observation { reply: Reply::SuspiciousActivity { notice }, .. }) => {
                Some(notice)
            }
            _ => None,
        }
    }

    /// The text that this event offers as a report, for the store to keep if the job takes it.
    pub fn report_text(&self) -> Option<&str> {
        match self {
            Self::Reported(Report { text, .. })
            | Self::Answered { text, .. }
            | Self::Observed(Observation { reply: Reply::Ended { text: Some(text) }, .. }) => {
                Some(text)
            }
            _ => None,
        }
    }
}
