//! `package.json`, run by the package manager that the project uses.

use serde_json::Value;

use super::folder::MAX_BYTES;
use super::{Candidate, Folder};
use crate::scripts::ScriptError;

const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// npm comes last: its lock file is the one that gets made by mistake.
const LOCK_FILES: [(&str, &str); 7] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("pnpm-workspace.yaml", "pnpm"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("yarn.lock", "yarn"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
];

pub(super) fn candidates(folder: &Folder) -> Result<Vec<Candidate>, ScriptError> {
    let Some(package) = package(folder)? else { return Ok(Vec::new()) };
    let manager = manager(folder);
    let scripts = package["scripts"].as_object().into_iter().flatten();
    let candidate = |(name, body): (&String, &Value)| {
        Some(Candidate {
            body: Some(body.as_str()?.into()),
            ..Candidate::new(name, &[manager, "run", name])
        })
    };
    Ok(scripts.filter_map(candidate).collect())
}

fn package(folder: &Folder) -> Result<Option<Value>, ScriptError> {
    let parse = |text: String| {
        serde_json::from_str(&text).map_err(|error| ScriptError::InvalidManifest {
            path: folder.path.child("package.json".as_ref()).to_string(),
            detail: match text.len() > MAX_BYTES {
                true => "it is larger than the limit of 2 MiB".into(),
                false => error.to_string(),
            },
        })
    };
    folder.read(&["package.json"])?.map(parse).transpose()
}

/// The package manager of the nearest folder that declares one or has a lock file.
fn manager(folder: &Folder) -> &'static str {
    let mut in_workspace = folder.upwards();
    let chosen = folder.up_to_repo().into_iter().find_map(|above| {
        let package = in_workspace.next().and_then(|above| package(&above).ok().flatten());
        let declared = package.and_then(|package| {
            let engine = package["devEngines"]["packageManager"]["name"].as_str();
            let name = package["packageManager"].as_str().or(engine)?.split('@').next()?;
            MANAGERS.into_iter().find(|known| *known == name)
        });
        let locked = || LOCK_FILES.iter().find(|(file, _)| above.join(file).exists());
        declared.or_else(|| locked().map(|(_, manager)| *manager))
    });
    chosen.unwrap_or("npm")
}
