//! Checks of the workspace, the connector and the tunnel.

use std::path::Path;

use probridge::daemon::Client;
use probridge_config::Config;
use probridge_core::{Problem, RootRules};
use probridge_workspace::policy::{AccessError, Gate};

use super::{Check, Finding};
use crate::error::problem;
use crate::tunnel::{TunnelKey, TunnelSettings, TunnelStatus};
use crate::{Machine, Route};

pub async fn workspace(machine: &Machine, route: Route, folder: &Path) -> Result<String, Problem> {
    let rules = RootRules::with_home(Some(&machine.home), machine.state.path());
    let root = rules.check(folder).map_err(problem)?;
    if route.has_jobs() {
        // On macOS the terminal's access to a folder such as Documents says nothing of the daemon's.
        let client = Client::without_starting(machine.state.clone());
        // A daemon that is down has failed its own check.
        if let Ok(Some(_)) = client.running().await {
            client.check_workspace(root.path().into()).await?;
        }
    }
    if route.has_tunnel() {
        Gate::new(machine.state.clone()).resolve(root.as_str()).map_err(|error| match error {
            // The connector's own wording is for ChatGPT.
            AccessError::WorkspaceNotAllowed { .. } => {
                probridge::Error::WorkspaceNotAllowed(root.clone()).into()
            }
            error => Problem::from(error),
        })?;
    }
    Ok(root.to_string())
}

pub fn connector(machine: &Machine) -> Vec<Check> {
    let outcomes = match Gate::new(machine.state.clone()).list() {
        Err(error) => vec![Err(error.into())],
        Ok(listing) => {
            let granted = match listing.workspaces.len() {
                0 => Err(Finding::NoProjects.into()),
                1 => Ok("1 workspace is granted".into()),
                count => Ok(format!("{count} workspaces are granted")),
            };
            let unusable = listing.unusable.into_iter().map(|(_, error)| Err(error.into()));
            let git = machine.find("git").is_none().then(|| Err(Finding::GitNotOnPath.into()));
            [granted].into_iter().chain(unusable).chain(git).collect()
        }
    };
    outcomes.into_iter().map(|outcome| Check::of("connector", outcome)).collect()
}

/// Only a project that may run scripts, and has not waived confinement, needs it.
pub fn confinement(config: &Config) -> Option<Check> {
    config.projects.iter().any(|project| project.run && !project.unconfined).then(|| {
        let support = probridge_sandbox::support(config)
            .map_err(|cause| Finding::ScriptsCannotRun(cause).into());
        Check::of("scripts", support.map(|()| "they can be confined".into()))
    })
}

pub async fn tunnel(machine: &Machine) -> Vec<Check> {
    let settings = match TunnelSettings::require(machine) {
        Ok(settings) => settings,
        Err(problem) => return vec![Check::of("tunnel", Err(problem))],
    };
    let client = settings.find_client(machine).map(|path| path.display().to_string());
    let client = Check::of("tunnel client", client.map_err(Problem::from));
    let key = TunnelKey::load(machine).map(|_| format!("in {}", TunnelKey::STORE));
    let connected = TunnelStatus::read(machine).await.and_then(|status| match status.problem {
        Some(problem) => Err(problem),
        None => Ok(format!("{} is connected", status.tunnel_id.as_str())),
    });
    vec![
        // A running tunnel may have been given its client with `--client`.
        if TunnelStatus::is_supervised(machine) { client.as_warning() } else { client },
        Check::of("tunnel key", key),
        Check::of("tunnel", connected),
    ]
}
