use std::time::Duration;

use probridge_workspace::is_default;
use probridge_workspace::policy::Grant;
use serde::Serialize;

use super::hooks::PUSH_EVENT;
use super::process::run_unattended;
use super::staging::StagingDir;
use super::{Git, GitError, as_variables};

const TIME_LIMIT: Duration = Duration::from_mins(5);

/// A branch that the remote now has.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pushed {
    /// The remote's name.
    pub remote: String,
    /// The branch, which has the same name there.
    pub branch: String,
    /// The commit that it is at.
    pub commit: String,
    /// Whether the remote had it already.
    #[serde(skip_serializing_if = "is_default")]
    pub up_to_date: bool,
    /// What git and the remote said, which may hold a link for a pull request.
    pub output: String,
}

impl Git<'_> {
    /// Pushes the current branch and nothing else, never forced. `confirm` must be `push <branch>`.
    pub fn push(mut self, confirm: &str) -> Result<Pushed, GitError> {
        self.time_limit = super::WRITE_TIME_LIMIT;
        self.workspace.require(Grant::Push)?;
        let branch = self.text(&mut self.command(["branch", "--show-current"]))?;
        if branch.is_empty() {
            return Err(GitError::DetachedHead);
        } else if confirm != format!("push {branch}") {
            return Err(GitError::PushNotConfirmed { branch });
        }
        let reference = format!("refs/heads/{branch}");
        let commit = self.find_commit(&reference)?.ok_or(GitError::NoCommits)?;
        let remote = self.remote_of(&branch).ok_or(GitError::NoRemote)?;
        if self.may_run(&[PUSH_EVENT], Vec::new())? {
            let url =
                self.text(&mut self.command(["remote", "get-url", "--push", "--", remote]))?;
            let known = self.find_commit(&format!("refs/remotes/{remote}/{branch}"))?;
            let old = known.unwrap_or_else(|| "0".repeat(commit.len()));
            let update = format!("{reference} {commit} {reference} {old}\n");
            let url = super::process::redact_logins(url.as_bytes());
            let staging = StagingDir::lock(self.gate.state(), self.repo)?;
            self.run_hooks(
                &staging,
                PUSH_EVENT,
                &[remote.as_ref(), url.as_ref()],
                None,
                update.as_bytes(),
            )?;
        }

        let mut git = self.command(["push", "--porcelain", "--no-verify", "--no-follow-tags"]);
        // The commit is named by its hash, so that what the hook saw is what goes.
        git.args(["--recurse-submodules=no", "--", remote, &format!("{commit}:{reference}")]);
        let mut settings = self.settings();
        settings.push((format!("remote.{remote}.mirror"), "false".into()));
        settings.push(("credential.interactive".into(), "false".into()));
        git.envs(as_variables(settings));
        match run_unattended(git, TIME_LIMIT)? {
            (false, output) => Err(GitError::PushFailed { output }),
            (true, output) => {
                let up_to_date = output.lines().any(|line| line.starts_with("=\t"));
                Ok(Pushed { remote: remote.into(), branch, commit, up_to_date, output })
            }
        }
    }

    /// The remote that `git push` would choose, if it is a named one.
    fn remote_of(&self, branch: &str) -> Option<&str> {
        let remotes = self.config.subsections("remote");
        let keys = [
            &format!("branch.{branch}.pushremote"),
            "remote.pushdefault",
            &format!("branch.{branch}.remote"),
        ];
        let chosen =
            keys.into_iter().find_map(|key| self.config.get(key)).filter(|&name| name != ".");
        let only = remotes.first().copied().filter(|_| remotes.len() == 1);
        remotes.get(chosen.or(only).unwrap_or("origin")).copied()
    }
}
