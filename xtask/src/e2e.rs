//! `cargo xtask e2e`: the tests that need more than Rust and git, the Chromium suite among them.

use anyhow::Context;
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Args {
    /// Run only the tests whose names contain this
    filter: Option<String>,
    /// Run only the mixed-fault runs, each with this many jobs
    #[arg(long, value_name = "N", conflicts_with_all = ["filter", "timing"])]
    jobs: Option<usize>,
    /// Only time sends in Chromium, with a release build
    #[arg(long, conflicts_with = "filter")]
    timing: bool,
}

const TIMED_SENDS: &str = "7";

pub fn run(sh: &Shell, args: Args) -> anyhow::Result<()> {
    install_page(sh)?;
    let suite =
        ["--locked", "--package", "probridge-e2e", "--test", "chromium", "--test", "browser"];
    let command = match args {
        Args { timing: true, .. } => {
            cmd!(sh, "cargo test --release {suite...} -- --ignored size::")
                .env("PROBRIDGE_E2E_TIMED_SENDS", TIMED_SENDS)
        }
        Args { jobs: Some(jobs), .. } => {
            cmd!(sh, "cargo build --locked --package probridge-cli").run()?;
            cmd!(sh, "cargo test {suite...} -- --ignored soak::")
                .env("PROBRIDGE_E2E_JOBS", jobs.to_string())
        }
        // This also builds the binary that the suite runs, with the Linux window driver in it.
        Args { filter, .. } => cmd!(
            sh,
            "cargo test --locked --workspace --features probridge-cli/atspi
             --tests --no-fail-fast -- --ignored {filter...}"
        ),
    };
    Ok(command.run()?)
}

/// Installs the stand-in page's pinned packages, and lints its scripts.
pub fn install_page(sh: &Shell) -> anyhow::Result<()> {
    let npm = which::which("npm").context("the stand-in ChatGPT page needs Node.js and npm")?;
    let _in_page = sh.push_dir("fixtures/chatgpt");
    cmd!(sh, "{npm} ci --ignore-scripts --no-audit --no-fund").run()?;
    Ok(cmd!(sh, "{npm} run --silent lint").run()?)
}
