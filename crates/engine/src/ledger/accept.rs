//! Which requests become jobs.

use probridge_core::driver::DriverError;
use probridge_core::job::{Event, Fingerprint, Job, Need, Order, Standing, State};
use probridge_core::message::Message;
use probridge_core::text::excerpt;
use probridge_core::{Connector, JobId, ModelChoice, WorkspaceRoot, limits};
use probridge_workspace::pack::{Pack, Upload};

use super::{Entry, Ledger, now, request};
use crate::setup::InForce;
use crate::store::{Change, Stored, Text};
use crate::{Error, JobRef, JobStatus, Task};

/// A request on its way to being a job.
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

impl Ledger {
    /// The job that a task already is, if any. This comes before every other check.
    pub fn known(
        &mut self,
        task: &Task,
        workspace: &WorkspaceRoot,
    ) -> Result<Option<JobStatus>, Error> {
        if self.store.job(&task.id)?.is_some() {
            return self.brief_status(&task.id).map(Some);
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
            Some(_) => self.brief_status(&task.id),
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
        let in_force = self.in_force()?;
        let job = self.vet(&Draft::of(task, workspace, pack), &in_force)?;
        Ok(request(&job, &task.prompt, &pack.text).compose(in_force.can_upload())?)
    }

    pub fn retry(&mut self, old: &JobRef) -> Result<JobStatus, Error> {
        self.find(old)?;
        self.read_report(&old.id)?;
        let job = self.entry(&old.id)?.job.clone();
        let order = job.order();
        // A follow-up that was sent is now its chat's latest round, so its retry comes after it.
        let in_chat = job.chat().standing >= Standing::Sent;
        let parent =
            order.parent.as_ref().map(|parent| if in_chat { &old.id } else { parent }).cloned();
        let status = self.accept(&Draft {
            id: JobId::random(),
            workspace: &order.workspace,
            parent,
            retry_of: Some(old.id.clone()),
            request: order.request.clone(),
            choice: order.choice.clone(),
            prompt: &self.store.text(&old.id, Text::Prompt)?,
            files: &self.store.text(&old.id, Text::Files)?,
            uploads: &self.store.uploads(&old.id)?,
        })?;
        self.apply(&old.id, &Event::Cancelled)?;
        self.store.commit(&[Change::SilentReplies(0)])?;
        (self.silent_replies, self.unsettled) = (0, true);
        self.usage_limits.clear();
        Ok(status)
    }

    fn accept(&mut self, draft: &Draft) -> Result<JobStatus, Error> {
        if let Some(same) = self.duplicate_of(draft)? {
            return Ok(same);
        }
        let in_force = self.in_force()?.usable()?;
        self.check_room(draft)?;
        let job = self.vet(draft, &in_force)?;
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
        self.entries
            .insert(id.clone(), Entry { announced: None, ..Entry::new(Stored { seq, job }) });
        self.unsettled = true;
        // Not settled first: making the control file runs git, which the caller need not wait for.
        self.describe(&id)
    }

    fn duplicate_of(&mut self, draft: &Draft) -> Result<Option<JobStatus>, Error> {
        let choice = self.choice_of(draft)?;
        let is_same = |job: &&Job| {
            let order = job.order();
            (&order.request, &order.workspace, &order.parent)
                == (&draft.request, draft.workspace, &draft.parent)
                && order.choice == choice
                && !job.state().has_ended()
                && Some(&order.id) != draft.retry_of.as_ref()
        };
        let same =
            self.entries.values().map(|entry| &entry.job).find(is_same).map(|job| job.id().clone());
        same.map(|id| Ok(JobStatus { duplicate: true, ..self.brief_status(&id)? })).transpose()
    }

    /// A follow-up stays with a model that its parent was asked to use.
    fn choice_of(&self, draft: &Draft) -> Result<ModelChoice, Error> {
        let mut choice = draft.choice.clone();
        if let (None, Some(parent)) = (&choice.model, &draft.parent) {
            choice.model =
                self.store.job(parent)?.and_then(|it| it.job.order().choice.model.clone());
        }
        Ok(choice)
    }

    fn check_room(&self, draft: &Draft) -> Result<(), Error> {
        let is_waiting = |entry: &&Entry| {
            entry.job.state() == State::Queued && Some(entry.job.id()) != draft.retry_of.as_ref()
        };
        if self.entries.values().filter(is_waiting).count() >= limits::WAITING_JOBS {
            return Err(Error::QueueFull);
        }
        Ok(())
    }

    /// Makes every check of the request that can be made before a message is spent.
    fn vet(&mut self, draft: &Draft, in_force: &InForce) -> Result<Job, Error> {
        if let Some(parent) = &draft.parent {
            self.vet_parent(parent, draft)?;
        }
        let choice = self.choice_of(draft)?;
        let target = in_force.settings().target.with(&choice);
        if !draft.uploads.is_empty() && !in_force.can_upload() {
            return Err(DriverError::CannotUpload { driver: in_force.driver.name().into() }.into());
        }
        self.folder(draft.workspace)?.check()?;
        if target.connector == Connector::Builtin {
            self.check_grant(draft.workspace)?;
        }
        let job = Job::new(Order {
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
        request(&job, draft.prompt, draft.files).check(in_force.can_upload())?;
        Ok(job)
    }

    fn vet_parent(&mut self, id: &JobId, draft: &Draft) -> Result<(), Error> {
        self.find(&JobRef { id: id.clone(), workspace: Some(draft.workspace.clone()) })?;
        self.read_report(id)?;
        let parent = self.entry(id)?.job.clone();
        let being_replaced = |job: &Job| Some(job.id()) == draft.retry_of.as_ref();

        let mut latest = id.clone();
        while let Some(round) =
            self.followup_where(&latest, |job| job.chat().standing >= Standing::Sent)?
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
        if parent.chat().standing < Standing::Sent {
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
