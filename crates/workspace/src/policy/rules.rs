use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use probridge_config::{Config, StateDir};

use crate::policy::{AccessError, RelPath, Repo, fold, names, resolve};

/// What the connector may do with a path, given the grants. Ordered from loose to strict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// An ordinary file.
    Open,
    /// Readable, but never writable.
    ReadOnly,
    /// Never reachable, and left out of every listing.
    Denied,
}

/// What a name belongs to. A file called `token` is a secret; a folder called `token` is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A file, a link, or nothing yet.
    File,
    /// A folder.
    Folder,
}

/// The policy's result for a folder, kept so that a walk checks each name once.
#[derive(Clone, Debug)]
pub struct FolderAccess {
    folded: String,
    access: Access,
    among_secrets: bool,
}

impl FolderAccess {
    /// The folder's own access, which bounds all that it holds.
    pub fn access(&self) -> Access {
        self.access
    }

    fn name(&self) -> &str {
        self.folded.rsplit('/').next().unwrap_or_default()
    }

    fn push(&mut self, name: &str) {
        self.folded.push('/');
        self.folded.push_str(name);
    }
}

/// Classifies the paths of one workspace, by name. Callers resolve links first.
#[derive(Clone, Debug)]
pub struct Policy {
    root: PathBuf,
    top: FolderAccess,
    off_limits: Vec<PathBuf>,
    /// Folded absolute paths, each with the most access allowed at and below it.
    rules: Vec<(String, Access)>,
    /// The read-only projects inside the root, folded.
    read_only_projects: Vec<String>,
    pub(crate) repo: Option<Repo>,
}

static OWN_BINARY: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::env::current_exe().ok().map(|path| resolve(&path)));

impl Policy {
    /// The policy for a resolved folder. It needs no grant.
    pub fn new(root: &Path, state: &StateDir, config: &Config) -> Result<Self, AccessError> {
        let linked_config = Some(state.config_path()).filter(|config| config.is_symlink());
        let own = linked_config.as_deref().into_iter().chain([state.path()]).map(resolve);
        let deny_roots: Vec<_> = config.deny_roots.iter().map(|path| resolve(path)).collect();
        let copies = deny_roots.iter().flat_map(|path| in_worktrees(path));
        let mut off_limits: Vec<_> = own.chain(OWN_BINARY.clone()).chain(copies).collect();
        off_limits.extend(deny_roots);
        // An entry inside another adds nothing.
        off_limits.sort();
        off_limits.dedup_by(|inner, outer| inner.starts_with(outer));

        let repo = Repo::enclosing(root);
        let git_data = repo.iter().flat_map(|repo| {
            [&repo.git_dir, &repo.common_dir].into_iter().filter(|data| !repo.top.starts_with(data))
        });
        let denied =
            off_limits.iter().chain(git_data).map(|path| (fold::path(path), Access::Denied));
        let read_only_projects: Vec<_> =
            (config.projects.iter().filter(|project| project.read_only))
                .map(|project| resolve(&project.path))
                .flat_map(|path| in_worktrees(&path).into_iter().chain([path]))
                .filter(|path| path.starts_with(root) && path != root)
                .map(|path| fold::path(&path))
                .collect();
        let read_only = read_only_projects.iter().map(|path| (path.clone(), Access::ReadOnly));
        let rules = denied.chain(read_only).collect();

        let top =
            FolderAccess { folded: String::new(), access: Access::Open, among_secrets: false };
        let mut policy =
            Self { root: root.into(), top, off_limits, rules, read_only_projects, repo };
        policy.descend_to_root();
        policy.check_not_denied()
    }

    /// Classifies the folders above the root. The user chose the root, so only the strictest rules apply.
    fn descend_to_root(&mut self) {
        if self.rules.iter().any(|(path, _)| path.is_empty()) {
            self.top.access = Access::Denied;
        }
        for name in fold::components(&self.root) {
            let by_name = match &*name {
                // `app.git/main` is a common home for a bare repository's worktree.
                name if name != ".git" && name.ends_with(".git") => Access::Open,
                name if names::is_secret_folder(self.top.name(), name) => Access::Denied,
                name if names::READ_ONLY_FOLDERS.contains(&name) => Access::ReadOnly,
                _ => Access::Open,
            };
            // Agents keep whole checkouts in `.claude/worktrees` and `.codex/worktrees`.
            if name == "worktrees" && self.top.access == Access::ReadOnly {
                self.top.access = Access::Open;
            }
            self.top.access = self.top.access.max(by_name).max(self.by_rule(&self.top, &name));
            self.top.push(&name);
        }
    }

    /// The policy of a folder inside this one, which is at least as strict.
    pub(crate) fn within(mut self, folder: &RelPath) -> Result<Self, AccessError> {
        // Files that the outer folders' settings run stay read-only in the narrower workspace.
        for outer in folder.as_path().ancestors().skip(1) {
            let trusted =
                self.trusted_from(outer).unwrap_or_else(|_| vec![self.root.join(folder.as_path())]);
            self.rules.extend(trusted.iter().map(|path| (fold::path(path), Access::ReadOnly)));
        }
        self.top = self.place(folder.as_path());
        self.root.extend(folder.names());
        self.repo = Repo::enclosing(&self.root);
        self.check_not_denied()
    }

    fn check_not_denied(self) -> Result<Self, AccessError> {
        // A worktree shows the files and the history of its repository, wherever that lies.
        let is_denied =
            |repo: &Repo| self.off_limits.iter().any(|path| repo.common_dir.starts_with(path));
        match self.top.access == Access::Denied || self.repo.as_ref().is_some_and(is_denied) {
            true => Err(AccessError::WorkspaceDenied { path: self.root }),
            false => Ok(self),
        }
    }

    /// The workspace's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The repository that the workspace is in.
    pub fn repo(&self) -> Option<&Repo> {
        self.repo.as_ref()
    }

    /// `deny_roots`, the state folder and our own binary: absolute and resolved. Some may not exist.
    pub fn off_limits(&self) -> &[PathBuf] {
        &self.off_limits
    }

    /// Classifies a path relative to the root. Before a write, use [`Policy::check_writes`].
    pub fn access(&self, path: &Path, kind: Kind) -> Access {
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) => self.classify(&self.place(folder), name, kind),
            _ => self.place(path).access,
        }
    }

    /// Refuses a denied path.
    pub fn check_read(&self, path: &RelPath, kind: Kind) -> Result<(), AccessError> {
        match self.access(path.as_path(), kind) {
            Access::Denied => Err(AccessError::PathDenied { path: path.clone() }),
            _ => Ok(()),
        }
    }

    /// Refuses a path that may not be committed. A never-writable file may be, since only the user
    /// can have changed it, but not one in a read-only project.
    pub fn check_commit(&self, path: &RelPath) -> Result<(), AccessError> {
        self.check_read(path, Kind::File)?;
        let folded = fold::path(&self.root.join(path.as_path())) + "/";
        match self
            .read_only_projects
            .iter()
            .any(|project| folded.starts_with(&format!("{project}/")))
        {
            true => Err(AccessError::PathNeverWritable { path: path.clone() }),
            false => Ok(()),
        }
    }

    /// Classifies a folder, given relative to the root.
    pub fn place(&self, folder: &Path) -> FolderAccess {
        folder.iter().fold(self.top.clone(), |place, name| self.enter(&place, name))
    }

    /// Classifies a folder inside `place`.
    pub fn enter(&self, place: &FolderAccess, name: &OsStr) -> FolderAccess {
        let mut inner = place.clone();
        inner.access = self.classify(place, name, Kind::Folder);
        inner.push(&fold::name(name));
        inner.among_secrets |= names::holds_secrets(inner.name());
        inner
    }

    /// Classifies one entry of `place`.
    pub fn classify(&self, place: &FolderAccess, name: &OsStr, kind: Kind) -> Access {
        if name == ".." {
            return Access::Denied;
        }
        let classify = |name: &str| names::classify(place.name(), name, kind, place.among_secrets);
        // Folding ends a name at a colon, as NTFS does. Elsewhere `host:443.key` is a whole name.
        let whole = name
            .as_encoded_bytes()
            .contains(&b':')
            .then(|| name.to_string_lossy().replace(':', "_"));
        let name = fold::name(name);
        let by_name = classify(&name)
            .max(whole.map_or(Access::Open, |whole| classify(&fold::name(whole.as_ref()))));
        place.access.max(by_name).max(self.by_rule(place, &name))
    }

    fn by_rule(&self, place: &FolderAccess, name: &str) -> Access {
        let applies = |path: &str| {
            path.strip_suffix(name).and_then(|rest| rest.strip_suffix('/')) == Some(&place.folded)
        };
        let matching = self.rules.iter().filter(|(path, _)| applies(path));
        matching.map(|(_, access)| *access).max().unwrap_or(Access::Open)
    }
}

/// The same path in each worktree of the checkout that holds it, where the same files are.
fn in_worktrees(path: &Path) -> Vec<PathBuf> {
    let Some(repo) = Repo::enclosing(path) else { return Vec::new() };
    let inner = path.strip_prefix(&repo.top).unwrap_or(path);
    let in_worktree = |top: &PathBuf| top.components().chain(inner.components()).collect();
    repo.worktrees().iter().map(in_worktree).collect()
}
