//! `probridge setup` and `probridge uninstall`.

use std::path::PathBuf;

use probridge_config::DriverChoice;
use probridge_core::{Problem, RootRules};
use probridge_setup::hosts::Host;
use probridge_setup::{Choices, Machine, Mode, Report, Route, TERMS_WARNING};

use super::{one_of, prompt, show};
use crate::output::{Outcome, Output};

#[derive(clap::Args)]
pub struct Args {
    /// How ChatGPT reaches your projects; asked on a terminal, else left as it is, or `none` on a first run
    #[arg(long, value_parser = one_of::<Route>(), ignore_case = true)]
    route: Option<Route>,
    /// Register with this host, in place of all that are installed; may be repeated
    #[arg(long = "host", value_name = "NAME", value_parser = one_of::<Host>())]
    #[arg(ignore_case = true, value_delimiter = ',')]
    hosts: Vec<Host>,
    /// Who sends the messages: the ChatGPT app's driver (macOS), your browser, or you; asked on a terminal
    #[arg(long, ignore_case = true)]
    driver: Option<Driver>,
    /// The connector's name in ChatGPT
    #[arg(long, value_name = "NAME")]
    connector_name: Option<String>,
    /// Take the answer from the window when a reply ends with no report
    #[arg(long)]
    read_reply: bool,
    /// The project for Claude Desktop, which has none of its own
    #[arg(long, value_name = "DIR", value_parser = super::path())]
    workspace: Option<PathBuf>,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Driver {
    Auto,
    Browser,
    Manual,
}

#[derive(clap::Args)]
pub struct Consent {
    /// Ask nothing
    #[arg(long, short)]
    yes: bool,
    /// List the changes, and make none
    #[arg(long)]
    dry_run: bool,
}

pub async fn setup(machine: &Machine, args: Args, output: Output) -> Outcome {
    let rules = RootRules::for_user(machine.state.path());
    let workspace = args.workspace.map(|folder| rules.check(&folder)).transpose();
    let workspace = workspace.map_err(|error| Problem::of(&error))?;
    let may_ask = prompt::has_terminal() && !args.consent.yes;
    let route = match args.route {
        Some(route) => route,
        None if may_ask => prompt::route(Route::default_for_setup(machine)?)?,
        None => Route::default_for_setup(machine)?,
    };
    let driver = match args.driver {
        Some(Driver::Auto) => Some(DriverChoice::Auto),
        Some(Driver::Browser) => Some(DriverChoice::Browser),
        Some(Driver::Manual) => Some(DriverChoice::Manual),
        None if may_ask && route.has_jobs() => {
            output.note(TERMS_WARNING);
            Some(prompt::driver(machine.system, machine.config()?.driver)?)
        }
        None => None,
    };
    let choices = Choices {
        route,
        hosts: args.hosts,
        driver,
        connector_name: args.connector_name,
        read_reply: args.read_reply,
        workspace,
    };
    args.consent
        .run(output, async |mode| probridge_setup::install(machine, &choices, mode).await)
        .await
}

pub async fn uninstall(machine: &Machine, consent: Consent, output: Output) -> Outcome {
    consent.run(output, async |mode| probridge_setup::uninstall(machine, mode).await).await
}

impl Consent {
    async fn run(
        &self,
        output: Output,
        work: impl AsyncFn(Mode) -> Result<Report, Problem>,
    ) -> Outcome {
        if self.dry_run {
            return show(output, &work(Mode::DryRun).await?);
        }
        if !self.yes {
            prompt::require_terminal("`--yes` to go ahead, or `--dry-run` to see the changes")?;
            let plan = work(Mode::DryRun).await?;
            if plan.has_changes() {
                output.note("The plan:");
                plan.changes.iter().for_each(|step| output.note(&step.to_string()));
                prompt::confirm("Make these changes?")?;
            }
        }
        show(output, &work(Mode::Apply).await?)
    }
}
