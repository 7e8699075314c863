//! Cargo packages and Go modules, whose checks are the same everywhere.

use super::{Candidate, Folder};
use crate::scripts::ScriptError;

pub(super) fn of_cargo(folder: &Folder) -> Result<Vec<Candidate>, ScriptError> {
    let Some(manifest) = folder.read(&["Cargo.toml"])? else { return Ok(Vec::new()) };
    // At a root that is also a package, Cargo would otherwise leave the members out.
    let is_workspace = manifest.lines().any(|line| line.trim_start().starts_with("[workspace"));
    let commands: [(&str, &[&str]); 4] = [
        ("check", &["cargo", "check", "--all-targets"]),
        ("test", &["cargo", "test"]),
        ("lint", &["cargo", "clippy", "--all-targets"]),
        ("build", &["cargo", "build"]),
    ];
    let scope: &[&str] = if is_workspace { &["--workspace"] } else { &[] };
    Ok(commands.map(|(name, words)| Candidate::new(name, &[words, scope].concat())).into())
}

pub(super) fn of_go(folder: &Folder) -> Result<Vec<Candidate>, ScriptError> {
    let commands = [("test", "test"), ("lint", "vet"), ("build", "build")];
    let candidates =
        commands.map(|(name, command)| Candidate::new(name, &["go", command, "./..."]));
    Ok(if folder.has("go.mod") { candidates.into() } else { Vec::new() })
}
