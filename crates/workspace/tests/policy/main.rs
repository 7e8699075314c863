//! The policy against real folders, configs and repositories.

mod grants;
mod names;
mod parsers;
mod survey;
mod trusted;

use std::fs;
use std::path::{Path, PathBuf};

use probridge_config::StateDir;
use probridge_core::Problem;
use probridge_workspace::policy::{AccessError, Gate, Workspace, git_command};

struct World {
    _scratch: tempfile::TempDir,
    top: PathBuf,
    gate: Gate,
}

impl World {
    /// A folder `app`, granted for reading and writing.
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(scratch.path()).unwrap();
        let state = StateDir::at(top.join("state"));
        state.create().unwrap();
        let world = Self { _scratch: scratch, top, gate: Gate::new(state) };
        world.write("app/README.md", "");
        world.configure("[[projects]]\npath = '$/app'");
        world
    }

    /// Writes the config, with `$` standing for the scratch folder.
    fn configure(&self, config: &str) {
        self.write("state/config.toml", &config.replace('$', self.top.to_str().unwrap()));
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.top.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn git(&self, folder: &str, args: &str) {
        let mut git = git_command(&self.top.join(folder));
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
        git.args(["-c", "commit.gpgsign=false"]);
        let output = git.args(args.split(' ')).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn repository(&self, folder: &str) {
        self.git(folder, "init -q");
        self.git(folder, "add .");
        self.git(folder, "commit -qm first");
    }

    fn open(&self, folder: &str) -> Result<Workspace, String> {
        self.gate.resolve(self.top.join(folder).to_str().unwrap()).map_err(code)
    }

    fn relative(&self, paths: &[PathBuf]) -> Vec<String> {
        let shown = |path: &Path| path.to_str().unwrap().replace('\\', "/");
        paths.iter().map(|path| shown(path.strip_prefix(self.top.join("app")).unwrap())).collect()
    }
}

fn code(error: AccessError) -> String {
    Problem::from(error).code
}
