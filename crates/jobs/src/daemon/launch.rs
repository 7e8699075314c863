//! Starting a daemon that outlives whoever needed it.
//!
//! Hosts kill their server's process group and its descendants, so the start takes two steps: the
//! client runs `daemon run --detach`, which runs `daemon run --detached` and exits at once. The
//! daemon then says on its standard output, in one line, whether it is listening.

#[cfg(windows)]
mod desktop_shell;
#[cfg(windows)]
mod windows;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use probridge_config::StateDir;
use probridge_core::{Problem, files};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::{sleep, timeout};

use crate::Error;
use crate::daemon::error::CallError;
use crate::daemon::startup::{POLL_INTERVAL, START_TIMEOUT, log_path, open_log};
use crate::daemon::{Build, DaemonError, Hello, endpoint};

const LAUNCHD_TIMEOUT: Duration = Duration::from_secs(12);
/// What the daemon keeps of its starter's environment. Hosts pass their API keys on.
const KEPT: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "PATH",
    "LANG",
    "TZ",
    "TMPDIR",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "AT_SPI_BUS_ADDRESS",
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "USERPROFILE",
    "USERNAME",
    "APPDATA",
    "LOCALAPPDATA",
    "TEMP",
    "TMP",
    "PATHEXT",
    "COMSPEC",
    "PROGRAMDATA",
];
const KEPT_PREFIXES: &[&str] = &["LC_", "XDG_", "PROBRIDGE_", "PROGRAMFILES"];

/// How a [`Client`](crate::daemon::Client) starts the daemon.
#[derive(Clone, Debug)]
pub struct Launcher {
    program: PathBuf,
    /// Known only when the program is this one, which may then replace an older daemon.
    build: Option<Build>,
}

impl Launcher {
    /// With the `probridge` binary at this path, or of this name on `PATH`.
    pub fn program(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), build: None }
    }

    /// With the running program, which must be `probridge`.
    #[doc(hidden)]
    pub fn this_program() -> Self {
        let program = std::env::current_exe().unwrap_or_else(|_| "probridge".into());
        Self { build: Some(Build::of(Some(&program))), program }
    }

    /// For a daemon that inherited no standard error: sends it to the daemon's log.
    #[cfg(windows)]
    #[doc(hidden)]
    pub fn redirect_stderr(state: &StateDir) -> io::Result<()> {
        windows::redirect_stderr(state)
    }

    /// Only a newer build replaces a daemon, or two installed builds would keep restarting it.
    pub(crate) fn replaces(&self, running: &Hello) -> bool {
        running.replaceable && self.build.as_ref().is_some_and(|build| *build > running.build)
    }

    pub(crate) async fn launch(&self, state: &StateDir) -> Result<(), CallError> {
        if start_by_launchd(state).await {
            return Ok(());
        }
        let log = log_path(state);
        let started = timeout(START_TIMEOUT, self.spawn(state)).await;
        match started.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(Ok(())) => Ok(()),
            // The daemon before it may be finishing a send.
            Ok(Err(problem))
                if (Error::StateFolderBusy { path: state.path().into() }).is_kind_of(&problem) =>
            {
                Err(CallError::Transient(problem))
            }
            Ok(Err(problem)) => Err(CallError::Permanent(problem)),
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                Err(CallError::Transient(DaemonError::DaemonDidNotStart { cause, log }.into()))
            }
            Err(cause) => {
                Err(CallError::Permanent(DaemonError::DaemonDidNotStart { cause, log }.into()))
            }
        }
    }

    async fn spawn(&self, state: &StateDir) -> io::Result<Result<(), Problem>> {
        let mut command = tokio::process::Command::new(&self.program);
        command
            .args(["daemon", "run", "--detach"])
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| is_kept(name)))
            .env(StateDir::VARIABLE, state.path())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(open_log(state)?);
        #[cfg(windows)]
        windows::make_stdio_uninheritable();
        let mut first_step = command.spawn()?;
        let mut line = String::new();
        let stdout = first_step.stdout.take().expect("it was piped");
        BufReader::new(stdout).read_line(&mut line).await?;
        first_step.wait().await?;
        Ok(serde_json::from_str(&line)?)
    }
}

fn is_kept(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_uppercase();
    KEPT.contains(&name.as_str()) || KEPT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Held while a client starts or replaces the daemon.
pub(crate) async fn lock_start(state: &StateDir) -> Result<File, Problem> {
    state.create().map_err(|error| Problem::of(&error))?;
    let path = state.path().join("start.lock");
    let lock = move || files::lock(&path);
    let locked = tokio::task::spawn_blocking(lock).await.unwrap_or_else(|cause| Err(cause.into()));
    locked.map_err(|cause| {
        DaemonError::DaemonUnreachable {
            action: "take the start lock",
            path: state.path().into(),
            cause,
        }
        .into()
    })
}

/// Where set-up has put the daemon under launchd, it must start there: macOS gives the
/// Accessibility grant of whatever is at the top of the launch chain.
async fn start_by_launchd(state: &StateDir) -> bool {
    let Ok(target) = fs::read_to_string(state.path().join("launchd-target")) else {
        return false;
    };
    let kicked =
        tokio::process::Command::new("launchctl").args(["kickstart", target.trim()]).output().await;
    let listening = async {
        while endpoint::connect(state.path()).await.is_err() {
            sleep(POLL_INTERVAL).await;
        }
    };
    kicked.is_ok_and(|output| output.status.success())
        && timeout(LAUNCHD_TIMEOUT, listening).await.is_ok()
}

/// The first step of a start: runs the daemon, with none of the host's open files, and leaves it
/// running.
#[doc(hidden)]
pub fn detach() -> io::Result<()> {
    let program = std::env::current_exe()?;
    let mut command = Command::new(&program);
    command
        .args(["daemon", "run", "--detached"])
        .current_dir(program.ancestors().last().unwrap_or(&program));
    #[cfg(unix)]
    {
        close_fds::set_fds_cloexec(3, &[]);
        command.spawn().map(drop)
    }
    #[cfg(windows)]
    windows::spawn(command)
}

/// The second step: leaves the host's process group and terminal.
#[doc(hidden)]
pub fn leave_session() {
    #[cfg(unix)]
    let _ = rustix::process::setsid();
    #[cfg(windows)]
    windows::make_stdio_uninheritable();
}
