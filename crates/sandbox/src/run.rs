//! One run of a program in a workspace, from the plan to the clean-up.

use std::io::{self, PipeWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use probridge_config::StateDir;
use probridge_workspace::policy::{Gate, Grant, SurveyDepth, Workspace};

use crate::error::failed;
use crate::guards::Guards;
use crate::leftovers::RunRecord;
use crate::placeholder::{self, Placeholder};
use crate::plan::Plan;
use crate::planner::PlanInputs;
use crate::process::{Log, Marker, Mask, ProcessTree};
use crate::scan::WorkspaceScan;
use crate::sweep::Baseline;
use crate::{Host, Input, Launch, SandboxError, env, secrets};

/// How long a program gets to stop by itself, and then how long its last output gets to arrive.
const GRACE: Duration = Duration::from_secs(2);

/// A started program. On Linux it dies with the thread that started it.
pub struct Running {
    // Drop order matters: the processes must end before the record removes their placeholders.
    tree: ProcessTree,
    _record: RunRecord,
    _input: Option<PipeWriter>,
    log: Arc<Log>,
    mask: Arc<Mask>,
    output_ended: Receiver<()>,
    baseline: Option<Baseline>,
    guards: Guards,
}

impl Running {
    /// Starts a program, confined. Without confinement it starts only if the project allows that.
    pub fn start(
        host: &Host,
        gate: &Gate,
        workspace: &Workspace,
        launch: Launch,
    ) -> Result<Self, SandboxError> {
        workspace.require(Grant::Run)?;
        let (config, project) = (gate.config()?, workspace.project());
        let confiner = match host.confiner(&config) {
            Ok(confiner) => Some(confiner),
            Err(_) if project.unconfined => None,
            Err(cause) => {
                let project = project.path.clone();
                return Err(SandboxError::ConfinementUnavailable { cause, project });
            }
        };
        let program = host.program(&launch.program, &launch.folder).ok_or_else(|| {
            SandboxError::ProgramMissing { program: launch.program.display().to_string() }
        })?;

        let look = if confiner.is_some() { SurveyDepth::Contents } else { SurveyDepth::Names };
        let scan = WorkspaceScan::of(host, gate, workspace, look)?;
        let exposed = secrets::exposed(host, workspace);
        let (exposed_secrets, hidden_secrets): (Vec<_>, Vec<_>) = (scan.secrets.iter().cloned())
            .partition(|secret| exposed.iter().any(|path| secret.starts_with(path)));
        let is_in_hidden = |path: &&PathBuf| hidden_secrets.iter().any(|it| path.starts_with(it));
        let opened = exposed_secrets.iter().chain(exposed.iter().filter(is_in_hidden));
        let mut readable_secrets: Vec<_> = opened.flat_map(|it| secrets::files_in(it)).collect();
        readable_secrets.extend(exposed.iter().filter(|path| !path.is_symlink()).cloned());
        if confiner.is_none() {
            let is_env = |path: &&PathBuf| {
                path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"))
            };
            readable_secrets.extend(hidden_secrets.iter().filter(is_env).cloned());
        }
        readable_secrets.sort();
        readable_secrets.dedup();
        let passed = env::passed(host, &project.pass_env);
        let mask = Arc::new(secrets::mask(&readable_secrets, &passed)?);

        let marker = Marker::random();
        let mounts = confiner.is_some_and(|confiner| confiner.mounts());
        let placeholders = placeholder::needed(workspace, &scan, &launch.purpose);
        let reserved: Vec<_> = placeholders.iter().map(Placeholder::path).collect();
        // Short, since a socket's whole path must fit in 104 bytes.
        let temp = (confiner.is_some() && !mounts)
            .then(|| PathBuf::from(format!("/private/tmp/probridge-{}", &marker.as_str()[..12])));
        let placeholders = if mounts { placeholders } else { Vec::new() };
        let record = RunRecord::begin(gate.state(), &marker, placeholders, temp.clone())?;

        let mut variables = host.clean_variables();
        let mut guards = Guards::default();
        let mut command = match confiner {
            Some(confiner) => {
                let caches = host.caches().unwrap_or_else(|| gate.state().path().into());
                let cache = caches.join("probridge").join(workspace.id());
                for folder in [&cache].into_iter().chain(&temp) {
                    StateDir::at(folder).create()?;
                }
                let plan = Plan::new(&PlanInputs {
                    host,
                    config: &config,
                    workspace,
                    purpose: &launch.purpose,
                    scan: &scan,
                    hidden_secrets: &hidden_secrets,
                    exposed: &exposed,
                    reserved: &reserved,
                    cache: &cache,
                    temp: temp.as_deref(),
                })?;
                if mounts {
                    guards = Guards::of(&plan);
                }
                let cache = dunce::canonicalize(&cache).map_err(failed("resolve", &cache))?;
                variables.extend(env::redirected(
                    host,
                    &cache,
                    temp.as_deref().unwrap_or("/tmp".as_ref()),
                ));
                let mut command = confiner.command(&plan, &launch.folder)?;
                command.arg(&program);
                command
            }
            None => {
                // Given a `.cmd` or `.bat` file, std quotes the arguments for cmd.exe or refuses them.
                let mut command = Command::new(&program);
                command.current_dir(&launch.folder);
                command
            }
        };
        command.args(&launch.args).env_clear().envs(variables).envs(passed).envs(launch.env);

        let log = Arc::new(Log::default());
        let spawn = || -> io::Result<_> {
            let input = connect_input(&mut command, launch.input)?;
            let output_ended = connect_output(&mut command, log.clone(), mask.clone(), &guards)?;
            let spawn = if mounts { ProcessTree::spawn_container } else { ProcessTree::spawn };
            Ok((spawn(command, marker)?, input, output_ended))
        };
        let baseline =
            confiner.map(|_| Baseline::new(workspace, &scan, &reserved, &launch.purpose));
        let (tree, _input, output_ended) = spawn().map_err(failed("start", &program))?;
        Ok(Self { tree, _record: record, _input, log, mask, output_ended, baseline, guards })
    }

    /// Its standard output and standard error, in the order written.
    pub fn log(&self) -> &Arc<Log> {
        &self.log
    }

    /// The mask for the secrets that it can read.
    pub fn mask(&self) -> &Arc<Mask> {
        &self.mask
    }

    /// Whether the system confines it.
    pub fn is_confined(&self) -> bool {
        self.baseline.is_some()
    }

    /// The ids of its processes.
    pub fn process_ids(&self) -> Vec<u32> {
        self.tree.process_ids()
    }

    /// Waits up to `limit` for its first process to exit.
    pub fn wait(&mut self, limit: Duration) -> Option<ExitStatus> {
        match self.output_ended.recv_timeout(limit) {
            Err(RecvTimeoutError::Timeout) => self.tree.exit_status(),
            _ => self.tree.wait(limit),
        }
    }

    /// A guarded path that the user has replaced, as some editors do to save. That takes the mount
    /// off it, so the program must be stopped.
    pub fn unguarded_path(&self) -> Option<&Path> {
        self.guards.lost()
    }

    /// Ends all of its processes, and gives the never-writable paths that it made, now renamed.
    pub fn finish(mut self) -> Vec<PathBuf> {
        self.tree.end(if self.guards.lost().is_some() { Duration::ZERO } else { GRACE });
        let _ = self.output_ended.recv_timeout(GRACE);
        self.baseline.as_ref().map(Baseline::sweep).unwrap_or_default()
    }
}

fn connect_input(command: &mut Command, input: Input) -> io::Result<Option<PipeWriter>> {
    if matches!(&input, Input::Bytes(bytes) if bytes.is_empty()) {
        command.stdin(Stdio::null());
        return Ok(None);
    }
    let (reader, mut writer) = io::pipe()?;
    command.stdin(reader);
    let Input::Bytes(bytes) = input else { return Ok(Some(writer)) };
    std::thread::Builder::new().spawn(move || writer.write_all(&bytes))?;
    Ok(None)
}

/// The receiver is disconnected once the output has ended.
fn connect_output(
    command: &mut Command,
    log: Arc<Log>,
    mask: Arc<Mask>,
    guards: &Guards,
) -> io::Result<Receiver<()>> {
    let (reader, writer) = io::pipe()?;
    command.stdout(writer.try_clone()?).stderr(writer);
    let reader = guards.while_held(reader);
    let (sender, ended) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        log.record(reader, &mask);
        drop(sender);
    })?;
    Ok(ended)
}
