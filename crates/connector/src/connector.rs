//! The one path that every call takes: audit, workspace, grant, tool.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use probridge_config::StateDir;
use probridge_core::limits::{CONNECTOR_CALL, CONNECTOR_RESULT_BYTES};
use probridge_core::{JobId, Problem};
use probridge_sandbox::Host;
use probridge_workspace::audit::{Audit, Entry};
use probridge_workspace::budget::Budget;
use probridge_workspace::content::sha256;
use probridge_workspace::journal::{Journal, Receipt};
use probridge_workspace::policy::{Gate, Grant};

use crate::call::{Call, Shared};
use crate::error::{CallError, catch_panic};
use crate::in_flight::InFlight;
use crate::scripts::Runner;
use crate::{Effect, JobClient, Tool};

/// The connector of one state folder. Clones share its running scripts and its search index.
#[derive(Clone)]
pub struct Connector {
    shared: Arc<Shared>,
    audit: Audit,
    in_flight: Arc<InFlight>,
    jobs: Option<Arc<dyn JobClient>>,
    write_timeout: Duration,
}

impl Connector {
    /// Rolls back any change that a killed connector left half made, and ends its scripts.
    pub fn new(state: StateDir) -> Self {
        let journal = Journal::new(state.clone());
        // If this fails, so does each call, which tells the caller why.
        let _ = journal.recover();
        let (runner, audit) = (Runner::new(&state, Host::current()), Audit::new(state.clone()));
        let shared = Shared { gate: Gate::new(state), journal, runner, index: Default::default() };
        let write_timeout = CONNECTOR_CALL;
        Self { shared: shared.into(), audit, in_flight: Arc::default(), jobs: None, write_timeout }
    }

    /// Adds a job queue. Without one, the job tools and job ids fail with `no_job_queue`.
    pub fn with_jobs(self, jobs: impl JobClient + 'static) -> Self {
        Self { jobs: Some(Arc::new(jobs)), ..self }
    }

    /// Sets how long a call waits for an edit, commit or push, in place of 45 s. After that it
    /// fails with `still_running`, the work goes on, and the same call again waits for it.
    pub fn with_write_timeout(self, write_timeout: Duration) -> Self {
        Self { write_timeout, ..self }
    }

    /// Runs a tool and logs the call. It blocks, so async code should use `spawn_blocking`.
    ///
    /// `workspace` is a workspace's id, an absolute path or a job's id. Tools that need no grant
    /// ignore it, and can be given `None`.
    pub fn call<'a, T: Tool>(
        &self,
        workspace: impl Into<Option<&'a str>>,
        request: T,
    ) -> Result<T::Output, Problem> {
        self.call_parsed(workspace.into(), Ok(request))
    }

    /// As [`Connector::call`], for a server: a request that did not parse is logged too.
    pub fn call_parsed<T: Tool>(
        &self,
        workspace: Option<&str>,
        request: Result<T, Problem>,
    ) -> Result<T::Output, Problem> {
        let (started, pending) = (Instant::now(), self.audit.begin()?);
        let mut entry = Entry::now(T::NAME);
        entry.targets = request.as_ref().map(T::targets).unwrap_or_default();
        let outcome = catch_panic(|| {
            if let (None, Err(problem)) = (workspace, &request) {
                return Err(problem.clone());
            }
            let call = self.authorize(T::GRANT, workspace, &mut entry)?;
            let output = self.run(call, request?)?;
            let receipt = (&output as &dyn Any).downcast_ref::<Receipt>();
            entry.change_id = receipt.map(|receipt| receipt.change_id.clone());
            // Each tool pages its own result. This is the backstop.
            match Budget::new(CONNECTOR_RESULT_BYTES).admits(&output) {
                true => Ok(output),
                false => Err(CallError::ResultTooLarge.into()),
            }
        });
        entry.outcome = outcome.as_ref().map_or_else(|problem| &*problem.code, |_| "ok").into();
        entry.ms = started.elapsed().as_millis() as u64;
        match pending.finish(entry) {
            // Nothing is read unlogged. A change has been made by now, and the journal has it.
            Err(error) if T::EFFECT == Effect::Reads => return Err(error.into()),
            Err(error) => log::warn!("{error}"),
            Ok(()) => {}
        }
        outcome
    }

    /// For a server: logs a call to a tool that does not exist.
    pub fn log_unknown_tool(&self, name: &str) -> Result<(), Problem> {
        let entry = Entry { outcome: "unknown_tool".into(), ..Entry::now(name) };
        Ok(self.audit.begin()?.finish(entry)?)
    }

    /// Ends every script, waits for that, and starts no more. Dropping the last clone does the same.
    pub fn shutdown(&self) {
        self.shared.runner.shutdown();
    }

    fn authorize(
        &self,
        grant: Option<Grant>,
        given: Option<&str>,
        entry: &mut Entry,
    ) -> Result<Call, Problem> {
        let (shared, jobs) = (self.shared.clone(), self.jobs.clone());
        let mut call = Call { shared, jobs, workspace: None, tag: None };
        let Some(grant) = grant else { return Ok(call) };
        let given = entry.workspace.insert(given.ok_or(CallError::WorkspaceRequired)?.into());
        let job = given.parse::<JobId>().ok();
        let root = job.as_ref().map(|job| call.jobs()?.credit_call(job)).transpose()?;
        let workspace = self.shared.gate.resolve(root.as_ref().unwrap_or(given))?;
        call.tag = job.map(|job| job.to_string());
        (entry.workspace, entry.tag) = (Some(workspace.root().to_string()), call.tag.clone());
        workspace.require(grant)?;
        self.shared.journal.recover()?;
        Ok(Call { workspace: Some(workspace), ..call })
    }

    fn run<T: Tool>(&self, call: Call, request: T) -> Result<T::Output, Problem> {
        if !matches!(T::GRANT, Some(Grant::Write | Grant::Push)) {
            return request.run(&call);
        }
        let inputs = request.inputs(&call)?;
        let key = serde_json::to_vec(&(T::NAME, call.origin()?, &request, &inputs));
        let key = sha256(&key.expect("a request is plain data"));
        self.in_flight.run(key, inputs.is_some(), self.write_timeout, move || request.run(&call))
    }
}
