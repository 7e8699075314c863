//! A repository's config, which decides what git runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use probridge_core::text::excerpt;

use crate::policy::{AccessError, Repo};

/// The variables that say who the user is and how they connect. All other `GIT_` variables are
/// dropped, since they can redirect git to another repository or program.
#[rustfmt::skip]
const KEPT_VARIABLES: &[&str] = &[
    "GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_EXEC_PATH",
    "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM",
];
/// The last parts of the keys whose value is a command.
#[rustfmt::skip]
const COMMAND_KEYS: &[&str] = &[
    "clean", "smudge", "process", "textconv", "command", "driver", "external", "fsmonitor",
    "sshcommand", "askpass", "helper", "program", "editor", "pager",
];
#[rustfmt::skip]
const HOOKS: &[&str] = &[
    "applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit",
    "prepare-commit-msg", "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge",
    "pre-push", "reference-transaction", "pre-auto-gc", "post-rewrite", "post-index-change",
    "sendemail-validate",
];
const MAX_CACHED: usize = 256;

/// `git` in `top`, with a fixed language and no input.
pub fn git_command(top: &Path) -> Command {
    let mut git = Command::new("git");
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("GIT_") && !KEPT_VARIABLES.iter().any(|kept| text.starts_with(kept)) {
            git.env_remove(name);
        }
    }
    git.arg("-C").arg(top).env("LC_ALL", "C").stdin(Stdio::null());
    git
}

/// The settings that git sees in one checkout, from all of its config files.
#[derive(Debug)]
pub struct GitConfig {
    repo: Repo,
    entries: Vec<(String, String)>,
    /// Every file that does or could contribute.
    sources: BTreeSet<PathBuf>,
}

type Contents = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// Each checkout's config, with the contents that its source files had just before it was read.
static CACHE: Mutex<BTreeMap<PathBuf, (Contents, Arc<GitConfig>)>> = Mutex::new(BTreeMap::new());

impl GitConfig {
    /// The config as it is now. Git is asked again unless every source still has the same bytes.
    pub fn of(repo: &Repo) -> Result<Arc<Self>, AccessError> {
        let cache = || CACHE.lock();
        let last = cache().get(&repo.top).cloned().filter(|(_, config)| config.repo == *repo);
        let sources =
            last.as_ref().map_or_else(|| usual_sources(repo), |last| last.1.sources.clone());
        let now: Contents =
            sources.into_iter().map(|path| (path.clone(), std::fs::read(path).ok())).collect();
        if let Some((then, config)) = last
            && then == now
        {
            return Ok(config);
        }
        let config = Arc::new(Self::ask_git(repo)?);
        let mut cache = cache();
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        cache.insert(repo.top.clone(), (now, config.clone()));
        Ok(config)
    }

    fn ask_git(repo: &Repo) -> Result<Self, AccessError> {
        // Without `--git-dir`, git silently skips the config of a repository that another user owns.
        let output = (git_command(&repo.top).arg("--git-dir").arg(&repo.git_dir))
            .args(["config", "--list", "--show-origin", "-z"])
            .output()
            .map_err(AccessError::GitMissing)?;
        if !output.status.success() {
            let detail = excerpt(&String::from_utf8_lossy(&output.stderr), 300);
            return Err(AccessError::GitConfigUnreadable { detail });
        }
        let mut config =
            Self { repo: repo.clone(), entries: Vec::new(), sources: usual_sources(repo) };
        let listing = String::from_utf8_lossy(&output.stdout);
        let mut fields = listing.split('\0');
        while let (Some(origin), Some(entry)) = (fields.next(), fields.next()) {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            if let Some(file) = origin.strip_prefix("file:").map(|file| repo.top.join(file)) {
                if key.starts_with("include") && key.ends_with(".path") {
                    config.sources.insert(expand(file.parent().unwrap_or(&file), value));
                }
                config.sources.insert(file);
            }
            config.entries.push((key.into(), value.into()));
        }
        Ok(config)
    }

    /// The value of a key, spelt as `git config --list` spells it.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).pop()
    }

    /// Every value of a key, weakest first.
    pub fn all(&self, key: &str) -> Vec<&str> {
        self.entries
            .iter()
            .filter(|(name, _)| name == key)
            .map(|(_, value)| value.as_str())
            .collect()
    }

    /// The value of a key that is true or false.
    pub fn flag(&self, key: &str) -> Option<bool> {
        let is_false =
            |value: &str| ["false", "no", "off", "0", ""].contains(&&*value.to_lowercase());
        self.get(key).map(|value| !is_false(value))
    }

    /// The names of a section's subsections, such as the remotes or the filters.
    pub fn subsections(&self, section: &str) -> BTreeSet<&str> {
        let inner = self.entries.iter().filter_map(|(key, _)| key.strip_prefix(section));
        inner.filter_map(|rest| Some(rest.strip_prefix('.')?.rsplit_once('.')?.0)).collect()
    }

    /// The value of a key that holds a path.
    pub fn path(&self, key: &str) -> Option<PathBuf> {
        self.get(key).map(|value| expand(&self.repo.top, value))
    }

    /// Where git looks for hooks.
    pub fn hooks_folder(&self) -> PathBuf {
        self.path("core.hookspath").unwrap_or_else(|| self.repo.common_dir.join("hooks"))
    }

    /// The hooks folder, the config files, and the files that configured commands name.
    pub(crate) fn trusted_paths(&self) -> Vec<PathBuf> {
        let is_command = |key: &str| COMMAND_KEYS.contains(&key.rsplit('.').next().unwrap_or(key));
        let scripts = (self.entries.iter().filter(|(key, _)| is_command(key)))
            .flat_map(|(_, command)| command.split([' ', '\t', '"', '\'', '!', ';', '=']))
            .map(|word| expand(&self.repo.top, word))
            .filter(|path| path.is_file());
        // If hooks live in the repository's root, only their names can be made read-only.
        let hooks = match crate::policy::resolve(&self.hooks_folder()) {
            folder if folder == self.repo.top => {
                HOOKS.iter().map(|name| folder.join(name)).collect()
            }
            _ => vec![self.hooks_folder()],
        };
        scripts.chain(self.sources.iter().cloned()).chain(hooks).collect()
    }
}

fn usual_sources(repo: &Repo) -> BTreeSet<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let sources = [
        Some(repo.common_dir.join("config")),
        Some(repo.git_dir.join("config.worktree")),
        // An `includeIf` can depend on the branch.
        Some(repo.git_dir.join("HEAD")),
        Some(expand(&repo.top, "~/.gitconfig")),
        Some(expand(&repo.top, "~/.config/git/config")),
        variable("XDG_CONFIG_HOME").map(|folder| folder.join("git/config")),
        variable("GIT_CONFIG_GLOBAL"),
        variable("GIT_CONFIG_SYSTEM").or_else(|| cfg!(unix).then(|| "/etc/gitconfig".into())),
    ];
    sources.into_iter().flatten().collect()
}

fn expand(base: &Path, value: &str) -> PathBuf {
    match (value.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => base.join(value),
    }
}
