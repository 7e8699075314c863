use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use probridge_testkit::Instructions;
use serde_json::Value;

use crate::user::{User, wait_for};

fn checks<'a>(diagnosis: &'a Value, verdict: &str, field: &str) -> Vec<&'a str> {
    let all = diagnosis["checks"].as_array().unwrap().iter();
    all.filter(|check| check["verdict"] == verdict)
        .map(|check| check[field].as_str().unwrap())
        .collect()
}

fn failures(user: &User, flags: &[&str]) -> String {
    let (is_healthy, diagnosis) = user.json(&[&["doctor"], flags].concat());
    let codes = checks(&diagnosis, "failed", "code");
    assert_eq!(is_healthy, codes.is_empty());
    codes.join(" ")
}

#[test]
fn a_new_user_is_led_from_each_failure_to_a_healthy_bridge() {
    let user = User::new();
    assert_eq!(failures(&user, &[]), "unsupported_platform");
    user.ok(&["setup", "--yes", "--host", "codex"]);
    let diagnosis = user.ok(&["doctor"]);
    assert_eq!(
        checks(&diagnosis, "ok", "name"),
        ["permissions", "config", "daemon", "driver", "codex", "workspace"]
    );
    assert!(checks(&diagnosis, "warning", "code").is_empty());
    user.ok(&["setup", "--yes", "--route", "external"]);
    assert_eq!(checks(&user.ok(&["doctor"]), "warning", "code"), ["connector_unproven"]);
    assert_eq!(failures(&user, &["--workspace=~/src/app"]), "");
    assert_eq!(failures(&user, &["--workspace", "../.."]), "workspace_too_broad");
    assert!(user.command(&["doctor"]).current_dir(&user.home).output().unwrap().status.success());

    user.ok(&["setup", "--yes", "--route", "builtin"]);
    assert_eq!(failures(&user, &[]), "no_projects tunnel_not_set_up");
    assert_eq!(
        failures(&user, &["--live"]),
        "workspace_not_allowed no_projects tunnel_not_set_up live_test_skipped"
    );
    assert_eq!(user.ok(&["jobs"])["jobs"], serde_json::json!([]));
}

#[test]
fn a_tunnel_that_runs_with_earlier_settings_is_not_called_connected() {
    let user = User::with_tunnel();
    let _running = user.run_tunnel(&[]);
    user.tunnel_when(|status| status["state"] == "connected");
    let settings = ".chatgpt-pro-subagent/tunnel/settings.json";
    user.write(settings, &user.read(settings));
    user.tunnel_when(|status| status["state"] == "outdated");
}

#[test]
fn a_host_that_set_up_failed_on_is_named() {
    let user = User::new();
    user.write(".cursor/mcp.json", "{ bad");
    user.json(&["setup", "--yes"]);
    assert!(checks(&user.ok(&["doctor"]), "warning", "name").contains(&"cursor"));
}

#[test]
fn a_new_route_drops_the_old_connectors_name_and_keeps_the_users_wait() {
    let user = User::new();
    user.ok(&[
        "setup",
        "--yes",
        "--host",
        "codex",
        "--route",
        "external",
        "--connector-name",
        "LocalAnt",
    ]);
    let codex = ".codex/config.toml";
    let tuned = user.read(codex).replace("1500", "100").replace("1560", "7200");
    user.write(codex, &tuned);
    user.ok(&["setup", "--yes", "--route", "builtin"]);
    assert!(!user.read(".chatgpt-pro-subagent/config.toml").contains("LocalAnt"));

    let other_state = user.home.join("other");
    assert!(
        user.command(&["uninstall", "--yes"])
            .env("PROBRIDGE_HOME", other_state)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(user.read(codex), tuned);
}

#[test]
fn the_connector_alone_needs_a_tunnel_and_no_daemon_or_host() {
    let user = User::with_tunnel();
    user.ok(&["setup", "--yes", "--route", "connector-only"]);
    assert_eq!(failures(&user, &[]), "tunnel_not_running");
    user.ok(&["autostart", "on"]);
    let _running = user.run_tunnel(&[]);
    user.tunnel_when(|status| status["state"] == "connected");
    assert_eq!(
        checks(&user.ok(&["doctor"]), "ok", "name"),
        [
            "permissions",
            "config",
            "autostart",
            "workspace",
            "connector",
            "tunnel client",
            "tunnel key",
            "tunnel"
        ]
    );
    assert!(user.json(&["daemon", "status"]).1["pid"].is_null());

    let unit = ".config/systemd/user/probridge-tunnel.service";
    user.write(unit, &user.read(unit).replace("ExecStart=\"", "ExecStart=\"/moved"));
    std::fs::set_permissions(user.state.join("tunnel/key"), PermissionsExt::from_mode(0o644))
        .unwrap();
    std::fs::remove_file(user.home.join("bin/git")).unwrap();
    let config = ".chatgpt-pro-subagent/config.toml";
    user.write(config, &format!("{}run = true\n", user.read(config)));
    assert_eq!(
        failures(&user, &[]),
        "permissions_too_open autostart_stale git_not_on_path scripts_cannot_run"
    );
}

#[test]
fn each_way_of_breaking_a_host_s_entry_is_found() {
    let user = User::new();
    user.ok(&["setup", "--yes", "--host", "codex"]);
    let good = user.read(".codex/config.toml");
    for (text, code) in [
        (good.replace("command = \"", "command = \"/moved"), "host_entry_stale"),
        (good.replace("tool_timeout_sec = 1560", ""), "host_entry_stale"),
        (format!("{good}env = {{ PROBRIDGE_HOME = \"/other\" }}\n"), "host_entry_stale"),
        (good.replace("\"mcp\",", "'mcp', '--workspace', '~/gone',"), "workspace_missing"),
        (String::new(), "host_entry_stale"),
        (format!("{good}enabled = false\n"), "host_entry_disabled"),
        (format!("{good}[\n"), "host_config_invalid"),
    ] {
        user.write(".codex/config.toml", &text);
        assert_eq!(failures(&user, &[]), code, "{text}");
        if code == "host_entry_stale" {
            user.ok(&["setup", "--yes", "--host", "codex"]);
            assert_eq!(failures(&user, &[]), "", "the fix that it names did not work");
        }
    }
    user.write(".codex/config.toml", &good.replace("omit_tools_from", "# omit_tools_from"));
    assert_eq!(checks(&user.ok(&["doctor"]), "warning", "code"), ["host_entry_stale"]);
    user.write(".codex/config.toml", &good);
    user.ok(&["setup", "--yes", "--host", "claude-desktop"]);
    assert_eq!(failures(&user, &[]), "host_has_no_workspace");
    user.ok(&["setup", "--yes", "--host", "claude-desktop", "--workspace=~/src/app"]);
    assert_eq!(failures(&user, &[]), "");
    user.write(".chatgpt-pro-subagent/config.toml", "drivr = \"manual\"\n");
    assert_eq!(failures(&user, &[]), "invalid_config");
}

#[test]
fn the_live_test_passes_only_on_the_report_that_it_asked_for() {
    let user = User::new();
    user.ok(&["setup", "--yes", "--host", "codex", "--route", "external"]);
    for (status, repeats_the_word, passes) in
        [("completed", true, true), ("completed", false, false), ("failed", true, false)]
    {
        let mut doctor = user.command(&["doctor", "--live"]);
        let doctor = doctor.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let next =
            wait_for(|| Some(user.json(&["next"]).1).filter(|next| next["jobId"].is_string()));
        let message = next["message"].as_str().unwrap();
        let word = message.split_whitespace().find(|word| word.starts_with("check-")).unwrap();
        Instructions::read(message)
            .write_report(status, if repeats_the_word { word } else { "Done." });

        let output = doctor.wait_with_output().unwrap();
        assert_eq!(output.status.success(), passes, "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("spends one ChatGPT message"));
    }
}
