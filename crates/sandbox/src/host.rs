//! The environment outside the sandbox: the user's variables, home folder and programs.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use probridge_config::Config;
use probridge_workspace::policy::{Repo, Workspace};

use crate::confiner::Confiner;

/// The environment that the connector runs in, from which a script's own is picked.
pub struct Host {
    pub(crate) variables: BTreeMap<String, OsString>,
    pub(crate) confiner: OnceLock<Confiner>,
}

impl Host {
    /// This process's environment.
    pub fn current() -> Arc<Self> {
        static CURRENT: LazyLock<Arc<Host>> =
            LazyLock::new(|| Arc::new(Host::new(std::env::vars_os())));
        CURRENT.clone()
    }

    /// An environment with just these variables.
    pub fn new(variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        let named = variables
            .into_iter()
            .filter_map(|(name, value)| Some((canonical_name(name.to_str()?), value)));
        Self { variables: named.collect(), confiner: OnceLock::new() }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(&canonical_name(name)).map(OsString::as_os_str)
    }

    /// A variable that holds an absolute path.
    pub fn path_variable(&self, name: &str) -> Option<PathBuf> {
        self.variable(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    /// The home folder, resolved.
    pub fn home(&self) -> Option<PathBuf> {
        let home = self.path_variable(if cfg!(windows) { "USERPROFILE" } else { "HOME" })?;
        dunce::canonicalize(home).ok()
    }

    /// A folder that a variable can move away from its usual place in home.
    pub(crate) fn folder(&self, variable: &str, in_home: &str) -> Option<PathBuf> {
        self.path_variable(variable).or_else(|| Some(self.home()?.join(in_home)))
    }

    /// Where the user's programs keep their caches.
    pub(crate) fn caches(&self) -> Option<PathBuf> {
        let usual = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
        self.folder("XDG_CACHE_HOME", usual)
    }

    /// The folders on PATH, but for relative ones, which would mean the project's own files.
    pub(crate) fn search_path(&self) -> Vec<PathBuf> {
        let folders = std::env::split_paths(self.variable("PATH").unwrap_or_default());
        folders.filter(|folder| folder.is_absolute()).collect()
    }

    /// A program by its name on PATH, or by its path from `folder`. On Windows this finds `.cmd`
    /// and `.bat` wrappers too.
    pub fn program(&self, name: &OsStr, folder: &Path) -> Option<PathBuf> {
        which::which_in(name, std::env::join_paths(self.search_path()).ok(), folder).ok()
    }

    /// A program on PATH that is safe to run unconfined: none that a script could have planted.
    pub fn trusted_program(&self, name: &str, config: &Config) -> Option<PathBuf> {
        let is_trusted = outside_projects(config, None);
        let mut folders = self.search_path();
        folders.retain(|folder| is_trusted(folder));
        folders.sort_by_key(|folder| !folder.starts_with("/usr"));
        which::which_in_global(name, std::env::join_paths(folders).ok()).ok()?.next()
    }
}

/// A predicate for paths that no script can change: no ancestor is in a project or its worktrees.
pub(crate) fn outside_projects(
    config: &Config,
    workspace: Option<&Workspace>,
) -> impl Fn(&Path) -> bool + use<> {
    let configured = config.projects.iter().map(|project| project.path.as_path());
    let all = configured.chain(workspace.map(|workspace| workspace.root().path()));
    let mut projects: Vec<_> = all.filter_map(|path| dunce::canonicalize(path).ok()).collect();
    let repos: Vec<_> = projects.iter().filter_map(|project| Repo::enclosing(project)).collect();
    projects.extend(repos.iter().flat_map(Repo::worktrees));
    move |path| {
        let mut steps = path.ancestors().filter_map(|step| dunce::canonicalize(step).ok());
        !steps.any(|step| projects.iter().any(|project| step.starts_with(project)))
    }
}

/// Windows ignores the letter case of a variable's name.
pub(crate) fn canonical_name(name: &str) -> String {
    if cfg!(windows) { name.to_uppercase() } else { name.into() }
}
