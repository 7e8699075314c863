//! The `probridge` command: arguments in, output and an exit status out.

mod access;
mod daemon;
mod jobs;
mod mcp;
mod output;
mod setup;
mod window;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use probridge_core::text::printable;

use crate::output::Output;

/// Hand a task to ChatGPT Pro from a coding agent, and get the report back.
#[derive(Parser)]
#[command(name = "probridge", version)]
struct Cli {
    /// Print data, and errors, as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the agent tools over MCP on standard input and output
    Mcp(mcp::Args),
    #[command(flatten)]
    Jobs(jobs::Command),
    #[command(flatten)]
    Access(access::Command),
    #[command(flatten)]
    Setup(setup::Command),
    /// Save the ChatGPT window's accessibility tree, without your text, for a bug report
    Inspect {
        /// The new file to save it in. By default a dated name in the working directory
        file: Option<PathBuf>,
    },
    /// Run, ask about or stop the daemon that holds the queue
    #[command(subcommand)]
    Daemon(daemon::Command),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let output = Output::new(cli.json);
    if !matches!(cli.command, Command::Daemon(_)) {
        log_warnings();
    }
    run(cli.command, output).unwrap_or_else(|problem| output.failure(&problem))
}

/// Sends the libraries' warnings to standard error. The daemon has a logger of its own.
fn log_warnings() {
    env_logger::Builder::new()
        .filter_module("probridge", log::LevelFilter::Warn)
        // A warning may quote a file name or git, and is read on a terminal.
        .format(|log, record| writeln!(log, "warning: {}", printable(&record.args().to_string())))
        .init();
}

fn run(command: Command, output: Output) -> output::Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("the system can start an event loop");
    let outcome = runtime.block_on(async {
        match command {
            Command::Mcp(args) => mcp::run(args, output).await,
            Command::Jobs(command) => jobs::run(command, output).await,
            Command::Inspect { file } => window::inspect(file, output).await,
            Command::Daemon(command) => daemon::run(command, output).await,
            Command::Access(command) => access::run(command, output).await,
            Command::Setup(command) => setup::run(command, output).await,
        }
    });
    // A read of standard input may still be blocked, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
