//! `probridge doctor`.

use std::path::PathBuf;

use probridge_setup::doctor::{self, Finding, Project};
use probridge_setup::{Machine, Route, SetupError};

use super::{finish, prompt};
use crate::output::{Outcome, Output};

#[derive(clap::Args)]
pub struct Args {
    /// The project to check, in place of the working directory
    #[arg(long, value_name = "DIR", value_parser = super::path())]
    workspace: Option<PathBuf>,
    /// In place of the checks, go through each step of a send in the ChatGPT window, list the models on offer, and send nothing
    #[arg(long, conflicts_with_all = ["live", "workspace"])]
    ui: bool,
    /// Also send one harmless job, which spends a ChatGPT message
    #[arg(long)]
    live: bool,
    /// Do not ask before spending that message
    #[arg(long, short, requires = "live")]
    yes: bool,
}

pub async fn run(machine: &Machine, args: Args, output: Output) -> Outcome {
    if args.ui {
        return crate::window::rehearse(output).await;
    }
    if args.live && Route::current(machine).is_ok_and(|route| !route.has_jobs()) {
        return Err(SetupError::RouteHasNoJobs { flag: "--live" }.into());
    }
    let is_required = args.live || args.workspace.is_some();
    let project = Project { folder: args.workspace.unwrap_or_else(|| ".".into()), is_required };
    let mut diagnosis = doctor::diagnose(machine, &project).await;
    if args.live {
        let outcome = if diagnosis.is_healthy() {
            output.note("The live test sends one job, and so spends one ChatGPT message.");
            if prompt::has_terminal() && !args.yes {
                prompt::confirm("Send it?")?;
            }
            doctor::live(
                machine,
                &project.folder,
                |message| output.note(message),
                crate::access::serve::stop_signal(),
            )
            .await
        } else {
            Err(Finding::LiveTestSkipped.into())
        };
        diagnosis.add_live_test(outcome);
    }
    finish(output, &diagnosis, diagnosis.to_string(), !diagnosis.is_healthy())
}
