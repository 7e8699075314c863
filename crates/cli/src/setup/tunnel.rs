//! `probridge tunnel`.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use probridge_mcp::connector::{Connector, SECRET_HEADER, Secret, bind_loopback};
use probridge_setup::Machine;
use probridge_setup::tunnel::{
    self, Endpoint, Event, Supervisor, TunnelKey, TunnelSettings, TunnelStatus,
};
use serde_json::json;

use super::{finish, prompt, show};
use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a tunnel's id and its key, which is read from a hidden prompt or standard input
    Setup {
        /// The tunnel's id; asked on a terminal
        #[arg(long, alias = "tunnel-id")]
        id: Option<String>,
        /// The tunnel-client to use from now on, in place of the one on PATH
        #[arg(long, value_name = "PATH", value_parser = super::path())]
        client: Option<PathBuf>,
    },
    /// Serve the connector, and keep tunnel-client running
    Run {
        /// The tunnel-client to use this time
        #[arg(long, value_name = "PATH", value_parser = super::path())]
        client: Option<PathBuf>,
        /// Restart tunnel-client when it has not been ready for this long
        #[arg(long, value_name = "SECONDS", default_value_t = 60)]
        #[arg(value_parser = clap::value_parser!(u64).range(1..))]
        ready_timeout: u64,
    },
    /// Say whether ChatGPT can reach the connector, and fail if it cannot
    Status,
    /// Stop the tunnel, however it was started
    Stop,
}

pub async fn run(machine: &Machine, command: Command, output: Output) -> Outcome {
    match command {
        Command::Setup { id, client } => set_up(machine, id, client, output),
        Command::Run { client, ready_timeout } => {
            let supervisor =
                Supervisor::acquire(machine, client, Duration::from_secs(ready_timeout)).await?;
            serve(machine, &supervisor, output).await
        }
        Command::Status => {
            let status = TunnelStatus::read(machine).await?;
            finish(output, &status, describe(&status), status.problem.is_some())
        }
        Command::Stop => {
            let stopped = tunnel::stop(machine).await?;
            let text =
                if stopped { "The tunnel has stopped." } else { "The tunnel was not running." };
            output.data(&json!({ "stopped": stopped }), || text.into())
        }
    }
}

fn set_up(
    machine: &Machine,
    id: Option<String>,
    client: Option<PathBuf>,
    output: Output,
) -> Outcome {
    let id = id.map_or_else(prompt::tunnel_id, Ok)?.parse()?;
    let mut settings = TunnelSettings { id, client };
    settings.client = match settings.client {
        Some(_) => Some(settings.find_client(machine)?),
        None => TunnelSettings::load(machine).ok().flatten().and_then(|old| old.client),
    };
    let key = TunnelKey::parse(&prompt::tunnel_key()?)?;
    show(output, &probridge_setup::install_tunnel(machine, &settings, &key)?)
}

async fn serve(machine: &Machine, supervisor: &Supervisor<'_>, output: Output) -> Outcome {
    let stop = crate::access::serve::stop_signal();
    let listener = bind_loopback((Ipv4Addr::LOCALHOST, 0).into()).await?;
    let address = listener.local_addr().expect("a bound socket has an address");
    let secret = Secret::generate();
    let endpoint = Endpoint {
        url: format!("http://{address}/mcp"),
        header: SECRET_HEADER.into(),
        secret: secret.expose().into(),
    };
    output.note(&format!("Serving the connector at {}.", endpoint.url));

    // The connector outlasts the client, so that calls under way can finish.
    let mut supervised = Ok(());
    let supervise = async {
        supervised =
            supervisor.run(&endpoint, stop, |event| output.note(&describe_event(event))).await;
    };
    Connector::new(machine.state.clone()).serve_http(listener, secret, supervise).await?;
    supervised.map(|()| ExitCode::SUCCESS)
}

fn describe_event(event: Event) -> String {
    match event {
        Event::Ready => {
            "tunnel-client has reached the connector. Waiting for OpenAI's first answer.".into()
        }
        Event::Connected => "Connected. ChatGPT can call the connector.".into(),
        Event::Restarting { reason, delay } => {
            format!("Starting tunnel-client again in {} s, since {reason}.", delay.as_secs())
        }
    }
}

fn describe(status: &TunnelStatus) -> String {
    let mut lines = vec![format!("{} is {}.", status.tunnel_id.as_str(), status.state)];
    lines.extend(status.run.as_ref().map(|run| {
        format!("pid {}, restarts {}, log {}", run.pid, run.restarts, status.log.display())
    }));
    lines.extend(status.problem.as_ref().map(|problem| format!("({}) {problem}", problem.code)));
    lines.join("\n")
}
