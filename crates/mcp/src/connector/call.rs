//! The one path that every call takes: audit, workspace, grant, tool.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use probridge::daemon::{Client, Launcher};
use probridge_config::StateDir;
use probridge_core::limits::CONNECTOR_CALL;
use probridge_core::{JobId, Problem};
use probridge_policy::{Gate, Grant, Workspace};
use probridge_sandbox::Host;
use probridge_scripts::Runner;
use probridge_workspace::audit::{self, Audit};
use probridge_workspace::edit::Editor;
use probridge_workspace::journal::{Event, Journal, Origin};
use probridge_workspace::{Files, content};
use rmcp::model::JsonObject;
use serde_json::Value;

use super::joining::Joiner;
use super::tool::Handler;
use super::{ConnectorError, Output, TOOLS, Tool};

/// The arguments that are logged. They name things; the others may hold a file's contents.
const LOGGED_ARGUMENTS: [&str; 12] = [
    "path",
    "paths",
    "files",
    "edits",
    "glob",
    "rev",
    "base",
    "trashId",
    "script",
    "processId",
    "jobId",
    "confirm",
];

/// What all calls share.
pub(super) struct Shared {
    pub gate: Gate,
    pub journal: Journal,
    pub runner: Runner,
    /// Connects at its first use, so that all but jobs work with no daemon.
    pub daemon: Client,
    audit: Audit,
    joiner: Joiner,
    runtime: tokio::runtime::Handle,
}

/// A call whose workspace has the grant that its tool needs. It runs on a thread that may block.
pub(super) struct Call {
    pub workspace: Workspace,
    /// What the call is credited to in the journal and the audit log.
    pub tag: Option<String>,
    pub shared: Arc<Shared>,
}

impl Shared {
    pub fn new(state: StateDir) -> Self {
        Self {
            journal: Journal::new(state.clone()),
            audit: Audit::new(state.clone()),
            daemon: Client::new(state.clone(), Launcher::this_program()),
            runner: Runner::new(&state, Host::current()),
            joiner: Joiner::default(),
            runtime: tokio::runtime::Handle::current(),
            gate: Gate::new(state),
        }
    }

    /// Ends what calls have left running.
    pub async fn shutdown(self: Arc<Self>) {
        let _ = tokio::task::spawn_blocking(move || self.runner.shutdown()).await;
    }

    /// Records something that has been done. A failure is logged, since it cannot be taken back.
    pub fn record(&self, origin: &Origin, event: &Event) {
        if let Err(error) = self.journal.record(origin, event) {
            log::warn!("{error}");
        }
    }

    /// Waits for a future from a tool's thread.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    /// What a call's `workspace` stands for, and the tag that it carries.
    fn resolve(&self, given: &str) -> Result<(Workspace, Option<String>), Problem> {
        let Ok(job) = given.parse::<JobId>() else {
            return Ok((self.gate.resolve(given)?, None));
        };
        let root = self.block_on(self.daemon.credit_call(job.clone()))?;
        Ok((self.gate.resolve(root.as_str())?, Some(job.to_string())))
    }

    /// Runs and logs one call. Gives `None` if there is no such tool.
    pub fn dispatch(
        self: Arc<Self>,
        name: &str,
        arguments: Result<JsonObject, ConnectorError>,
    ) -> Option<Result<Output, Problem>> {
        let started = Instant::now();
        let slot = match self.audit.begin() {
            Ok(slot) => slot,
            Err(error) => return Some(Err(error.into())),
        };
        let mut entry = audit::Entry::now(name);
        arguments.iter().for_each(|arguments| add_targets(arguments, &mut entry.targets));
        let tool = TOOLS.iter().find(|tool| tool.definition.name == name);
        let outcome = tool.map(|tool| {
            let run = AssertUnwindSafe(|| self.run(tool, arguments?, &mut entry));
            catch_unwind(run)
                .unwrap_or(Err(ConnectorError::InternalError.into()))
                .and_then(Output::within_limit)
        });
        entry.outcome = match &outcome {
            Some(Ok(_)) => "ok".into(),
            Some(Err(problem)) => problem.code.clone(),
            None => "unknown_tool".into(),
        };
        entry.ms = started.elapsed().as_millis() as u64;
        // Nothing is read unlogged. A change has been made by now, and the journal has it.
        match slot.finish(entry) {
            Err(error) if tool.is_some_and(Tool::reads_only) => Some(Err(error.into())),
            _ => outcome,
        }
    }

    fn run(
        self: Arc<Self>,
        tool: &'static Tool,
        mut arguments: JsonObject,
        entry: &mut audit::Entry,
    ) -> Result<Output, Problem> {
        tool.drop_blanks(&mut arguments);
        let (grant, handler) = match &tool.handler {
            Handler::Global(handler) => return handler(&self, arguments),
            Handler::InWorkspace(grant, handler) => (*grant, handler),
        };
        let Some(Value::String(given)) = arguments.remove("workspace") else {
            return Err(ConnectorError::WorkspaceRequired.into());
        };
        let (workspace, tag) = self.resolve(entry.workspace.insert(given))?;
        (entry.workspace, entry.tag) = (Some(workspace.root().to_string()), tag.clone());
        workspace.require(grant)?;
        self.journal.recover()?;
        let call = Call { workspace, tag, shared: self.clone() };
        if matches!(grant, Grant::Read | Grant::Run) {
            return handler(&call, arguments);
        }
        let request = serde_json::to_vec(&(&tool.definition.name, call.origin(), &arguments));
        let key = content::sha256(&request.expect("arguments are plain data"));
        self.joiner.run(key, CONNECTOR_CALL, move || handler(&call, arguments))
    }
}

impl Call {
    pub fn origin(&self) -> Origin {
        Origin { workspace: self.workspace.root().to_string(), tag: self.tag.clone() }
    }

    pub fn tree(&self) -> Result<Files<'_>, Problem> {
        Ok(Files::open(self.workspace.policy())?)
    }

    pub fn editor(&self) -> Result<Editor<'_>, Problem> {
        Ok(Editor::new(&self.workspace, &self.shared.journal, self.tag.as_deref())?)
    }

    pub fn record(&self, event: Event) {
        self.shared.record(&self.origin(), &event);
    }
}

fn add_targets(arguments: &JsonObject, targets: &mut Vec<String>) {
    for value in
        LOGGED_ARGUMENTS.iter().filter_map(|&name| arguments.get(name).map(|value| (name, value)))
    {
        match value {
            ("edits", Value::Array(edits)) => {
                targets.extend(
                    edits.iter().filter_map(|edit| edit["path"].as_str()).map(String::from),
                );
            }
            ("edits", _) => {}
            (_, Value::Array(items)) => {
                targets.extend(items.iter().filter_map(Value::as_str).map(String::from))
            }
            (_, value) => targets.extend(value.as_str().map(String::from)),
        }
    }
}
