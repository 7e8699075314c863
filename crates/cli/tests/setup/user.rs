use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::tunnel_client::GOOD_KEY;

pub const TUNNEL_ID: &str = "tunnel_0123456789abcdef0123456789abcdef";

static TUNNEL_CLIENT: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/setup/tunnel_client.rs");
    // Other test processes may be building it too, so it is renamed into place.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let built = folder.path().join("tunnel-client");
    let status =
        Command::new("rustc").args(["--edition=2024", "-o"]).args([&built, &source]).status();
    assert!(status.unwrap().success());
    let path = folder.path().with_file_name("tunnel-client");
    std::fs::rename(built, &path).unwrap();
    path
});

pub struct User {
    pub home: PathBuf,
    pub state: PathBuf,
    pub project: PathBuf,
    _folder: tempfile::TempDir,
}

impl User {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("a home, ").tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let (state, project) = (home.join(".chatgpt-pro-subagent"), home.join("src/app"));
        let user = Self { home, state, project, _folder: folder };
        user.write("src/app/README.md", "Hello from the project.\n");
        std::fs::create_dir(user.home.join("bin")).unwrap();
        let stand_ins = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/stand-ins");
        user.install(&stand_ins.join("systemctl"));
        user.install(&on_path("git"));
        user
    }

    /// A user with the stand-in client on PATH, a tunnel set up, and the project granted.
    pub fn with_tunnel() -> Self {
        let user = Self::new();
        user.install(&TUNNEL_CLIENT);
        assert!(
            user.pipe(&["tunnel", "setup", "--id", TUNNEL_ID], GOOD_KEY.as_bytes())
                .status
                .success()
        );
        user.ok(&["allow", "."]);
        user
    }

    fn install(&self, program: &Path) {
        symlink(program, self.home.join("bin").join(program.file_name().unwrap())).unwrap();
    }

    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.home.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.home.join(path)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.command_of(env!("CARGO_BIN_EXE_probridge"), args)
    }

    pub fn command_of(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(&self.project).stdin(Stdio::null());
        command.env_clear().env("HOME", &self.home).env("PATH", self.home.join("bin"));
        command
    }

    pub fn pipe(&self, args: &[&str], input: &[u8]) -> Output {
        let mut command = self.command(args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // It may refuse before it has read everything.
        let _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap()
    }

    /// Whether the command succeeded, and its JSON.
    pub fn json(&self, args: &[&str]) -> (bool, Value) {
        let output = self.command(args).arg("--json").output().unwrap();
        let data = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        (output.status.success(), data)
    }

    pub fn ok(&self, args: &[&str]) -> Value {
        let (succeeded, data) = self.json(args);
        assert!(succeeded, "{args:?}: {data:#}");
        data
    }

    pub fn fails(&self, args: &[&str]) -> Value {
        let (succeeded, data) = self.json(args);
        assert!(!succeeded, "{args:?}: {data:#}");
        data
    }

    /// Starts `tunnel run`, with what it says going to `run.log`.
    pub fn run_tunnel(&self, flags: &[&str]) -> Running {
        let mut command = self.command(&["tunnel", "run"]);
        command.args(flags).stderr(std::fs::File::create(self.home.join("run.log")).unwrap());
        command.envs([
            ("LOG_FILE", "x"),
            ("OPENAI_API_KEY", "x"),
            ("HTTPS_PROXY", "http://127.0.0.1:1"),
        ]);
        Running(command.spawn().unwrap())
    }

    pub fn tunnel_when(&self, condition: impl Fn(&Value) -> bool) -> Value {
        wait_for(|| Some(self.json(&["tunnel", "status"]).1).filter(&condition))
    }

    /// Each file under the home folder, with its bytes.
    pub fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let mut files = Vec::new();
        let mut folders = vec![self.home.clone()];
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().unwrap().map(Result::unwrap) {
                match entry.file_type().unwrap() {
                    kind if kind.is_dir() => folders.push(entry.path()),
                    kind if kind.is_file() => {
                        files.push((entry.path(), std::fs::read(entry.path()).unwrap()))
                    }
                    _ => {}
                }
            }
        }
        files.sort();
        files
    }

    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let files = self.files().into_iter();
        files
            .filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text))
            .map(|(path, _)| path)
            .collect()
    }
}

impl Drop for User {
    fn drop(&mut self) {
        let _ = self.command(&["autostart", "off"]).output();
    }
}

/// A program on the developer's own PATH.
pub fn on_path(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path).map(|dir| dir.join(name)).find(|file| file.exists()).unwrap()
}

pub struct Running(pub Child);

impl Running {
    pub fn has_ended_well(&mut self) -> bool {
        wait_for(|| self.0.try_wait().unwrap()).success()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn wait_for<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// `what: action` for each step of a report.
pub fn steps(report: &Value) -> Vec<String> {
    let line = |step: &Value| format!("{}: {}", step["what"], step["action"]).replace('"', "");
    report["changes"].as_array().unwrap().iter().map(line).collect()
}
