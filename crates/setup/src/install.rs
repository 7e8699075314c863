//! `probridge setup` and `probridge tunnel setup`.

use probridge_config::{Config, DriverChoice, shown_name};
use probridge_core::{Connector, Problem, Target, WorkspaceRoot};
use strum::VariantArray;

use crate::hosts::{Change, Host};
use crate::service::Service;
use crate::tunnel::{TunnelKey, TunnelSettings};
use crate::uninstall::unregister;
use crate::{Action, Machine, Mode, Record, Report, Route, SetupError, Step, System};
use crate::{autostart, guide, settings};

/// What the person has chosen. Whatever is left out stays as it is.
#[derive(Clone, Debug)]
pub struct Choices {
    /// The route.
    pub route: Route,
    /// The hosts to register with. None means all that are installed.
    pub hosts: Vec<Host>,
    /// The driver.
    pub driver: Option<DriverChoice>,
    /// The connector's name in ChatGPT.
    pub connector_name: Option<String>,
    /// Whether to turn `read_reply` on.
    pub read_reply: bool,
    /// The project of a host that has none of its own.
    pub workspace: Option<WorkspaceRoot>,
}

/// Brings the config, the hosts and the services into line with `choices`.
pub async fn install(machine: &Machine, choices: &Choices, mode: Mode) -> Result<Report, Problem> {
    let route = choices.route;
    if !route.has_jobs() && !choices.hosts.is_empty() {
        return Err(SetupError::RouteHasNoJobs { flag: "--host" }.into());
    }
    let mut record = Record::load(&machine.state)?;
    // The config and the record differ after `tunnel setup`, or an edit by hand.
    let old_routes = [Some(Route::current(machine)?), record.route];
    let had = |part: fn(Route) -> bool| old_routes.into_iter().flatten().any(part);
    let mut report = Report::new(mode);
    let config = choose_config(machine, choices, &mut report.notes)?;
    report.changes = settings::save(machine, &config, mode)?;
    let action = if record.route == Some(route) { Action::Unchanged } else { Action::Updated };
    report.changes.insert(0, Step::new("route", action, route));

    record.route = Some(route);
    if !route.has_jobs() {
        record.hosts = unregister(machine, record.hosts, mode, &mut report);
        if had(Route::has_jobs) || Service::Daemon.on(machine).is_installed() {
            report.changes.extend(autostart::disable(machine, Service::Daemon, mode).await);
        }
    } else if !route.has_tunnel() && had(Route::has_tunnel) {
        report.changes.extend(autostart::disable(machine, Service::Tunnel, mode).await);
        if report.has_failed() {
            // Record the old route, so that the next run tries to stop the tunnel again.
            record.route = Some(Route::Builtin);
        }
    }
    if mode == Mode::Apply {
        record.save(&machine.state)?;
    }

    let is_wanted = |host: &Host| match &choices.hosts[..] {
        [] => route.has_jobs() && host.is_installed(machine),
        named => named.contains(host),
    };
    let hosts: Vec<_> = Host::VARIANTS.iter().copied().filter(is_wanted).collect();
    for &host in &hosts {
        let step = register(machine, host, choices, &mut record, mode);
        report.changes.push(step.unwrap_or_else(|problem| Step::failed(host, problem)));
    }
    if machine.system == System::MacOs && route.has_jobs() {
        report.changes.push(autostart::enable(machine, Service::Daemon, mode).await);
    }
    guide::after_install(machine, &config, choices, &hosts, &mut report);
    Ok(report)
}

/// Stores the tunnel and its key, and selects the built-in connector.
pub fn install_tunnel(
    machine: &Machine,
    tunnel: &TunnelSettings,
    key: &TunnelKey,
) -> Result<Report, Problem> {
    let mut config = machine.config()?;
    let mut report = Report::new(Mode::Apply);
    tunnel.save(machine, key)?;
    report.changes.push(Step::new("tunnel", Action::Updated, tunnel.id.as_str()));
    report.changes.push(Step::new(
        "tunnel key",
        Action::Updated,
        format!("in {}", TunnelKey::STORE),
    ));
    select_connector(machine, &mut config.settings.target, Connector::Builtin)?;
    report.changes.extend(settings::save(machine, &config, Mode::Apply)?);
    guide::after_tunnel_setup(machine, &config, &mut report);
    Ok(report)
}

fn choose_config(
    machine: &Machine,
    choices: &Choices,
    notes: &mut Vec<String>,
) -> Result<Config, Problem> {
    let mut config = machine.config()?;
    let target = &mut config.settings.target;
    select_connector(machine, target, choices.route.connector())?;
    if let Some(name) = &choices.connector_name {
        target.connector_name = Some(shown_name(name).ok_or(SetupError::ConnectorNameInvalid)?);
    }
    target.read_reply |= choices.read_reply;
    config.driver = choices.driver.unwrap_or(config.driver);
    if !choices.route.has_jobs() {
        return Ok(config);
    }
    if config.driver == DriverChoice::Auto && !machine.system.has_native_driver() {
        config.driver = DriverChoice::Manual;
        notes.push(guide::NO_NATIVE_DRIVER.into());
    }
    Ok(config)
}

/// Also clears the old connector's name, or jobs would still be sent to that connector.
fn select_connector(
    machine: &Machine,
    target: &mut Target,
    connector: Connector,
) -> Result<(), Problem> {
    if target.connector != connector && Record::load(&machine.state)?.route.is_some() {
        target.connector_name = None;
    }
    target.connector = connector;
    Ok(())
}

fn register(
    machine: &Machine,
    host: Host,
    choices: &Choices,
    record: &mut Record,
    mode: Mode,
) -> Result<Step, Problem> {
    let change = Change::register(host, machine, choices.workspace.as_ref())?;
    // Recorded first, so that an entry never exists that `uninstall` does not know of.
    if mode == Mode::Apply && !record.hosts.iter().any(|known| known.path == change.path()) {
        record.hosts.push(change.registration());
        record.save(&machine.state)?;
    }
    change.step(mode)
}
