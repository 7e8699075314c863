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
    let left = unregister(machine, places(machine, &record), mode, &mut report);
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
    places: Vec<Registration>,
    mode: Mode,
    report: &mut Report,
) -> Vec<Registration> {
    let is_ours = |place: &&Registration| {
        let entry = Entry::in_file(place.host, &place.path).ok().flatten();
        entry.is_none_or(|entry| entry.serves(machine))
    };
    let mut left = Vec::new();
    for place in places.iter().filter(is_ours) {
        match Change::unregister(place).and_then(|change| change.step(mode)) {
            Ok(step) if step.action == Action::Unchanged => {}
            Ok(step) => report.changes.push(step),
            Err(_) if !may_name_us(place) => {}
            Err(problem) => {
                report.changes.push(Step::failed(place.host, problem));
                left.push(place.clone());
            }
        }
    }
    if mode == Mode::Apply {
        places.iter().rev().for_each(Registration::remove_made_folders);
    }
    left
}

/// The recorded configs, then each other one that a host would read.
fn places(machine: &Machine, record: &Record) -> Vec<Registration> {
    let mut places = record.hosts.clone();
    for &host in Host::VARIANTS {
        for path in host.config_paths(machine) {
            if !places.iter().any(|known| known.path == path) {
                places.push(Registration {
                    host,
                    path,
                    made_folder: None,
                    made_file: false,
                    made_section: false,
                });
            }
        }
    }
    places
}

/// A broken config that does not mention ProBridge is none of our business.
fn may_name_us(registration: &Registration) -> bool {
    let path = &registration.path;
    let names_us = |bytes: Vec<u8>| probridge_core::text::decode(&bytes).contains(SERVER_NAME);
    path.is_file() && std::fs::read(path).map_or(true, names_us)
}
