//! `list_workspaces`: all that ChatGPT needs to choose a workspace and begin, in one call.

use std::time::Duration;

use probridge_core::{Problem, WorkspaceRoot};
use probridge_git::{Branch, Git};
use probridge_policy::{Gate, Grant, Repo, Workspace};
use probridge_workspace::budget::{Budget, CONTENT_BYTES, position};
use probridge_workspace::{Files, Scope, is_default};
use serde::Serialize;
use serde_json::json;

use super::output::Paged;
use super::tool::arguments;
use super::{Effect, Output, Shared, Tool};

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

arguments! {
    struct List {
        cursor: Option<String>,
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Overview {
    id: String,
    path: WorkspaceRoot,
    grants: Vec<Grant>,
    #[serde(skip_serializing_if = "is_default")]
    worktree: bool,
    #[serde(flatten)]
    branch: Option<Branch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    git_error: Option<String>,
    rule_files: Vec<String>,
    /// The repositories directly inside a folder that is not one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    repositories: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    more_repositories: usize,
}

pub(super) fn tools() -> Vec<Tool> {
    let description = "Call this first. Lists the projects and git worktrees that the user allowed, each with its \
        grants, branch, count of changed files, and the ruleFiles to read before working. Other tools take an `id` \
        as `workspace`, or the absolute path of a folder inside one.";
    vec![Tool::global("list_workspaces", description, Effect::Reads, list)]
}

fn list(shared: &Shared, args: List) -> Result<Output, Problem> {
    let listing = shared.gate.list()?;
    let first = position(args.cursor.as_deref())?.min(listing.workspaces.len());
    let mut workspaces = Vec::new();
    for group in listing.workspaces[first..].chunks(AT_ONCE).take(PAGE_WORKSPACES / AT_ONCE) {
        std::thread::scope(|threads| {
            let running: Vec<_> = group
                .iter()
                .map(|workspace| threads.spawn(|| overview(&shared.gate, workspace)))
                .collect();
            workspaces.extend(
                running
                    .into_iter()
                    .map(|thread| thread.join().expect("an overview does not panic")),
            );
        });
    }
    Budget::new(CONTENT_BYTES - LIST_BYTES).trim(&mut workspaces);
    let mut result = json!({ "workspaces": workspaces });
    let unusable = listing
        .unusable
        .into_iter()
        .map(|(path, error)| json!({ "path": path, "error": Problem::from(error) }));
    let mut unusable: Vec<_> = unusable.collect();
    Budget::new(LIST_BYTES).trim(&mut unusable);
    if !unusable.is_empty() {
        result["unusable"] = unusable.into();
    } else if listing.workspaces.is_empty() {
        result["note"] =
            "No project is allowed yet. Ask the user to run `probridge allow DIR`.".into();
    }
    let next = first + workspaces.len();
    Output::json(&Paged::new(result, (next < listing.workspaces.len()).then_some(next)))
}

fn overview(gate: &Gate, workspace: &Workspace) -> Overview {
    let status = workspace
        .repo()
        .map(|_| Git::open(gate, workspace)?.with_time_limit(GIT_TIME_LIMIT).status(None));
    let (status, git_error) = match status.transpose() {
        Ok(status) => (status, None),
        Err(error) => (None, Some(Problem::from(error).code)),
    };
    let tree = Files::open(workspace.policy()).ok();
    let list = |path| {
        // Rule files are often kept out of git.
        let scope = Scope { path, glob: None, include_ignored: true };
        tree.as_ref()
            .and_then(|tree| tree.list(scope, Some(1), None).ok())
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
    Overview {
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
