//! `probridge autostart`: installs and removes the services that the route needs.

use std::time::Duration;

use probridge::daemon::Client;
use probridge_config::StateDir;
use probridge_core::Problem;
use strum::VariantArray;

use crate::error::{file_problem, problem};
use crate::service::Service;
use crate::tunnel::{self, TunnelSettings, TunnelStatus};
use crate::{Action, Machine, Mode, Report, Route, Step};

const RESTART_DELAY: Duration = Duration::from_secs(10);

/// Starts what the route needs, now and at each login.
pub async fn on(machine: &Machine) -> Result<Report, Problem> {
    let route = Route::current(machine)?;
    let mut report = Report::new(Mode::Apply);
    if route.has_jobs() {
        report.changes.push(enable(machine, Service::Daemon, Mode::Apply).await);
    }
    if route.has_tunnel() || TunnelSettings::load(machine)?.is_some() {
        report.changes.push(match check_tunnel_can_run(machine) {
            Ok(()) => enable(machine, Service::Tunnel, Mode::Apply).await,
            Err(problem) => Step::failed(Service::Tunnel, problem),
        });
    }
    Ok(report)
}

/// Removes each service, and stops what is running however it was started.
pub async fn off(machine: &Machine, mode: Mode) -> Report {
    let mut report = Report::new(mode);
    for &service in Service::VARIANTS {
        report.changes.extend(disable(machine, service, mode).await);
    }
    report
}

/// Runs a service as launchd or systemd would: with its state folder and a log, and again after a
/// failure, for as long as it is installed.
pub async fn supervise(machine: &Machine, service: Service) -> Result<(), Problem> {
    let unit = service.on(machine);
    let log = unit.log_path();
    machine.state.create().map_err(problem)?;
    loop {
        let errors =
            probridge_core::files::private().write(true).create(true).truncate(true).open(&log);
        let status = tokio::process::Command::new(&machine.program)
            .args([service.into(), "run"])
            .env(StateDir::VARIABLE, machine.state.path())
            .stderr(errors.map_err(file_problem("write", &log))?)
            .status()
            .await;
        if status.map_err(file_problem("run", &machine.program))?.success() {
            return Ok(());
        }
        tokio::time::sleep(RESTART_DELAY).await;
        if !unit.is_installed() {
            return Ok(());
        }
    }
}

pub(crate) async fn enable(machine: &Machine, service: Service, mode: Mode) -> Step {
    let unit = service.on(machine);
    let take_over = async {
        let was_running = is_running(machine, service).await;
        let action = unit.enable()?;
        // An instance started by hand holds the lock that the service needs.
        if was_running && action == Action::Added {
            stop(machine, service).await?;
            unit.enable()?;
        }
        Ok(action)
    };
    step(machine, service, if mode == Mode::Apply { take_over.await } else { unit.plan() })
}

/// Stops a service however it was started, and removes it from login.
pub(crate) async fn disable(machine: &Machine, service: Service, mode: Mode) -> Vec<Step> {
    let unit = service.on(machine);
    let was_running = is_running(machine, service).await;
    // Stop it ourselves first, so that a send can finish. Windows would just kill the process.
    let stopped = if mode == Mode::Apply { stop(machine, service).await } else { Ok(()) };
    let mut steps = Vec::from_iter(match stopped {
        Ok(()) => was_running.then(|| Step::new(service, Action::Stopped, "")),
        Err(problem) => Some(Step::failed(service, problem)),
    });
    if unit.is_installed() {
        let removed = if mode == Mode::Apply { unit.disable() } else { Ok(Action::Removed) };
        steps.push(step(machine, service, removed));
    }
    steps
}

fn step(machine: &Machine, service: Service, outcome: Result<Action, Problem>) -> Step {
    match outcome {
        Ok(action) => Step::new(service, action, service.on(machine).path().display()),
        Err(problem) => Step::failed(service, problem),
    }
}

/// Checked now, since a service would fail silently at each login.
fn check_tunnel_can_run(machine: &Machine) -> Result<(), Problem> {
    TunnelSettings::require(machine)?.find_client(machine)?;
    tunnel::TunnelKey::load(machine).map(drop)
}

async fn is_running(machine: &Machine, service: Service) -> bool {
    match service {
        Service::Daemon => {
            matches!(Client::without_starting(machine.state.clone()).running().await, Ok(Some(_)))
        }
        Service::Tunnel => TunnelStatus::is_running(machine),
    }
}

async fn stop(machine: &Machine, service: Service) -> Result<(), Problem> {
    match service {
        Service::Daemon => Client::without_starting(machine.state.clone()).stop().await.map(drop),
        Service::Tunnel => tunnel::stop(machine).await.map(drop),
    }
}
