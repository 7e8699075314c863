//! The library on real folders. The tools' own behaviour is tested through the binary.

#[cfg(unix)]
mod index;
mod journal;
mod pack;
mod pages;
mod properties;

use std::fs;
use std::path::PathBuf;

use probridge_config::StateDir;
use probridge_core::Problem;
use probridge_workspace::edit::{Edit, Editor, Operation};
use probridge_workspace::journal::{Journal, Receipt};
use probridge_workspace::policy::{Gate, Workspace};

struct Project {
    workspace: Workspace,
    journal: Journal,
    state: StateDir,
    _scratch: tempfile::TempDir,
}

impl Project {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let (state, root) =
            (StateDir::at(scratch.path().join("state")), scratch.path().join("app"));
        state.create().unwrap();
        fs::create_dir(&root).unwrap();
        fs::write(state.config_path(), format!("[[projects]]\npath = '{}'", root.display()))
            .unwrap();
        let workspace = Gate::new(state.clone()).resolve(root.to_str().unwrap()).unwrap();
        Self { workspace, journal: Journal::new(state.clone()), state, _scratch: scratch }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.workspace.root().path().join(path)
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    fn editor(&self, tag: Option<&str>) -> Editor<'_> {
        Editor::new(&self.workspace, &self.journal, tag).unwrap()
    }

    fn replace(
        &self,
        tag: Option<&str>,
        path: &str,
        old: &str,
        new: &str,
    ) -> Result<Receipt, Problem> {
        let operation = Operation::Replace { old: old.into(), new: new.into() };
        Ok(self.editor(tag).apply(&[Edit {
            path: path.into(),
            expected_sha256: None,
            operation,
        }])?)
    }
}
