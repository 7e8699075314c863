//! `cargo xtask bench`: the release binary, timed through the interfaces that users call.

mod agent;
mod connector;
mod packing;
mod peers;
mod scripts;
mod table;
mod trees;

use std::path::PathBuf;

use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Args {
    /// Run only these parts
    parts: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Agent,
    Connector,
    Scripts,
}

/// What every part of the benchmark is given.
pub struct Bench<'a> {
    pub sh: &'a Shell,
    /// The release build of `probridge`.
    pub binary: PathBuf,
}

pub fn run(sh: &Shell, args: Args) -> anyhow::Result<()> {
    if cfg!(debug_assertions) {
        // The client's time is in every figure, and the library is timed in this process.
        let args = std::env::args_os().skip(1);
        return Ok(cmd!(sh, "cargo run --locked --release --package xtask -- {args...}").run()?);
    }
    let binary = crate::cargo::build_probridge(sh, &["--release"])?;
    let bench = Bench { sh, binary };
    let wanted = |part| args.parts.is_empty() || args.parts.contains(&part);
    if wanted(Part::Agent) {
        agent::run(&bench)?;
    }
    if wanted(Part::Connector) {
        connector::run(&bench)?;
    }
    if wanted(Part::Scripts) {
        scripts::run(&bench)?;
    }
    Ok(())
}
