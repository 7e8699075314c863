//! `probridge doctor`: checks of all that the chosen route needs, each failure with its fix.

mod access;
mod check;
mod daemon;
mod error;
mod files;
mod hosts;
mod live;

use std::path::PathBuf;

use probridge_core::Connector;
use strum::VariantArray;

pub use check::{Check, CheckStatus, Diagnosis};
pub use error::Finding;
pub use live::live;

use crate::service::Service;
use crate::{Machine, Route, System, settings};

/// The project to check.
#[derive(Clone, Debug)]
pub struct Project {
    /// Its folder.
    pub folder: PathBuf,
    /// Whether an unusable folder is a failure. Otherwise it is a warning.
    pub is_required: bool,
}

/// Runs the checks. It changes no setting, but may start the daemon and open the app.
pub async fn diagnose(machine: &Machine, project: &Project) -> Diagnosis {
    // First, since starting the daemon resets the state folder's mode and would hide a bad one.
    let mut checks = vec![Check::of("permissions", files::permissions(machine))];
    let loaded = machine.config().and_then(|config| Ok((config, Route::current(machine)?)));
    let (config, route) = match loaded {
        Ok(loaded) => loaded,
        Err(problem) => {
            checks.push(Check::of("config", Err(problem)));
            return Diagnosis { checks };
        }
    };
    let path = machine.state.config_path();
    checks.push(Check::of("config", Ok(format!("{}, route {route}", path.display()))));

    let drives_app = route.has_jobs() && settings::drives_app(machine, &config);
    for &service in Service::VARIANTS {
        let is_needed = service == Service::Daemon && drives_app && machine.system == System::MacOs;
        if is_needed || service.on(machine).is_installed() {
            checks.push(Check::of("autostart", files::service(machine, service)));
        }
    }
    if route.has_jobs() {
        checks.extend(daemon::checks(machine, drives_app).await);
        checks.extend(hosts::checks(machine));
    }
    let workspace =
        Check::of("workspace", access::workspace(machine, route, &project.folder).await);
    checks.push(if project.is_required { workspace } else { workspace.as_warning() });
    match route.connector() {
        Connector::Builtin => {
            checks.extend(access::connector(machine));
            checks.extend(access::confinement(&config));
            checks.extend(access::tunnel(machine).await);
        }
        Connector::External => {
            checks
                .push(Check::of("connector", Err(Finding::ConnectorUnproven.into())).as_warning());
        }
        Connector::None => {}
    }
    Diagnosis { checks }
}
