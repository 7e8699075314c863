//! `cargo xtask tidy`: nothing to be published holds a secret or a personal path, and the libraries
//! work from outside the workspace.

mod embedders;

use std::path::Path;
use std::sync::LazyLock;

use anyhow::ensure;
use regex::bytes::Regex;
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Args {}

/// User names that stand for anyone in docs and tests, and the folders that all users share.
const PLACEHOLDERS: [&str; 8] =
    ["me", "you", "user", "name", "example", "shared", "public", "linuxbrew"];

/// Each pattern wants as many characters as a real secret has, so that tests can use short fakes.
static SECRETS: LazyLock<[(&str, Regex); 7]> = LazyLock::new(|| {
    [
        ("an API key", r"\bsk-[\w-]{40,}"),
        ("a GitHub token", r"\b(gh[pousr]_[A-Za-z0-9]{36}|github_pat_\w{50,})"),
        ("an AWS key", r"\b(AKIA|ASIA)[A-Z2-7]{16}\b"),
        ("a registry token", r"\b(npm_[A-Za-z0-9]{36}|cio[A-Za-z0-9]{32}\b|pypi-AgE[\w-]{50,})"),
        ("a Slack token", r"\bxox[abprs]-[\w-]{30,}"),
        ("a signed web token", r"\beyJ[\w-]{15,}\.eyJ[\w-]{15,}\.[\w-]{20,}"),
        ("a private key", r"PRIVATE KEY( BLOCK)?-----(\s|\\[rn])+[A-Za-z0-9+/]{60}"),
    ]
    .map(|(what, pattern)| (what, compile(pattern)))
});

static HOME_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?:(?:^|[^\w.}~/-]|//)/(?:Users|home)/|:\\+Users\\+)(\w[\w.-]*)"));

pub fn run(sh: &Shell, _: Args) -> anyhow::Result<()> {
    let listed = cmd!(sh, "git ls-files -z --cached --others --exclude-standard").read()?;
    let mut files = Vec::new();
    for name in listed.split_terminator('\0') {
        let path = sh.current_dir().join(name);
        match std::fs::read_link(&path) {
            Ok(target) => files.push((name, target.into_os_string().into_encoded_bytes())),
            Err(_) if path.is_file() => files.push((name, std::fs::read(path)?)),
            Err(_) => {}
        }
    }
    check(files.iter().map(|(name, bytes)| (*name, &bytes[..])))?;
    println!("{} files hold no secret and no personal path.", files.len());
    embedders::check(sh)
}

/// Fails with the place and kind of each finding, and never with the secret itself.
pub fn check<'a>(files: impl Iterator<Item = (&'a str, &'a [u8])>) -> anyhow::Result<()> {
    let own_folders = [std::env::home_dir(), Some(crate::cargo::workspace_root().into())];
    let own_folders = own_folders.iter().flatten().filter_map(|folder| inside(folder));
    let own_folders: Vec<_> = own_folders.collect();
    let report: Vec<_> = files
        .flat_map(|(name, bytes)| {
            let found = findings(bytes, &own_folders).into_iter();
            found.map(move |(line, what)| format!("{name}:{line}: {what}"))
        })
        .collect();
    ensure!(report.is_empty(), "not fit to publish:\n{}", report.join("\n"));
    Ok(())
}

/// Matches a path inside this folder of the developer's.
fn inside(folder: &Path) -> Option<Regex> {
    let text = regex::escape(folder.parent().and(folder.to_str())?);
    Some(compile(&format!(r"(?:^|[^\w./-]){text}[/\\]")))
}

fn findings(bytes: &[u8], own_folders: &[Regex]) -> Vec<(usize, &'static str)> {
    let secrets = SECRETS.iter().flat_map(|(what, pattern)| {
        pattern.find_iter(bytes).map(move |found| (found.start(), *what))
    });
    let homes = HOME_FOLDER.captures_iter(bytes).filter_map(|found| found.get(1)).filter(|user| {
        !PLACEHOLDERS.iter().any(|name| user.as_bytes().eq_ignore_ascii_case(name.as_bytes()))
    });
    let own = own_folders.iter().flat_map(|pattern| pattern.find_iter(bytes));
    let paths = homes.chain(own).map(|found| (found.end(), "a personal path"));
    let line_of = |offset| bytes[..offset].split(|&byte| byte == b'\n').count();
    let mut found: Vec<_> = secrets.chain(paths).map(|(at, what)| (line_of(at), what)).collect();
    found.sort_unstable();
    found.dedup();
    found
}

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cases are put together here, or this file would be a finding itself.
    #[test]
    fn secrets_and_personal_paths_are_found_by_line() {
        let random = "Ab3".repeat(22);
        let own = [inside(Path::new("/build/checkout")).unwrap()];
        for (text, what) in [
            (format!("key = \"sk-proj-{random}\""), "an API key"),
            (format!("ghp_{random}"), "a GitHub token"),
            (format!("AKIA{}", "Q2".repeat(8)), "an AWS key"),
            (format!("-----BEGIN RSA PRIVATE KEY-----\r\n{random}"), "a private key"),
            (format!("see /{}/jo/src", "Users"), "a personal path"),
            (format!("file:///{}/jo", "home"), "a personal path"),
            (format!(r#""C:\\{}\\jo""#, "Users"), "a personal path"),
            ("at /build/checkout/src".into(), "a personal path"),
        ] {
            assert_eq!(findings(format!("fine\n{text}\n").as_bytes(), &own), [(2, what)], "{text}");
        }
        let fine =
            r"sk-test /Users/me/app C:\Users\You\app src/home/page {root}/home/x /build/checkouts";
        assert_eq!(findings(fine.as_bytes(), &own), []);
    }
}
