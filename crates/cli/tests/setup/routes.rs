//! A change of route takes back what only the old route needed.

use crate::tunnel_client::GOOD_KEY;
use crate::user::{User, steps};

const TUNNEL_UNIT: &str = ".config/systemd/user/probridge-tunnel.service";
const DAEMON_UNIT: &str = ".config/systemd/user/probridge-daemon.service";

/// A user on the built-in route, with both services installed and an entry in Codex.
fn user_with_services() -> User {
    let user = User::with_tunnel();
    user.write(".codex/config.toml", "# mine\n");
    user.ok(&["setup", "--yes"]);
    user.ok(&["autostart", "on"]);
    user
}

/// What a dry run and then a real one both do, apart from the route and the config.
fn change_route(user: &User, route: &str) -> Vec<String> {
    let plan = user.ok(&["setup", "--dry-run", "--route", route]);
    let done = user.ok(&["setup", "--yes", "--route", route]);
    assert_eq!((steps(&plan), &plan["notes"]), (steps(&done), &done["notes"]));
    let is_own = |step: &String| !step.starts_with("route") && !step.starts_with("config");
    steps(&done).into_iter().filter(is_own).collect()
}

#[test]
fn a_route_with_no_tunnel_stops_it_and_keeps_its_key() {
    for route in ["external", "none"] {
        let user = user_with_services();
        let mut tunnel = user.run_tunnel(&[]);
        user.tunnel_when(|status| status["state"] == "connected");
        assert_eq!(
            change_route(&user, route),
            ["tunnel: stopped", "tunnel: removed", "codex: unchanged"]
        );
        assert!(tunnel.has_ended_well());
        assert_eq!(user.files_holding("ExecStart"), [user.home.join(DAEMON_UNIT)]);
        assert_eq!(user.files_holding(GOOD_KEY), [user.state.join("tunnel/key")]);

        // A tunnel that is then wanted beside this route is the user's own choice.
        user.ok(&["autostart", "on"]);
        assert_eq!(change_route(&user, route), ["codex: unchanged"]);
    }
}

#[test]
fn a_route_with_no_jobs_takes_back_the_daemon_and_the_entries() {
    let user = user_with_services();
    let job = user.ok(&["ask", "Keep me.", "--no-wait"]);
    let by_hand = r#"{"mcpServers": {"probridge": {"command": "probridge"}}}"#;
    let cursor = user.write(".cursor/mcp.json", by_hand);
    assert_eq!(
        change_route(&user, "connector-only"),
        ["codex: removed", "daemon: stopped", "daemon: removed"]
    );
    assert_eq!([user.read(".codex/config.toml"), user.read(cursor)], ["# mine\n", by_hand]);
    assert_eq!(user.files_holding("ExecStart"), [user.home.join(TUNNEL_UNIT)]);
    assert!(user.json(&["daemon", "status"]).1["pid"].is_null());
    assert_eq!(steps(&user.ok(&["setup", "--yes"])), ["route: unchanged"]);

    assert_eq!(change_route(&user, "builtin"), ["codex: added", "cursor: updated"]);
    assert_eq!(user.ok(&["jobs"])["jobs"][0]["jobId"], job["jobId"]);
}

#[test]
fn what_could_not_be_taken_back_is_tried_again() {
    for (route, unit) in [("external", TUNNEL_UNIT), ("connector-only", DAEMON_UNIT)] {
        let user = user_with_services();
        let no_session = user.write("no-session", "");
        let codex = user.read(".codex/config.toml");
        user.write(".codex/config.toml", &format!("{codex}["));
        user.fails(&["setup", "--yes", "--route", route]);
        assert!(user.home.join(unit).exists());

        std::fs::remove_file(no_session).unwrap();
        user.write(".codex/config.toml", &codex);
        user.ok(&["setup", "--yes"]);
        assert!(!user.home.join(unit).exists());
        assert_eq!(user.read(".codex/config.toml") == codex, route == "external");
    }
}
