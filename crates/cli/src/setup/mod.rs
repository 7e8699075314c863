//! The set-up commands.

mod autostart;
mod doctor;
mod install;
mod prompt;
#[cfg(test)]
mod reference;
mod tunnel;

use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;

use clap::CommandFactory;
use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use probridge_setup::{Machine, Report};
use serde::Serialize;

use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Register ProBridge with your MCP hosts, and say what is left to do
    Setup(install::Args),
    /// Remove what set-up added, and keep your data
    Uninstall(install::Consent),
    /// Check all that your route needs, and say how to fix what fails
    Doctor(doctor::Args),
    /// Connect the built-in connector to ChatGPT, through OpenAI's Secure MCP Tunnel
    #[command(subcommand)]
    Tunnel(tunnel::Command),
    /// Start the daemon and the tunnel at login
    #[command(subcommand)]
    Autostart(autostart::Command),
    /// Print a shell's completion script
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

pub async fn run(command: Command, output: Output) -> Outcome {
    match command {
        Command::Setup(args) => install::setup(&Machine::current()?, args, output).await,
        Command::Uninstall(args) => install::uninstall(&Machine::current()?, args, output).await,
        Command::Doctor(args) => doctor::run(&Machine::current()?, args, output).await,
        Command::Tunnel(command) => tunnel::run(&Machine::current()?, command, output).await,
        Command::Autostart(command) => autostart::run(Machine::current()?, command, output).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut crate::Cli::command(), "probridge", &mut script);
            let script = String::from_utf8_lossy(&script);
            output.data(&script, || script.to_string())
        }
    }
}

/// Prints a result, and fails the command if the result says so.
fn finish(output: Output, data: &impl Serialize, text: String, has_failed: bool) -> Outcome {
    output.data(data, || text).map(|code| if has_failed { ExitCode::FAILURE } else { code })
}

fn show(output: Output, report: &Report) -> Outcome {
    let nothing = if report.changes.is_empty() { "There is nothing to change.\n" } else { "" };
    finish(output, report, format!("{nothing}{report}"), report.has_failed())
}

/// Parses a path that may start with `~/`. Hosts run no shell, and bash leaves `--flag=~/` alone.
pub fn path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(|path| probridge_setup::expand_home(&path))
}

/// Takes one of an enum's names, and lists them in help and completions.
fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantArray + FromStr<Err = strum::ParseError> + Into<&'static str>,
    T: Copy + Send + Sync,
{
    let names = T::VARIANTS.iter().map(|&variant| Into::<&str>::into(variant));
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}
