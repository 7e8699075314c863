//! Running the Windows build's tests under Wine.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use super::{Toolchain, WINDOWS_GNU};

/// Harnesses that drive Unix programs, and hold nothing that ships.
const SKIPPED_PACKAGES: [&str; 2] = ["xtask", "probridge-e2e"];
/// What a test says when it stops for want of git. Wine has none, and cannot use the host's.
const NO_GIT: [&str; 3] = ["git is installed", "Cannot run git", "program not found"];
const WATCHED: &str = "Wine 8 does not end the watch on a deleted folder, so the folder stays";
/// The tests that are not run under Wine, and why.
const SKIPPED_TESTS: [(&str, &str); 7] = [
    ("a_preview_reports_its_own_port", "Wine does not say which process listens on a port"),
    ("kills::", "these start the binary so often that they take minutes"),
    ("each_limit_is_refused_only_past_it", "it fills the queue, which takes minutes"),
    ("a_deleted_workspace_fails", WATCHED),
    ("a_jobs_folder_that_cannot_be_used", WATCHED),
    ("an_offer_that_can_no_longer_be_staged", WATCHED),
    ("codes::", "these compare the docs with the source, which is the same everywhere"),
];

#[derive(Debug, Default, PartialEq)]
struct Tally {
    passed: usize,
    need_git: usize,
    failed: Vec<String>,
}

pub(super) fn test(
    sh: &Shell,
    toolchain: &Toolchain,
    packages: &[String],
    folder: &Path,
) -> anyhow::Result<()> {
    which::which("wine").context("Wine is missing: run .ci/setup/cross.sh")?;
    let suites = build(sh, toolchain, packages)?;
    let prefix = folder.join("wine");
    sh.set_var("WINEPREFIX", &prefix);
    sh.set_var("WINEDEBUG", "-all");
    // No offer to download .NET or a browser engine, and no menu entries on the desktop.
    sh.set_var("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=");
    // Wine spells file names in the locale's encoding.
    sh.set_var("LC_ALL", "C.UTF-8");
    sh.set_var("RUST_BACKTRACE", "0");
    let tally = start_wine(sh, &prefix).and_then(|()| run_all(sh, &suites, folder));
    // This reaches only the server of our own prefix.
    cmd!(sh, "wineserver --kill").ignore_status().run()?;

    let Tally { passed, need_git, failed } = tally?;
    println!(
        "\nUnder Wine: {passed} passed, {} failed, {need_git} stopped for want of git.",
        failed.len()
    );
    SKIPPED_TESTS.iter().for_each(|(test, why)| println!("Not run: {test} ({why})"));
    ensure!(failed.is_empty(), "these failed under Wine:\n{}", failed.join("\n"));
    ensure!(passed > 0, "no test ran");
    Ok(())
}

/// Each test program, and the folder of its package.
pub(super) fn build(
    sh: &Shell,
    toolchain: &Toolchain,
    packages: &[String],
) -> anyhow::Result<Vec<(PathBuf, PathBuf)>> {
    let (cargo, build_flags) = (&toolchain.cargo, toolchain.build_flags);
    let mut packages = packages.to_vec();
    if packages.is_empty() {
        packages.push("--workspace".into());
        packages.extend(SKIPPED_PACKAGES.map(|name| format!("--exclude={name}")));
    }
    let flags = [
        "--locked",
        "--tests",
        "--examples",
        "--target",
        WINDOWS_GNU,
        "--message-format=json-render-diagnostics",
    ];
    let messages = cmd!(sh, "{cargo} build {build_flags...} {flags...} {packages...}").read()?;
    let built = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let suites = built.filter(|message| message["profile"]["test"] == true).filter_map(|message| {
        let manifest = Path::new(message["manifest_path"].as_str()?);
        Some((message["executable"].as_str()?.into(), manifest.parent()?.into()))
    });
    Ok(suites.collect())
}

fn start_wine(sh: &Shell, prefix: &Path) -> anyhow::Result<()> {
    sh.create_dir(prefix)?;
    // Started first, or Wine's services would inherit and hold the first test's output open.
    cmd!(sh, "wineserver --persistent=60").ignore_status().ignore_stdout().ignore_stderr().run()?;
    cmd!(sh, "wineboot --init").ignore_stdout().ignore_stderr().run()?;
    let library = prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
    if !library.exists() {
        let source = "xtask/src/cross/bcryptprimitives.c";
        cmd!(sh, "x86_64-w64-mingw32-gcc -Wall -Werror -shared -o {library} {source} -ladvapi32")
            .run()?;
    }
    Ok(())
}

fn run_all(sh: &Shell, suites: &[(PathBuf, PathBuf)], folder: &Path) -> anyhow::Result<Tally> {
    let mut tally = Tally::default();
    let skips = &SKIPPED_TESTS.iter().flat_map(|(test, _)| ["--skip", test]).collect::<Vec<_>>();
    for (program, package) in suites {
        // A file, since a daemon that a failed test leaves would keep a pipe open.
        let log = folder.join("wine-test.log");
        let file = std::fs::File::create(&log)?;
        let mut command =
            std::process::Command::from(cmd!(sh, "timeout 300 wine {program} {skips...}"));
        command
            .current_dir(package)
            .env("CARGO_MANIFEST_DIR", package)
            .stdin(std::process::Stdio::null());
        command.stderr(file.try_clone()?).stdout(file).status()?;
        let output = String::from_utf8_lossy(&std::fs::read(&log)?).into_owned();
        let before = tally.passed;
        if let Err(error) = tally.add(&output) {
            tally.failed.push(format!("{}: {error}\n{output}", program.display()));
        }
        println!(
            "{}: {} passed",
            program.file_stem().unwrap_or_default().display(),
            tally.passed - before
        );
    }
    Ok(tally)
}

impl Tally {
    /// Counts one test program's output.
    fn add(&mut self, output: &str) -> anyhow::Result<()> {
        let Some((body, result)) = output.rsplit_once("\ntest result: ") else {
            bail!("it did not finish")
        };
        let count = |what: &str| -> anyhow::Result<usize> {
            let number = result.split_once(what).and_then(|(before, _)| before.rsplit(' ').next());
            Ok(number.context("no count")?.parse()?)
        };
        let failures: Vec<_> = body.split("\n---- ").skip(1).collect();
        ensure!(failures.len() == count(" failed;")?, "its failures cannot be told apart");
        self.passed += count(" passed;")?;
        for failure in failures {
            match NO_GIT.iter().any(|phrase| failure.contains(phrase)) {
                true => self.need_git += 1,
                false => self.failed.push(failure.into()),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_want_of_git_excuses_a_failure() {
        let output = "failures:\n\n---- a stdout ----\ngit is installed: not found\n---- b stdout ----\nwrong\n\
            test result: FAILED. 12 passed; 2 failed; 0 ignored";
        let mut tally = Tally::default();
        tally.add(output).unwrap();
        assert_eq!(
            tally,
            Tally { passed: 12, need_git: 1, failed: vec!["b stdout ----\nwrong".into()] }
        );
        assert!(tally.add("running 3 tests\ntest a ... ").is_err());
    }
}
