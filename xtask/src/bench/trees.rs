//! Two real trees to measure on, cut from Linux 6.1 and made into repositories.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use probridge_testkit::git;
use xshell::{Shell, cmd};

use super::peers::cached;

/// Names a tarball of Linux 6.1, for systems without `apt-get`.
const TARBALL_VARIABLE: &str = "PROBRIDGE_BENCH_LINUX";

/// The file that has an uncommitted change.
pub const CHANGED: &str = "kernel/exit.c";

pub struct Tree {
    pub root: PathBuf,
    pub files: usize,
}

/// `kernel/` alone, and the whole less enough drivers to come to about 50,000 files.
pub fn small_and_large(sh: &Shell) -> anyhow::Result<[Tree; 2]> {
    let large = cached("linux-large", |folder| {
        let tarball = tarball(sh)?;
        fs::create_dir(folder)?;
        cmd!(sh, "tar -xf {tarball} -C {folder} --strip-components=1 --exclude=drivers/[a-r]*")
            .run()?;
        // Debian's packaging appends a rule that ignores everything.
        let rules = fs::read_to_string(folder.join(".gitignore"))?;
        fs::write(folder.join(".gitignore"), rules.replace("\n/*\n", "\n"))?;
        into_repository(folder)
    })?;
    let small = cached("linux-small", |folder| {
        fs::create_dir(folder)?;
        cmd!(sh, "cp -R {large}/kernel {large}/.gitignore {folder}").run()?;
        into_repository(folder)
    })?;
    Ok([small, large].map(|root| {
        // This also refreshes the index, as the user's own git would have.
        git(&root, &["status"]);
        Tree { files: git(&root, &["ls-files"]).lines().count(), root }
    }))
}

fn tarball(sh: &Shell) -> anyhow::Result<PathBuf> {
    if let Some(path) = sh.var_os(TARBALL_VARIABLE) {
        return Ok(path.into());
    }
    let package = cached("linux-source", |folder| {
        let _inside = sh.push_dir(sh.create_dir(folder)?);
        cmd!(sh, "apt-get download linux-source-6.1")
            .run()
            .with_context(|| format!("set {TARBALL_VARIABLE} to a tarball of Linux 6.1"))?;
        let archive = sh.read_dir(folder)?.pop().context("nothing was downloaded")?;
        Ok(cmd!(sh, "dpkg-deb --extract {archive} .").run()?)
    })?;
    Ok(package.join("usr/src/linux-source-6.1.tar.xz"))
}

/// Commits the folder, then leaves one file changed and one new.
fn into_repository(folder: &Path) -> anyhow::Result<()> {
    git(folder, &["init", "--quiet"]);
    git(folder, &["-c", "core.compression=0", "add", "--all"]);
    git(
        folder,
        &[
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
            "commit",
            "--quiet",
            "--message=Import",
        ],
    );
    let changed = folder.join(CHANGED);
    fs::write(&changed, fs::read_to_string(&changed)? + "changed\n")?;
    Ok(fs::write(folder.join("new.c"), "new\n")?)
}
