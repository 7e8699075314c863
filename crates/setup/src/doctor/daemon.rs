//! The daemon, its driver, and the app. The daemon is asked, since the Accessibility grant is its own.

use probridge::daemon::{Client, Launcher};
use probridge_core::Problem;
use probridge_core::driver::{Delivery, DriverError};
use serde_json::Value;

use super::Check;
use crate::{Machine, System, guide};

pub fn client(machine: &Machine) -> Client {
    Client::new(machine.state.clone(), Launcher::program(&machine.program))
}

/// A window driver that is not the app's is the browser's.
pub async fn checks(machine: &Machine, drives_app: bool) -> Vec<Check> {
    let client = client(machine);
    // The first call starts the daemon.
    let driver = client.driver_status().await;
    let mut checks = match (client.running().await, &driver) {
        (Ok(Some(hello)), _) => {
            let found = format!("version {}, pid {}", hello.build.version, hello.pid);
            vec![Check::of("daemon", Ok(found))]
        }
        (_, Err(problem)) => return vec![Check::of("daemon", Err(problem.clone()))],
        (_, Ok(_)) => Vec::new(),
    };
    let driver = driver.and_then(|driver| driver.problem.clone().map_or(Ok(driver), Err));
    let has_window = driver.as_ref().is_ok_and(|driver| driver.delivery == Delivery::Window);
    checks.push(Check::of("driver", driver.map(|driver| driver.name)));
    if has_window {
        let read = client.inspect().await.and_then(|report| check_inspection(&report));
        if drives_app {
            checks.extend(window(machine, read));
        } else {
            let found = read.map(|()| "ChatGPT's page can be read; `--ui` tries each step".into());
            checks.push(Check::of("browser", found));
        }
    }
    checks
}

/// `inspect` succeeds even on an unknown layout, so its findings are checked here.
fn check_inspection(report: &Value) -> Result<(), Problem> {
    let captures = || report["captures"].as_array().into_iter().flatten();
    // A later capture may be of an old failure.
    let findings = || captures().take(2).map(|capture| &capture["findings"]);
    let shows = |code: &str| findings().any(|found| found["insteadOfApp"] == code);
    if shows("signed_out") {
        Err(Problem::of(&DriverError::SignedOut))
    } else if shows("challenge") {
        Err(Problem::of(&DriverError::Challenge))
    } else if findings().any(|found| found["main"]["composer"].is_string()) {
        Ok(())
    } else {
        Err(Problem::of(&DriverError::UnknownLayout {
            sought: "a chat's composer".into(),
            seen: "none".into(),
        }))
    }
}

/// Reading the app's tree takes both the grant and the app.
fn window(machine: &Machine, read: Result<(), Problem>) -> Vec<Check> {
    match read {
        Ok(()) => vec![
            Check::of("accessibility", Ok("granted to the daemon".into())),
            Check::of("app", Ok("its window can be read; `--ui` tries each step".into())),
        ],
        Err(mut problem) if problem.code == "permission_missing" => {
            if machine.system == System::MacOs {
                problem.message =
                    format!("The daemon has no grant. {}", guide::accessibility(machine));
            }
            vec![Check::of("accessibility", Err(problem))]
        }
        Err(problem) => vec![Check::of("app", Err(problem))],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_that_is_signed_out_or_strange_does_not_pass() {
        let trees = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/chatgpt-trees");
        let reports = std::fs::read_dir(trees)
            .unwrap()
            .map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
        let mut report = reports
            .filter_map(|bytes| serde_json::from_slice(&bytes).ok())
            .find(|report| check_inspection(report).is_ok())
            .unwrap();
        report["captures"].as_array_mut().unwrap().truncate(1);
        report["captures"][0]["findings"]["main"] = Value::Null;
        assert_eq!(check_inspection(&report).unwrap_err().code, "unknown_layout");
        report["captures"][0]["findings"]["insteadOfApp"] = "signed_out".into();
        assert_eq!(check_inspection(&report).unwrap_err().code, "signed_out");
    }

    #[test]
    fn a_missing_grant_names_the_binary_and_how_to_renew_it() {
        let machine = Machine { system: System::MacOs, ..Machine::current().unwrap() };
        let failing = |error: DriverError| window(&machine, Err(Problem::of(&error))).remove(0);
        let check = failing(DriverError::PermissionMissing { fix: String::new() });
        assert_eq!(check.name, "accessibility");
        assert!(check.message.contains(machine.program.to_str().unwrap()));
        assert!(check.message.contains("upgrade"));
        assert_eq!(failing(DriverError::AppMissing { detail: String::new() }).name, "app");
    }
}
