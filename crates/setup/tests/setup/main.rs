//! Set-up on a scratch home, for each of the three systems.

mod hosts;
#[cfg(unix)]
mod install;
mod key_store;
mod mutations;
#[cfg(unix)]
mod services;

use std::path::{Path, PathBuf};

use probridge_config::StateDir;
use probridge_setup::{Machine, System};

struct Scratch {
    machine: Machine,
    _home: tempfile::TempDir,
}

impl Scratch {
    fn new(system: System) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = dunce::canonicalize(folder.path()).unwrap();
        let variables =
            [("HOME", home.to_str().unwrap()), ("USERNAME", "me"), ("USERDOMAIN", "PC")];
        let machine = Machine {
            system,
            program: "/opt/bin/probridge".into(),
            state: StateDir::at(home.join(".chatgpt-pro-subagent")),
            variables: variables.map(|(name, value)| (name.into(), value.into())).into(),
            home,
        };
        Self { machine, _home: folder }
    }

    fn set(&mut self, name: &str, value: impl AsRef<Path>) {
        self.machine.variables.insert(name.into(), value.as_ref().to_str().unwrap().into());
    }

    fn write(&self, path: impl AsRef<Path>, text: &str) -> PathBuf {
        let path = self.machine.home.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }
}

fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8(std::fs::read(path).unwrap()).unwrap()
}
