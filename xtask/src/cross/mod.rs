//! `cargo xtask cross`: lints all code for macOS and Windows, links the binary for macOS, and runs
//! the Windows tests under Wine.

mod macos;
mod macos_sdk;
mod wine;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

const MACOS: &str = "aarch64-apple-darwin";
/// The Windows target that is released. It is only linted.
const WINDOWS_MSVC: &str = "x86_64-pc-windows-msvc";
/// The Windows target that can be linked here.
const WINDOWS_GNU: &str = "x86_64-pc-windows-gnu";

#[derive(clap::Args)]
pub struct Args {
    /// Do only this part
    part: Option<Part>,
    /// Only these packages
    #[arg(short, long)]
    package: Vec<String>,
    /// Build the Windows tests, and do not run them
    #[arg(long)]
    no_run: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Lint for macOS, and link the binary
    Macos,
    /// That, and lint for Windows
    Lint,
    /// Run the Windows tests under Wine
    Wine,
}

/// The Cargo to use, and the flags that it needs to build for [`WINDOWS_GNU`].
struct Toolchain {
    cargo: PathBuf,
    build_flags: &'static [&'static str],
}

pub fn run(sh: &Shell, args: Args) -> anyhow::Result<()> {
    let toolchain = choose_toolchain(sh)?;
    let folder = crate::cargo::workspace_root().join("target/cross");
    sh.set_var("CARGO_TARGET_DIR", &folder);
    let packages: Vec<_> = args.package.iter().map(|name| format!("--package={name}")).collect();
    let wanted = |part| args.part.is_none_or(|only| only == part);
    if wanted(Part::Macos) || wanted(Part::Lint) {
        macos::build(sh, &toolchain, &packages, &folder)?;
    }
    if wanted(Part::Lint) {
        lint_for_windows(sh, &toolchain.cargo, &packages)?;
    }
    if wanted(Part::Wine) && args.no_run {
        wine::build(sh, &toolchain, &packages)?;
    } else if wanted(Part::Wine) {
        wine::test(sh, &toolchain, &packages, &folder)?;
    }
    Ok(())
}

fn lint_for_windows(sh: &Shell, cargo: &Path, packages: &[String]) -> anyhow::Result<()> {
    let whole = packages.is_empty().then_some("--workspace");
    cmd!(sh, "{cargo} clippy --locked {whole...} {packages...} --all-targets --keep-going --target {WINDOWS_MSVC} -- -D warnings")
        // Nothing is linked, so SQLite need not be compiled, which would take Microsoft's compiler.
        .env("LIBSQLITE3_SYS_USE_PKG_CONFIG", "1")
        .env("SQLITE3_LIB_DIR", "unused")
        .run()?;
    Ok(())
}

/// The usual toolchain if it has the targets, else the one that `.ci/setup/cross.sh` installs.
fn choose_toolchain(sh: &Shell) -> anyhow::Result<Toolchain> {
    let libraries = PathBuf::from(cmd!(sh, "rustc --print sysroot").read()?).join("lib/rustlib");
    let targets = [MACOS, WINDOWS_MSVC, WINDOWS_GNU];
    if targets.iter().all(|target| libraries.join(target).is_dir()) {
        return Ok(Toolchain { cargo: "cargo".into(), build_flags: &[] });
    }
    let bin = dev_cache(sh)?.join("cross-rust/bin");
    ensure!(bin.is_dir(), "Run `rustup target add {}`, or .ci/setup/cross.sh.", targets.join(" "));
    let path = sh.var_os("PATH").unwrap_or_default();
    sh.set_var(
        "PATH",
        std::env::join_paths([bin.clone()].into_iter().chain(std::env::split_paths(&path)))?,
    );
    // That toolchain has no library for the tested target, so Cargo builds one from source.
    sh.set_var("RUSTC_BOOTSTRAP", "1");
    Ok(Toolchain { cargo: bin.join("cargo"), build_flags: &["-Zbuild-std"] })
}

/// Where `.ci/setup/cross.sh` installs tools.
fn dev_cache(sh: &Shell) -> anyhow::Result<PathBuf> {
    let caches = sh.var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = caches.or(std::env::home_dir().map(|home| home.join(".cache")));
    Ok(caches.context("no home folder")?.join("probridge-dev"))
}
