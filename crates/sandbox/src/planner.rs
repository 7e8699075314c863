//! Builds a [`Plan`] from the policy and the host.

use std::path::{Path, PathBuf};

use probridge_config::Config;
use probridge_workspace::policy::{GitConfig, Repo, Workspace};

use crate::host::outside_projects;
use crate::plan::{Permission, Plan};
use crate::scan::WorkspaceScan;
use crate::{Host, Purpose, SandboxError, toolchains};

/// Where other programs keep their temporary files and the sockets that would act for a script.
#[rustfmt::skip]
const SHARED_FOLDERS: &[&str] = if cfg!(target_os = "macos") {
    &["/private/tmp", "/private/var/tmp"]
} else {
    &["/run", "/var/snap", "/var/lib/lxd", "/var/lib/incus", "/mnt/wsl", "/mnt/wslg"]
};
/// On Linux each run has its own of these.
const TEMP_FOLDERS: &[&str] = if cfg!(target_os = "linux") { &["/tmp", "/var/tmp"] } else { &[] };
/// What programs need from the shared folders.
const SYSTEM_PATHS: [&str; 3] = ["/etc/resolv.conf", "/run/current-system", "/run/opengl-driver"];
/// The parts of a git folder that decide what git runs, or where it finds its data.
const GIT_SETTING_FILES: [&str; 4] = ["config", "config.worktree", "commondir", "gitdir"];
pub(crate) const GIT_SETTING_FOLDERS: [&str; 7] =
    ["hooks", "info", "worktrees", "modules", "objects/info", "remotes", "branches"];

/// All that a plan is made from.
pub(crate) struct PlanInputs<'a> {
    pub(crate) host: &'a Host,
    pub(crate) config: &'a Config,
    pub(crate) workspace: &'a Workspace,
    pub(crate) purpose: &'a Purpose,
    pub(crate) scan: &'a WorkspaceScan,
    pub(crate) hidden_secrets: &'a [PathBuf],
    pub(crate) exposed: &'a [PathBuf],
    /// More paths that it must not make or change.
    pub(crate) reserved: &'a [PathBuf],
    pub(crate) cache: &'a Path,
    /// Its own temporary folder, where the system cannot give it a private `/tmp`.
    pub(crate) temp: Option<&'a Path>,
}

impl Plan {
    pub(crate) fn new(inputs: &PlanInputs) -> Result<Self, SandboxError> {
        let PlanInputs {
            host,
            workspace,
            scan: WorkspaceScan { survey, repo, surroundings, .. },
            ..
        } = inputs;
        let mut plan = Self::default();
        plan.close_private_folders(inputs);

        let is_trusted = outside_projects(inputs.config, Some(workspace));
        let mut needed = toolchains::readable(host);
        needed.extend(SYSTEM_PATHS.map(PathBuf::from));
        needed.extend(inputs.exposed.iter().cloned());
        // A script could have written a nested repository's config.
        if let Some(repo) = repo.as_ref().filter(|_| !workspace.in_nested_repo()) {
            needed.push(GitConfig::of(repo)?.hooks_folder());
        }
        for path in needed.iter().filter(|path| path.exists()) {
            // A script could have made a link in a project, so only the user's own are followed.
            if dunce::canonicalize(path).is_ok_and(|real| real == *path) || is_trusted(path) {
                plan.open_for_reading(path);
            }
        }
        surroundings.iter().for_each(|folder| plan.open_for_reading(folder));

        let root = workspace.root().path();
        plan.rules.retain(|path, _| !path.starts_with(root));
        plan.rules.insert(root.into(), Permission::Write);
        let guarded = [&survey.read_only, &survey.reserved, &survey.git, &survey.secrets];
        for path in guarded.into_iter().flatten().chain(inputs.reserved) {
            plan.tighten(path, Permission::Read);
        }
        if let Some(repo) = repo {
            plan.guard_git(repo, inputs.purpose);
        }

        let logins = toolchains::logins(host);
        let logins: Vec<_> = logins.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let off_limits = workspace.policy().off_limits();
        inputs.hidden_secrets.iter().for_each(|path| plan.hide(path));
        for path in inputs.exposed {
            let is_in_secret = inputs.hidden_secrets.iter().any(|secret| path.starts_with(secret));
            if is_in_secret && dunce::canonicalize(path).is_ok_and(|real| real == *path) {
                plan.open_for_reading(path);
            }
        }
        off_limits.iter().chain(&logins).for_each(|path| plan.hide(path));
        for own in [Some(inputs.cache), inputs.temp, inputs.purpose.scratch()].into_iter().flatten()
        {
            plan.rules.extend(dunce::canonicalize(own).map(|own| (own, Permission::Write)));
        }
        plan.close_temp_neighbours();
        Ok(plan)
    }

    fn close_private_folders(&mut self, inputs: &PlanInputs) {
        let host = inputs.host;
        let shared = SHARED_FOLDERS.iter().map(PathBuf::from);
        let own_temp = host.path_variable("TMPDIR").filter(|_| cfg!(target_os = "macos"));
        let other_caches = inputs.cache.parent().map(PathBuf::from);
        for folder in shared.chain(host.home()).chain(own_temp).chain(other_caches) {
            match dunce::canonicalize(folder) {
                Ok(folder) if folder.parent().is_some() => {
                    self.tighten(&folder, Permission::Hidden)
                }
                _ => {}
            }
        }
        let temps = TEMP_FOLDERS.iter().filter_map(|folder| dunce::canonicalize(folder).ok());
        self.rules.extend(temps.map(|folder| (folder, Permission::Temp)));
    }

    fn is_closed(&self, path: &Path) -> bool {
        matches!(self.permission(path), Permission::Hidden | Permission::Temp)
    }

    fn open_for_reading(&mut self, path: &Path) {
        let Ok(real) = dunce::canonicalize(path) else { return };
        // A folder that was closed by name stays closed, even if it is on PATH.
        if self.is_closed(&real) && !self.rules.contains_key(&real) {
            self.rules.insert(real.clone(), Permission::Read);
        }
        // Only the first symlink in the path must be recreated; the rest resolve through it.
        let steps: Vec<_> = path.ancestors().collect();
        let link = steps.into_iter().rev().filter(|step| step.is_symlink()).find_map(|link| {
            let place = dunce::canonicalize(link.parent()?).ok()?.join(link.file_name()?);
            self.is_closed(&place).then_some((place, dunce::canonicalize(link).ok()?))
        });
        self.links.extend(link);
    }

    fn hide(&mut self, path: &Path) {
        self.rules.retain(|inner, _| !inner.starts_with(path));
        self.tighten(path, Permission::Hidden);
    }

    /// Adds a rule unless one at least as strict applies already.
    fn tighten(&mut self, path: &Path, permission: Permission) {
        if self.permission(path) < permission && self.permission(path) != Permission::Temp {
            self.rules.insert(path.into(), permission);
        }
    }

    fn guard_git(&mut self, repo: &Repo, purpose: &Purpose) {
        let (common, own) = (&repo.common_dir, &repo.git_dir);
        let permission =
            if purpose.scratch().is_some() { Permission::Write } else { Permission::Read };
        for folder in [common, own] {
            self.rules.insert(folder.clone(), permission);
            for name in GIT_SETTING_FILES.into_iter().chain(GIT_SETTING_FOLDERS) {
                self.tighten(&folder.join(name), Permission::Read);
            }
        }
    }

    /// Beside a project that lies in `/tmp`, a write should fail as it would anywhere else, not
    /// seem to work and vanish.
    fn close_temp_neighbours(&mut self) {
        let inside = self.rules.keys().flat_map(|path| path.ancestors().skip(1));
        let is_temp = |folder: &Path| self.rules.get(folder) == Some(&Permission::Temp);
        let tops: Vec<_> =
            inside.filter(|top| top.parent().is_some_and(is_temp)).map(PathBuf::from).collect();
        for top in tops {
            self.rules.entry(top).or_insert(Permission::Hidden);
        }
    }
}
