use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::tunnel_client::{GOOD_KEY, NEVER_READY, request};
use crate::user::{Running, TUNNEL_ID, User, steps, wait_for};

const SETUP: [&str; 4] = ["tunnel", "setup", "--id", TUNNEL_ID];

fn is_connected(status: &Value) -> bool {
    status["state"] == "connected"
}

/// A process's `cmdline` or `environ`. Empty once it has ended.
fn proc_file(pid: &Value, name: &str) -> String {
    std::fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default()
}

fn signal(name: &str, pid: &Value) {
    assert!(
        Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap().success()
    );
}

#[test]
fn the_key_is_stored_privately_however_it_was_piped() {
    let user = User::new();
    let utf16 =
        format!("\u{feff}{GOOD_KEY}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in [GOOD_KEY.into(), format!("\u{feff}{GOOD_KEY}\r\n\r\n").into_bytes(), utf16] {
        let output = user.pipe(&SETUP, &input);
        assert!(output.status.success() && !format!("{output:?}").contains(GOOD_KEY), "{output:?}");
        let key = user.state.join("tunnel/key");
        assert_eq!(user.files_holding(GOOD_KEY), [key.as_path()]);
        assert_eq!(user.read(&key), GOOD_KEY);
        assert_eq!(key.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert_eq!(user.read(user.state.join("config.toml")), "connector = \"builtin\"\n");
}

#[test]
fn an_id_with_a_namespace_is_stored_and_connects() {
    let user = User::with_tunnel();
    let id = TUNNEL_ID.replace('_', "_ab12_");
    assert!(user.pipe(&["tunnel", "setup", "--id", &id], GOOD_KEY.as_bytes()).status.success());
    let _running = user.run_tunnel(&[]);
    assert_eq!(user.tunnel_when(|status| status["state"] == "connected")["tunnelId"], id);
}

#[test]
fn a_bad_id_or_key_changes_nothing_and_is_not_repeated() {
    let user = User::with_tunnel();
    let before = user.files();
    for (id, key, code) in [
        (GOOD_KEY, GOOD_KEY, "tunnel_id_invalid"),
        ("tunnel_abc", GOOD_KEY, "tunnel_id_invalid"),
        ("tunnel_ab12_", GOOD_KEY, "tunnel_id_invalid"),
        (&TUNNEL_ID.replace('_', "__"), GOOD_KEY, "tunnel_id_invalid"),
        (&TUNNEL_ID.replace('_', "_a b_"), GOOD_KEY, "tunnel_id_invalid"),
        (TUNNEL_ID, "", "tunnel_key_invalid"),
        (TUNNEL_ID, &format!("KEY={GOOD_KEY}"), "tunnel_key_invalid"),
    ] {
        let said = format!("{:?}", user.pipe(&["tunnel", "setup", "--id", id], key.as_bytes()));
        assert!(said.contains(code) && !said.contains(GOOD_KEY), "{said}");
    }
    assert_eq!(user.files(), before);
}

#[test]
fn a_missing_or_wrong_client_is_an_error_that_says_what_to_get() {
    let user = User::new();
    assert_eq!(user.fails(&["tunnel", "run"])["error"]["code"], "tunnel_not_set_up");
    user.pipe(&SETUP, GOOD_KEY.as_bytes());
    for args in [&["tunnel", "run"][..], &["tunnel", "run", "--client", "README.md"]] {
        let error = &user.fails(args)["error"];
        assert_eq!(error["code"], "tunnel_client_missing");
        assert!(error["message"].as_str().unwrap().contains("github.com/openai/tunnel-client"));
    }
    let error = &user.fails(&["tunnel", "run", "--client", "../../bin/systemctl"])["error"];
    assert_eq!(error["code"], "tunnel_client_failed");
    assert!(error["message"].as_str().unwrap().contains("Unknown command verb."), "{error}");
    assert_eq!(user.files_holding(GOOD_KEY).len(), 1);
}

#[test]
fn a_call_reaches_the_project_through_the_tunnel_only_and_no_secret_leaks() {
    let user = User::with_tunnel();
    let mut running = user.run_tunnel(&[]);
    let status = user.tunnel_when(is_connected);

    let arguments = json!({ "workspace": user.project, "path": "README.md" });
    let params = json!({ "name": "read_file", "arguments": arguments });
    let call =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string();
    let forward = format!("{}/forward", user.read(user.state.join("tunnel/health-url")));
    let (code, answer) = request(&forward, "", Some(&call)).unwrap();
    assert!(code == 200 && answer.contains("Hello from the project."), "{code} {answer}");
    let (code, _) = request(status["connectorUrl"].as_str().unwrap(), "", Some(&call)).unwrap();
    assert!(matches!(code, 401 | 403), "{code}");

    let environment = proc_file(&status["clientPid"], "environ");
    let names: Vec<_> =
        environment.split_terminator('\0').filter_map(|pair| pair.split('=').next()).collect();
    assert_eq!(names, ["HOME", "HTTPS_PROXY"]);
    for pid in [&status["pid"], &status["clientPid"]] {
        assert!(!(proc_file(pid, "cmdline") + &proc_file(pid, "environ")).contains(GOOD_KEY));
    }
    wait_for(|| user.read("run.log").contains("Connected.").then_some(()));
    assert_eq!(user.files_holding(GOOD_KEY), [user.state.join("tunnel/key")]);
    let log = user.read(status["log"].as_str().unwrap());
    assert!(log.matches("[redacted]").count() == 2 && !log.contains('\x1b'), "{log}");

    assert_eq!(user.fails(&["tunnel", "run"])["error"]["code"], "tunnel_already_running");
    user.ok(&["tunnel", "status"]);
    signal("TERM", &status["pid"]);
    assert!(running.has_ended_well());
    assert_eq!(proc_file(&status["clientPid"], "cmdline"), "");
    assert_eq!(user.fails(&["tunnel", "status"])["state"], "stopped");
}

#[test]
fn a_client_that_dies_is_started_again_after_growing_delays() {
    let user = User::with_tunnel();
    let mut running = user.run_tunnel(&[]);
    for restarts in 0..2 {
        let status =
            user.tunnel_when(|status| is_connected(status) && status["restarts"] == restarts);
        signal("KILL", &status["clientPid"]);
    }
    user.tunnel_when(|status| is_connected(status) && status["restarts"] == 2);
    let log = user.read("run.log");
    assert!(log.contains("again in 1 s") && log.contains("again in 2 s"), "{log}");
    assert_eq!(user.ok(&["tunnel", "stop"])["stopped"], true);
    assert!(running.has_ended_well());
    assert_eq!(user.ok(&["tunnel", "stop"])["stopped"], false);
}

#[test]
fn a_client_that_stays_unready_is_replaced() {
    let user = User::with_tunnel();
    let marker = user.write(NEVER_READY, "");
    let _running = user.run_tunnel(&["--ready-timeout", "8"]);
    let says_why =
        |text: &Value| text.as_str().is_some_and(|text| text.contains("discovery pending"));
    let stuck = user.tunnel_when(|status| says_why(&status["problem"]["message"]));
    std::fs::remove_file(marker).unwrap();
    assert!(says_why(&user.tunnel_when(is_connected)["lastFailure"]));
    assert_eq!(proc_file(&stuck["clientPid"], "cmdline"), "");
}

#[test]
fn a_key_that_openai_refuses_is_not_taken_for_a_working_tunnel() {
    let user = User::with_tunnel();
    user.pipe(&SETUP, b"sk-test-revoked");
    let _running = user.run_tunnel(&[]);
    user.tunnel_when(|status| status["state"] == "ready");
    assert_eq!(user.fails(&["tunnel", "status"])["problem"]["code"], "tunnel_not_connected");
}

#[test]
fn a_client_left_by_a_killed_supervisor_is_ended_by_the_next() {
    let user = User::with_tunnel();
    let first = user.run_tunnel(&[]);
    let orphan = user.tunnel_when(is_connected)["clientPid"].clone();
    drop(first);
    assert_ne!(proc_file(&orphan, "cmdline"), "");
    let _second = user.run_tunnel(&[]);
    user.tunnel_when(|status| {
        is_connected(status) && status["clientPid"].is_u64() && status["clientPid"] != orphan
    });
    assert_eq!(proc_file(&orphan, "cmdline"), "");
}

#[test]
fn a_client_left_by_a_killed_supervisor_is_reported_until_it_is_stopped() {
    let user = User::with_tunnel();
    let orphan = || {
        let _killed = user.run_tunnel(&[]);
        user.tunnel_when(|status| is_connected(status) && status["clientPid"].is_u64())["clientPid"]
            .clone()
    };
    let pid = orphan();
    let status = user.fails(&["tunnel", "status"]);
    assert_eq!([&status["state"], &status["problem"]["code"]], ["orphaned", "tunnel_orphaned"]);
    assert!(status["problem"]["message"].as_str().unwrap().contains(&format!("(id {pid})")));
    assert_eq!(user.ok(&["tunnel", "stop"])["stopped"], true);
    assert_eq!(proc_file(&pid, "cmdline"), "");
    assert_eq!(user.fails(&["tunnel", "status"])["state"], "stopped");

    orphan();
    assert_eq!(steps(&user.ok(&["autostart", "off"])), ["tunnel: stopped"]);

    signal("KILL", &orphan());
    user.tunnel_when(|status| status["state"] == "stopped");
}

#[test]
fn the_logon_task_s_command_runs_the_tunnel_of_its_state_folder_until_stopped() {
    let user = User::with_tunnel();
    let mut keep =
        user.command(&["autostart", "keep", "tunnel", "--state", user.state.to_str().unwrap()]);
    let mut running = Running(keep.env("PROBRIDGE_HOME", user.home.join("other")).spawn().unwrap());
    user.tunnel_when(is_connected);
    user.ok(&["autostart", "off"]);
    assert!(running.has_ended_well());
    assert!(user.read(user.state.join("tunnel-service.log")).contains("Serving the connector"));
}
