//! Control files: making them, watching them, and taking reports from them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use notify::{RecursiveMode, Watcher};
use probridge_core::job::{Event, State};
use probridge_core::{Connector, JobId, Problem, WorkspaceRoot, control};

use super::{Scheduler, request};
use crate::Error;
use crate::jobs_folder::{JobsFolder, Unreadable};
use crate::store::Text;

/// A message that is ready to go.
pub(super) struct Staged {
    pub text: String,
    /// The brief, if it has to be attached, there being no connector to read it with.
    pub brief: Option<PathBuf>,
    pub uploads: Vec<PathBuf>,
}

impl Scheduler {
    /// Puts a job's files in its workspace, and gives its message. Safe to repeat.
    pub(super) fn stage(&mut self, id: &JobId) -> Result<Staged, Error> {
        let workspace = self.workspace_of(id)?;
        let folder = self.folder(&workspace)?;
        let (prompt, files) =
            (self.store.text(id, Text::Prompt)?, self.store.text(id, Text::Files)?);
        let uploads = self.store.uploads(id)?;
        // Where the driver cannot upload, a person can.
        let message = request(&self.entry(id)?.job, &prompt, &files).compose(true)?;
        let job = &self.queue.entries[id].job;
        // The grant may have been revoked while the job waited.
        if job.state() == State::Queued && job.spec().target.connector == Connector::Builtin {
            self.check_grant(&job.spec().workspace)?;
        }
        let entry = self.entry(id)?;
        let has_control_file = entry.job.spec().target.connector != Connector::None;
        if has_control_file || message.brief.is_some() || !uploads.is_empty() {
            folder.stage(id, message.brief.as_deref())?;
        }
        if has_control_file {
            entry.staged = true;
            self.watch(&workspace);
        }
        let attaches_brief = message.brief.is_some() && !has_control_file;
        Ok(Staged {
            text: message.text,
            brief: attaches_brief.then(|| control::brief_path(&workspace, id)),
            uploads: folder.stage_uploads(id, &uploads)?,
        })
    }

    pub(super) fn watch(&mut self, workspace: &WorkspaceRoot) {
        if let Some(watcher) = &mut self.watcher
            && !self.watched.contains(workspace)
            && watcher.watch(&JobsFolder(workspace).path(), RecursiveMode::NonRecursive).is_ok()
        {
            self.watched.insert(workspace.clone());
        }
    }

    pub(super) fn unwatch_unless(&mut self, keep: impl Fn(&WorkspaceRoot) -> bool) {
        for workspace in self.watched.extract_if(|workspace| !keep(workspace)) {
            if let Some(watcher) = &mut self.watcher {
                let _ = watcher.unwatch(&JobsFolder(&workspace).path());
            }
        }
    }

    /// A watch dies with its folder. Upkeep sets a new one.
    pub(super) fn forget_watches(&mut self, removed: &[PathBuf]) {
        self.unwatch_unless(|workspace| !removed.contains(&JobsFolder(workspace).path()));
    }

    pub(super) fn file_changed(&mut self, path: &Path) {
        let id = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
        if let Some(id) = id
            && let Err(cause) = self.read_report(&id)
            && !matches!(cause, Error::UnknownJob(_))
        {
            log::warn!("{id}: {cause}");
        }
    }

    /// Applies what the control file says now. Called before each decision that a report could change.
    pub(super) fn read_report(&mut self, id: &JobId) -> Result<(), Error> {
        let workspace = self.workspace_of(id)?;
        let Ok(folder) = self.folder(&workspace) else { return Ok(()) };
        let (entry, file) = (self.entry(id)?, control::path(&workspace, id));
        let is_open = !entry.job.state().has_ended();
        let stamp = folder.stamp(id);
        if stamp.is_some() && stamp != entry.stamp {
            entry.last_activity = Instant::now();
        }
        let problem = match folder.read(id) {
            Ok(report) => {
                let is_whole = report.closed;
                self.apply(id, &Event::Reported(report))?;
                // The store has the report, and the file would keep the stash from being popped.
                if is_whole && folder.is_stashed(&file) {
                    let _ = fs::remove_file(file);
                }
                None
            }
            Err(Unreadable::Missing) if !(is_open && entry.staged) => None,
            // Only the folder comes back, since a connector may not make folders.
            Err(Unreadable::Missing) if folder.is_stashed(&file) => {
                let _ = fs::create_dir(folder.path());
                None
            }
            Err(problem) => Some(problem.to_string()),
        };
        let gone = folder.check_workspace().err().filter(|_| is_open && stamp.is_none());
        let entry = self.entry(id)?;
        let since = entry.report_problem.as_ref().map_or_else(Instant::now, |(_, since)| *since);
        entry.report_problem = problem.filter(|_| gone.is_none()).map(|problem| (problem, since));
        if let Some(gone) = gone {
            self.apply(id, &Event::Abandoned(Error::from(gone).into()))?;
        }
        self.entry(id)?.stamp = stamp;
        Ok(())
    }

    /// Records the outcome of staging a job. A job that can never be staged fails. Any
    /// other cause is one that a person can fix, and holds the job until the next try.
    pub(super) fn note_staging<T>(&mut self, id: &JobId, staged: Result<T, Error>) -> Option<T> {
        let is_final = matches!(staged, Err(Error::Root(_)));
        let staged = staged.map_err(Problem::from);
        if let (Err(problem), true) = (&staged, is_final) {
            let abandoned = self.apply(id, &Event::Abandoned(problem.clone()));
            abandoned.unwrap_or_else(|cause| log::warn!("{id}: {cause}"));
        }
        self.queue.entries.get_mut(id)?.staging_error = staged.as_ref().err().cloned();
        staged.ok()
    }
}
