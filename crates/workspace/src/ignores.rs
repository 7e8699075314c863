//! The ignore files that apply at one point of a walk.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::files::open_unfollowed;
use crate::policy::Repo;

/// From weakest to strongest.
const IGNORE_FILES: [&str; 3] = [".gitignore", ".ignore", ".rgignore"];
const MAX_IGNORE_FILE_BYTES: u64 = 1 << 20;

struct Level {
    /// From strongest to weakest.
    rules: Vec<Gitignore>,
    outer: Ignores,
}

/// The rules of one folder, and of those around it as far as the top of its repository.
#[derive(Clone, Default)]
pub(crate) struct Ignores(Option<Arc<Level>>);

impl Ignores {
    /// The rules of the folders above `start`, from `top` down. If they ignore `start` itself,
    /// none apply, since it was asked for by name.
    pub fn above(start: &Path, top: &Path) -> Self {
        let mut ignores = Self::default();
        let folders: Vec<_> =
            start.ancestors().take_while(|folder| folder.starts_with(top)).collect();
        for pair in folders.windows(2).rev() {
            if let Ok(folder) = Dir::open_ambient_dir(pair[1], cap_std::ambient_authority()) {
                ignores = ignores.inside(&folder, pair[1], |_| true);
            }
            if ignores.hide(pair[0], true) {
                ignores = Self::default();
            }
        }
        ignores
    }

    /// Adds a folder's own rules. `may_hold` avoids opening files that its listing lacks.
    pub fn inside(&self, folder: &Dir, path: &Path, may_hold: impl Fn(&OsStr) -> bool) -> Self {
        let present = IGNORE_FILES.iter().map(OsStr::new).filter(|name| may_hold(name));
        let mut rules: Vec<_> =
            present.rev().filter_map(|name| compile(folder, name, path)).collect();
        let mut outer = self.clone();
        if let Some(repo) = may_hold(".git".as_ref()).then(|| Repo::at(path)).flatten() {
            let info =
                Dir::open_ambient_dir(repo.common_dir.join("info"), cap_std::ambient_authority());
            rules.extend(info.ok().and_then(|info| compile(&info, "exclude".as_ref(), path)));
            rules.push(GitignoreBuilder::new(path).build_global().0);
            outer = Self::default();
        }
        if rules.is_empty() { outer } else { Self(Some(Arc::new(Level { rules, outer }))) }
    }

    /// Whether an absolute path in the innermost folder is ignored.
    pub fn hide(&self, path: &Path, is_folder: bool) -> bool {
        let levels = std::iter::successors(self.0.as_deref(), |level| level.outer.0.as_deref());
        let mut verdicts =
            levels.flat_map(|level| &level.rules).map(|rules| rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

fn compile(folder: &Dir, name: &OsStr, base: &Path) -> Option<Gitignore> {
    let mut bytes = Vec::new();
    open_unfollowed(folder, name).ok()?.take(MAX_IGNORE_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    let mut builder = GitignoreBuilder::new(base);
    for line in crate::content::as_text(&bytes).lines() {
        // Git skips a line that it cannot parse, too.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}
