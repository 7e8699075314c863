//! Real shell scripts, confined by the real bubblewrap or Seatbelt, among files made for each test.
#![cfg(unix)]

mod files;
mod git;
mod processes;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use probridge_config::StateDir;
use probridge_sandbox::{Host, Input, Launch, Purpose, Running, SandboxError};
use probridge_workspace::policy::Gate;

const PATIENCE: Duration = Duration::from_secs(60);

/// A home folder with a state folder and a project, and a denied folder beside it.
struct World {
    _scratch: tempfile::TempDir,
    top: PathBuf,
    home: PathBuf,
    project: PathBuf,
    host: Host,
    gate: Gate,
}

struct Ran {
    passed: bool,
    output: String,
    set_aside: Vec<PathBuf>,
}

impl World {
    fn new() -> Self {
        // Not in /tmp, which a script never sees: the rules themselves must do the hiding.
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let home = top.join("home");
        let project = home.join("我的 project");
        fs::create_dir_all(&project).unwrap();
        // Git must not find the repository that these tests are in.
        git(&top, &["init", "-q"]);
        let mut path = OsString::from(home.join("tools/bin"));
        path.extend([":".into(), std::env::var_os("PATH").unwrap()]);
        let variables = [
            ("HOME", home.clone().into()),
            ("PATH", path),
            ("OPENAI_API_KEY", "sk-ours".into()),
            ("SERVICE_TOKEN", "passed-value".into()),
        ];
        let host = Host::new(variables.map(|(name, value)| (name.into(), value)));
        let gate = Gate::new(StateDir::at(top.join("state")));
        let world = Self { _scratch: scratch, top, home, project, host, gate };
        world.configure("");
        world
    }

    fn with_repo() -> Self {
        let world = Self::new();
        write(world.project.join("a.txt"), "a\n");
        git(&world.project, &["init", "-q"]);
        git(&world.project, &["add", "."]);
        git(&world.project, &["commit", "-qm", "First"]);
        world
    }

    fn configure(&self, project_keys: &str) {
        let denied = [self.top.join("denied"), self.project.join("data/private")];
        let project = &self.project;
        let config = format!(
            "deny_roots = {denied:?}\n[[projects]]\npath = {project:?}\nrun = true\n{project_keys}"
        );
        write(self.gate.state().config_path(), &config);
    }

    fn start_in(
        &self,
        folder: &Path,
        script: &str,
        purpose: Purpose,
    ) -> Result<Running, SandboxError> {
        let workspace = self.gate.resolve(folder.to_str().unwrap())?;
        let launch = Launch {
            program: "/bin/sh".into(),
            args: vec!["-ec".into(), script.into()],
            folder: folder.into(),
            env: vec![("TOP".into(), self.top.clone().into())],
            input: Input::Bytes(Vec::new()),
            purpose,
        };
        Running::start(&self.host, &self.gate, &workspace, launch)
    }

    /// Starts a script, and waits for it to print something.
    fn start(&self, script: &str) -> Running {
        let running = self.start_in(&self.project, script, Purpose::Script).unwrap();
        eventually(|| running.log().total() > 0);
        running
    }

    fn run_in(&self, folder: &Path, script: &str, purpose: Purpose) -> Ran {
        finish(self.start_in(folder, script, purpose).unwrap())
    }

    fn run(&self, script: &str) -> Ran {
        self.run_in(&self.project, script, Purpose::Script)
    }

    #[track_caller]
    fn output_of(&self, script: &str) -> String {
        let ran = self.run(script);
        assert!(ran.passed, "`{script}` failed: {}", ran.output);
        ran.output
    }

    /// The script must start, and then fail.
    #[track_caller]
    fn refuses(&self, script: &str) {
        let ran = self.run(&format!("echo started; {script}"));
        assert!(ran.output.starts_with("started\n"), "{}", ran.output);
        assert!(!ran.passed && !ran.output.contains("SECRET"), "`{script}` gave: {}", ran.output);
    }
}

fn finish(mut running: Running) -> Ran {
    let mut status = None;
    eventually(|| {
        status = running.wait(Duration::from_millis(50));
        status.is_some()
    });
    let log = running.log().clone();
    let set_aside = running.finish();
    Ran { passed: status.unwrap().success(), output: log.summary().text, set_aside }
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn write(path: PathBuf, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn git(folder: &Path, args: &[&str]) -> String {
    let output = Command::new("git")
        .args(["-c", "user.name=Test", "-c", "user.email=test@example.invalid"])
        .args(args)
        .current_dir(folder)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
