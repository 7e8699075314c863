//! What the jobs folder needs from git: to be hidden from it, and to stay out of a stash's way.

use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use probridge_core::{WorkspaceRoot, control};

/// A repository that makes git hang must not hold up the queue.
const TIMEOUT: Duration = Duration::from_secs(3);

/// Adds the jobs folder to `info/exclude`. A failure is only logged, since the folder's own
/// `.gitignore` hides it too.
pub(crate) fn exclude(workspace: &WorkspaceRoot) {
    if let Some(Err(cause)) = in_repository(workspace, append_exclusion) {
        log::warn!("cannot add to info/exclude in {workspace}: {cause}");
    }
}

/// Whether any stash holds this file, as one made by `git stash --all` does.
pub(crate) fn is_stashed(workspace: &WorkspaceRoot, file: &Path) -> bool {
    let file: PathBuf = file.strip_prefix(workspace.path()).unwrap_or(file).into();
    // Untracked files are in a stash's third parent, so they show in its diff with that parent.
    let log = "-c log.diffMerges=separate log --walk-reflogs -m --format= --name-only \
        --no-renames --no-show-signature refs/stash --";
    let names = in_repository(workspace, move |root| {
        output(Command::new("git").args(log.split(' ')).arg(file).current_dir(root))
    });
    names.is_some_and(|names| names.is_ok_and(|names| !names.is_empty()))
}

/// `None` outside a repository, where there is nothing to do, and a Mac's `git` may be an installer.
fn in_repository<T: Send + 'static>(
    workspace: &WorkspaceRoot,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Option<io::Result<T>> {
    workspace.path().ancestors().find(|folder| folder.join(".git").exists())?;
    let (root, (done, finished)) = (workspace.clone(), std::sync::mpsc::channel());
    std::thread::spawn(move || drop(done.send(work(root.path()))));
    Some(finished.recv_timeout(TIMEOUT).unwrap_or(Err(io::ErrorKind::TimedOut.into())))
}

fn output(git: &mut Command) -> io::Result<String> {
    let answer = git.env_remove("GIT_DIR").stdin(Stdio::null()).output()?;
    if !answer.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&answer.stderr)));
    }
    Ok(String::from_utf8_lossy(&answer.stdout).trim_end_matches(['\r', '\n']).into())
}

fn append_exclusion(root: &Path) -> io::Result<()> {
    let find = ["rev-parse", "--git-path", "info/exclude"];
    let path = root.join(output(Command::new("git").args(find).current_dir(root))?);
    fs::create_dir_all(path.parent().unwrap_or(root))?;
    let mut file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    // Not anchored, so that it holds for a workspace anywhere in the repository.
    let pattern = format!("{}/", control::FOLDER);
    if String::from_utf8_lossy(&bytes).lines().any(|line| line == pattern) {
        return Ok(());
    }
    let separator = if bytes.last().is_none_or(|last| *last == b'\n') { "" } else { "\n" };
    file.write_all(format!("{separator}{pattern}\n").as_bytes())
}
