//! What a tool is given to work with.

use std::sync::Arc;

use probridge_core::Problem;
use probridge_workspace::Files;
use probridge_workspace::edit::Editor;
use probridge_workspace::journal::{Event, Journal, Origin};
use probridge_workspace::policy::{Gate, Workspace};
use probridge_workspace::search::SearchIndex;

use crate::JobClient;
use crate::error::CallError;
use crate::scripts::Runner;

/// The state that all calls share.
pub(crate) struct Shared {
    pub gate: Gate,
    pub journal: Journal,
    pub runner: Runner,
    pub index: SearchIndex,
}

impl Shared {
    /// Journals something that is already done, so a failure can only be logged.
    pub fn record(&self, origin: &Origin, event: &Event) {
        if let Err(error) = self.journal.record(origin, event) {
            log::warn!("{error}");
        }
    }
}

/// The context of one call, after its grant was checked. Only the connector makes one.
pub struct Call {
    pub(crate) shared: Arc<Shared>,
    pub(crate) jobs: Option<Arc<dyn JobClient>>,
    pub(crate) workspace: Option<Workspace>,
    /// The id of the job that the call is credited to.
    pub(crate) tag: Option<String>,
}

impl Call {
    pub(crate) fn workspace(&self) -> Result<&Workspace, Problem> {
        Ok(self.workspace.as_ref().ok_or(CallError::WorkspaceRequired)?)
    }

    pub(crate) fn jobs(&self) -> Result<&dyn JobClient, Problem> {
        Ok(self.jobs.as_deref().ok_or(CallError::NoJobQueue)?)
    }

    pub(crate) fn origin(&self) -> Result<Origin, Problem> {
        Ok(Origin { workspace: self.workspace()?.root().to_string(), tag: self.tag.clone() })
    }

    pub(crate) fn files(&self) -> Result<Files<'_>, Problem> {
        Ok(Files::open(self.workspace()?.policy())?)
    }

    pub(crate) fn editor(&self) -> Result<Editor<'_>, Problem> {
        Ok(Editor::new(self.workspace()?, &self.shared.journal, self.tag.as_deref())?)
    }
}
