use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;

use crate::tunnel_client::GOOD_KEY;
use crate::user::{TUNNEL_ID, User, steps};

const CONFIG: &str = ".chatgpt-pro-subagent/config.toml";

#[test]
fn setup_registers_the_installed_hosts_and_a_second_run_changes_nothing() {
    let user = User::new();
    let mine = "\u{feff}# mine\r\nmodel = \"x\"\r\n";
    let real = user.write("dotfiles/codex.toml", mine);
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    std::fs::create_dir(user.home.join(".codex")).unwrap();
    symlink(&real, user.home.join(".codex/config.toml")).unwrap();
    symlink("git", user.home.join("bin/claude")).unwrap();

    let before = user.files();
    let plan = user.ok(&["setup", "--dry-run"]);
    assert_eq!(user.fails(&["setup"])["error"]["code"], "flag_needed");
    assert_eq!(user.files(), before);
    assert!(!user.state.exists());

    let done = user.ok(&["setup", "--yes"]);
    assert_eq!(
        steps(&done),
        [
            "route: updated",
            "config: updated",
            "config: updated",
            "codex: added",
            "claude-code: added"
        ]
    );
    assert_eq!(steps(&plan), steps(&done));
    assert!(done["notes"][0].as_str().unwrap().contains("manual driver"));
    assert_eq!(user.read(CONFIG), "driver = \"manual\"\nconnector = \"none\"\n");
    assert_eq!(user.read(done["changes"][3]["backup"].as_str().unwrap()), mine);
    assert!(user.read(&real).starts_with(&format!("{mine}\r\n[mcp_servers.probridge]\r\n")));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    let claude: Value = serde_json::from_str(&user.read(".claude.json")).unwrap();
    let program = std::fs::canonicalize(env!("CARGO_BIN_EXE_probridge")).unwrap();
    assert_eq!(claude["mcpServers"]["probridge"]["command"], program.to_str().unwrap());

    let after = user.files();
    assert!(steps(&user.ok(&["setup", "--yes"])).iter().all(|step| step.ends_with("unchanged")));
    assert_eq!(user.files(), after);

    assert_eq!(
        steps(&user.ok(&["uninstall", "--yes"])),
        ["codex: removed", "claude-code: removed"]
    );
    assert_eq!(user.read(&real), mine);
    assert!(user.home.join(".codex/config.toml").is_symlink());
    assert!(!user.home.join(".claude.json").exists());
}

#[test]
fn a_package_manager_s_link_on_path_is_what_gets_registered() {
    let user = User::new();
    let link = user.home.join("bin/probridge");
    symlink(env!("CARGO_BIN_EXE_probridge"), &link).unwrap();
    user.ok(&["setup", "--yes", "--host", "Gemini"]);
    assert!(user.read(".gemini/settings.json").contains(link.to_str().unwrap()));
}

#[test]
fn one_broken_config_is_left_alone_and_holds_up_no_other() {
    let user = User::new();
    let broken = "{\n  \"theme\": \"dark\",\n  oops\n}\n";
    let path = user.write(".gemini/settings.json", broken);
    let report = user.fails(&["setup", "--yes", "--host", "gemini", "--host", "cursor"]);
    assert_eq!(steps(&report)[3..], ["gemini: failed", "cursor: added"]);
    assert!(report["changes"][3]["error"]["message"].as_str().unwrap().contains("line 3"));
    assert_eq!(steps(&user.ok(&["uninstall", "--yes"])), ["cursor: removed"]);
    assert_eq!(user.read(path), broken);
    assert!(!user.home.join(".cursor").exists());
}

#[test]
fn each_route_sets_its_connector_and_keeps_the_rest_of_the_config() {
    let user = User::new();
    std::fs::create_dir(user.home.join(".cursor")).unwrap();
    user.write(CONFIG, "# mine\nmax_running = 1\n");
    let alone = user.ok(&["setup", "--yes", "--route", "connector-only"]);
    assert_eq!(steps(&alone), ["route: updated", "config: updated"]);
    assert!(alone["next"].to_string().contains("probridge tunnel setup"));
    assert_eq!(steps(&user.ok(&["setup", "--yes"])), ["route: unchanged"]);
    assert_eq!(
        user.fails(&["setup", "-y", "--host", "codex"])["error"]["code"],
        "route_has_no_jobs"
    );

    for route in ["builtin", "none", "external"] {
        let report =
            user.ok(&["setup", "--yes", "--route", route, "--connector-name", "My \"app\""]);
        assert_eq!(report["notes"].to_string().contains("not a sandbox"), route == "external");
        let config = probridge_config::Config::parse(&user.read(CONFIG), CONFIG.as_ref()).unwrap();
        assert_eq!(serde_json::json!(config.settings.target.connector), route);
        assert_eq!(config.settings.target.connector_name.unwrap(), "My \"app\"");
        assert!(user.read(CONFIG).starts_with("# mine\nmax_running = 1\n"));
    }
}

#[test]
fn a_name_with_stray_spaces_is_tidied_once() {
    let user = User::new();
    let setup = ["setup", "--yes", "--connector-name", " My\u{a0} app "];
    user.ok(&setup);
    assert!(user.read(CONFIG).contains("connector_name = \"My app\"\n"));
    assert_eq!(steps(&user.ok(&setup)), ["route: unchanged"]);
}

#[test]
fn a_workspace_that_no_host_takes_is_pointed_out() {
    for (flags, is_used) in [
        (&[][..], false),
        (&["--host", "codex"], false),
        (&["--route", "connector-only"], false),
        (&["--host", "codex,claude-desktop"], true),
    ] {
        let user = User::new();
        let report = user.ok(&[&["setup", "--yes", "--workspace", "."], flags].concat());
        assert_eq!(report["notes"].to_string().contains("`--workspace` had no effect"), !is_used);
        assert_eq!(user.files_holding("src/app").len(), usize::from(is_used));
    }
}

#[test]
fn bad_settings_are_refused_before_anything_is_written() {
    let user = User::new();
    let before = user.files();
    for (flags, code) in [
        (["--connector-name", ""], "connector_name_invalid"),
        (["--connector-name", " \u{a0}"], "connector_name_invalid"),
        (["--connector-name", "two\nlines"], "connector_name_invalid"),
        (["--workspace", user.home.to_str().unwrap()], "workspace_too_broad"),
    ] {
        for consent in ["--yes", "--dry-run"] {
            let refusal =
                user.fails(&[&["setup", consent, "--host", "codex"], &flags[..]].concat());
            assert_eq!(refusal["error"]["code"], code);
        }
    }
    assert_eq!(user.files(), before);
    user.write(CONFIG, "driver = \n");
    assert_eq!(
        user.fails(&["setup", "--yes", "--host", "codex"])["error"]["code"],
        "invalid_config"
    );
    assert!(!user.home.join(".codex").exists());
}

#[test]
fn uninstall_stops_everything_removes_the_key_and_keeps_the_data() {
    let user = User::with_tunnel();
    user.ok(&["setup", "--yes", "--host", "codex"]);
    assert_eq!(steps(&user.ok(&["autostart", "on"])), ["daemon: added", "tunnel: added"]);
    let job = user.ok(&["ask", "Keep me.", "--no-wait"]);
    let mut tunnel = user.run_tunnel(&[]);
    user.tunnel_when(|status| status["state"] == "connected");
    let config = user.read(CONFIG);

    let plan = user.ok(&["uninstall", "--dry-run"]);
    user.ok(&["tunnel", "status"]);
    let report = user.ok(&["uninstall", "--yes"]);
    let expected = "codex: removed, daemon: stopped, daemon: removed, tunnel: stopped, tunnel: removed, tunnel key: removed";
    assert_eq!([steps(&plan).join(", "), steps(&report).join(", ")], [expected; 2]);
    assert!(
        report["next"][0].as_str().unwrap().contains(&format!("Revoke the key of {TUNNEL_ID}"))
    );
    assert!(tunnel.has_ended_well());
    assert!(user.files_holding(GOOD_KEY).is_empty() && user.files_holding("ExecStart").is_empty());
    assert!(steps(&user.ok(&["uninstall", "--yes"])).is_empty());
    assert_eq!(user.read(CONFIG), config);
    assert_eq!(user.ok(&["jobs"])["jobs"][0]["jobId"], job["jobId"]);
}

#[test]
fn autostart_refuses_a_tunnel_that_could_not_run() {
    let user = User::new();
    user.ok(&["setup", "--yes", "--route", "connector-only"]);
    let report = user.fails(&["autostart", "on"]);
    assert_eq!(report["changes"][0]["error"]["code"], "tunnel_not_set_up");
    assert!(user.files_holding("ExecStart").is_empty());
}

#[test]
fn bash_completes_commands_and_host_names() {
    let user = User::new();
    let script = String::from_utf8(user.command(&["completions", "bash"]).output().unwrap().stdout);
    let complete = "COMP_WORDS=(probridge setup --host cl); COMP_CWORD=3; \
                    _probridge probridge cl --host; echo \"${COMPREPLY[@]}\"";
    let file = user.write("complete.bash", &format!("{}\n{complete}", script.unwrap()));
    let output = std::process::Command::new("bash").arg(file).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "claude-code claude-desktop\n");
}
