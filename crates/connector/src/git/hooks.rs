//! Running a repository's hooks confined, while git itself, which needs the user's keys, runs none.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use probridge_sandbox::{Host, Input, Launch, Purpose, Running};
use probridge_workspace::policy::{AccessError, GitConfig, Grant, Repo};

use super::staging::StagingDir;
use super::{Git, GitError, as_variables};

pub(crate) const COMMIT_EVENTS: [&str; 4] =
    ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];
pub(crate) const PUSH_EVENT: &str = "pre-push";
const TIME_LIMIT: Duration = Duration::from_mins(15);

/// The hooks that a commit or a push in this repository would run.
pub fn hook_names(repo: &Repo) -> Result<Vec<&'static str>, AccessError> {
    let config = GitConfig::of(repo)?;
    let events = COMMIT_EVENTS.into_iter().chain([PUSH_EVENT]);
    Ok(events.filter(|event| !commands(&config, event).is_empty()).collect())
}

/// An event's shell commands in git's order: those in the config, then the hooks folder's file.
fn commands(config: &GitConfig, event: &str) -> Vec<String> {
    let configured = config.subsections("hook").into_iter().filter_map(|name| {
        let events = config.all(&format!("hook.{name}.event"));
        // An empty value clears those before it.
        let is_due = events.rsplit(|value| value.is_empty()).next()?.contains(&event);
        let is_on = |name| config.flag(&format!("hook.{name}.enabled")) != Some(false);
        config
            .get(&format!("hook.{name}.command"))
            .filter(|_| is_due && is_on(name) && is_on(event))
    });
    let file = config.hooks_folder().join(event);
    let file = [file.with_extension(std::env::consts::EXE_EXTENSION), file]
        .into_iter()
        .find(|file| is_program(file));
    let quoted = file.map(|file| format!("'{}'", file.to_string_lossy().replace('\'', r"'\''")));
    configured.map(String::from).chain(quoted).collect()
}

fn is_program(file: &Path) -> bool {
    let Ok(metadata) = file.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o111 == 0 {
        return false;
    }
    metadata.is_file()
}

/// One run of git inside the sandbox.
pub(crate) struct Confined<'a> {
    /// What to call it if it fails.
    pub name: String,
    pub args: Vec<OsString>,
    pub settings: Vec<(String, String)>,
    pub index: Option<&'a Path>,
    pub input: &'a [u8],
}

impl Git<'_> {
    /// Refuses if these events have hooks, or there is `other` project code to run, without the run
    /// grant. Gives whether there is anything to run.
    pub(crate) fn may_run(&self, events: &[&str], other: Vec<String>) -> Result<bool, GitError> {
        let present = events.iter().filter(|event| !commands(&self.config, event).is_empty());
        let names: Vec<_> = present.map(|event| format!("the {event} hook")).chain(other).collect();
        match self.workspace.require(Grant::Run) {
            Err(missing) if !names.is_empty() => {
                Err(GitError::HooksNeedRunGrant { names, missing })
            }
            _ => Ok(!names.is_empty()),
        }
    }

    /// Runs an event's hooks as git would, with this index and standard input.
    pub(crate) fn run_hooks(
        &self,
        staging: &StagingDir,
        event: &str,
        args: &[&OsStr],
        index: Option<&Path>,
        input: &[u8],
    ) -> Result<(), GitError> {
        for command in commands(&self.config, event) {
            // An alias gets the shell, folder and environment that git gives a hook, on Windows too.
            let settings = vec![("alias.probridge-hook".into(), format!("!{command}"))];
            let args = ["probridge-hook".as_ref()].iter().chain(args).map(OsString::from).collect();
            self.run_confined(
                staging,
                Confined { name: format!("{event} hook"), args, settings, index, input },
            )?;
        }
        Ok(())
    }

    pub(crate) fn run_confined(&self, staging: &StagingDir, run: Confined) -> Result<(), GitError> {
        let mut env = as_variables(run.settings);
        env.push(("GIT_EDITOR".into(), ":".into()));
        env.extend(run.index.map(|index| ("GIT_INDEX_FILE".into(), index.into())));
        let launch = Launch {
            program: "git".into(),
            args: run.args,
            folder: self.repo.top.clone(),
            env,
            input: Input::Bytes(run.input.into()),
            purpose: Purpose::Hook { scratch: staging.shared_path() },
        };
        let running = Running::start(&Host::current(), self.gate, self.workspace, launch);
        let outcome =
            running.map_err(|error| GitError::Sandbox(error.into()))?.finish_hook(TIME_LIMIT);
        let ending = match outcome.exit_code {
            _ if !outcome.set_aside.is_empty() => return Err(GitError::HookOverreached),
            Some(0) => return Ok(()),
            Some(code) => format!("exited with {code}"),
            None => "was killed, or stopped at the limit of 15 minutes".into(),
        };
        Err(GitError::HookFailed { name: run.name, ending, output: outcome.output })
    }
}
