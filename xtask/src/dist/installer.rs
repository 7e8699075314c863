//! Runs this system's installer against a local archive, in a scratch home.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, ensure};
use xshell::Shell;

use super::{file_url, package};

/// Installs `archive` under `home`, and returns the installed binary.
pub fn install(sh: &Shell, archive: &Path, home: &Path) -> anyhow::Result<PathBuf> {
    // A copy, so that these installers for a made-up repository are never released.
    let release = tempfile::tempdir()?;
    for file in sh.read_dir(archive.parent().context("the archive has no folder")?)? {
        sh.copy_file(file, release.path())?;
    }
    package::installers(sh, "example/probridge", release.path())?;
    let binary = sh.create_dir(home)?.join(format!(".local/bin/probridge{EXE_SUFFIX}"));

    // The second run is an upgrade.
    for _ in 0..2 {
        let output = run_installer(release.path(), home)?;
        ensure!(output.status.success() && binary.exists(), "the installer failed: {output:?}");
    }
    // The PowerShell installer has no checksum, and here it is kept from editing PATH.
    if cfg!(unix) {
        let mut shell = command_in(home, "sh");
        let found = shell.args(["-c", ". ~/.profile && command -v probridge"]).output()?;
        let path = String::from_utf8_lossy(&found.stdout);
        ensure!(Path::new(path.trim_end()) == binary, "it is not first on PATH: {found:?}");

        let copy = release.path().join(archive.file_name().context("the archive has no name")?);
        sh.write_file(&copy, [sh.read_binary_file(&copy)?, vec![0]].concat())?;
        let output = run_installer(release.path(), home)?;
        let is_refused = String::from_utf8_lossy(&output.stderr).contains("checksum mismatch");
        ensure!(is_refused && !output.status.success(), "a changed archive was taken: {output:?}");
    }
    Ok(binary)
}

fn run_installer(release: &Path, home: &Path) -> anyhow::Result<Output> {
    let mut command;
    if cfg!(windows) {
        command = Command::new("powershell");
        command
            .args(["-ExecutionPolicy", "Bypass", "-File"])
            .arg(release.join("probridge-installer.ps1"));
        // Otherwise it would edit the real user's PATH, in the registry.
        command.env("PROBRIDGE_UNMANAGED_INSTALL", home.join(".local/bin"));
    } else {
        command = command_in(home, "sh");
        // On standard input, as from `curl … | sh`.
        command.stdin(std::fs::File::open(release.join("probridge-installer.sh"))?);
    }
    Ok(command.env("PROBRIDGE_DOWNLOAD_URL", file_url(release)).output()?)
}

fn command_in(home: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("HOME", home).env("PATH", "/usr/bin:/bin:/usr/sbin:/sbin");
    command
}
