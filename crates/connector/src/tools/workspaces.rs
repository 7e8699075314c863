//! `list_workspaces`: all that ChatGPT needs to choose a workspace and begin, in one call.

use std::time::Duration;

use probridge_core::{Problem, WorkspaceRoot};
use probridge_workspace::budget::{Budget, CONTENT_BYTES, position};
use probridge_workspace::policy::{Gate, Grant, Repo, Workspace};
use probridge_workspace::{Files, Scope, is_default};
use serde::Serialize;

use crate::Call;
use crate::git::{Branch, Git};
use crate::tool::tools;

const PAGE_WORKSPACES: usize = 100;
const AT_ONCE: usize = 20;
/// One huge repository must not hold up the list.
const GIT_TIME_LIMIT: Duration = Duration::from_secs(3);
const LIST_BYTES: usize = 4 * 1024;
/// Where projects keep their instructions for agents, in lower case.
const RULE_FILES: [&str; 8] = [
    "agents.md",
    "agents.override.md",
    "claude.md",
    "gemini.md",
    ".cursorrules",
    ".windsurfrules",
    "contributing.md",
    "readme",
];
const RULE_PATHS: [&str; 4] =
    [".github/copilot-instructions.md", ".claude/CLAUDE.md", ".claude/rules", ".cursor/rules"];

tools! {
    #[tool("list_workspaces", None, Reads, logs())]
    ListWorkspaces { pub cursor: Option<String> } -> WorkspaceList = list;
}

/// One page of the allowed projects and their worktrees.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceList {
    /// The projects in the config's order, then their worktrees.
    pub workspaces: Vec<WorkspaceEntry>,
    /// The configured projects that cannot be used.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unusable: Vec<UnusableProject>,
    /// Says what to do if no project is allowed.
    pub note: Option<&'static str>,
    /// Where the next page starts.
    pub next_cursor: Option<String>,
}

/// One workspace.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceEntry {
    /// What to pass as `workspace`.
    pub id: String,
    /// Its folder.
    pub path: WorkspaceRoot,
    /// What is granted there.
    pub grants: Vec<Grant>,
    /// Whether it is a git worktree of a project.
    #[serde(skip_serializing_if = "is_default")]
    pub worktree: bool,
    /// Where `HEAD` is, in a repository.
    #[serde(flatten)]
    pub branch: Option<Branch>,
    /// How many files have uncommitted changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<usize>,
    /// The error code, if git failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_error: Option<String>,
    /// The project's instructions for agents.
    pub rule_files: Vec<String>,
    /// The repositories directly inside a folder that is not one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repositories: Vec<String>,
    /// How many more did not fit.
    #[serde(skip_serializing_if = "is_default")]
    pub more_repositories: usize,
}

/// A configured project that cannot be used.
#[derive(Clone, Debug, Serialize)]
pub struct UnusableProject {
    /// Its path in the config.
    pub path: std::path::PathBuf,
    /// Why.
    pub error: Problem,
}

fn list(call: &Call, args: ListWorkspaces) -> Result<WorkspaceList, Problem> {
    let (gate, mut workspaces) = (&call.shared.gate, Vec::new());
    let all = gate.list()?;
    let first = position(args.cursor.as_deref())?.min(all.workspaces.len());
    for group in all.workspaces[first..].chunks(AT_ONCE).take(PAGE_WORKSPACES / AT_ONCE) {
        std::thread::scope(|threads| {
            let running: Vec<_> =
                group.iter().map(|workspace| threads.spawn(|| describe(gate, workspace))).collect();
            workspaces.extend(running.into_iter().map(|it| it.join().expect("it does not panic")));
        });
    }
    Budget::new(CONTENT_BYTES - LIST_BYTES).trim(&mut workspaces);
    let note = (all.workspaces.is_empty() && all.unusable.is_empty())
        .then_some("No project is allowed yet. Ask the user to run `probridge allow DIR`.");
    let unusable = all.unusable.into_iter();
    let mut unusable =
        unusable.map(|(path, error)| UnusableProject { path, error: error.into() }).collect();
    Budget::new(LIST_BYTES).trim(&mut unusable);
    let next = first + workspaces.len();
    let next_cursor = (next < all.workspaces.len()).then(|| next.to_string());
    Ok(WorkspaceList { workspaces, unusable, note, next_cursor })
}

fn describe(gate: &Gate, workspace: &Workspace) -> WorkspaceEntry {
    let status = workspace
        .repo()
        .map(|_| Git::open(gate, workspace)?.with_time_limit(GIT_TIME_LIMIT).status(None));
    let (status, git_error) = match status.transpose() {
        Ok(status) => (status, None),
        Err(error) => (None, Some(Problem::from(error).code)),
    };
    let files = Files::open(workspace.policy()).ok();
    let list = |path| {
        // Rule files are often kept out of git.
        let scope = Scope { path, glob: None, include_ignored: true };
        files
            .as_ref()
            .and_then(|files| files.list(scope, Some(1), None).ok())
            .unwrap_or_default()
            .files
    };
    let top = list(None);
    let is_rule_file = |name: &&String| {
        let name = name.to_lowercase();
        RULE_FILES.contains(&name.as_str())
            || name.split_once('.').is_some_and(|(stem, _)| stem == "readme")
    };
    let deeper =
        RULE_PATHS.iter().flat_map(|path| list(Some(path))).filter(|path| !path.ends_with('/'));
    let mut rule_files = top.iter().filter(is_rule_file).cloned().chain(deeper).collect();
    Budget::new(LIST_BYTES).trim(&mut rule_files);
    let folders =
        top.iter().filter_map(|name| name.strip_suffix('/')).filter(|_| workspace.repo().is_none());
    let is_repo = |name: &&str| Repo::at(&workspace.root().path().join(name)).is_some();
    let mut repositories = folders.filter(is_repo).map(String::from).collect();
    WorkspaceEntry {
        id: workspace.id(),
        path: workspace.root().clone(),
        grants: workspace.grants(),
        worktree: workspace.is_worktree(),
        changes: status.as_ref().map(|status| status.changes),
        branch: status.map(|status| status.branch),
        git_error,
        rule_files,
        more_repositories: Budget::new(LIST_BYTES).trim(&mut repositories),
        repositories,
    }
}
