//! `cargo xtask dist`: the release archive and installers, and proof that each way of installing works.

mod first_job;
mod installer;
mod package;

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use anyhow::Context;
use xshell::{Shell, cmd};

use crate::cargo::{build_probridge, workspace_root};

#[derive(clap::Args)]
pub struct Args {
    /// Also check `cargo install --git` of the last commit, and `cargo package` of each crate
    #[arg(long)]
    all: bool,
    /// Only check the installer, with a debug build, which is quick. Writes nothing to target/dist
    #[arg(long, conflicts_with = "all")]
    debug: bool,
    /// Only write the installers, for the archives in target/dist and this GitHub repository
    #[arg(long, value_name = "OWNER/NAME", conflicts_with_all = ["all", "debug"])]
    installers: Option<String>,
}

pub fn run(sh: &Shell, args: Args) -> anyhow::Result<()> {
    let release_folder = workspace_root().join("target/dist");
    if let Some(repository) = &args.installers {
        return package::installers(sh, repository, &release_folder);
    }
    let scratch = tempfile::tempdir()?;
    if args.debug {
        let built = build_probridge(sh, &[])?;
        let files = package::extra_files(sh, &built)?;
        let archive = package::archive(sh, &built, &files, &scratch.path().join("dist"))?;
        return check_archive(sh, &archive, scratch.path());
    }

    let _flags = sh.push_env("CARGO_ENCODED_RUSTFLAGS", anonymous_paths(sh)?);
    let built = build_probridge(sh, &["--release"])?;
    let target = built.ancestors().nth(2).context("the binary is not in a target folder")?;
    let binary = format!("probridge{EXE_SUFFIX}");
    let (files, program) = (package::extra_files(sh, &built)?, sh.read_binary_file(&built)?);
    let contents = files.iter().map(|(path, bytes)| (&path[..], &bytes[..]));
    crate::tidy::check(contents.chain([(&binary[..], &program[..])]))?;
    check_archive(sh, &package::archive(sh, &built, &files, &release_folder)?, scratch.path())?;

    if args.all {
        let root = scratch.path().join("installed");
        install_from_git(sh, &root, target)?;
        first_job::run(&root.join("bin").join(&binary)).context("the installed binary")?;
        println!("`cargo install --git` gives a binary that runs a job.");
        let crates = publishable(sh)?;
        let selection = crates.iter().flat_map(|name| ["--package", name]);
        cmd!(sh, "cargo package --locked {selection...}").run()?;
    }
    Ok(())
}

fn check_archive(sh: &Shell, archive: &Path, scratch: &Path) -> anyhow::Result<()> {
    let installed = installer::install(sh, archive, &scratch.join("home"))?;
    first_job::run(&installed).context("the archive's binary")?;
    println!("The installer takes {}, and its binary runs a job.", archive.display());
    Ok(())
}

fn file_url(path: &Path) -> String {
    format!("file:///{}", path.to_string_lossy().replace('\\', "/").trim_start_matches('/'))
}

/// Compiler flags that keep the builder's folders out of the panic messages in the binary.
fn anonymous_paths(sh: &Shell) -> anyhow::Result<String> {
    let home = std::env::home_dir().context("no home folder")?;
    let cargo_home = sh.var_os("CARGO_HOME").map_or_else(|| home.join(".cargo"), PathBuf::from);
    let folders = [(&*home, "~"), (&cargo_home, "cargo"), (workspace_root(), "probridge")];
    let flags = folders.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()));
    Ok(flags.join("\x1f"))
}

fn install_from_git(sh: &Shell, root: &Path, target: &Path) -> anyhow::Result<()> {
    let url = file_url(workspace_root());
    let commit = cmd!(sh, "git rev-parse HEAD").read()?;
    let install = cmd!(sh, "cargo install --locked --git {url} --rev {commit} probridge-cli");
    Ok(install.arg("--root").arg(root).arg("--target-dir").arg(target).run()?)
}

fn publishable(sh: &Shell) -> anyhow::Result<Vec<String>> {
    let metadata = cmd!(sh, "cargo metadata --no-deps --format-version 1").read()?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let packages = metadata["packages"].as_array().context("no packages")?;
    let public = packages.iter().filter(|package| package["publish"].is_null());
    Ok(public.filter_map(|package| package["name"].as_str().map(String::from)).collect())
}
