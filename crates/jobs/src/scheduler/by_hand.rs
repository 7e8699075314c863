//! What a person does in place of a window driver.

use std::time::Instant;

use probridge_core::control::Report;
use probridge_core::driver::Outgoing;
use probridge_core::job::{Event, State};
use probridge_core::{Connector, JobId, Problem, control, limits};

use super::Scheduler;
use crate::{Error, Handover, JobRef, JobStatus};

impl Scheduler {
    pub fn hand_over(&mut self, job: Option<JobId>) -> Result<Handover, Error> {
        let id = match job {
            Some(id) => id,
            None => self.offered()?.into_iter().next().ok_or(Error::NothingToPaste)?,
        };
        self.read_report(&id)?;
        let job = self.entry(&id)?.job.clone();
        let is_again = job.state() == State::Running && job.chat().driver.is_none();
        if !is_again && !self.offered()?.contains(&id) {
            return Err(Error::NotForPasting(id, job.state()));
        }
        let staged = self.stage(&id);
        if let Err(error) = &staged {
            // Left on offer, it would be the next job for ever, ahead of every other workspace's.
            let entry = self.entry(&id)?;
            (entry.hold, entry.staging_error) = (None, Some(Problem::of(error)));
        }
        let message = staged?;
        if !is_again {
            self.apply(&id, &Event::HandedOver)?;
        }

        let spec = job.spec();
        let needs_reply = spec.target.connector == Connector::None;
        Ok(Handover {
            message: message.text,
            model: spec.target.model.clone(),
            effort: spec.target.effort.clone(),
            chat: match &spec.parent {
                Some(parent) => format!("the chat whose last message from you holds {parent}"),
                None => "a new chat".into(),
            },
            parent_job_id: spec.parent.clone(),
            connector_name: spec.target.connector_name.clone().filter(|_| !needs_reply),
            attach: message.brief,
            uploads: message.uploads,
            needs_reply,
            job_id: id,
        })
    }

    pub fn reply(&mut self, job: &JobRef, answer: &str) -> Result<JobStatus, Error> {
        if answer.len() > limits::CONTROL_FILE_BYTES {
            return Err(Error::ReplyTooLarge);
        }
        if answer.trim().is_empty() {
            return Err(Error::EmptyReply);
        }
        // The clipboard still holds the message if the copy of the answer was missed.
        let opens_as_a_message = answer.trim_start().starts_with(Outgoing::OPENING);
        if opens_as_a_message
            && answer.contains("coding agent")
            && JobId::first_in(answer).is_some()
        {
            return Err(Error::ReplyIsTheMessage);
        }
        // A model with no way to write the control file often gives its content as the reply.
        let event = match control::find_in_reply(&job.id, answer) {
            None => {
                Event::Answered { status: control::Status::Completed, text: control::tidy(answer) }
            }
            Some(Ok(Report { status, text, .. })) if status.is_final() => {
                Event::Answered { status, text }
            }
            Some(Ok(_)) => return Err(Error::ReplyNotFinal),
            Some(Err(control::Invalid::OtherJob(other))) if other.parse::<JobId>().is_ok() => {
                return Err(Error::ReplyForOtherJob(other));
            }
            Some(Err(invalid)) => return Err(Error::InvalidReport(invalid)),
        };
        self.settle();
        let entry = self.find(job)?;
        if entry.job.state() == State::Queued && !entry.is_offered() {
            return Err(Error::NotForPasting(job.id.clone(), State::Queued));
        }
        self.apply_request(job, &event)
    }

    /// The jobs that wait for a paste, fairest first.
    pub(super) fn offered(&mut self) -> Result<Vec<JobId>, Error> {
        self.active_config()?;
        // Whoever asks may just have fixed what kept a job from being staged.
        self.queue
            .entries
            .values_mut()
            .filter(|entry| entry.staging_error.is_some())
            .for_each(|entry| entry.due = Instant::now());
        self.settle();
        Ok(self.ready.iter().filter(|id| self.queue.entries[*id].is_offered()).cloned().collect())
    }
}
