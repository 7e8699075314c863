//! Git for the connector, through the `git` program.
//!
//! Git runs with everything off by which a project could make it start a program: hooks,
//! fsmonitor, textconv, external diffs and unknown filters. Hooks and filters that a commit or
//! push needs are run apart, confined. Output is filtered by the policy before anyone sees it.

mod commit;
mod diff;
mod error;
mod history;
mod hooks;
mod patch;
mod process;
#[cfg(test)]
mod properties;
mod push;
mod staging;
mod status;

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use probridge_workspace::budget::position;
use probridge_workspace::policy::{
    Access, Gate, GitConfig, Grant, Kind, RelPath, Repo, Workspace, git_command,
};

pub use commit::Committed;
pub(crate) use commit::MAX_FILES;
pub use diff::{Diff, FileStat};
pub use error::GitError;
pub use history::{Commit, CommitDetails, CommitLog};
pub use hooks::hook_names;
pub use push::Pushed;
pub use status::{Branch, FileStatus, RepoStatus};

const READ_TIME_LIMIT: Duration = Duration::from_secs(40);
/// A commit or a push outlives its call, and may wait for the lock and for several hooks.
const WRITE_TIME_LIMIT: Duration = Duration::from_hours(2);

/// Set for every command, over the user's own config.
const SETTINGS: [(&str, &str); 11] = [
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
    // A larger file counts as binary, so that no diff has to load it.
    ("core.bigFileThreshold", "16m"),
    ("core.quotePath", "false"),
    ("safe.bareRepository", "explicit"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("log.follow", "false"),
    ("log.showSignature", "false"),
    ("i18n.logOutputEncoding", "UTF-8"),
    ("i18n.commitEncoding", "UTF-8"),
];

/// The repository that a workspace is in, seen only as far as the workspace reaches.
#[derive(Debug)]
pub struct Git<'w> {
    gate: &'w Gate,
    workspace: &'w Workspace,
    repo: &'w Repo,
    config: Arc<GitConfig>,
    /// The workspace's path from the top of the repository.
    prefix: RelPath,
    opened: Instant,
    time_limit: Duration,
}

impl<'w> Git<'w> {
    /// Fails if the workspace is in no repository.
    pub fn open(gate: &'w Gate, workspace: &'w Workspace) -> Result<Self, GitError> {
        let repo = workspace.repo().ok_or(GitError::NotARepository)?;
        // A repository's config names programs, and a script could have made this one.
        if workspace.in_nested_repo() && workspace.grants().contains(&Grant::Run) {
            return Err(GitError::NestedRepository { top: repo.top.display().to_string() });
        }
        let prefix = workspace.root().path().strip_prefix(&repo.top).ok().and_then(RelPath::new);
        let prefix = prefix.ok_or(GitError::NotARepository)?;
        Ok(Self {
            gate,
            workspace,
            repo,
            config: GitConfig::of(repo)?,
            prefix,
            opened: Instant::now(),
            time_limit: READ_TIME_LIMIT,
        })
    }

    /// Gives git this long in all to answer, in place of 40 s.
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// The commit that `HEAD` is at, if there is one.
    pub fn head(&self) -> Result<Option<String>, GitError> {
        self.find_commit("HEAD")
    }

    /// A git command that cannot be made to run project code.
    fn command<const N: usize>(&self, args: [&str; N]) -> Command {
        let mut git = git_command(&self.repo.top);
        git.envs(as_variables(self.settings()));
        git.env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_TERMINAL_PROMPT", "0");
        git.env("GIT_CEILING_DIRECTORIES", self.repo.top.parent().unwrap_or(Path::new("")));
        // Git before 2.31 would ignore the settings in silence. This option makes it fail instead.
        git.args(["--config-env=probridge.locks=GIT_OPTIONAL_LOCKS", "--no-pager"]).args(args);
        git
    }

    fn settings(&self) -> Vec<(String, String)> {
        let mut settings: Vec<_> = SETTINGS.map(|(key, value)| (key.into(), value.into())).into();
        for name in self.config.subsections("hook") {
            settings.push((format!("hook.{name}.enabled"), "false".into()));
        }
        for name in self.project_filters() {
            // Git reads an empty value as no command, and as false.
            let keys = ["clean", "smudge", "process", "required"];
            settings.extend(keys.map(|key| (format!("filter.{name}.{key}"), String::new())));
        }
        settings
    }

    /// The filters that may load project code: all but Git LFS and git-crypt.
    fn project_filters(&self) -> Vec<&str> {
        let is_standalone = |command: &str| {
            let program = command.split(" clean").next().unwrap_or_default();
            let program = program.trim_end_matches(" filter-process").trim_matches('"');
            let name = Path::new(program).file_stem().unwrap_or_default();
            (name == "git-lfs" || name == "git-crypt")
                && (name == program || Path::new(program).is_absolute())
        };
        let commands = |name: &str| {
            ["clean", "process"].map(|key| self.config.get(&format!("filter.{name}.{key}")))
        };
        let names = self.config.subsections("filter").into_iter();
        names.filter(|name| !commands(name).into_iter().flatten().all(is_standalone)).collect()
    }

    /// A path that git printed, from the workspace's root, if it may be shown.
    fn visible(&self, printed: &[u8]) -> Option<RelPath> {
        let path = RelPath::from_bytes(printed)?.below(&self.prefix)?;
        let is_denied =
            self.workspace.policy().access(path.as_path(), Kind::File) == Access::Denied;
        (!is_denied && !self.is_behind_junction(&path)).then_some(path)
    }

    /// Git stops at a symbolic link, but takes a junction for a folder, wherever it leads.
    fn is_behind_junction(&self, path: &RelPath) -> bool {
        let root = self.workspace.root().path();
        cfg!(windows)
            && path.as_path().ancestors().skip(1).any(|above| root.join(above).is_symlink())
    }

    /// A caller's path to a file or folder, which need not exist now.
    fn parse(&self, given: &str) -> Result<RelPath, GitError> {
        let policy = self.workspace.policy();
        let path = RelPath::parse(given, policy.root())?;
        let is_folder = policy.root().join(path.as_path()).is_dir();
        policy.check_read(&path, if is_folder { Kind::Folder } else { Kind::File })?;
        Ok(path)
    }

    /// The closing arguments that limit a command to these paths, or else to the workspace.
    fn limited_to(&self, paths: &[RelPath]) -> Vec<OsString> {
        let whole = [RelPath::default()];
        let paths = if paths.is_empty() { &whole } else { paths };
        let paths: Vec<_> = paths.iter().map(|path| self.prefix.join(path)).collect();
        let specs = paths.iter().filter(|_| !paths.iter().any(RelPath::is_root)).map(|path| {
            let mut spec = OsString::from(":(literal)");
            spec.push(path.names().collect::<Vec<_>>().join("/".as_ref()));
            spec
        });
        [OsString::from("--")].into_iter().chain(specs).collect()
    }

    /// The commit that a caller's revision names.
    fn resolve(&self, rev: &str) -> Result<String, GitError> {
        let unknown = || GitError::UnknownRevision { rev: rev.chars().take(200).collect() };
        // A colon would name a file's contents or search messages, and `^` or `..` a set of commits.
        let is_plain =
            !rev.starts_with(['-', '^']) && !rev.contains([':', '\0']) && !rev.contains("..");
        if rev.is_empty() || rev.len() > 1000 || !is_plain || rev.contains("^{/") {
            return Err(unknown());
        }
        match self.find_commit(rev) {
            // Git's messages vary by version. If `HEAD` resolves, the revision was at fault.
            Err(GitError::GitFailed { .. }) => self.head().and(Err(unknown())),
            found => found?.ok_or_else(unknown),
        }
    }

    fn find_commit(&self, rev: &str) -> Result<Option<String>, GitError> {
        let mut git = self.command(["rev-parse", "--quiet", "--verify", "--end-of-options"]);
        match self.text(git.arg(format!("{rev}^{{commit}}"))) {
            Err(GitError::GitFailed { detail }) if detail.is_empty() => Ok(None),
            found => found.map(Some),
        }
    }

    /// `commit`, or the empty tree's hash in a repository with no commits.
    fn or_empty_tree(&self, commit: Option<String>) -> Result<String, GitError> {
        commit.map_or_else(
            || self.text(&mut self.command(["hash-object", "-t", "tree", "--stdin"])),
            Ok,
        )
    }
}

/// Settings go by the environment, since `-c` misreads a key that holds `=`.
fn as_variables(settings: Vec<(String, String)>) -> Vec<(OsString, OsString)> {
    let count = ("GIT_CONFIG_COUNT".into(), settings.len().to_string());
    let pairs = settings.into_iter().enumerate().flat_map(|(number, (key, value))| {
        [(format!("GIT_CONFIG_KEY_{number}"), key), (format!("GIT_CONFIG_VALUE_{number}"), value)]
    });
    pairs.chain([count]).map(|(name, value)| (name.into(), value.into())).collect()
}
