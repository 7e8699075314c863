//! Finding and parsing a host's config file.

use std::path::Path;

use probridge_config::user_file::UserFile;
use probridge_core::Problem;
use serde_json::Value;

use super::entry::Entry;
use super::host::{Host, SERVER_NAME};
use super::masked::Masked;
use super::syntax_error::SyntaxError;
use crate::error::problem;
use crate::{Machine, SetupError};

/// A host's config file, parsed.
pub(super) struct HostConfig {
    pub host: Host,
    pub file: UserFile,
    /// The text that edits work on.
    pub masked: Masked,
    /// The data of the masked text.
    pub data: Value,
}

impl HostConfig {
    pub fn read(host: Host, path: &Path) -> Result<Self, Problem> {
        let file = UserFile::read(path).map_err(problem)?;
        let invalid = |SyntaxError { line, detail }| SetupError::HostConfigInvalid {
            path: path.into(),
            line,
            detail,
        };
        let masked = host.format().mask(file.text(), host.section()).map_err(invalid)?;
        let data = host.format().parse(&masked.text).map_err(invalid)?;
        Ok(Self { host, file, masked, data })
    }

    /// The file that holds our entry, else the one that the host would write to.
    pub fn locate(host: Host, machine: &Machine) -> Result<Self, Problem> {
        let configs = host.config_paths(machine).into_iter().map(|path| Self::read(host, &path));
        let best = configs
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .min_by_key(|config| (config.entry().is_none(), !config.file.exists()));
        Ok(best.expect("every host has a config path"))
    }

    pub fn entry(&self) -> Option<Entry> {
        let value = self.data.get(self.host.section())?.get(SERVER_NAME)?;
        Some(Entry::new(self.host, self.file.path(), self.unmasked(value)))
    }

    /// A part of the data, with its strings as the user wrote them.
    pub fn unmasked(&self, value: &Value) -> Value {
        let mut value = value.clone();
        self.masked.restore_strings(self.file.text(), &mut value);
        value
    }
}

impl Entry {
    /// The entry that the host would use, if it has one.
    pub fn find(host: Host, machine: &Machine) -> Result<Option<Self>, Problem> {
        HostConfig::locate(host, machine).map(|config| config.entry())
    }

    /// The entry in one particular file.
    pub(crate) fn in_file(host: Host, path: &Path) -> Result<Option<Self>, Problem> {
        HostConfig::read(host, path).map(|config| config.entry())
    }
}
