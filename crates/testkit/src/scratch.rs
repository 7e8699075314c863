use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use probridge_config::StateDir;
use probridge_core::files::write_atomically;
use serde_json::Value;
use tempfile::TempDir;

/// A home folder of its own, with a state folder and projects. Dropping it stops its daemon.
pub struct Scratch {
    _folder: TempDir,
    home: PathBuf,
    binary: Option<PathBuf>,
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

impl Scratch {
    /// For tests that run no binary.
    pub fn new() -> Self {
        Self::with_home("home", None)
    }

    /// For tests of this `probridge` binary, configured with the manual driver.
    pub fn with_binary(binary: impl Into<PathBuf>) -> Self {
        Self::with_home("home", Some(binary.into()))
    }

    /// With a home folder of this relative path.
    pub fn with_home(name: &str, binary: Option<PathBuf>) -> Self {
        let folder = tempfile::tempdir().expect("a temp folder");
        fs::create_dir_all(folder.path().join(name)).expect("a home");
        let home = dunce::canonicalize(folder.path().join(name)).expect("it exists");
        let scratch = Self { _folder: folder, home, binary };
        scratch.configure("driver = \"manual\"");
        scratch
    }

    /// The home folder.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The state folder, at its default place in the home.
    pub fn state(&self) -> StateDir {
        StateDir::at(self.home.join(".chatgpt-pro-subagent"))
    }

    /// Replaces `config.toml`. Notifications are off unless the text names them.
    pub fn configure(&self, toml: &str) {
        let quiet = if toml.contains("notifications") { "" } else { "notifications = false\n" };
        let state = self.state();
        state.create().expect("a state folder");
        let (text, began) = (format!("{quiet}{toml}\n"), std::time::Instant::now());
        // Wine refuses while a reader has the config open.
        while let Err(error) = write_atomically(&state.config_path(), text.as_bytes(), |_| Ok(())) {
            assert!(began.elapsed() < crate::PATIENCE, "{error}");
        }
    }

    /// A project folder, made if it is missing.
    pub fn project(&self, name: &str) -> PathBuf {
        let path = self.home.join("projects").join(name);
        fs::create_dir_all(&path).expect("a project");
        path
    }

    /// The binary, set to run with this home, in the project `shop`.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.binary.as_ref().expect("made with a binary"));
        command.args(arguments).current_dir(self.project("shop")).stdin(Stdio::null());
        self.enclose(&mut command);
        command
    }

    /// Gives any program this home, and no way to the real desktop.
    pub fn enclose(&self, command: &mut Command) {
        command
            .env("HOME", &self.home)
            .env("USERPROFILE", &self.home)
            .env(StateDir::VARIABLE, self.state().path());
        for name in
            ["DISPLAY", "WAYLAND_DISPLAY", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"]
        {
            command.env_remove(name);
        }
    }

    /// Runs the binary with this standard input.
    pub fn run(&self, arguments: &[&str], input: &[u8]) -> Output {
        let mut command = self.command(arguments);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .expect("it starts");
        // It may refuse before it has read everything.
        let _ = child.stdin.take().expect("it was piped").write_all(input);
        child.wait_with_output().expect("it ends")
    }

    /// Runs the binary with `--json`, and gives what it prints, be that data or an error.
    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[arguments, &["--json"]].concat(), b"");
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{arguments:?} printed no JSON: {output:?}"))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.binary.is_some() {
            let _ = self.command(&["daemon", "stop"]).output();
        }
    }
}

/// Runs git in `folder` with none of the user's config, and gives its output. A failure panics.
pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let output = Command::new("git")
        .args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "protocol.file.allow=always",
        ])
        .args(arguments)
        .current_dir(folder)
        .env("GIT_CONFIG_GLOBAL", folder.join("no-such-config"))
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .output()
        .expect("git is installed");
    assert!(
        output.status.success(),
        "git {arguments:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into()
}
