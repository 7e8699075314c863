//! `probridge mcp`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use probridge_mcp::agent::AgentServer;

use crate::jobs::{daemon, state_dir};
use crate::output::{Outcome, Output};

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder. By default the host's root, or else the working directory
    #[arg(long, value_name = "DIR", value_parser = crate::setup::path())]
    workspace: Option<PathBuf>,
    /// The longest that one status call waits. Keep it under the host's own limit for a call
    #[arg(long, value_name = "SECONDS", default_value_t = 45)]
    max_wait: u32,
}

pub async fn run(args: Args, output: Output) -> Outcome {
    let server = AgentServer::new(
        state_dir()?,
        daemon()?,
        args.workspace,
        Duration::from_secs(args.max_wait.into()),
    );
    Ok(server.serve_stdio().await.map_or_else(
        |error| {
            output.note(&format!(
                "The MCP handshake failed: {error}. This command is for an MCP host to run."
            ));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}
