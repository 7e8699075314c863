//! The harness behind `cargo xtask`.
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "its output is for the developer")]

mod bench;
mod cargo;
mod client;
mod cross;
mod demo;
mod dist;
mod e2e;
mod faults;
mod interop;
mod tidy;

use clap::Parser;
use xshell::{Shell, cmd};

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Show the whole loop, with a stand-in for ChatGPT
    Demo,
    /// Run the tests that need only Rust and git
    Test,
    /// Run the tests that need Chromium and other programs
    E2e(e2e::Args),
    /// Kill the daemon at random moments under load, and check that nothing is lost or sent twice
    Faults(faults::Args),
    /// Lint for macOS and Windows, and run the portable tests under Wine
    Cross(cross::Args),
    /// Run the real MCP hosts and the official MCP checks against the binary
    Interop(interop::Args),
    /// Time the release binary beside its peers
    Bench(bench::Args),
    /// Build the release archive
    Dist(dist::Args),
    /// Check that nothing to be published holds a secret or a personal path
    Tidy(tidy::Args),
    #[command(hide = true)]
    Daemon(faults::daemon::Args),
}

fn main() -> anyhow::Result<()> {
    let sh = Shell::new()?;
    sh.change_dir(cargo::workspace_root());
    match Task::parse() {
        Task::Demo => demo::run(&sh),
        Task::Test => Ok(cmd!(sh, "cargo test --workspace --locked").run()?),
        Task::E2e(args) => e2e::run(&sh, args),
        Task::Faults(args) => faults::run(args),
        Task::Daemon(args) => faults::daemon::run(args),
        Task::Cross(args) => cross::run(&sh, args),
        Task::Interop(args) => interop::run(&sh, args),
        Task::Bench(args) => bench::run(&sh, args),
        Task::Dist(args) => dist::run(&sh, args),
        Task::Tidy(args) => tidy::run(&sh, args),
    }
}
