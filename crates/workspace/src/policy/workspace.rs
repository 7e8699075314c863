use std::path::{Path, PathBuf};

use probridge_config::Project;
use probridge_core::WorkspaceRoot;
use probridge_core::text::shell_word;
use sha2::{Digest, Sha256};

use crate::policy::{AccessError, Policy, Repo};

/// A kind of thing that the user can let the connector do in a project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Grant {
    /// List, read and search, and read git's history.
    Read,
    /// Edit, trash and commit.
    Write,
    /// Run the project's checks, previews and git hooks.
    Run,
    /// Push the current branch.
    Push,
}

/// A folder that the config granted when [`Gate`](crate::policy::Gate) was asked. Keep it for one call only.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub(crate) root: WorkspaceRoot,
    pub(crate) project: Project,
    pub(crate) granted_folder: PathBuf,
    pub(crate) policy: Policy,
    pub(crate) is_worktree: bool,
    pub(crate) in_nested_repo: bool,
}

impl Workspace {
    /// A short name that stays the same while the folder stays where it is.
    pub fn id(&self) -> String {
        id_of(self.root.path())
    }

    /// The folder.
    pub fn root(&self) -> &WorkspaceRoot {
        &self.root
    }

    /// The `[[projects]]` table that grants it.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// The project's folder, or its counterpart in the worktree that holds this workspace.
    pub fn granted_folder(&self) -> &Path {
        &self.granted_folder
    }

    /// Its access policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The repository that it is in.
    pub fn repo(&self) -> Option<&Repo> {
        self.policy.repo()
    }

    /// Whether it is granted as a git worktree of its project.
    pub fn is_worktree(&self) -> bool {
        self.is_worktree
    }

    /// Whether its repository lies inside the granted folder, where a script could have made it.
    pub fn in_nested_repo(&self) -> bool {
        self.in_nested_repo
    }

    /// What is granted.
    pub fn grants(&self) -> Vec<Grant> {
        let Project { read_only, run, push, .. } = self.project;
        let all = [
            (Grant::Read, true),
            (Grant::Write, !read_only),
            (Grant::Run, run),
            (Grant::Push, push),
        ];
        all.into_iter().filter_map(|(grant, given)| given.then_some(grant)).collect()
    }

    /// Refuses unless `grant` is given, naming the command that would add it to the others.
    pub fn require(&self, grant: Grant) -> Result<(), AccessError> {
        if self.grants().contains(&grant) {
            return Ok(());
        }
        let Project { path, read_only, run, push, unconfined, .. } = &self.project;
        let flags = [
            (" --read-only", *read_only && grant != Grant::Write),
            (" --run", *run || grant == Grant::Run),
            (" --unconfined", *run && *unconfined),
            (" --push", *push || grant == Grant::Push),
        ];
        let flags: String = flags.into_iter().filter_map(|(flag, on)| on.then_some(flag)).collect();
        let command = format!("probridge allow {}{flags}", shell_word(&path.to_string_lossy()));
        Err(AccessError::GrantMissing { grant, command })
    }
}

pub(crate) fn id_of(root: &Path) -> String {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.chars().take(32).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    let hash = Sha256::digest(root.as_os_str().as_encoded_bytes());
    format!("{name}-{}", hex::encode(&hash[..4]))
}
