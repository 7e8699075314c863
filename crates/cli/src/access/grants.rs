//! `allow`, `deny`, `revoke` and `projects`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use probridge_config::{StateDir, edit};
use probridge_core::text::shell_word;
use probridge_core::{Problem, RootError, RootRules};
use probridge_workspace::policy::{Gate, Grant, Policy, Workspace};
use serde_json::{Value, json};

use super::one_line;
use crate::output::{Outcome, Output};

#[derive(clap::Args)]
pub struct Allow {
    /// The project's folder. Its git worktrees are included
    dir: PathBuf,
    /// Allow no edits or commits
    #[arg(long)]
    read_only: bool,
    /// Also allow running its checks, previews and git hooks, confined by the system
    #[arg(long)]
    run: bool,
    /// With --run: let them run as you where the system cannot confine them
    #[arg(long, requires = "run")]
    unconfined: bool,
    /// Also allow pushing the current branch
    #[arg(long)]
    push: bool,
}

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum GrantError {
    #[error("{0} To accept that, add --unconfined.")]
    ConfinementUnavailable(probridge_sandbox::Unavailable),
    #[error("{} is not in [[projects]]. `probridge projects` lists what is.", one_line(.0.display()))]
    NotAProject(PathBuf),
    #[error(
        "{folder} is reached through the project {project}. Revoke that, or keep only this folder \
         out with `probridge deny {}`.",
        shell_word(folder)
    )]
    GrantedThroughProject { folder: String, project: String },
}

pub fn allow(state: StateDir, args: Allow, output: Output) -> Outcome {
    let Allow { dir, read_only, run, unconfined, push } = args;
    let root =
        RootRules::for_user(state.path()).check(&dir).map_err(|error| Problem::of(&error))?;
    let gate = Gate::new(state.clone());
    let config = gate.config()?;
    Policy::new(root.path(), &state, &config)?;
    let unavailable = run.then(|| probridge_sandbox::support(&config).err()).flatten();
    match unavailable {
        Some(cause) if !unconfined => {
            return Err(Problem::of(&GrantError::ConfinementUnavailable(cause)));
        }
        Some(cause) => output.note(&cause.to_string()),
        None => {}
    }
    edit::allow(&state, root.as_str(), edit::Grants { read_only, run, push, unconfined })?;

    let workspace = gate.resolve(root.as_str())?;
    let hooks = workspace.repo().map(probridge_connector::git::hook_names).transpose();
    let hooks = hooks
        .inspect_err(|error| output.note(&error.to_string()))
        .ok()
        .flatten()
        .unwrap_or_default();
    let mut data = describe(&workspace);
    data["hooks"] = json!(hooks);
    output.data(&data, || {
        let mut text = format!("ChatGPT may {} in {root}.\n", listed(&workspace.grants()));
        if !hooks.is_empty() && (push || !read_only) {
            let _ =
                write!(text, "It has git hooks ({}), which are project code. ", hooks.join(", "));
            text += match run {
                true => "They will run as its scripts do.",
                false => "A commit or push that needs one will be refused unless you add --run.",
            };
        }
        text
    })
}

pub fn deny(state: StateDir, dir: &Path, output: Output) -> Outcome {
    let folder = absolute(dir)?;
    edit::deny(&state, &folder)?;
    if !Path::new(&folder).exists() {
        output.note("Nothing is at that path now. Check its spelling.");
    }
    output.data(&json!({ "denied": folder }), || format!("ChatGPT cannot reach {folder}."))
}

pub fn revoke(state: StateDir, dir: &Path, output: Output) -> Outcome {
    let folder = absolute(dir)?;
    let was_listed = edit::revoke(&state, Path::new(&folder))?;
    let through = Gate::new(state)
        .resolve(&folder)
        .ok()
        .map(|workspace| workspace.project().path.display().to_string());
    let still = through
        .clone()
        .map(|project| GrantError::GrantedThroughProject { folder: folder.clone(), project });
    if !was_listed {
        return Err(Problem::of(&still.unwrap_or(GrantError::NotAProject(folder.into()))));
    }
    output.data(&json!({ "revoked": folder, "stillGrantedThrough": through }), || match still {
        Some(still) => format!("Its own grants are gone, but {still}"),
        None => format!("ChatGPT can no longer reach {folder}."),
    })
}

pub fn projects(state: StateDir, output: Output) -> Outcome {
    let gate = Gate::new(state);
    let (listing, config) = (gate.list()?, gate.config()?);
    let mut text = String::new();
    for workspace in &listing.workspaces {
        let kind = if workspace.is_worktree() { " (worktree)" } else { "" };
        let unconfined = if workspace.project().run && workspace.project().unconfined {
            ", unconfined"
        } else {
            ""
        };
        let _ = writeln!(
            text,
            "{}{kind}: {}{unconfined}",
            workspace.root(),
            listed(&workspace.grants())
        );
    }
    if listing.workspaces.is_empty() {
        text += "No project is allowed. Add one with `probridge allow DIR`.\n";
    }
    let mut unusable = Vec::new();
    for (path, error) in listing.unusable {
        let _ = writeln!(text, "{}: unusable. {error}", one_line(path.display()));
        unusable.push(json!({ "path": path, "error": Problem::from(error) }));
    }
    for root in &config.deny_roots {
        let _ = writeln!(text, "{}: denied", one_line(root.display()));
    }
    let projects: Vec<_> = listing.workspaces.iter().map(describe).collect();
    output.data(
        &json!({ "projects": projects, "unusable": unusable, "denyRoots": config.deny_roots }),
        || text,
    )
}

fn describe(workspace: &Workspace) -> Value {
    json!({
        "id": workspace.id(),
        "path": workspace.root(),
        "grants": workspace.grants(),
        "unconfined": workspace.project().unconfined,
        "worktree": workspace.is_worktree(),
    })
}

fn listed(grants: &[Grant]) -> String {
    let names: Vec<_> = grants.iter().map(Grant::to_string).collect();
    match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// A folder as the config would name it. It need not exist.
pub(super) fn absolute(dir: &Path) -> Result<String, Problem> {
    let path = std::path::absolute(dir)
        .map_err(|cause| Problem::of(&RootError::WorkspaceMissing { path: dir.into(), cause }))?;
    let path = probridge_workspace::policy::resolve(&path);
    let text = path.to_str().map(String::from);
    text.ok_or_else(|| Problem::of(&RootError::WorkspaceNameUnusable { path }))
}
