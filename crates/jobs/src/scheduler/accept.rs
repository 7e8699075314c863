//! Validates requests, and stores them as jobs.

use probridge_core::driver::DriverError;
use probridge_core::job::{Event, Fingerprint, Job, JobSpec, Need, SendStatus, State};
use probridge_core::message::Message;
use probridge_core::project::Upload;
use probridge_core::text::excerpt;
use probridge_core::{Connector, JobId, ModelChoice, WorkspaceRoot, limits};

use super::{Entry, Scheduler, now, request};
use crate::config::ActiveConfig;
use crate::projects::Pack;
use crate::store::{Change, Stored, Text};
use crate::{Error, JobRef, JobStatus, Task};

/// A request that has yet to be validated.
struct Draft<'a> {
    id: JobId,
    workspace: &'a WorkspaceRoot,
    parent: Option<JobId>,
    retry_of: Option<JobId>,
    request: Fingerprint,
    choice: ModelChoice,
    prompt: &'a str,
    files: &'a str,
    uploads: &'a [Upload],
}

impl<'a> Draft<'a> {
    fn of(task: &'a Task, workspace: &'a WorkspaceRoot, pack: &'a Pack) -> Self {
        let (id, parent) = (task.id.clone(), task.parent.clone());
        Self {
            id,
            workspace,
            parent,
            retry_of: None,
            request: task.fingerprint(),
            choice: task.choice.clone(),
            prompt: &task.prompt,
            files: &pack.text,
            uploads: &pack.uploads,
        }
    }
}

impl Scheduler {
    /// The existing job for a task, if any. This comes before every other check.
    pub fn known(
        &mut self,
        task: &Task,
        workspace: &WorkspaceRoot,
    ) -> Result<Option<JobStatus>, Error> {
        if self.store.job(&task.id)?.is_some() {
            return self.status_without_reports(&task.id).map(Some);
        }
        self.duplicate_of(&Draft::of(task, workspace, &Pack::default()))
    }

    pub fn start(
        &mut self,
        task: &Task,
        workspace: &WorkspaceRoot,
        pack: &Pack,
    ) -> Result<JobStatus, Error> {
        match self.store.job(&task.id)? {
            Some(_) => self.status_without_reports(&task.id),
            None => self.accept(&Draft::of(task, workspace, pack)),
        }
    }

    /// The message that a start would send. It needs no driver that works.
    pub fn preview(
        &mut self,
        task: &Task,
        workspace: &WorkspaceRoot,
        pack: &Pack,
    ) -> Result<Message, Error> {
        let config = self.active_config()?;
        let job = self.validate(&Draft::of(task, workspace, pack), &config)?;
        Ok(request(&job, &task.prompt, &pack.text).compose(config.can_upload())?)
    }

    pub fn retry(&mut self, old: &JobRef) -> Result<JobStatus, Error> {
        self.find(old)?;
        self.read_report(&old.id)?;
        let job = self.entry(&old.id)?.job.clone();
        let spec = job.spec();
        // A follow-up that was sent is now its chat's latest round, so its retry comes after it.
        let in_chat = job.chat().send_status >= SendStatus::Sent;
        let parent =
            spec.parent.as_ref().map(|parent| if in_chat { &old.id } else { parent }).cloned();
        let status = self.accept(&Draft {
            id: JobId::random(),
            workspace: &spec.workspace,
            parent,
            retry_of: Some(old.id.clone()),
            request: spec.request.clone(),
            choice: spec.choice.clone(),
            prompt: &self.store.text(&old.id, Text::Prompt)?,
            files: &self.store.text(&old.id, Text::Files)?,
            uploads: &self.store.uploads(&old.id)?,
        })?;
        self.apply(&old.id, &Event::Cancelled)?;
        self.store.commit(&[Change::SilentReplies(0)])?;
        self.queue.silent_replies = 0;
        self.queue.usage_limits.clear();
        Ok(status)
    }

    fn accept(&mut self, draft: &Draft) -> Result<JobStatus, Error> {
        if let Some(same) = self.duplicate_of(draft)? {
            return Ok(same);
        }
        let config = self.active_config()?.usable()?;
        self.check_room(draft)?;
        let job = self.validate(draft, &config)?;
        let id = job.id().clone();
        let mut changes = vec![
            Change::Add(&job),
            Change::Text(&id, Text::Prompt, draft.prompt),
            Change::Text(&id, Text::Files, draft.files),
        ];
        changes.extend(draft.uploads.iter().map(|upload| Change::Upload(&id, upload)));
        let seq = match &draft.retry_of {
            Some(old) => self.apply_with(old, &Event::Cancelled, changes)?,
            None => self.store.commit(&changes)?,
        };
        self.queue
            .entries
            .insert(id.clone(), Entry { announced: None, ..Entry::new(Stored { seq, job }) });
        // Answered before it is scheduled, since staging runs git, which the caller need not wait for.
        Ok(JobStatus { waiting_for: None, ..self.describe(&id)? })
    }

    fn duplicate_of(&mut self, draft: &Draft) -> Result<Option<JobStatus>, Error> {
        let choice = self.choice_of(draft)?;
        let is_same = |job: &&Job| {
            let spec = job.spec();
            (&spec.request, &spec.workspace, &spec.parent)
                == (&draft.request, draft.workspace, &draft.parent)
                && spec.choice == choice
                && !job.state().has_ended()
                && Some(&spec.id) != draft.retry_of.as_ref()
        };
        let same = self
            .queue
            .entries
            .values()
            .map(|entry| &entry.job)
            .find(is_same)
            .map(|job| job.id().clone());
        same.map(|id| Ok(JobStatus { duplicate: true, ..self.status_without_reports(&id)? }))
            .transpose()
    }

    /// A follow-up stays with a model that its parent was asked to use.
    fn choice_of(&self, draft: &Draft) -> Result<ModelChoice, Error> {
        let mut choice = draft.choice.clone();
        if let (None, Some(parent)) = (&choice.model, &draft.parent) {
            choice.model =
                self.store.job(parent)?.and_then(|it| it.job.spec().choice.model.clone());
        }
        Ok(choice)
    }

    fn check_room(&self, draft: &Draft) -> Result<(), Error> {
        let is_waiting = |entry: &&Entry| {
            entry.job.state() == State::Queued && Some(entry.job.id()) != draft.retry_of.as_ref()
        };
        if self.queue.entries.values().filter(is_waiting).count() >= limits::WAITING_JOBS {
            return Err(Error::QueueFull);
        }
        Ok(())
    }

    /// Makes every check of the request that can be made before a message is spent.
    fn validate(&mut self, draft: &Draft, config: &ActiveConfig) -> Result<Job, Error> {
        if let Some(parent) = &draft.parent {
            self.validate_parent(parent, draft)?;
        }
        let choice = self.choice_of(draft)?;
        let target = config.settings().target.with(&choice);
        if !draft.uploads.is_empty() && !config.can_upload() {
            return Err(DriverError::CannotUpload { driver: config.driver.name().into() }.into());
        }
        self.folder(draft.workspace)?.check()?;
        if target.connector == Connector::Builtin {
            self.check_grant(draft.workspace)?;
        }
        let job = Job::new(JobSpec {
            id: draft.id.clone(),
            workspace: draft.workspace.clone(),
            parent: draft.parent.clone(),
            retry_of: draft.retry_of.clone(),
            target,
            choice,
            summary: excerpt(draft.prompt, 80),
            request: draft.request.clone(),
            created_at: now().wall,
        });
        request(&job, draft.prompt, draft.files).check(config.can_upload())?;
        Ok(job)
    }

    fn validate_parent(&mut self, id: &JobId, draft: &Draft) -> Result<(), Error> {
        self.find(&JobRef { id: id.clone(), workspace: Some(draft.workspace.clone()) })?;
        self.read_report(id)?;
        let parent = self.entry(id)?.job.clone();
        let being_replaced = |job: &Job| Some(job.id()) == draft.retry_of.as_ref();

        let mut latest = id.clone();
        while let Some(round) =
            self.followup_where(&latest, |job| job.chat().send_status >= SendStatus::Sent)?
        {
            latest = round;
        }
        if latest != *id {
            return Err(Error::ParentSuperseded { parent: id.clone(), latest });
        }
        if let Some(pending) =
            self.followup_where(id, |job| !job.state().has_ended() && !being_replaced(job))?
        {
            return Err(Error::FollowupPending(pending));
        }
        if !(parent.state().has_ended() || parent.needs(&Need::NoReport) || being_replaced(&parent))
        {
            return Err(Error::ParentRunning(latest));
        }
        if parent.chat().send_status < SendStatus::Sent {
            return Err(Error::ParentNotSent(latest));
        }
        Ok(())
    }

    fn followup_where(
        &self,
        parent: &JobId,
        test: impl Fn(&Job) -> bool,
    ) -> Result<Option<JobId>, Error> {
        let followups = self.store.followups(parent)?;
        Ok(followups
            .iter()
            .map(|stored| &stored.job)
            .find(|job| test(job))
            .map(|job| job.id().clone()))
    }
}
