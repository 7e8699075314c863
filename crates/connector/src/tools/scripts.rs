//! The tools that run a project's scripts.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use probridge_core::Problem;
use probridge_core::limits::CONNECTOR_CALL;
use probridge_workspace::budget::{Budget, CONTENT_BYTES, position};
use probridge_workspace::journal::Event;
use probridge_workspace::policy::Grant;
use probridge_workspace::{FileError, is_default};
use serde::Serialize;

use crate::Call;
use crate::scripts::{Ending, Finder, Outcome, Recorder, Run, RunStatus, ScriptKind, Started};
use crate::tool::tools;

/// Leaves 5 s of a call's time for making and sending the answer.
pub(super) const MAX_WAIT: Duration = CONNECTOR_CALL.saturating_sub(Duration::from_secs(5));

tools! {
    #[tool("list_scripts", Some(Grant::Read), Reads, logs())]
    ListScripts { pub cursor: Option<String> } -> ScriptList = list;

    #[tool("run_check", Some(Grant::Run), Runs, logs(script))]
    RunCheck {
        /// A name from list_scripts
        pub script: String,
        /// Default and at most 40
        pub wait_seconds: Option<f64>,
    } -> Process = |call, args| start(call, &args.script, ScriptKind::Check, args.wait_seconds);

    #[tool("start_preview", Some(Grant::Run), Runs, logs(script))]
    StartPreview {
        /// A name from list_scripts
        pub script: String,
        /// Default and at most 40
        pub wait_seconds: Option<f64>,
    } -> Process = |call, args| start(call, &args.script, ScriptKind::Preview, args.wait_seconds);

    #[tool("read_process_log", Some(Grant::Run), Reads, logs(process_id))]
    ReadProcessLog {
        pub process_id: String,
        /// Wait for the end, a preview's URL, or with `cursor` for new output. At most 40
        pub wait_seconds: Option<f64>,
        pub cursor: Option<String>,
    } -> Process = read;

    #[tool("stop_process", Some(Grant::Run), Overwrites, logs(process_id))]
    StopProcess { pub process_id: String } -> Process = stop;
}

/// One page of a workspace's scripts.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScriptList {
    /// The scripts.
    pub scripts: Vec<ScriptEntry>,
    /// The files whose scripts could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// Says that the run grant is missing, or that the list is partial.
    pub note: Option<String>,
    /// Where the next page starts.
    pub next_cursor: Option<String>,
}

/// A script that can be run.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScriptEntry {
    /// The name to run it by.
    pub name: String,
    /// Check or preview.
    pub kind: ScriptKind,
    /// Its command, unless that is from the config and so may hold a secret.
    pub command: Option<String>,
    /// Set while it runs.
    pub process_id: Option<String>,
    /// Where it listens, if it is a running preview.
    pub url: Option<String>,
}

/// A started script, with one page of its output.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Process {
    /// The id to read or stop it by.
    pub process_id: String,
    /// The script's name.
    pub script: String,
    /// Check or preview.
    #[serde(skip)]
    pub kind: ScriptKind,
    /// Why it ended, or `None` while it runs.
    #[serde(rename = "state", serialize_with = "state_name")]
    #[serialize_always]
    pub ending: Option<Ending>,
    /// Set if it exited by itself.
    pub exit_code: Option<i32>,
    /// How long it ran, once it has ended.
    pub seconds: Option<f64>,
    /// Where a preview listens.
    pub url: Option<String>,
    /// Whether it was running before this call.
    #[serde(skip_serializing_if = "is_default")]
    pub joined: bool,
    /// Whether it runs outside any sandbox.
    #[serde(skip_serializing_if = "is_default")]
    pub unconfined: bool,
    /// The never-writable paths that it made, now renamed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<String>,
    /// The start and the end of its output, or the page at the cursor.
    pub output: String,
    /// Where to go on reading.
    pub next_cursor: Option<String>,
}

fn state_name<S: serde::Serializer>(ending: &Option<Ending>, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(ending.as_ref().map_or("running", Into::into))
}

impl Process {
    fn new(run: &Run, RunStatus { url, outcome }: RunStatus, cursor: Option<u64>) -> Self {
        let page = cursor.map_or_else(|| run.log.summary(), |from| run.log.page(from));
        let relative = |path: &Path| path.strip_prefix(&run.root).unwrap_or(path).to_owned();
        let set_aside = outcome.iter().flat_map(|outcome| &outcome.set_aside);
        let mut set_aside = set_aside.map(|path| relative(path).display().to_string()).collect();
        Budget::new(2048).trim(&mut set_aside);
        Self {
            process_id: run.id.clone(),
            script: run.script.name.clone(),
            kind: run.script.kind,
            exit_code: outcome.as_ref().and_then(Outcome::exit_code),
            seconds: outcome.as_ref().map(|it| (it.took.as_secs_f64() * 10.0).round() / 10.0),
            url: url.filter(|url| url.len() <= 2048),
            joined: false,
            unconfined: !run.is_confined,
            set_aside,
            next_cursor: (page.has_more || outcome.is_none()).then(|| page.next.to_string()),
            output: page.text,
            ending: outcome.map(|outcome| match outcome.ending {
                Ending::GuardLost(path) => Ending::GuardLost(relative(&path)),
                other => other,
            }),
        }
    }
}

fn list(call: &Call, args: ListScripts) -> Result<ScriptList, Problem> {
    let (runner, workspace) = (&call.shared.runner, call.workspace()?);
    let first = position(args.cursor.as_deref())?;
    let found = Finder::new(runner.host(), workspace)?.all();
    let mut running = runner.runs();
    running.retain(|run| run.root == workspace.root().path() && run.status().outcome.is_none());
    let entries = found.scripts.iter().skip(first).map(|script| {
        let run = running.iter().find(|run| run.script.name == script.name);
        ScriptEntry {
            name: script.name.clone(),
            kind: script.kind,
            command: script.command.clone(),
            process_id: run.map(|run| run.id.clone()),
            url: run.and_then(|run| run.status().url),
        }
    });
    let mut budget = Budget::new(CONTENT_BYTES / 2);
    let scripts: Vec<_> = entries.take_while(|entry| budget.admits(entry)).collect();
    let next = Some(first + scripts.len()).filter(|&next| next < found.scripts.len());
    let mut problems = found.problems.into_iter().map(Problem::from).collect();
    Budget::new(CONTENT_BYTES / 8).trim(&mut problems);
    let partial =
        "Not every folder was searched. Use a folder as the workspace to see its scripts.";
    let note = match workspace.require(Grant::Run) {
        Err(missing) => Some(missing.to_string()),
        Ok(()) => found.is_partial.then(|| partial.into()),
    };
    Ok(ScriptList { scripts, problems, note, next_cursor: next.map(|next| next.to_string()) })
}

fn start(call: &Call, name: &str, kind: ScriptKind, wait: Option<f64>) -> Result<Process, Problem> {
    let deadline = deadline(wait.unwrap_or(f64::MAX));
    let (runner, workspace) = (&call.shared.runner, call.workspace()?);
    let script = Finder::new(runner.host(), workspace)?.get(name, kind)?;
    // A check's end is journalled under this call's job, even if it comes long after the call.
    let (shared, origin) = (Arc::downgrade(&call.shared), call.origin()?);
    let record = Box::new(move |run: &Run, outcome: &Outcome| {
        if let (Some(shared), ScriptKind::Check) = (shared.upgrade(), kind) {
            let (script, process_id) = (run.script.name.clone(), run.id.clone());
            let event = Event::Check { script, process_id, exit_code: outcome.exit_code() };
            shared.record(&origin, &event);
        }
    });
    let recorder = Recorder { tag: call.tag.clone(), record };
    let Started { run, is_joined } = runner.start(workspace, script, recorder)?;
    let status = run.wait(deadline, |status| status.url.is_some());
    Ok(Process { joined: is_joined, ..Process::new(&run, status, None) })
}

fn read(call: &Call, args: ReadProcessLog) -> Result<Process, Problem> {
    let run = call.shared.runner.get(call.workspace()?, &args.process_id)?;
    let cursor =
        args.cursor.map(|cursor| cursor.parse().or(Err(FileError::InvalidCursor))).transpose()?;
    let status = run.wait(deadline(args.wait_seconds.unwrap_or(0.0)), |status| match cursor {
        Some(from) => run.log.total() > from,
        None => status.url.is_some(),
    });
    Ok(Process::new(&run, status, cursor))
}

fn stop(call: &Call, args: StopProcess) -> Result<Process, Problem> {
    let run = call.shared.runner.get(call.workspace()?, &args.process_id)?;
    run.stop();
    Ok(Process::new(&run, run.wait(deadline(f64::MAX), |_| false), None))
}

fn deadline(wait_seconds: f64) -> Instant {
    let wait = Duration::try_from_secs_f64(wait_seconds.max(0.0)).unwrap_or(MAX_WAIT);
    Instant::now() + wait.min(MAX_WAIT)
}
