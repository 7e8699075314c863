//! Finding and running scripts. These need no sandbox and no shell, so they also run on Windows.

mod finding;
mod running;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use probridge_config::StateDir;
use probridge_connector::scripts::{Finder, Runner, Script, ScriptKind};
use probridge_core::Problem;
use probridge_sandbox::Host;
use probridge_workspace::policy::{Gate, Workspace};

/// A project, and a PATH that holds only the scratch folder `bin`.
struct Project {
    runner: Runner,
    gate: Gate,
    root: PathBuf,
    bin: PathBuf,
    _scratch: tempfile::TempDir,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(scratch.path()).unwrap();
        let (root, bin) = (top.join("我的 project"), top.join("my tools"));
        [&root, &bin].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        let system = std::env::vars_os().filter(|(name, _)| {
            ["SystemRoot", "ComSpec", "PATHEXT"].iter().any(|kept| name.eq_ignore_ascii_case(kept))
        });
        let own = [("PATH".into(), bin.clone().into()), ("HOME".into(), top.clone().into())];
        let state = StateDir::at(top.join("state"));
        let runner = Runner::new(&state, Arc::new(Host::new(system.chain(own))));
        let project = Self { runner, gate: Gate::new(state), root, bin, _scratch: scratch };
        files.iter().for_each(|(path, text)| project.write(path, text));
        project.configure("", "");
        project
    }

    fn configure(&self, top_keys: &str, project_keys: &str) {
        let (state, root) = (self.gate.state(), &self.root);
        let project = format!("path = {root:?}\nrun = true\nunconfined = true\n{project_keys}");
        state.create().unwrap();
        fs::write(state.config_path(), format!("{top_keys}\n[[projects]]\n{project}")).unwrap();
    }

    fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn workspace(&self) -> Workspace {
        self.gate.resolve(self.root.to_str().unwrap()).unwrap()
    }

    fn get(&self, name: &str, kind: ScriptKind) -> Result<Script, Problem> {
        Ok(Finder::new(self.runner.host(), &self.workspace())?.get(name, kind)?)
    }
}
