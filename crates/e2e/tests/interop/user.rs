//! A new user: a scratch home with one project, and nothing of the developer's environment.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde_json::Value;
use tokio::process::Command;

/// What a command may take on a loaded machine, on top of [`hold`].
const TIMEOUT: Duration = Duration::from_secs(180);

pub struct User {
    pub home: PathBuf,
    pub project: PathBuf,
    _folder: tempfile::TempDir,
}

impl User {
    pub async fn new() -> Self {
        let devices = std::fs::read_to_string("/proc/net/dev").unwrap();
        let routes = std::fs::read_to_string("/proc/net/route").unwrap();
        assert!(
            routes.lines().count() <= 1,
            "run this by `cargo xtask interop`, offline:\n{devices}"
        );

        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let user = Self { project: home.join("src/app"), home, _folder: folder };
        std::fs::create_dir_all(&user.project).unwrap();
        output_of(user.command("git").args(["init", "--quiet"])).await;
        user
    }

    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.home.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let tools = required_variable("PROBRIDGE_INTEROP_TOOLS");
        let inherited = std::env::var_os("PATH").unwrap();
        let folders = [tools.join("node_modules/.bin"), tools.join("node/bin")];
        let path =
            std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&inherited)));
        let mut command = Command::new(program);
        command.env_clear().env("HOME", &self.home).env("PATH", path.unwrap());
        command.current_dir(&self.project).stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// Runs `probridge --json` with these arguments.
    pub async fn probridge(&self, args: &[&str]) -> Value {
        serde_json::from_str(&output_of(self.command(binary()).arg("--json").args(args)).await)
            .unwrap()
    }
}

pub fn binary() -> PathBuf {
    required_variable("PROBRIDGE_BINARY")
}

/// How long a host is kept waiting for its report.
pub fn hold() -> Duration {
    Duration::from_secs(
        required_variable("PROBRIDGE_INTEROP_HOLD").to_str().unwrap().parse().unwrap(),
    )
}

fn required_variable(variable: &str) -> PathBuf {
    std::env::var_os(variable).expect("run this by `cargo xtask interop`").into()
}

/// The standard output of a command that must succeed.
pub async fn output_of(command: &mut Command) -> String {
    let output = tokio::time::timeout(TIMEOUT + hold(), command.output()).await;
    let output = output.unwrap_or_else(|_| panic!("{command:?} did not end")).unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}\n{stderr}", output.status);
    stdout.into()
}
