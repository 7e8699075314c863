//! `cargo xtask interop`: the real MCP hosts and the official MCP checks, against the real binary.

use xshell::{Shell, cmd};

use crate::cargo::{build_probridge, workspace_root};

#[derive(clap::Args)]
pub struct Args {
    /// Run only the tests whose names hold this text
    filter: Option<String>,
    /// How long each host waits for its report. The default outlasts the 45 s and 60 s limits of
    /// an entry that set-up did not write; 1600 covers a whole 25-minute wait
    #[arg(long, value_name = "SECONDS", default_value_t = 70)]
    hold: u64,
    /// Test this binary, such as an installed one, in place of a fresh debug build
    #[arg(long, value_name = "PATH")]
    binary: Option<std::path::PathBuf>,
}

/// The tests get a network that holds only loopback, and no process outlives them.
const RUNNER: &str = r#"target.'cfg(all())'.runner = [
    "bwrap", "--dev-bind", "/", "/", "--proc", "/proc", "--unshare-net", "--unshare-pid", "--die-with-parent",
]"#;

pub fn run(sh: &Shell, Args { filter, hold, binary }: Args) -> anyhow::Result<()> {
    anyhow::ensure!(cfg!(target_os = "linux"), "the interop tests need Linux's namespaces");
    cmd!(sh, "bash .ci/setup/interop.sh").run()?;
    crate::e2e::install_page(sh)?;
    let binary =
        binary.map_or_else(|| build_probridge(sh, &[]), |path| Ok(std::path::absolute(path)?))?;
    // The whole workspace is selected so that the build of `cargo xtask test` is reused.
    // Most of a host's test is a wait, so all of them run at once.
    cmd!(sh, "cargo test --locked --workspace --features probridge-e2e/interop --test interop --config {RUNNER}")
        .args(["--", "--ignored", "--test-threads=8"])
        .args(filter)
        .env("PROBRIDGE_INTEROP_HOLD", hold.to_string())
        .env("PROBRIDGE_BINARY", binary)
        .env("PROBRIDGE_INTEROP_TOOLS", workspace_root().join("target/interop"))
        .run()?;
    Ok(())
}
