//! Finds the guarded paths in and around a workspace when a run starts.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use probridge_workspace::policy::{
    AccessError, Gate, Policy, Repo, Survey, SurveyDepth, Workspace,
};

use crate::error::failed;
use crate::{Host, SandboxError, hard_links};

pub(crate) struct WorkspaceScan {
    /// The workspace's own guarded paths.
    pub(crate) survey: Survey,
    /// Its repository, unless a script could have pointed that at someone else's data.
    pub(crate) repo: Option<Repo>,
    /// The rest of the project, where tools look for dependencies and settings.
    pub(crate) surroundings: Vec<PathBuf>,
    /// The secrets in the workspace and in the rest of the project.
    pub(crate) secrets: Vec<PathBuf>,
}

impl WorkspaceScan {
    pub(crate) fn of(
        host: &Host,
        gate: &Gate,
        workspace: &Workspace,
        look: SurveyDepth,
    ) -> Result<Self, SandboxError> {
        let (root, config) = (workspace.root().path(), gate.config()?);
        let project = &workspace.project().path;
        let project = dunce::canonicalize(project).map_err(failed("resolve", project))?;
        let is_nested = workspace.in_nested_repo();
        let repo = workspace.repo().filter(|repo| !is_nested || is_within(repo, &project));
        let mut surroundings = match repo {
            Some(repo) => {
                let main = repo.common_dir.parent().filter(|_| repo.common_dir.ends_with(".git"));
                [repo.top.as_path()].into_iter().chain(main).map(PathBuf::from).collect()
            }
            None if is_nested => Vec::new(),
            None => vec![project.clone()],
        };
        // A repository of dotfiles would open all of home.
        let home = host.home();
        surroundings
            .retain(|folder| folder != root && !home.iter().any(|home| home.starts_with(folder)));
        surroundings.dedup();

        let survey = workspace.policy().survey(look)?;
        let mut others = Vec::new();
        for folder in &surroundings {
            // Seen from the granted folder, since a name above it can make its files secret.
            let policy = match gate.resolve(&folder.to_string_lossy()) {
                Err(AccessError::WorkspaceNotAllowed { .. }) => {
                    Policy::new(folder, gate.state(), &config)?
                }
                granted => granted?.policy().clone(),
            };
            others.push(policy.survey(look)?);
        }
        // Outside home, the project around a nested repository is as readable as any folder.
        if is_nested && !home.is_some_and(|home| project.starts_with(home)) {
            others.push(Policy::new(&project, gate.state(), &config)?.survey(look)?);
        }

        let surveys = || others.iter().chain([&survey]);
        let closed = || surveys().flat_map(|survey| &survey.closed);
        if let Some(folder) = closed().find(|folder| root.starts_with(folder)) {
            return Err(failed("list", folder)(ErrorKind::PermissionDenied.into()));
        }
        // A bare repository, `app.git`, counts as a secret, and may hold git's data or the worktree.
        let own_data = repo.filter(|_| !is_nested).map(|repo| repo.git_dir.as_path());
        let is_needed =
            |secret: &Path| own_data.iter().chain([&root]).any(|own| own.starts_with(secret));
        let secrets = surveys().flat_map(|survey| &survey.secrets).chain(closed());
        let mut secrets: Vec<_> = secrets.filter(|secret| !is_needed(secret)).cloned().collect();
        secrets.extend(hard_links::other_names(root, &secrets));
        Ok(Self { survey, repo: repo.cloned(), surroundings, secrets })
    }
}

/// Whether a repository keeps its data in a `.git` of its own or of the project.
fn is_within(repo: &Repo, project: &Path) -> bool {
    [&repo.git_dir, &repo.common_dir].iter().all(|data| {
        let inner = data.strip_prefix(&repo.top).or_else(|_| data.strip_prefix(project));
        inner.is_ok_and(|inner| inner.iter().any(|name| name == ".git"))
    })
}
