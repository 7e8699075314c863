//! The whole of `setup` where it differs from Linux, which the command's own tests cover.

use probridge_config::DriverChoice;
use probridge_setup::hosts::Host;
use probridge_setup::service::Service;
use probridge_setup::{Choices, Mode, Report, Route, System, install, uninstall};

use crate::Scratch;

fn choices(route: Route) -> Choices {
    let hosts = if route.has_jobs() { vec![Host::Codex] } else { Vec::new() };
    Choices { route, hosts, driver: None, connector_name: None, read_reply: false, workspace: None }
}

async fn set_up(scratch: &Scratch, choices: &Choices) -> (Report, DriverChoice) {
    let report = install(&scratch.machine, choices, Mode::Apply).await.unwrap();
    assert!(!report.has_failed(), "{report}");
    (report, scratch.machine.config().unwrap().driver)
}

#[tokio::test]
async fn on_macos_the_daemon_goes_under_launchd_and_the_grant_is_explained() {
    let scratch = Scratch::with_manager(System::MacOs);
    let daemon = Service::Daemon.on(&scratch.machine);
    set_up(&scratch, &choices(Route::ConnectorOnly)).await;
    install(&scratch.machine, &choices(Route::External), Mode::DryRun).await.unwrap();
    assert!(!daemon.is_installed());

    let (report, driver) = set_up(&scratch, &choices(Route::External)).await;
    assert_eq!(driver, DriverChoice::Auto);
    assert!(daemon.is_healthy().unwrap());
    let grant = report.next.iter().find(|step| step.contains("Accessibility")).unwrap();
    assert!(grant.contains("/opt/bin/probridge") && grant.contains("upgrade"), "{grant}");
    assert!(!set_up(&scratch, &choices(Route::External)).await.0.has_changes());

    assert!(!uninstall(&scratch.machine, Mode::Apply).await.unwrap().has_failed());
    assert!(!daemon.is_installed());
}

#[tokio::test]
async fn with_no_connector_the_app_is_driven_and_its_reply_is_read_only_on_request() {
    let scratch = Scratch::with_manager(System::MacOs);
    for read_reply in [false, true] {
        let (report, driver) =
            set_up(&scratch, &Choices { read_reply, ..choices(Route::None) }).await;
        assert_eq!(driver, DriverChoice::Auto);
        assert_eq!(scratch.machine.config().unwrap().settings.target.read_reply, read_reply);
        assert_eq!(report.to_string().contains("probridge reply"), !read_reply);
    }
}

#[tokio::test]
async fn the_browser_driver_gets_the_app_s_warning_and_its_own_steps_on_each_system() {
    let (for_app, _) = set_up(&Scratch::with_manager(System::MacOs), &choices(Route::None)).await;
    assert!(for_app.notes[0].contains("OpenAI's terms"));
    for system in [System::MacOs, System::Linux, System::Windows] {
        let scratch = Scratch::with_manager(system);
        set_up(&scratch, &Choices { driver: Some(DriverChoice::Browser), ..choices(Route::None) })
            .await;
        let (report, driver) = set_up(&scratch, &choices(Route::Builtin)).await;
        assert_eq!((driver, &report.notes[0]), (DriverChoice::Browser, &for_app.notes[0]));
        let steps = report.next.join("\n");
        for words in ["144", "sign in", "chrome://inspect/#remote-debugging", "Press Allow"] {
            assert!(steps.contains(words), "{steps}");
        }
        assert!(!steps.contains("Accessibility") && !steps.contains("desktop app"), "{steps}");
    }
}

#[tokio::test]
async fn on_windows_the_manual_driver_is_selected_and_no_task_is_made() {
    let scratch = Scratch::with_manager(System::Windows);
    let (report, driver) = set_up(&scratch, &choices(Route::Builtin)).await;
    assert_eq!(driver, DriverChoice::Manual);
    assert!(report.notes[0].contains("manual driver"));
    assert!(!Service::Daemon.on(&scratch.machine).is_installed());
}
