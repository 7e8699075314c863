//! Whether each host's entry would start this binary, with this state folder, and wait long enough.

use std::path::Path;

use probridge_core::{Problem, RootRules};
use strum::VariantArray;

use super::{Check, Finding};
use crate::error::problem;
use crate::hosts::{Entry, Host};
use crate::{Machine, Record, expand_home};

/// What `probridge mcp` waits with no `--max-wait`.
const DEFAULT_WAIT_SECONDS: f64 = 45.0;

pub fn checks(machine: &Machine) -> Vec<Check> {
    let record = Record::load(&machine.state).unwrap_or_default();
    let mut checks = Vec::new();
    for &host in Host::VARIANTS {
        let recorded = record.hosts.iter().rev().find(|known| known.host == host);
        let found = match (Entry::find(host, machine), recorded) {
            (Ok(Some(entry)), _) => Ok(entry),
            // Set-up may have run with other variables, such as CODEX_HOME.
            (Ok(None), Some(known)) => Entry::in_file(host, &known.path)
                .and_then(|entry| entry.ok_or_else(|| stale(host, &known.path, "is gone"))),
            (Err(problem), Some(_)) => Err(problem),
            // The user may not want it there, so this only warns.
            (unregistered, None) => {
                let problem = unregistered
                    .err()
                    .unwrap_or_else(|| Finding::HostNotRegistered { host }.into());
                checks.extend(
                    host.is_installed(machine).then(|| Check::of(host, Err(problem)).as_warning()),
                );
                continue;
            }
        };
        let checked = found.and_then(|entry| check(machine, host, &entry).map(|()| entry));
        checks.push(match checked {
            // Such an entry works, but wastes the user's tokens.
            Ok(entry) if entry.uses_code_mode() => {
                let fault = "lacks `omit_tools_from`, so a wait costs a model request every 10 s";
                Check::of(host, Err(stale(host, entry.path(), fault))).as_warning()
            }
            checked => Check::of(host, checked.map(|entry| entry.path().display().to_string())),
        });
    }
    if checks.is_empty() {
        // The command line needs no host.
        checks.push(Check::of("hosts", Err(Finding::NoHostEntry.into())).as_warning());
    }
    checks
}

fn check(machine: &Machine, host: Host, entry: &Entry) -> Result<(), Problem> {
    let path = entry.path();
    let wait = entry.option("--max-wait").map_or(Ok(DEFAULT_WAIT_SECONDS), str::parse);
    let limit = entry.call_limit_seconds().unwrap_or(f64::INFINITY);
    let command = entry.command();
    // A hand-written entry may give a bare name, which the host looks up on PATH.
    let program = command.first().map(|word| machine.find(word).unwrap_or_else(|| word.into()));

    if entry.is_disabled() {
        return Err(Finding::HostEntryDisabled { host, path: path.into() }.into());
    } else if !program.is_some_and(|program| machine.is_program(&program))
        || !command.contains(&"mcp")
    {
        return Err(stale(host, path, "does not run `mcp` of this binary"));
    } else if !entry.serves(machine) {
        return Err(stale(host, path, "uses another state folder"));
    } else if !wait.is_ok_and(|wait| wait < limit) {
        return Err(stale(host, path, "has a `--max-wait` that the host's timeout cuts short"));
    }
    match entry.option("--workspace").map(|folder| expand_home(folder.as_ref())) {
        None if host == Host::ClaudeDesktop => return Err(Finding::HostHasNoWorkspace.into()),
        Some(folder) if folder.is_absolute() => {
            let rules = RootRules::with_home(Some(&machine.home), machine.state.path());
            rules.check(&folder).map_err(problem)?;
        }
        _ => {}
    }
    Ok(())
}

fn stale(host: Host, path: &Path, fault: &'static str) -> Problem {
    Finding::HostEntryStale { host, path: path.into(), fault }.into()
}
