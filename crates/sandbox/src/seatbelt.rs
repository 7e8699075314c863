//! The plan as a profile for macOS's `sandbox-exec`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use crate::plan::{Permission, Plan};

/// A command that runs its further arguments under the plan.
pub(crate) fn command(plan: &Plan) -> Command {
    let mut profile = Profile { text: include_str!("base.sb").into(), paths: Vec::new() };
    // The last rule that matches wins, and the plan has each folder before what it holds.
    for (path, permission) in &plan.rules {
        let within = format!("(subpath {})", profile.parameter(path));
        let sockets = format!("(local unix-socket {within}) (remote unix-socket {within})");
        let (read, write) = match permission {
            Permission::Temp | Permission::Write => ("allow", "allow"),
            Permission::Read => ("allow", "deny"),
            Permission::Hidden => ("deny", "deny"),
        };
        profile.text += &format!(
            "({read} file-read* {within})\n({write} file-write* {within})\n\
             ({write} network-bind network-outbound {sockets})\n"
        );
    }
    // Resolving a path reads each folder and link on the way to it.
    let open = plan.rules.iter().filter(|(_, permission)| **permission != Permission::Hidden);
    let open = open.map(|(path, _)| path).chain(plan.links.keys());
    let on_the_way: BTreeSet<_> = open.flat_map(|path| path.ancestors()).collect();
    for step in on_the_way.into_iter().filter(|step| plan.permission(step) == Permission::Hidden) {
        let step = profile.parameter(step);
        profile.text += &format!("(allow file-read* (literal {step}))\n");
    }
    for folder in plan.pinned() {
        let folder = profile.parameter(folder);
        profile.text += &format!("(deny file-write-unlink (literal {folder}))\n");
    }

    // By its full path, since a script could put its own on PATH.
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.arg("-p").arg(profile.text).args(profile.paths).arg("--");
    command
}

struct Profile {
    text: String,
    paths: Vec<OsString>,
}

impl Profile {
    /// Paths travel as arguments, so that no name can be read as part of the profile.
    fn parameter(&mut self, path: &Path) -> String {
        let name = format!("P{}", self.paths.len());
        let mut definition = OsString::from(format!("-D{name}="));
        definition.push(path);
        self.paths.push(definition);
        format!("(param \"{name}\")")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inner_rules_come_last_and_paths_stay_out_of_the_profile() {
        let rules = [
            ("/Users/me/a\") 项目/api/.env", Permission::Hidden),
            ("/Users/me/a\") 项目/.git", Permission::Read),
            ("/Users/me/a\") 项目", Permission::Write),
            ("/Users/me", Permission::Hidden),
        ];
        let rules = rules.map(|(path, permission)| (path.into(), permission)).into();
        let command = command(&Plan { rules, ..Plan::default() });
        let args: Vec<_> = command.get_args().map(|arg| arg.to_str().unwrap()).collect();
        let mut added = args[1].strip_prefix(include_str!("base.sb")).unwrap().to_owned();
        assert!(!added.contains("Users"));
        for definition in &args[2..args.len() - 1] {
            let (name, path) = definition[2..].split_once('=').unwrap();
            let path = path.replace("/Users/me/a\") 项目", "ROOT");
            added = added.replace(&format!("(param \"{name}\")"), &path);
        }
        let of_files: Vec<_> = added.lines().filter(|line| line.contains(" file-")).collect();
        let expected = [
            "(deny file-read* (subpath /Users/me))",
            "(deny file-write* (subpath /Users/me))",
            "(allow file-read* (subpath ROOT))",
            "(allow file-write* (subpath ROOT))",
            "(allow file-read* (subpath ROOT/.git))",
            "(deny file-write* (subpath ROOT/.git))",
            "(deny file-read* (subpath ROOT/api/.env))",
            "(deny file-write* (subpath ROOT/api/.env))",
            "(allow file-read* (literal /Users/me))",
            "(deny file-write-unlink (literal ROOT))",
            "(deny file-write-unlink (literal ROOT/api))",
        ];
        assert_eq!(of_files, expected);
    }
}
