//! What only the person can do: in ChatGPT, at OpenAI and in System Settings.

use probridge_config::{Config, DriverChoice};
use probridge_core::Connector;
use strum::VariantArray;

use crate::hosts::{Entry, Host};
use crate::service::Service;
use crate::tunnel::{CLIENT_SOURCES, KEYS_URL, TUNNELS_URL};
use crate::tunnel::{TunnelSettings, TunnelStatus};
use crate::{Action, Choices, Machine, Report, Route, Step, System, settings};

pub const NO_NATIVE_DRIVER: &str = "ProBridge cannot drive the ChatGPT app on this system, so the \
    manual driver is selected: `probridge next` gives you each message to paste. To have it sent \
    through your browser instead, run `probridge setup --driver browser`.";

const NOT_CONFINED: &str = "Another connector runs commands as you. It is not a sandbox, and \
    ProBridge's access rules and undo do not cover what it does.";

/// Shown wherever a driver that sends by itself is offered or selected.
pub const TERMS_WARNING: &str = "ProBridge is unofficial. Nothing in OpenAI's terms permits automated \
    sending, so driving ChatGPT may put your account at risk. `--driver manual` avoids that.";

const BROWSER_STEPS: [&str; 3] = [
    "Open Chrome, Chromium, Edge or Brave, version 144 or later, and sign in at https://chatgpt.com.",
    "Tick the box at chrome://inspect/#remote-debugging. ProBridge never does that for you.",
    "Press Allow when the browser asks about remote debugging. It asks once each time the daemon starts.",
];

const ANSWER_BY_HAND: &str = "When a reply ends, copy it and run `probridge reply JOB`. `--read-reply` reads \
    it from the window instead, but OpenAI's terms forbid extracting output by automatic means.";

const TUNNEL_STILL_RUNS: &str = "The tunnel is still running, so ChatGPT still has the built-in \
    connector. `probridge autostart off` stops it.";

const WORKSPACE_UNUSED: &str = "`--workspace` had no effect: it is for Claude Desktop alone, which \
    this run did not set up. Other hosts use the project that they have open.";

const CODEX_EXEC: &str = "Codex asks before it starts a job. `codex exec` cannot ask, so give it \
    `-c mcp_servers.probridge.default_tools_approval_mode=approve`.";

const RESTART_HOSTS: &str = "Restart any host that is open, since it still has the server loaded.";

const ONLY_READS_ATTACHMENTS: &str = "With no connector, ChatGPT sees only the files attached to a job, and \
    edits none. For edits we recommend the built-in connector: `probridge setup --route builtin`.";

const ALLOW_ACTIONS: &str = "In ChatGPT's Settings > Plugins, set that plugin's Permissions to \"Allow all \
    actions\", so that it acts without asking. The default, \"Allow low-risk actions\", can block edits and reports.";

/// Where connectors are added to ChatGPT, which calls them plugins.
const PLUGINS_URL: &str = "https://chatgpt.com/plugins";

const ACCESSIBILITY_PANE: &str = "System Settings > Privacy & Security > Accessibility";

pub fn after_install(
    machine: &Machine,
    config: &Config,
    choices: &Choices,
    hosts: &[Host],
    report: &mut Report,
) {
    let route = choices.route;
    let Report { changes, notes, next, .. } = report;
    if choices.workspace.is_some() && !hosts.contains(&Host::ClaudeDesktop) {
        notes.push(WORKSPACE_UNUSED.into());
    }
    if route.has_jobs() && config.driver != DriverChoice::Manual {
        notes.push(TERMS_WARNING.into());
        if route == Route::None && !config.settings.target.read_reply {
            notes.push(ANSWER_BY_HAND.into());
        }
        if settings::drives_app(machine, config) {
            next.push("Install the ChatGPT desktop app (not ChatGPT Classic), and sign in.".into());
            next.extend((machine.system == System::MacOs).then(|| accessibility(machine)));
        } else {
            next.extend(BROWSER_STEPS.map(String::from));
        }
    }
    match route.connector() {
        Connector::Builtin => next.extend(builtin_connector(machine, config)),
        Connector::External => {
            notes.push(NOT_CONFINED.into());
            next.push(
                "Start a connector that can write files. For LocalAnt: `npx -y localant setup`, then \
                 `localant tools profile coding`. For DevSpace: `npx @waishnav/devspace init`."
                    .into(),
            );
            next.extend(add_in_chatgpt(
                "the URL that it prints (for LocalAnt, Authentication: None)",
            ));
        }
        Connector::None => notes.push(ONLY_READS_ATTACHMENTS.into()),
    }
    // In a dry run, a tunnel that would be stopped is still there.
    let is_stopped =
        |step: &Step| step.what == Service::Tunnel.to_string() && step.action == Action::Stopped;
    if !route.has_tunnel() && TunnelStatus::is_running(machine) && !changes.iter().any(is_stopped) {
        notes.push(TUNNEL_STILL_RUNS.into());
    }
    if route.has_jobs() {
        if route != Route::None && config.settings.target.connector_name.is_none() {
            let config = machine.state.config_path();
            next.push(format!(
                "Put that plugin's name at the top of {}: `connector_name = \"NAME\"`.",
                config.display()
            ));
        }
        let is_new = |host: &&Host| {
            let step = changes.iter().find(|step| step.what == host.to_string());
            step.is_some_and(|step| matches!(step.action, Action::Added | Action::Updated))
        };
        let changed: Vec<_> = hosts.iter().filter(is_new).collect();
        if hosts.is_empty() {
            let all = names(Host::VARIANTS.iter());
            next.push(format!(
                "No MCP host was found. Install one, or name it with `--host`: {all}."
            ));
        } else if !changed.is_empty() {
            next.push(format!("Restart {}, to load the server.", names(changed.into_iter())));
        }
        let asks = |entry: Entry| !entry.sets_approval_mode();
        if hosts.contains(&Host::Codex)
            && Entry::find(Host::Codex, machine).is_ok_and(|entry| entry.is_none_or(asks))
        {
            notes.push(CODEX_EXEC.into());
        }
        let is_off = |host: &&Host| {
            Entry::find(**host, machine).ok().flatten().is_some_and(|entry| entry.is_disabled())
        };
        next.extend(
            hosts
                .iter()
                .filter(is_off)
                .map(|host| format!("Switch the server on in {host}, where you have it off.")),
        );
        if hosts.contains(&Host::ClaudeDesktop)
            && choices.workspace.is_none()
            && !is_pinned(machine)
        {
            next.push(format!(
                "Claude Desktop has no project of its own. Give it one: `{PIN_COMMAND}`."
            ));
        }
    } else if changes
        .iter()
        .any(|step| step.action == Action::Removed && step.what.parse::<Host>().is_ok())
    {
        next.push(RESTART_HOSTS.into());
    }
    next.push(last_check(route));
}

pub const PIN_COMMAND: &str = "probridge setup --host claude-desktop --workspace DIR";

pub fn after_tunnel_setup(machine: &Machine, config: &Config, report: &mut Report) {
    if TunnelStatus::is_supervised(machine) {
        report.next.push(
            "Stop the tunnel that runs with the old settings: `probridge tunnel stop`.".into(),
        );
        report.next.push(START_TUNNEL.into());
    }
    report.next.extend(builtin_connector(machine, config));
    report.next.push(last_check(Route::current(machine).unwrap_or(Route::Builtin)));
}

pub fn after_uninstall(machine: &Machine, tunnel: Option<&TunnelSettings>, report: &mut Report) {
    if report.has_failed() {
        report.next.push(
            "Fix what failed, and run `probridge uninstall` again before the steps below.".into(),
        );
    }
    let Report { notes, next, .. } = report;
    let state = machine.state.path().display();
    notes.push(format!(
        "Your config, jobs, trash and undo data are kept in {state}, and each project's reports in its \
         .chatgpt-pro-jobs folder."
    ));
    next.push(match tunnel {
        Some(tunnel) => format!(
            "Revoke the key of {} at {KEYS_URL}, and delete that tunnel at {TUNNELS_URL}.",
            tunnel.id.as_str()
        ),
        None => format!(
            "If you made a tunnel, revoke its key at {KEYS_URL}, and delete it at {TUNNELS_URL}."
        ),
    });
    next.push(format!("Remove the connector from ChatGPT at {PLUGINS_URL}."));
    if machine.system == System::MacOs {
        next.push(format!("Remove probridge from {ACCESSIBILITY_PANE}."));
    }
    next.push(RESTART_HOSTS.into());
    let program = machine.program.display();
    next.push(format!("Remove the program: `cargo uninstall probridge-cli`, or delete {program}."));
}

/// How to give the grant, and how to renew it.
pub fn accessibility(machine: &Machine) -> String {
    format!(
        "In {ACCESSIBILITY_PANE}, press +, then Cmd+Shift+G, and add {}. An upgrade voids this grant \
         though the switch stays on: remove the entry with -, add it again, and run `probridge daemon stop`.",
        machine.program.display()
    )
}

const START_TUNNEL: &str =
    "Start the tunnel: `probridge autostart on`, or `probridge tunnel run` in a terminal.";

fn builtin_connector(machine: &Machine, config: &Config) -> Vec<String> {
    let tunnel = TunnelSettings::load(machine).ok().flatten();
    let has_client = match &tunnel {
        Some(tunnel) => tunnel.find_client(machine).is_ok(),
        None => machine.find("tunnel-client").is_some(),
    };
    let connection = tunnel.as_ref().map_or("your tunnel", |tunnel| tunnel.id.as_str());
    let steps = [
        (config.projects.is_empty(), "Grant a project: `probridge allow DIR`.".into()),
        (!has_client, format!("Get OpenAI's tunnel-client: {CLIENT_SOURCES}.")),
        (
            tunnel.is_none(),
            format!(
                "Create a tunnel for your ChatGPT workspace at {TUNNELS_URL}, and a restricted key with \
                 Tunnels Read and Use at {KEYS_URL}. Then run `probridge tunnel setup`."
            ),
        ),
        (!TunnelStatus::is_supervised(machine), START_TUNNEL.into()),
    ];
    let steps = steps.into_iter().filter_map(|(is_needed, step)| is_needed.then_some(step));
    let with = format!("Connection: Tunnel, {connection}, and Authentication: None");
    steps.chain(add_in_chatgpt(&with)).collect()
}

fn add_in_chatgpt(with: &str) -> [String; 2] {
    let add = format!(
        "At {PLUGINS_URL}, press +, choose \"Add custom MCP server\", and add it with {with}."
    );
    [add, ALLOW_ACTIONS.into()]
}

fn last_check(route: Route) -> String {
    match route.has_jobs() {
        true => "Check it all with `probridge doctor`. In a project, `probridge doctor --live` spends one message on a test job.",
        false => "Check it all with `probridge doctor`, then ask ChatGPT to list your workspaces.",
    }
    .into()
}

fn is_pinned(machine: &Machine) -> bool {
    let entry = Entry::find(Host::ClaudeDesktop, machine).ok().flatten();
    entry.is_some_and(|entry| entry.option("--workspace").is_some())
}

fn names<'a>(hosts: impl Iterator<Item = &'a Host>) -> String {
    hosts.map(Host::to_string).collect::<Vec<_>>().join(", ")
}
