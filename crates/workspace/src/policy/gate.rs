use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use probridge_config::{Config, ConfigFile, Project, StateDir};
use probridge_core::{RootRules, WorkspaceRoot};

use crate::policy::resolve;
use crate::policy::workspace::id_of;
use crate::policy::{AccessError, Policy, RelPath, Repo, Workspace};

/// The only source of [`Workspace`]s. It reads the config and the worktrees afresh at each use.
#[derive(Debug)]
pub struct Gate {
    state: StateDir,
    config: ConfigFile,
}

/// Every configured project and worktree.
#[derive(Debug, Default)]
pub struct WorkspaceList {
    /// Those that can be used: the projects in the config's order, then their worktrees.
    pub workspaces: Vec<Workspace>,
    /// The projects that cannot, and why.
    pub unusable: Vec<(PathBuf, AccessError)>,
}

/// A project's folder, or the same folder in one of its repository's worktrees.
struct Granted<'a> {
    folder: PathBuf,
    project: Cow<'a, Project>,
    is_worktree: bool,
}

impl Gate {
    /// The gate for the config in this state folder. Touches no file.
    pub fn new(state: StateDir) -> Self {
        Self { config: ConfigFile::new(&state), state }
    }

    /// The state folder.
    pub fn state(&self) -> &StateDir {
        &self.state
    }

    /// The config as it is now.
    pub fn config(&self) -> Result<Arc<Config>, AccessError> {
        Ok(self.config.load()?)
    }

    /// The workspace with this id or absolute path. A folder inside a granted one is a workspace
    /// too, with the grants of the innermost project around it.
    pub fn resolve(&self, id_or_path: &str) -> Result<Workspace, AccessError> {
        let config = self.config()?;
        let not_allowed =
            || AccessError::WorkspaceNotAllowed { given: id_or_path.chars().take(500).collect() };
        let mut granted = projects(&config);
        let by_id = |granted: &[Granted]| {
            let mut folders = granted.iter().map(|granted| &granted.folder);
            folders.find(|folder| id_of(folder) == id_or_path).cloned()
        };
        let mut folder = match Path::new(id_or_path) {
            path if path.is_absolute() => {
                let named = granted.iter().find(|granted| granted.folder == path);
                Some(named.map_or_else(|| resolve(path), |granted| granted.folder.clone()))
            }
            _ => by_id(&granted),
        };
        if !granted.iter().any(|project| Some(&project.folder) == folder.as_ref()) {
            add_worktrees(&mut granted);
            folder = folder.or_else(|| by_id(&granted));
        }
        let folder = folder.ok_or_else(not_allowed)?;
        let innermost = (granted.iter().filter(|granted| folder.starts_with(&granted.folder)))
            .max_by_key(|granted| granted.folder.as_os_str().len());
        self.open(innermost.ok_or_else(not_allowed)?, &folder, &config)
    }

    /// All workspaces as they are now.
    pub fn list(&self) -> Result<WorkspaceList, AccessError> {
        let config = self.config()?;
        let mut granted = projects(&config);
        add_worktrees(&mut granted);
        let mut listing = WorkspaceList::default();
        for granted in &granted {
            match self.open(granted, &granted.folder, &config) {
                Ok(workspace) => listing.workspaces.push(workspace),
                Err(_) if granted.is_worktree => {}
                Err(error) => listing.unusable.push((granted.project.path.clone(), error)),
            }
        }
        Ok(listing)
    }

    fn open(
        &self,
        granted: &Granted,
        folder: &Path,
        config: &Config,
    ) -> Result<Workspace, AccessError> {
        let mut root = self.check_root(&granted.folder)?;
        let mut policy = Policy::new(root.path(), &self.state, config)?;
        let own_repo = policy.repo().cloned();
        if let Some(inner) = folder.strip_prefix(root.path()).ok().and_then(RelPath::new)
            && !inner.is_root()
        {
            policy = policy.within(&inner)?;
            root = self.check_root(folder)?;
        }
        Ok(Workspace {
            root,
            project: granted.project.clone().into_owned(),
            granted_folder: granted.folder.clone(),
            is_worktree: granted.is_worktree,
            in_nested_repo: policy.repo() != own_repo.as_ref(),
            policy,
        })
    }

    fn check_root(&self, folder: &Path) -> Result<WorkspaceRoot, AccessError> {
        let root = RootRules::for_user(self.state.path()).check(folder)?;
        if root.path() != folder {
            // A link was swapped in since the folder was resolved.
            return Err(AccessError::WorkspaceNotAllowed { given: folder.display().to_string() });
        }
        Ok(root)
    }
}

/// The configured projects. A folder that is listed twice gets only what both tables grant.
fn projects(config: &Config) -> Vec<Granted<'_>> {
    let mut granted: Vec<Granted> = Vec::new();
    for project in &config.projects {
        let folder = resolve(&project.path);
        match granted.iter_mut().find(|earlier| earlier.folder == folder) {
            Some(earlier) => narrow(earlier.project.to_mut(), project),
            None => granted.push(Granted {
                folder,
                project: Cow::Borrowed(project),
                is_worktree: false,
            }),
        }
    }
    granted
}

fn narrow(project: &mut Project, other: &Project) {
    project.read_only |= other.read_only;
    project.run &= other.run;
    project.push &= other.push;
    project.unconfined &= other.unconfined;
    project.expose.retain(|path| other.expose.contains(path));
    project.pass_env.retain(|name| other.pass_env.contains(name));
}

fn add_worktrees(granted: &mut Vec<Granted<'_>>) {
    for index in 0..granted.len() {
        let (main_folder, project) =
            (granted[index].folder.clone(), granted[index].project.clone());
        let Some(repo) = Repo::enclosing(&main_folder).filter(|_| main_folder.is_dir()) else {
            continue;
        };
        let inner = main_folder.strip_prefix(&repo.top).unwrap_or(Path::new(""));
        for worktree in repo.worktrees() {
            // A branch may have a link where the project's subfolder should be.
            let folder: PathBuf = worktree.components().chain(inner.components()).collect();
            let is_real = dunce::canonicalize(&folder).is_ok_and(|real| real == folder);
            if is_real && granted.iter().all(|other| other.folder != folder) {
                granted.push(Granted { folder, project: project.clone(), is_worktree: true });
            }
        }
    }
}
