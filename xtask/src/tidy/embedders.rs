//! What other people's crates get: a small queue, and all that a driver needs.

use std::collections::BTreeSet;

use anyhow::ensure;
use xshell::{Shell, cmd};

const MAX_QUEUE_PACKAGES: usize = 90;
const TARGETS: [&str; 3] =
    ["x86_64-unknown-linux-gnu", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"];

pub fn check(sh: &Shell) -> anyhow::Result<()> {
    let queue_only = ["--locked", "--package", "probridge", "--no-default-features"];
    for target in TARGETS {
        let flags = ["--edges", "normal,build", "--prefix", "none", "--target", target];
        let tree = cmd!(sh, "cargo tree {queue_only...} {flags...}").read()?;
        let packages: BTreeSet<_> =
            tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
        let count = packages.len();
        ensure!(count <= MAX_QUEUE_PACKAGES, "over {MAX_QUEUE_PACKAGES} packages: {packages:#?}");
        println!("The queue alone builds {count} packages for {target}.");
    }
    cmd!(sh, "cargo clippy {queue_only...} -- -D warnings").run()?;

    // With the workspace's versions and target folder, most of its dependencies are already checked.
    sh.copy_file("Cargo.lock", "fixtures/outside-driver/Cargo.lock")?;
    let outside = ["--manifest-path", "fixtures/outside-driver/Cargo.toml"];
    cmd!(sh, "cargo fmt {outside...} --check").run()?;
    cmd!(sh, "cargo clippy {outside...} --target-dir target --all-targets -- -D warnings").run()?;
    Ok(())
}
