//! The connector's commands: serving it, saying what it may reach, and reviewing what it did.

mod grants;
mod review;
pub mod serve;
mod when;

use std::net::SocketAddr;
use std::path::PathBuf;

use probridge_config::StateDir;
use probridge_core::Problem;

use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve the connector that ChatGPT calls, on standard input and output or over HTTP
    Connector {
        /// Serve HTTP at this loopback address, such as 127.0.0.1:7777. Port 0 picks a free one
        #[arg(long, value_name = "ADDR", value_parser = serve::address)]
        http: Option<SocketAddr>,
    },
    /// Let ChatGPT read and edit a project, replacing any grants that it had
    Allow(grants::Allow),
    /// Keep ChatGPT out of a folder, whatever is allowed
    Deny {
        /// The folder, which need not exist yet
        dir: PathBuf,
    },
    /// Take back a project's grants, from ChatGPT's next call on
    Revoke {
        /// The project's folder
        dir: PathBuf,
    },
    /// List the projects and worktrees that ChatGPT may reach, and the denied folders
    Projects,
    /// List what ChatGPT changed, or show the diff of one job or change
    Changes(review::Changes),
    /// Restore the files that a job or a change touched, or all that changed since a time
    Undo(review::Undo),
    /// List the connector's latest calls
    Audit(review::Audit),
}

pub async fn run(command: Command, output: Output) -> Outcome {
    let state = StateDir::from_env().map_err(|error| Problem::of(&error))?;
    match command {
        Command::Connector { http } => serve::run(state, http, output).await,
        Command::Allow(args) => grants::allow(state, args, output),
        Command::Deny { dir } => grants::deny(state, &dir, output),
        Command::Revoke { dir } => grants::revoke(state, &dir, output),
        Command::Projects => grants::projects(state, output),
        Command::Changes(args) => review::changes(state, args, output),
        Command::Undo(args) => review::undo(state, args, output),
        Command::Audit(args) => review::audit(state, args, output),
    }
}

/// Escapes line feeds, so that a file name cannot forge rows of output.
fn one_line(text: impl ToString) -> String {
    text.to_string().replace('\n', "\\n")
}
