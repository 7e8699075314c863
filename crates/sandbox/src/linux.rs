//! The plan as mounts for bubblewrap.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use landlock::{Ruleset, RulesetAttr, Scope};
use probridge_workspace::policy::open_unlinked;
use rustix::io::{FdFlags, fcntl_setfd};

use crate::SandboxError;
use crate::error::failed;
use crate::plan::{Permission, Plan};

/// Each mount may take a file descriptor, and a process usually has 1,024.
const MAX_MOUNTS: usize = 900;
#[rustfmt::skip]
const ISOLATION: [&str; 13] = [
    "--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL",
    "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
];

pub(crate) struct Bubblewrap {
    pub(crate) program: PathBuf,
    /// Cargo's home, if it can be overlaid. Cargo then downloads what it lacks, for one run.
    pub(crate) overlaid: Option<PathBuf>,
}

impl Bubblewrap {
    pub(crate) fn command(&self, plan: &Plan, folder: &Path) -> Result<Command, SandboxError> {
        let mut mounts = plan.rules.clone();
        // A mount point cannot be renamed.
        mounts.extend(plan.pinned().into_iter().map(|folder| (folder.into(), Permission::Write)));
        mounts.retain(|path, _| path.symlink_metadata().is_ok_and(|found| !found.is_symlink()));
        if mounts.len() > MAX_MOUNTS {
            return Err(SandboxError::TooManyGuardedPaths {
                count: mounts.len(),
                limit: MAX_MOUNTS,
            });
        }

        let mut command = Command::new(&self.program);
        command.current_dir("/").args(ISOLATION);
        let (mut sources, mut emptied) = (Vec::new(), Vec::new());
        for (path, permission) in &mounts {
            match permission {
                Permission::Temp => command.args(["--perms", "1777", "--tmpfs"]),
                Permission::Hidden if path.is_dir() => {
                    emptied.push(path);
                    command.arg("--tmpfs")
                }
                // Package managers stop at a config that they cannot open, but not at an empty one.
                Permission::Hidden if path.ends_with(".npmrc") => {
                    command.args(["--dev-bind", "/dev/null"])
                }
                // Not an empty file, which a hook could commit in place of the real one.
                Permission::Hidden => command.args(["--ro-bind", "/dev/null"]),
                Permission::Read if self.overlaid.as_ref() == Some(path) => {
                    command.arg("--overlay-src").arg(path).arg("--tmp-overlay")
                }
                Permission::Read | Permission::Write => {
                    // By name, a script that is running could swap in a link to somewhere else.
                    let source = open_unlinked(path).map_err(failed("guard", path))?;
                    let flag =
                        if *permission == Permission::Write { "--bind-fd" } else { "--ro-bind-fd" };
                    command.arg(flag).arg(source.as_raw_fd().to_string());
                    sources.push(source);
                    &mut command
                }
            }
            .arg(path);
        }
        for (link, target) in &plan.links {
            if matches!(plan.permission(link), Permission::Hidden | Permission::Temp) {
                command.arg("--symlink").arg(target).arg(link);
            }
        }
        for folder in emptied {
            command.arg("--remount-ro").arg(folder);
        }
        command.arg("--chdir").arg(folder).arg("--");
        prepare_child(&mut command, sources);
        Ok(command)
    }
}

/// Hands the mounts' sources to bubblewrap, which closes them. Also shuts off abstract sockets,
/// such as X11's, which have no path to hide; kernels before 6.12 cannot do that.
#[expect(unsafe_code, reason = "std has no other way to act between fork and exec")]
fn prepare_child(command: &mut Command, sources: Vec<OwnedFd>) {
    let scoped = Ruleset::default().scope(Scope::AbstractUnixSocket);
    let mut scoped = scoped.and_then(Ruleset::create).ok();
    let prepare = move || {
        sources.iter().try_for_each(|source| fcntl_setfd(source, FdFlags::empty()))?;
        match scoped.take().map(|ruleset| ruleset.restrict_self()) {
            Some(Err(_)) => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    };
    // SAFETY: the closure only makes system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}
