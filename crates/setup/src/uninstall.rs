//! `probridge uninstall`.

use probridge_core::Problem;
use strum::VariantArray;

use crate::hosts::{Change, Entry, Host, Registration, SERVER_NAME};
use crate::tunnel::{TunnelKey, TunnelSettings};
use crate::{Action, Machine, Mode, Record, Report, Step, autostart, guide};

/// Takes back what set-up added. The config, the jobs and the undo data stay.
pub async fn uninstall(machine: &Machine, mode: Mode) -> Result<Report, Problem> {
    // A damaged record must not stand in the way: the usual places are searched in any case.
    let record = Record::load(&machine.state).unwrap_or_default();
    let mut report = Report::new(mode);
    let left = unregister(machine, config_locations(machine, &record), mode, &mut report);
    report.changes.extend(autostart::off(machine, mode).await.changes);

    let tunnel = TunnelSettings::load(machine);
    let forgotten = match mode {
        Mode::Apply => TunnelSettings::forget(machine),
        Mode::DryRun => Ok(!matches!(tunnel, Ok(None))),
    };
    report.changes.extend(match forgotten {
        Ok(false) => None,
        Ok(true) => {
            Some(Step::new("tunnel key", Action::Removed, format!("from {}", TunnelKey::STORE)))
        }
        Err(problem) => Some(Step::failed("tunnel key", problem)),
    });
    if mode == Mode::Apply {
        Record { route: None, hosts: left }.save(&machine.state)?;
    }
    guide::after_uninstall(machine, tunnel.ok().flatten().as_ref(), &mut report);
    Ok(report)
}

/// Takes this state folder's entries out of these configs, and gives those where that failed.
pub(crate) fn unregister(
    machine: &Machine,
    configs: Vec<Registration>,
    mode: Mode,
    report: &mut Report,
) -> Vec<Registration> {
    let is_ours = |config: &&Registration| {
        let entry = Entry::in_file(config.host, &config.path).ok().flatten();
        entry.is_none_or(|entry| entry.serves(machine))
    };
    let mut left = Vec::new();
    for config in configs.iter().filter(is_ours) {
        match Change::unregister(config).and_then(|change| change.step(mode)) {
            Ok(step) if step.action == Action::Unchanged => {}
            Ok(step) => report.changes.push(step),
            Err(_) if !may_mention_server(config) => {}
            Err(problem) => {
                report.changes.push(Step::failed(config.host, problem));
                left.push(config.clone());
            }
        }
    }
    if mode == Mode::Apply {
        configs.iter().rev().for_each(Registration::remove_made_folders);
    }
    left
}

/// The recorded configs, then each other one that a host would read.
fn config_locations(machine: &Machine, record: &Record) -> Vec<Registration> {
    let mut configs = record.hosts.clone();
    for &host in Host::VARIANTS {
        for path in host.config_paths(machine) {
            if !configs.iter().any(|known| known.path == path) {
                configs.push(Registration {
                    host,
                    path,
                    made_folder: None,
                    made_file: false,
                    made_section: false,
                });
            }
        }
    }
    configs
}

/// A broken config is reported only if it may hold our entry.
fn may_mention_server(registration: &Registration) -> bool {
    let path = &registration.path;
    let mentions_server =
        |bytes: Vec<u8>| probridge_core::text::decode(&bytes).contains(SERVER_NAME);
    path.is_file() && std::fs::read(path).map_or(true, mentions_server)
}
