//! `probridge autostart`.

use std::path::PathBuf;
use std::process::ExitCode;

use probridge_config::StateDir;
use probridge_setup::service::Service;
use probridge_setup::{Machine, Mode, autostart};

use super::{one_of, show};
use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start what your route needs, now and at each login
    On,
    /// Stop the daemon and the tunnel, and no longer start them at login
    Off,
    /// What the Windows logon task runs
    #[command(hide = true)]
    Keep {
        #[arg(value_parser = one_of::<Service>())]
        service: Service,
        #[arg(long)]
        state: PathBuf,
    },
}

pub async fn run(machine: Machine, command: Command, output: Output) -> Outcome {
    match command {
        Command::On => show(output, &autostart::on(&machine).await?),
        Command::Off => show(output, &autostart::off(&machine, Mode::Apply).await),
        Command::Keep { service, state } => {
            let machine = Machine { state: StateDir::at(state), ..machine };
            autostart::supervise(&machine, service).await.map(|()| ExitCode::SUCCESS)
        }
    }
}
