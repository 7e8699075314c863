//! Finding scripts in a workspace's files. Nothing is run to find them.

mod compiled;
mod folder;
mod node;
mod python;
mod recipes;

use std::collections::{HashSet, VecDeque};
use std::time::{Duration, Instant};

use probridge_core::text::excerpt;
use probridge_sandbox::Host;
use probridge_workspace::policy::{RelPath, Workspace};
use probridge_workspace::{Files, Scope};

use crate::scripts::{Script, ScriptError, ScriptKind};
use folder::Folder;

const MAX_DEPTH: usize = 4;
const MAX_SCRIPTS: usize = 10_000;
const TIME_LIMIT: Duration = Duration::from_secs(5);
/// Folders of other people's projects, or of projects that are only test data.
#[rustfmt::skip]
const SKIPPED: [&str; 9] = [
    "node_modules", "vendor", "third_party", "target", "venv", "site-packages", "fixtures",
    "__fixtures__", "testdata",
];

/// A script as one tool offers it.
struct Candidate {
    name: String,
    words: Vec<String>,
    /// What the tool will run in turn, where that is known.
    body: Option<String>,
}

impl Candidate {
    fn new(name: &str, words: &[&str]) -> Self {
        Self {
            name: name.into(),
            words: words.iter().map(|&word| word.into()).collect(),
            body: None,
        }
    }
}

type Source = fn(&Folder) -> Result<Vec<Candidate>, ScriptError>;
/// Where two tools offer one name, the first gets it and the other is `make:test` or the like. What the
/// project has written comes before what a toolchain does by default.
const SOURCES: [(&str, Source); 6] = [
    ("node", node::candidates),
    ("just", recipes::of_just),
    ("make", recipes::of_make),
    ("cargo", compiled::of_cargo),
    ("go", compiled::of_go),
    ("python", python::candidates),
];

/// The scripts of a workspace.
#[derive(Debug, Default)]
pub struct FoundScripts {
    /// Those of the config, then the root's, then those of ever deeper folders.
    pub scripts: Vec<Script>,
    /// The files whose scripts are missing from the list, and why.
    pub problems: Vec<ScriptError>,
    /// Whether time or room ran out before every folder was seen.
    pub is_partial: bool,
}

/// Finds a workspace's scripts, reading only what its policy allows.
pub struct Finder<'a> {
    host: &'a Host,
    workspace: &'a Workspace,
    files: Files<'a>,
}

impl<'a> Finder<'a> {
    /// A finder for the workspace as it is now.
    pub fn new(host: &'a Host, workspace: &'a Workspace) -> Result<Self, ScriptError> {
        Ok(Self { host, workspace, files: Files::open(workspace.policy())? })
    }

    /// All scripts down to four folders deep, but for ignored folders and dependencies.
    pub fn all(&self) -> FoundScripts {
        let mut found = FoundScripts::default();
        let start = Instant::now();
        let mut pending = VecDeque::from([RelPath::default()]);
        while let Some(folder) = pending.pop_front().filter(|_| !found.is_partial) {
            self.add_scripts(&folder, &mut found);
            if folder.names().count() < MAX_DEPTH {
                pending.extend(self.subfolders(&folder));
            }
            let is_spent = start.elapsed() > TIME_LIMIT || found.scripts.len() > MAX_SCRIPTS;
            found.is_partial = is_spent && !pending.is_empty();
        }
        found
    }

    /// The script with this name. Only its own folder is read.
    pub fn get(&self, name: &str, kind: ScriptKind) -> Result<Script, ScriptError> {
        let name = name.trim();
        let mut found = FoundScripts::default();
        self.add_scripts(&RelPath::default(), &mut found);
        let mut wanted = name.to_owned();
        if found.scripts.iter().all(|script| script.name != name)
            && let Some((folder, short)) = name.rsplit_once('/')
        {
            let folder = self.files.parse(folder)?;
            self.workspace
                .policy()
                .check_read(&folder, probridge_workspace::policy::Kind::Folder)?;
            wanted = qualified(&folder, short);
            found = FoundScripts::default();
            self.add_scripts(&folder, &mut found);
        }
        let (fitting, others): (Vec<_>, Vec<_>) =
            found.scripts.into_iter().partition(|script| script.kind == kind);
        if let Some(script) = fitting.iter().find(|script| script.name == wanted) {
            return Ok(script.clone());
        }
        Err(match (others.into_iter().find(|script| script.name == wanted), found.problems.pop()) {
            (Some(Script { name, kind, .. }), _) => ScriptError::WrongKindOfScript { name, kind },
            (None, Some(problem)) => problem,
            (None, None) => {
                let others = fitting.into_iter().take(8).map(|script| script.name).collect();
                ScriptError::UnknownScript { name: excerpt(name, 100), kind, others }
            }
        })
    }

    fn add_scripts(&self, path: &RelPath, found: &mut FoundScripts) {
        let first = found.scripts.len();
        if path.is_root() {
            found.scripts.extend(self.configured());
        }
        let mut taken: HashSet<_> =
            found.scripts[first..].iter().map(|script| script.name.clone()).collect();
        let folder = Folder { finder: self, path: path.clone() };
        for (tool, source) in SOURCES {
            let candidates = source(&folder).unwrap_or_else(|problem| {
                found.problems.push(problem);
                Vec::new()
            });
            for Candidate { name, words, body } in candidates {
                let Some(kind) = ScriptKind::of(&name) else { continue };
                let names = [qualified(path, &name), qualified(path, &format!("{tool}:{name}"))];
                let Some(name) = names.into_iter().find(|name| taken.insert(name.clone())) else {
                    continue;
                };
                let body =
                    body.map(|body| format!(": {}", excerpt(&body, 120))).unwrap_or_default();
                let command = Some(words.join(" ") + &body);
                found.scripts.push(Script { name, kind, folder: path.clone(), words, command });
            }
        }
    }

    /// The user's own, which are meant for the project's root and not for a folder inside it.
    fn configured(&self) -> Vec<Script> {
        let (project, root) = (self.workspace.project(), self.workspace.root().path());
        let is_inside = |project: std::path::PathBuf| {
            root.canonicalize().is_ok_and(|root| root != project && root.starts_with(project))
        };
        if !self.workspace.is_worktree() && project.path.canonicalize().is_ok_and(is_inside) {
            return Vec::new();
        }
        let tables =
            [(ScriptKind::Check, &project.checks), (ScriptKind::Preview, &project.previews)];
        let entries = tables
            .into_iter()
            .flat_map(|(kind, table)| table.iter().map(move |entry| (kind, entry)));
        (entries.filter(|(_, (_, words))| !words.is_empty()))
            .map(|(kind, (name, words))| Script {
                name: name.clone(),
                kind,
                folder: RelPath::default(),
                words: words.clone(),
                command: None,
            })
            .collect()
    }

    fn subfolders(&self, folder: &RelPath) -> Vec<RelPath> {
        let path = folder.to_string();
        let scope = Scope { path: Some(&path), glob: Some("*/"), include_ignored: false };
        let listed = self.files.list(scope, Some(1), None).map(|listing| listing.files);
        let is_wanted = |inner: &RelPath| {
            let name = inner.names().next_back().unwrap_or_default().to_string_lossy();
            !name.starts_with('.') && !SKIPPED.contains(&&*name)
        };
        let folders = listed
            .iter()
            .flatten()
            .filter_map(|entry| self.files.parse(entry.strip_suffix('/')?).ok());
        folders.filter(is_wanted).collect()
    }
}

fn qualified(folder: &RelPath, name: &str) -> String {
    if folder.is_root() { name.into() } else { format!("{folder}/{name}") }
}
