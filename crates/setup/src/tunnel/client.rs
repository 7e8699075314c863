//! One run of `tunnel-client`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use probridge_core::Problem;
use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::files::Files;
use super::log::ClientLog;
use super::{NETWORK_VARIABLES, TunnelError, TunnelId};
use crate::Machine;

/// The client gets only these and the network variables. `LOG_FILE`, `MCP_COMMAND` and the like would reconfigure the client, and
/// with a PATH it starts a `codex app-server`, which we have no use for.
const SYSTEM_VARIABLES: &[&str] =
    &["HOME", "TMPDIR", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "SYSTEMROOT", "TEMP", "TMP"];

/// How long the client gets to finish its calls once asked to stop.
pub const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// The longest line of its output that is logged.
const MAX_LINE_BYTES: u64 = 64 << 10;

/// The connector, as served on loopback.
pub struct Endpoint {
    /// Its MCP URL.
    pub url: String,
    /// The header that it requires.
    pub header: String,
    /// That header's value.
    pub secret: String,
}

/// How to start the client.
pub struct Launch {
    program: PathBuf,
    args: Vec<OsString>,
    environment: Vec<(&'static str, String)>,
}

impl Launch {
    pub fn new(
        machine: &Machine,
        program: &Path,
        id: &TunnelId,
        endpoint: &Endpoint,
        files: &Files,
    ) -> Self {
        let with_path = |flag: &str, path: &Path| {
            let mut arg = OsString::from(flag);
            arg.push(path);
            arg
        };
        let header =
            |flag| with_path(&format!("{flag}={}: file:", endpoint.header), &files.temp_secret);
        let args = vec![
            "run".into(),
            format!("--control-plane.tunnel-id={}", id.as_str()).into(),
            with_path("--control-plane.api-key=file:", &files.temp_key),
            format!("--mcp.server-url={}", endpoint.url).into(),
            header("--mcp.extra-headers"),
            header("--mcp.discovery-extra-headers"),
            "--health.listen-addr=127.0.0.1:0".into(),
            with_path("--health.url-file=", &files.health_url),
        ];
        let environment = [SYSTEM_VARIABLES, NETWORK_VARIABLES].concat();
        Self { program: program.into(), args, environment: machine.variables_named(&environment) }
    }

    pub async fn start(&self, files: &Files, log: &Arc<ClientLog>) -> Result<Client, Problem> {
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.args).env_clear().envs(self.environment.iter().cloned());
        command.current_dir(files.log.parent().unwrap_or(Path::new(".")));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        let pid_lock = super::pid_lock::PidLock::acquire(files, &mut command).await?;
        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut child = command.spawn().map_err(|cause| self.failure(cause.to_string()))?;
        #[cfg(unix)]
        pid_lock.write_pid(child.id());

        let mut readers = JoinSet::new();
        readers.spawn(copy_lines(child.stdout().take(), log.clone()));
        readers.spawn(copy_lines(child.stderr().take(), log.clone()));
        Ok(Client { child, readers, log: log.clone() })
    }

    pub fn failure(&self, detail: String) -> TunnelError {
        TunnelError::TunnelClientFailed { path: self.program.clone(), detail }
    }
}

pub struct Client {
    child: Box<dyn ChildWrapper>,
    readers: JoinSet<()>,
    log: Arc<ClientLog>,
}

impl Client {
    pub fn pid(&self) -> Option<u32> {
        self.child.id()
    }

    /// Says how the client ended, if it has.
    pub async fn exit_reason(&mut self) -> Option<String> {
        let status = self.child.try_wait().ok()??;
        let _ = timeout(SHUTDOWN_TIMEOUT, std::mem::take(&mut self.readers).join_all()).await;
        Some(match self.log.take_last_line().as_str() {
            "" => format!("it ended with {status}"),
            said => format!("it ended with {status}, saying \"{said}\""),
        })
    }

    pub async fn stop(mut self) {
        #[cfg(unix)]
        if self.child.signal(rustix::process::Signal::TERM.as_raw()).is_ok() {
            let _ = timeout(SHUTDOWN_TIMEOUT, self.child.wait()).await;
        }
        let _ = self.child.start_kill();
        let _ = timeout(SHUTDOWN_TIMEOUT, self.child.wait()).await;
        self.exit_reason().await;
    }
}

async fn copy_lines(output: Option<impl AsyncRead + Unpin>, log: Arc<ClientLog>) {
    let Some(output) = output else { return };
    let mut output = BufReader::new(output);
    let mut line = Vec::new();
    let mut is_skipping = false;
    while let Ok(1..) = (&mut output).take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line).await {
        let is_cut = line.len() as u64 > MAX_LINE_BYTES && !line.ends_with(b"\n");
        match (is_skipping, is_cut) {
            (false, false) => log.record(&String::from_utf8_lossy(&line)),
            // Dropped whole: truncating could split a secret, and redaction would then miss it.
            (false, true) => log.record("[a line of more than 64 KiB is left out]"),
            (true, _) => {}
        }
        is_skipping = is_cut;
        line.clear();
    }
}
