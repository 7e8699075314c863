//! Linting all code for macOS and linking the binary, in one build.

use std::path::Path;

use anyhow::{Context, ensure};
use xshell::{Shell, cmd};

use super::{MACOS, Toolchain, dev_cache, macos_sdk};

pub(super) fn build(
    sh: &Shell,
    toolchain: &Toolchain,
    packages: &[String],
    folder: &Path,
) -> anyhow::Result<()> {
    let cargo = &toolchain.cargo;
    let zig_prefix = dev_cache(sh)?.join("zig");
    let zig = which::which_in("x86_64-conda-linux-gnu-zig", Some(zig_prefix.join("bin")), "/")
        .or_else(|_| which::which("zig"))
        .context("Zig is missing: run .ci/setup/cross.sh")?;
    let sdk = folder.join("macos-sdk");
    macos_sdk::generate(sh, cargo, &zig, &sdk)?;

    let host_libraries = cmd!(sh, "rustc --print target-libdir").read()?;
    let scripts = crate::cargo::workspace_root().join("xtask/src/cross");
    let whole = packages.is_empty().then_some("--workspace");
    let flags = ["--locked", "--all-targets", "--keep-going", "--target", MACOS];
    cmd!(sh, "{cargo} build {flags...} {whole...} {packages...}")
        .env("RUSTC_WORKSPACE_WRAPPER", scripts.join("clippy-wrapper.sh"))
        .env("CC_aarch64_apple_darwin", scripts.join("zig-cc.sh"))
        .env("AR_aarch64_apple_darwin", format!("{} ar", zig.display()))
        .env("ZIG", &zig)
        .env("SDKROOT", &sdk)
        .env(
            "CARGO_TARGET_AARCH64_APPLE_DARWIN_LINKER",
            Path::new(&host_libraries).with_file_name("bin/rust-lld"),
        )
        .env("CARGO_TARGET_AARCH64_APPLE_DARWIN_RUSTFLAGS", "-Clinker-flavor=ld64.lld")
        .run()?;

    if packages.is_empty() {
        let binary = folder.join(MACOS).join("debug/probridge");
        ensure!(is_arm64_executable(&sh.read_binary_file(&binary)?), "{binary:?} is no Mach-O");
        println!("Linked {}", binary.display());
    }
    Ok(())
}

/// The Mach-O header's magic number, CPU type, CPU subtype and file type.
fn is_arm64_executable(file: &[u8]) -> bool {
    file.starts_with(&[0xfeed_facf_u32, 0x0100_000c, 0, 2].map(u32::to_le_bytes).concat())
}
