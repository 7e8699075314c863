//! The tools that run a project's scripts and look at the result.

mod screenshot;
mod view;

use std::sync::Arc;
use std::time::{Duration, Instant};

use probridge_core::Problem;
use probridge_core::limits::CONNECTOR_CALL;
use probridge_policy::Grant;
use probridge_scripts::{Finder, Kind, Outcome, Recorder, Run, Started};
use probridge_workspace::FileError;
use probridge_workspace::budget::{Budget, CONTENT_BYTES, position};
use probridge_workspace::journal::Event;
use serde_json::{Value, json};

use super::output::Paged;
use super::tool::arguments;
use super::{Call, Effect, Output, Tool};
use view::View;

/// What is left of a call's time once the answer has been made and sent.
const MAX_WAIT: Duration = CONNECTOR_CALL.saturating_sub(Duration::from_secs(5));

arguments! {
    struct List {
        cursor: Option<String>,
    }
    struct Start {
        /// A name from list_scripts
        script: String,
        /// Default and at most 40
        wait_seconds: Option<f64>,
    }
    struct Read {
        process_id: String,
        /// Wait for the end, a preview's URL, or with `cursor` for new output. At most 40
        wait_seconds: Option<f64>,
        cursor: Option<String>,
    }
    struct Stop {
        process_id: String,
    }
}

pub(super) fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "list_scripts",
            "Lists the project's checks and previews, and those that are running.",
            Grant::Read,
            Effect::Reads,
            list,
        ),
        Tool::new(
            "run_check",
            "Runs a test, lint, typecheck or build script, and gives its exitCode and output. A slow one goes on behind its processId; calling again joins it.",
            Grant::Run,
            Effect::Runs,
            |call, args| start(call, args, Kind::Check),
        ),
        Tool::new(
            "start_preview",
            "Starts a dev, start or preview script, and gives its url once it listens. Stop it when done.",
            Grant::Run,
            Effect::Runs,
            |call, args| start(call, args, Kind::Preview),
        ),
        Tool::new(
            "read_process_log",
            "Gives a check's or preview's state and output: the start and the end, or the page at `cursor`.",
            Grant::Run,
            Effect::Reads,
            read,
        ),
        Tool::new(
            "stop_process",
            "Stops a check or preview, with all that it started.",
            Grant::Run,
            Effect::Overwrites,
            stop,
        ),
        screenshot::tool(),
    ]
}

fn list(call: &Call, args: List) -> Result<Output, Problem> {
    let (runner, first) = (&call.shared.runner, position(args.cursor.as_deref())?);
    let found = Finder::new(runner.host(), &call.workspace)?.all();
    let mut running = runner.runs();
    running
        .retain(|run| run.root == call.workspace.root().path() && run.status().outcome.is_none());
    let entries = found.scripts.iter().skip(first).map(|script| {
        let run = running.iter().find(|run| run.script.name() == script.name());
        without_blanks(json!({
            "name": script.name(),
            "kind": script.kind(),
            "command": script.command(),
            "processId": run.map(|run| &run.id),
            "url": run.and_then(|run| run.status().url),
        }))
    });
    let mut budget = Budget::new(CONTENT_BYTES / 2);
    let scripts: Vec<_> = entries.take_while(|entry| budget.admits(entry)).collect();
    let next = Some(first + scripts.len()).filter(|&next| next < found.scripts.len());
    let mut problems: Vec<_> = found.problems.into_iter().map(Problem::from).collect();
    Budget::new(CONTENT_BYTES / 8).trim(&mut problems);
    let note = match call.workspace.require(Grant::Run) {
        Err(missing) => Some(missing.to_string()),
        Ok(()) => found.is_partial.then(|| {
            "Not every folder was searched. Use a folder as the workspace to see its scripts."
                .into()
        }),
    };
    let mut page = without_blanks(json!({ "problems": problems, "note": note }));
    page["scripts"] = scripts.into();
    Output::json(&Paged::new(page, next))
}

fn start(call: &Call, args: Start, kind: Kind) -> Result<Output, Problem> {
    let deadline = deadline(args.wait_seconds.unwrap_or(f64::MAX));
    let runner = &call.shared.runner;
    let script = Finder::new(runner.host(), &call.workspace)?.get(&args.script, kind)?;
    let Started { run, is_joined } = runner.start(&call.workspace, script, recorder(call))?;
    let status = run.wait(deadline, |status| status.url.is_some());
    Output::json(&View::new(&run, status, None).joined(is_joined))
}

/// Puts a check's end in the journal under the call's tag, even if that comes long after the call.
fn recorder(call: &Call) -> Recorder {
    let (shared, origin) = (Arc::downgrade(&call.shared), call.origin());
    let record = move |run: &Run, outcome: &Outcome| {
        let Some(shared) = shared.upgrade().filter(|_| run.script.kind() == Kind::Check) else {
            return;
        };
        let (script, process_id) = (run.script.name().into(), run.id.clone());
        let event = Event::Check { script, process_id, exit_code: outcome.exit_code() };
        shared.record(&origin, &event);
    };
    Recorder { tag: call.tag.clone(), record: Box::new(record) }
}

fn read(call: &Call, args: Read) -> Result<Output, Problem> {
    let run = call.shared.runner.get(&call.workspace, &args.process_id)?;
    let cursor =
        args.cursor.map(|cursor| cursor.parse().or(Err(FileError::InvalidCursor))).transpose()?;
    let status = run.wait(deadline(args.wait_seconds.unwrap_or(0.0)), |status| match cursor {
        Some(from) => run.log.total() > from,
        None => status.url.is_some(),
    });
    Output::json(&View::new(&run, status, cursor))
}

fn stop(call: &Call, args: Stop) -> Result<Output, Problem> {
    let run = call.shared.runner.get(&call.workspace, &args.process_id)?;
    run.stop();
    let status = run.wait(deadline(f64::MAX), |_| false);
    Output::json(&View::new(&run, status, None))
}

fn deadline(wait_seconds: f64) -> Instant {
    Instant::now() + Duration::from_secs_f64(wait_seconds.clamp(0.0, MAX_WAIT.as_secs_f64()))
}

/// Leaves out the fields that say nothing, since ChatGPT pays for them.
fn without_blanks(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && *value != json!([]) && *value != false);
    }
    object
}
