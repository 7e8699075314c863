//! What a new user gets, and what an existing one keeps.

use serde_json::Value;

use crate::user::User;

const CONFIG: &str = ".chatgpt-pro-subagent/config.toml";

fn route_of_plain_setup(user: &User) -> Value {
    user.ok(&["setup", "--yes"])["changes"][0]["detail"].clone()
}

#[test]
fn the_first_job_reports_with_nothing_else_installed() {
    let user = User::new();
    let report = user.ok(&["setup", "--yes"]);
    assert!(report["notes"].to_string().contains("--route builtin"), "{report}");
    assert!(!report.to_string().contains("LocalAnt"), "{report}");

    let job = user.ok(&["ask", "Quote this.", "--file", "README.md", "--no-wait"]);
    let id = job["jobId"].as_str().unwrap();
    assert!(user.ok(&["next"])["message"].as_str().unwrap().contains("Hello from the project."));
    assert!(user.pipe(&["reply", id], b"It says hello.").status.success());
    assert_eq!(user.ok(&["show", id])["report"], "It says hello.");
}

#[test]
fn trying_other_commands_first_is_still_a_first_run() {
    let user = User::new();
    user.ok(&["allow", "."]);
    user.json(&["doctor"]);
    assert_eq!(route_of_plain_setup(&user), "none");
}

#[test]
fn the_browser_driver_is_set_up_and_doctor_says_that_debugging_is_off() {
    let user = User::new();
    user.write("profile/Local State", "{}");
    user.write(CONFIG, "browser_profile = '~/profile'\n");
    user.ok(&["setup", "--yes", "--driver", "browser"]);
    assert_eq!(
        user.read(CONFIG),
        "browser_profile = '~/profile'\ndriver = \"browser\"\nconnector = \"none\"\n"
    );
    let diagnosis = user.fails(&["doctor"]);
    let checks = diagnosis["checks"].as_array().unwrap();
    let failed: Vec<_> = checks
        .iter()
        .filter(|check| check["verdict"] == "failed")
        .map(|check| [&check["name"], &check["code"]])
        .collect();
    assert_eq!(failed, [["browser", "browser_off"]]);
}

#[test]
fn an_existing_config_keeps_its_meaning() {
    for (config, route) in [
        ("# only a comment\n", "none"),
        ("driver = 'manual'\n", "external"),
        ("\u{feff}Connector_Name = 'LocalAnt'\r\n", "external"),
        ("connector = 'external'\n", "external"),
        ("connector = 'builtin'\n", "builtin"),
    ] {
        let user = User::new();
        user.write(CONFIG, config);
        assert_eq!(route_of_plain_setup(&user), route, "{config}");
        assert_eq!(route_of_plain_setup(&user), route, "{config}");
    }
    // On macOS this route needs no config at all, so only set-up's record shows it.
    let user = User::new();
    user.ok(&["setup", "--yes", "--route", "external"]);
    std::fs::remove_file(user.home.join(CONFIG)).unwrap();
    assert_eq!(route_of_plain_setup(&user), "external");
}

#[test]
fn each_connector_s_steps_add_the_plugin_and_then_set_its_permission() {
    for route in ["builtin", "connector-only", "external"] {
        let steps = User::new().ok(&["setup", "--dry-run", "--route", route])["next"].to_string();
        let position = |words| steps.find(words).unwrap_or_else(|| panic!("{steps}"));
        assert!(position("Add custom MCP server") < position("Allow all actions"));
    }
}
