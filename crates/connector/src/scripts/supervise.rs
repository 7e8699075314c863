//! The thread that starts one script, watches it, and ends it.

use std::process::ExitStatus;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use probridge_sandbox::{Host, Input, Launch, Purpose, Running};
use probridge_workspace::policy::{Gate, Grant, Workspace};

use super::run::State;
use super::{Ending, Outcome, Recorder, Run, Script, ScriptError, ScriptKind, address};

const TICK: Duration = Duration::from_millis(50);
const ACCESS_INTERVAL: Duration = Duration::from_millis(250);
/// How long a server that listens gets to print its own URL.
const URL_WAIT: Duration = Duration::from_secs(1);

/// Starts the script on a thread of its own, since on Linux it dies with the thread that started it.
pub(crate) fn start(
    host: Arc<Host>,
    gate: Arc<Gate>,
    workspace: Workspace,
    script: Script,
    recorder: Recorder,
) -> Result<Arc<Run>, ScriptError> {
    let config = gate.config()?;
    let (limit, input) = match script.kind {
        ScriptKind::Check => (config.check_timeout, Input::Bytes(Vec::new())),
        ScriptKind::Preview => (config.preview_timeout, Input::HeldOpen),
    };
    let root = workspace.root().path().to_owned();
    let launch = Launch {
        program: script.words[0].clone().into(),
        args: script.words[1..].iter().map(Into::into).collect(),
        folder: root.iter().chain(script.folder.names()).collect(),
        env: Vec::new(),
        input,
        purpose: Purpose::Script,
    };
    let (started, answer) = mpsc::channel();
    std::thread::spawn(move || {
        let running = match Running::start(&host, &gate, &workspace, launch) {
            Ok(running) => running,
            Err(error) => return drop(started.send(Err(error.into()))),
        };
        let run = Arc::new(Run {
            id: format!("proc_{:012x}", fastrand::u64(..1 << 48)),
            script,
            root,
            log: running.log().clone(),
            mask: running.mask().clone(),
            is_confined: running.is_confined(),
            state: Mutex::new(State { recorders: vec![recorder], ..State::default() }),
            changed: Condvar::new(),
        });
        drop(started.send(Ok(run.clone())));
        Supervisor { run, gate, workspace, started: Instant::now(), limit }.supervise(running);
    });
    answer.recv().expect("the thread answers before it ends")
}

struct Supervisor {
    run: Arc<Run>,
    gate: Arc<Gate>,
    /// As it was granted at the start.
    workspace: Workspace,
    started: Instant,
    limit: Duration,
}

impl Supervisor {
    fn supervise(self, mut running: Running) {
        let ending = self.watch(&mut running);
        let took = self.started.elapsed();
        let recorders = {
            let mut state = self.run.state.lock();
            (state.is_ending, state.status.url) = (true, None);
            std::mem::take(&mut state.recorders)
        };
        let outcome = Outcome { ending, took, set_aside: running.finish() };
        recorders.into_iter().for_each(|recorder| (recorder.record)(&self.run, &outcome));
        self.run.state.lock().status.outcome = Some(outcome);
        self.run.changed.notify_all();
    }

    fn watch(&self, running: &mut Running) -> Ending {
        let mut search = (self.run.script.kind == ScriptKind::Preview).then(UrlSearch::default);
        let (mut access_checked, mut was_refused) = (Instant::now(), false);
        loop {
            let status = running.wait(TICK);
            if let Some(path) = running.unguarded_path() {
                return Ending::GuardLost(path.into());
            }
            if let Some(status) = status {
                return Ending::Exited(exit_code(status));
            }
            if self.run.state.lock().is_stop_requested {
                return Ending::Stopped;
            }
            if self.started.elapsed() > self.limit {
                return Ending::TimedOut(self.limit);
            }
            if was_refused || access_checked.elapsed() > ACCESS_INTERVAL {
                // Asked twice, since an editor that saves the config empties it for a moment.
                let is_refused = !self.is_still_allowed();
                if is_refused && was_refused {
                    return Ending::AccessChanged;
                }
                (access_checked, was_refused) = (Instant::now(), is_refused);
            }
            search.take_if(|search| search.is_over(&self.run, running, self.started.elapsed()));
        }
    }

    /// Whether the config still allows all that the script was started with.
    fn is_still_allowed(&self) -> bool {
        let Ok(now) = self.gate.resolve(self.workspace.root().as_str()) else { return false };
        let (project, then) = (now.project(), self.workspace.project());
        let was_off_limits = |path: &std::path::PathBuf| {
            self.workspace.policy().off_limits().iter().any(|earlier| path.starts_with(earlier))
        };
        now.require(Grant::Run).is_ok()
            && now.policy().off_limits().iter().all(was_off_limits)
            && (self.run.is_confined || project.unconfined)
            && then.expose.iter().all(|path| project.expose.contains(path))
            && then.pass_env.iter().all(|name| project.pass_env.contains(name))
    }
}

#[derive(Default)]
struct UrlSearch {
    /// Both are counted from the script's start.
    next_poll: Duration,
    listening_since: Option<Duration>,
}

impl UrlSearch {
    /// Looks for the URL, less often as time passes. It goes on after assuming one, since a
    /// debugger or a helper may listen before the server does.
    fn is_over(&mut self, run: &Run, running: &Running, age: Duration) -> bool {
        if age < self.next_poll {
            return false;
        }
        self.next_poll = age + (age / 10).clamp(TICK * 2, Duration::from_secs(10));
        let addresses = address::listening(&running.process_ids());
        let Some(&first) = addresses.first() else { return false };
        let printed = address::printed(&run.log.summary().text, &addresses).map(String::from);
        let is_over = printed.is_some();
        let has_waited = age - *self.listening_since.get_or_insert(age) >= URL_WAIT;
        run.state.lock().status.url =
            printed.or_else(|| has_waited.then(|| address::assumed(first)));
        run.changed.notify_all();
        is_over
    }
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}
