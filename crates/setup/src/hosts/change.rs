//! A planned edit of one host's config, checked before anything is written.

use std::path::{Path, PathBuf};

use probridge_core::{Problem, WorkspaceRoot};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::config::HostConfig;
use super::fields::wanted_fields;
use super::host::{Host, SERVER_NAME};
use crate::error::problem;
use crate::{Action, Machine, Mode, SetupError, Step, state_file};

/// A host config that was given our entry, and what else had to be made for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    /// The host.
    pub host: Host,
    /// Its config file.
    pub path: PathBuf,
    /// The outermost folder that had to be made for it.
    pub made_folder: Option<PathBuf>,
    /// Whether there was no such file before.
    pub made_file: bool,
    /// Whether the file had no table of servers before.
    pub made_section: bool,
}

impl Registration {
    /// Removes the folders that were made for the config, where they are empty. Otherwise
    /// the next set-up would take the host to be installed.
    pub(crate) fn remove_made_folders(&self) {
        let was_made =
            |folder: &&Path| self.made_folder.as_ref().is_some_and(|top| folder.starts_with(top));
        let _ =
            self.path.ancestors().skip(1).take_while(was_made).try_for_each(std::fs::remove_dir);
    }
}

/// An edit that is known to touch our entry alone.
pub struct Change {
    config: HostConfig,
    action: Action,
    /// The new text, or nothing if the file itself is to go.
    text: Option<String>,
}

impl Change {
    /// Plans to give the host its entry. `workspace` is for a host that has no project of its own.
    pub fn register(
        host: Host,
        machine: &Machine,
        workspace: Option<&WorkspaceRoot>,
    ) -> Result<Self, Problem> {
        let config = HostConfig::locate(host, machine)?;
        let existing = config.entry();
        let mut draft = Draft::of(&config);
        for (keys, value) in wanted_fields(host, machine, existing.as_ref(), workspace)? {
            draft.put(&[&[host.section(), SERVER_NAME], &keys[..]].concat(), value.as_ref())?;
        }
        let text = draft.finish()?;
        let action = match existing {
            None => Action::Added,
            Some(_) if text == config.file.text() => Action::Unchanged,
            Some(_) => Action::Updated,
        };
        Self::checked(config, action, Some(text))
    }

    /// Plans to take our entry out, with the table and file that were made for it if they are empty.
    pub fn unregister(registration: &Registration) -> Result<Self, Problem> {
        let config = HostConfig::read(registration.host, &registration.path)?;
        let section = config.host.section();
        if config.entry().is_none() {
            return Self::checked(config, Action::Unchanged, None);
        }
        let mut draft = Draft::of(&config);
        draft.put(&[section, SERVER_NAME], None)?;
        if registration.made_section && draft.is_empty_table(section) {
            draft.put(&[section], None)?;
        }
        let text = draft.finish()?;
        let is_empty = text.chars().all(|c| c.is_whitespace() || c == '{' || c == '}');
        let is_ours_alone = registration.made_file && is_empty && !registration.path.is_symlink();
        Self::checked(config, Action::Removed, (!is_ours_alone).then_some(text))
    }

    fn checked(config: HostConfig, action: Action, text: Option<String>) -> Result<Self, Problem> {
        if action != Action::Unchanged {
            config.file.check_writable().map_err(problem)?;
        }
        Ok(Self { config, action, text })
    }

    /// What this does to the entry.
    pub fn action(&self) -> Action {
        self.action
    }

    /// The file that this changes.
    pub(crate) fn path(&self) -> &Path {
        self.config.file.path()
    }

    /// What `uninstall` needs in order to undo this change.
    pub fn registration(&self) -> Registration {
        Registration {
            host: self.config.host,
            path: self.path().into(),
            made_folder: self
                .path()
                .ancestors()
                .skip(1)
                .take_while(|folder| !folder.exists())
                .last()
                .map(PathBuf::from),
            made_file: !self.config.file.exists(),
            made_section: self.config.data.get(self.config.host.section()).is_none(),
        }
    }

    pub(crate) fn step(&self, mode: Mode) -> Result<Step, Problem> {
        let backup = if mode == Mode::Apply { self.apply()? } else { None };
        Ok(Step { backup, ..Step::new(self.config.host, self.action, self.path().display()) })
    }

    /// Makes the change, and gives the path of the backup if one was needed.
    pub fn apply(&self) -> Result<Option<PathBuf>, Problem> {
        let file = &self.config.file;
        match (self.action, &self.text) {
            (Action::Unchanged, _) => Ok(None),
            (_, None) => state_file::remove(file.path()).map(|_| None),
            (_, Some(text)) => {
                let tag = jiff::Timestamp::now().strftime("probridge-%Y%m%dT%H%M%SZ").to_string();
                let backup = file.exists().then(|| file.back_up(&tag)).transpose();
                backup.and_then(|backup| file.save(text).map(|()| backup)).map_err(problem)
            }
        }
    }
}

/// A config's masked text during an edit. It is parsed again after each step, to check that step.
struct Draft<'a> {
    config: &'a HostConfig,
    text: String,
    data: Value,
}

impl<'a> Draft<'a> {
    fn of(config: &'a HostConfig) -> Self {
        Self { config, text: config.masked.text.clone(), data: config.data.clone() }
    }

    fn holds(&self, keys: &[&str], value: Option<&Value>) -> bool {
        let found = keys.iter().try_fold(&self.data, |value, key| value.get(key));
        found.map(|found| self.config.unmasked(found)).as_ref() == value
    }

    fn put(&mut self, keys: &[&str], value: Option<&Value>) -> Result<(), SetupError> {
        let Some((key, parents)) = keys.split_last().filter(|_| !self.holds(keys, value)) else {
            return Ok(());
        };
        let format = self.config.host.format();
        let text = format.edit(&self.text, parents, key, value).ok_or_else(|| self.refusal())?;
        self.data = format.parse(&text).map_err(|_| self.refusal())?;
        self.text = text;
        // With a key set twice, the host reads the one that was not edited.
        if self.holds(keys, value) { Ok(()) } else { Err(self.refusal()) }
    }

    /// Whether a table holds nothing, not even a comment.
    fn is_empty_table(&self, key: &str) -> bool {
        let comment_marks = |text: &str| text.matches(['/', '#']).count();
        let without = self.config.host.format().edit(&self.text, &[], key, None);
        self.data[key] == serde_json::json!({})
            && without.is_some_and(|text| comment_marks(&text) == comment_marks(&self.text))
    }

    /// The whole new text, if nothing but our entry has changed.
    fn finish(self) -> Result<String, SetupError> {
        let section = self.config.host.section();
        let others = |data: &Value| {
            let mut data = data.as_object()?.clone();
            let mut servers = data.remove(section).unwrap_or_else(|| serde_json::json!({}));
            servers.as_object_mut()?.remove(SERVER_NAME);
            Some((data, servers))
        };
        match others(&self.data) == others(&self.config.data) {
            true => Ok(self.config.masked.restore(self.config.file.text(), &self.text)),
            false => Err(self.refusal()),
        }
    }

    fn refusal(&self) -> SetupError {
        let HostConfig { host, file, .. } = self.config;
        let section = host.section();
        let key = match self.config.entry() {
            Some(_) => format!("{section}.{SERVER_NAME}"),
            None => section.into(),
        };
        SetupError::HostConfigUnexpected { path: file.path().into(), key, host: host.into() }
    }
}
