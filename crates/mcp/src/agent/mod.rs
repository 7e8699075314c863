//! The server that coding agents call: `probridge mcp`.

mod progress;
mod root;
mod tools;
mod wording;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use probridge::daemon::Client;
use probridge::{
    Attention, JobId, JobRef, ListQuery, Problem, Query, ReportPart, StateDir, Task, WorkspaceRoot,
};
use probridge_core::text::excerpt;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use root::{RootFinder, RootLookup};
use tools::Call;
pub use tools::list as tools;
pub use wording::{list_json, status_json};

use crate::stdio::{Stdio, Unreadable};

/// Fits the largest prompt even if every byte is escaped as `\u00XX`.
const ARGUMENTS_BYTES: usize = 6 * probridge_core::limits::PROMPT_BYTES + (1 << 20);

/// Serves the five agent tools for one workspace, as a client of the daemon.
pub struct AgentServer {
    daemon: Client,
    root: RootFinder,
    max_wait: Duration,
    /// The last attention returned for each job. The same one does not end the next wait early.
    seen: Mutex<HashMap<JobId, Attention>>,
}

impl AgentServer {
    /// `workspace` defaults to the host's root, or else the working directory. A leading
    /// `${workspaceFolder}` that the host did not expand stands for that default.
    pub fn new(
        state: StateDir,
        daemon: Client,
        workspace: Option<PathBuf>,
        max_wait: Duration,
    ) -> Self {
        Self { daemon, root: RootFinder::new(state, workspace), max_wait, seen: Mutex::default() }
    }

    /// Serves on standard input and output until the host closes them.
    pub async fn serve_stdio(self) -> Result<(), Box<ServerInitializeError>> {
        match self.serve(Stdio::new(ARGUMENTS_BYTES)).await {
            Ok(running) => drop(running.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    async fn run(&self, call: Call, workspace: WorkspaceRoot) -> Result<Value, Problem> {
        let job = |id: &str| -> Result<JobRef, Problem> {
            Ok(JobRef {
                id: id.parse().map_err(|error| Problem::of(&error))?,
                workspace: Some(workspace.clone()),
            })
        };
        // Models often fill in an optional argument with an empty string.
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let task = |prompt: String, files: Option<Vec<String>>, effort: Option<String>| {
            let task = Task::new(workspace.path(), prompt).files(files.unwrap_or_default());
            given(effort).into_iter().fold(task, Task::effort)
        };
        let status = match call {
            Call::Start { prompt, files, model, effort } => {
                let task = given(model).into_iter().fold(task(prompt, files, effort), Task::model);
                self.daemon.start(task).await?
            }
            Call::Followup { job_id, prompt, files, effort } => {
                self.daemon.start(task(prompt, files, effort).after(&job(&job_id)?.id)).await?
            }
            Call::Cancel { job_id } => self.daemon.cancel(job(&job_id)?).await?,
            Call::Status { job_id, wait_seconds, cursor, poll } => {
                let job = job(&job_id)?;
                let wait = Duration::from_secs_f64(
                    wait_seconds.unwrap_or(0.0).clamp(0.0, self.max_wait.as_secs_f64()),
                );
                let seen = self.seen().get(&job.id).cloned();
                let part = ReportPart::Page(given(cursor));
                let status = self.daemon.status(Query { job, wait, seen, part }).await?;
                match &status.attention {
                    Some(attention) => self.seen().insert(status.job_id.clone(), attention.clone()),
                    None => self.seen().remove(&status.job_id),
                };
                let mut json = status_json(&status);
                if !status.state.has_ended() {
                    // Gemini CLI ends a run at the fifth identical tool call, so each call differs.
                    let next_poll = poll.unwrap_or(0).saturating_add(1);
                    json["next"] =
                        format!("{} Pass `poll: {next_poll}`.", wording::sentence(status.next))
                            .into();
                }
                return Ok(json);
            }
            Call::List { cursor } => {
                let cursor = given(cursor);
                let mut list = json!(
                    self.daemon.list(ListQuery { workspace: Some(workspace), cursor }).await?
                );
                // Saves the agent's tokens: the status tool has these fields.
                for job in list["jobs"]
                    .as_array_mut()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_object_mut)
                {
                    job.retain(|key, _| {
                        !["workspace", "controlFile", "connector", "next"].contains(&key.as_str())
                    });
                }
                return Ok(list);
            }
        };
        Ok(status_json(&status))
    }

    fn seen(&self) -> std::sync::MutexGuard<'_, HashMap<JobId, Attention>> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ServerHandler for AgentServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("probridge", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list(self.max_wait)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(call) = Call::parse(&request.name, request.arguments.unwrap_or_default()) else {
            return Err(ErrorData::invalid_params(
                format!("There is no tool named {:?}.", excerpt(&request.name, 80)),
                None,
            ));
        };
        let call = match context.extensions.get() {
            None => call,
            Some(Unreadable::TooLarge) => Err(probridge::Error::PromptTooLarge.into()),
            Some(Unreadable::Invalid(why)) => Err(tools::invalid_arguments(why)),
        };
        let outcome = match (call, self.root.find(request.input_responses, &context).await) {
            (Err(problem), _) | (_, RootLookup::Refused(problem)) => Err(problem),
            (_, RootLookup::AskHost(question)) => return Ok(question.into()),
            // Only a wait stops when its request is cancelled. That never affects the job.
            (Ok(call @ Call::Status { .. }), RootLookup::Found(workspace)) => {
                let waiting = progress::report_while(&context, self.run(call, workspace));
                let answered = context.ct.run_until_cancelled(waiting).await;
                answered
                    .ok_or_else(|| ErrorData::internal_error("The request was cancelled.", None))?
            }
            (Ok(call), RootLookup::Found(workspace)) => self.run(call, workspace).await,
        };
        Ok(match outcome {
            Ok(result) => CallToolResult::structured(result),
            Err(problem) => CallToolResult::structured_error(json!({ "error": problem })),
        }
        .into())
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.root.forget();
    }
}
