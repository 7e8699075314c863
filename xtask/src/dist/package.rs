//! The release archives and their installer scripts, which `dist` (formerly cargo-dist) makes.
//!
//! `dist` is given a folder with the finished binary, not the Cargo workspace. That way the package
//! is named `probridge`, and can hold completion scripts that only the binary can print.

use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::TempDir;
use xshell::{Shell, cmd};

use crate::cargo::workspace_root;

/// Also named in `.ci/setup/dist.sh` and the release workflow. `dist` refuses to run as another version.
const DIST_VERSION: &str = "0.33.0";

/// Each shell, and the file name that it looks for.
const COMPLETIONS: [(&str, &str); 4] = [
    ("bash", "probridge.bash"),
    ("zsh", "_probridge"),
    ("fish", "probridge.fish"),
    ("powershell", "_probridge.ps1"),
];

/// After the target's name. The file gives the installers that archive's checksum and glibc version.
const MANIFEST_SUFFIX: &str = "-dist-manifest.json";

/// Where `dist` writes, and looks for manifests.
const OUTPUT: &str = "target/distrib";

/// What an archive holds beside the binary, as paths and contents.
pub fn extra_files(sh: &Shell, binary: &Path) -> anyhow::Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for path in cmd!(sh, "git ls-files README.md CHANGELOG.md LICENSE docs").read()?.lines() {
        files.push((path.into(), sh.read_binary_file(path)?));
    }
    for (shell, file) in COMPLETIONS {
        let script = cmd!(sh, "{binary} completions {shell}").output()?.stdout;
        files.push((format!("completions/{file}"), script));
    }
    Ok(files)
}

/// Writes this system's archive, checksum file and manifest into `folder`. Returns the archive.
pub fn archive(
    sh: &Shell,
    binary: &Path,
    extra_files: &[(String, Vec<u8>)],
    folder: &Path,
) -> anyhow::Result<PathBuf> {
    let target = cmd!(sh, "rustc --print host-tuple").read()?;
    // An archive does not name the repository, but `dist` requires one.
    let project = Project::new(sh, "example/probridge", &[&target])?;
    sh.copy_file(binary, project.path())?;
    for (path, bytes) in extra_files {
        sh.write_file(project.path().join(path), bytes)?;
    }
    let manifest = project.build(sh, &["--artifacts=local", "--target", &target])?;
    sh.write_file(folder.join(format!("{target}{MANIFEST_SUFFIX}")), manifest)?;
    let extension = if cfg!(windows) { "zip" } else { "tar.gz" };
    let name = format!("probridge-{target}.{extension}");
    project.copy_out(sh, &[&name, &format!("{name}.sha256")], folder)?;
    Ok(folder.join(name))
}

/// Writes installers for the archives in `folder`. They download from `repository` on GitHub.
pub fn installers(sh: &Shell, repository: &str, folder: &Path) -> anyhow::Result<()> {
    let files = sh.read_dir(folder)?;
    let names = files.iter().filter_map(|path| path.file_name()?.to_str());
    let targets: Vec<_> = names.filter_map(|name| name.strip_suffix(MANIFEST_SUFFIX)).collect();
    anyhow::ensure!(
        !targets.is_empty(),
        "no archive in {}: run `cargo xtask dist`",
        folder.display()
    );
    let project = Project::new(sh, repository, &targets)?;
    let output = sh.create_dir(project.path().join(OUTPUT))?;
    for target in &targets {
        sh.copy_file(folder.join(format!("{target}{MANIFEST_SUFFIX}")), &output)?;
    }
    project.build(sh, &["--artifacts=global"])?;
    let mut scripts = Vec::new();
    for (script, is_for_windows) in
        [("probridge-installer.sh", false), ("probridge-installer.ps1", true)]
    {
        let is_wanted = targets.iter().any(|target| target.contains("windows") == is_for_windows);
        scripts.extend(is_wanted.then_some(script));
    }
    project.copy_out(sh, &scripts, folder)
}

/// A temporary `dist` project.
struct Project(TempDir);

impl Project {
    fn new(sh: &Shell, repository: &str, targets: &[&str]) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let version = env!("CARGO_PKG_VERSION");
        let url = format!("https://github.com/{repository}");
        // The binary is already built, so the build command has nothing to do.
        let package = format!(
            r#"[package]
name = "probridge"
version = "{version}"
repository = {url:?}
binaries = ["probridge"]
build-command = ["git", "--version"]
"#
        );
        let workspace = format!(
            r#"[workspace]
members = ["dist:."]

[dist]
cargo-dist-version = "{DIST_VERSION}"
targets = {targets:?}
hosting = ["github"]
installers = ["shell", "powershell"]
install-path = "~/.local/bin"
include = ["docs", "completions"]
unix-archive = ".tar.gz"
source-tarball = false
"#
        );
        sh.write_file(folder.path().join("dist.toml"), package)?;
        sh.write_file(folder.path().join("dist-workspace.toml"), workspace)?;
        Ok(Self(folder))
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    /// Runs `dist build` with these flags, and returns its manifest.
    fn build(&self, sh: &Shell, flags: &[&str]) -> anyhow::Result<String> {
        let dist = which::which(workspace_root().join("target/dist-tool/bin/dist"))
            .or_else(|_| which::which("dist"))
            .with_context(|| {
                format!("`dist` is missing: run `cargo install --locked cargo-dist@{DIST_VERSION}`")
            })?;
        let _inside = sh.push_dir(self.path());
        Ok(cmd!(sh, "{dist} build --output-format=json {flags...}").read()?)
    }

    fn copy_out(&self, sh: &Shell, names: &[&str], folder: &Path) -> anyhow::Result<()> {
        let output = self.path().join(OUTPUT);
        Ok(names.iter().try_for_each(|name| sh.copy_file(output.join(name), folder))?)
    }
}
