//! Finding a workspace's guarded paths on disk.

mod folders;
#[cfg_attr(not(target_os = "linux"), path = "no_watch.rs")]
mod watch;

use std::path::{Path, PathBuf};

use crate::policy::resolve;
use crate::policy::{Access, AccessError, Policy, RelPath, fold};
use folders::Folders;

/// Installed dependencies: huge, public, and full of test keys and CA bundles that they need.
const DEPENDENCY_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];

/// The guarded paths of a workspace, absolute, for a sandbox to mount over. A folder stands for
/// all that it holds.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// Secrets that exist now. They include no link.
    pub secrets: Vec<PathBuf>,
    /// Never-writable paths that exist now. They include no link, but do include links' targets.
    pub read_only: Vec<PathBuf>,
    /// Never-writable paths that git's config or a link names, but that do not exist yet.
    pub reserved: Vec<PathBuf>,
    /// Each `.git` folder or file, of nested repositories too. The other lists hold nothing in them.
    pub git: Vec<PathBuf>,
    /// Links with never-writable names.
    pub links: Vec<PathBuf>,
    /// Folders that cannot be listed or entered, and so may hold anything.
    pub closed: Vec<PathBuf>,
}

/// How closely a survey looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SurveyDepth {
    /// At names alone.
    Names,
    /// Also into each data file, for a private key.
    Contents,
}

impl Policy {
    /// Walks the workspace for guarded paths. It leaves out installed dependencies and Cargo's
    /// `target`, so a sandbox must keep scripts from moving a secret's folder into those.
    pub fn survey(&self, look: SurveyDepth) -> Result<Survey, AccessError> {
        let mut survey = Survey::default();
        let mut trusted = self.trusted_from(Path::new(""))?;
        if self.place(Path::new("")).access() == Access::ReadOnly {
            survey.read_only.push(self.root().into());
        }
        let absolute = |path: &Path| -> PathBuf { self.root().join(path).components().collect() };
        let mut folders = Folders::of(self);
        for (at, folder) in folders.iter() {
            if folder.is_closed {
                survey.closed.extend(Some(absolute(at)).filter(|it| it.symlink_metadata().is_ok()));
            }
            for (name, file_type, access) in &folder.guarded {
                let path = absolute(at).join(name);
                match access {
                    _ if name == ".git" => {
                        survey.git.push(path);
                        if let Ok(nested) = at.strip_prefix(".")
                            && !nested.as_os_str().is_empty()
                        {
                            // Git runs nothing from a config that it cannot read.
                            trusted.extend(self.trusted_from(nested).unwrap_or_default());
                        }
                    }
                    Access::Denied if file_type.is_symlink() => {
                        // A certificate's link may lead to the system's own, which scripts need.
                        let target = resolve(&path);
                        if target.starts_with(self.root()) || fold::name(name).starts_with(".env") {
                            survey.secrets.push(target);
                        }
                    }
                    Access::Denied => survey.secrets.push(path),
                    _ => {
                        trusted.push(resolve(&path));
                        survey.links.extend(file_type.is_symlink().then_some(path));
                    }
                }
            }
        }
        if look == SurveyDepth::Contents {
            survey.secrets.extend(folders.private_keys(self).iter().map(|key| absolute(key)));
        }
        folders.keep();
        let in_git_data = |path: &Path| survey.git.iter().any(|git| path.starts_with(git));
        trusted.retain(|path| path.starts_with(self.root()) && !in_git_data(path));
        let (existing, reserved): (Vec<_>, _) = trusted.into_iter().partition(|path| path.exists());
        survey.read_only.extend(existing);
        survey.reserved = reserved;
        survey.secrets.retain(|path| path.exists() && !self.root().starts_with(path));
        for list in [&mut survey.secrets, &mut survey.read_only, &mut survey.reserved] {
            list.sort();
            list.dedup_by(|inner, outer| inner.starts_with(outer));
        }
        Ok(survey)
    }

    /// Whether a path is inside installed dependencies, where package managers use hard links.
    pub fn is_dependency(path: &RelPath) -> bool {
        path.names().any(|name| DEPENDENCY_FOLDERS.iter().any(|known| name == *known))
    }
}
