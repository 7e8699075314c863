use std::path::{Path, PathBuf};
use std::str::FromStr;

use probridge_core::Problem;
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::{TunnelError, TunnelKey};
use crate::{Machine, state_file};

/// A tunnel's id: `tunnel_`, an optional namespace such as `ab12_`, and 32 letters or digits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TunnelId(String);

impl TunnelId {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for TunnelId {
    type Err = TunnelError;

    fn from_str(text: &str) -> Result<Self, TunnelError> {
        let id = text.trim().to_ascii_lowercase();
        let is_word =
            |part: &str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_alphanumeric());
        // Ids are opaque, so any namespace is accepted. The length catches an id that was cut short.
        let is_valid = match id.split('_').collect::<Vec<_>>()[..] {
            ["tunnel", ref namespace @ .., last] => {
                last.len() == 32 && is_word(last) && namespace.iter().all(|part| is_word(part))
            }
            _ => false,
        };
        if is_valid { Ok(Self(id)) } else { Err(TunnelError::TunnelIdInvalid) }
    }
}

impl TryFrom<String> for TunnelId {
    type Error = TunnelError;

    fn try_from(text: String) -> Result<Self, TunnelError> {
        text.parse()
    }
}

/// What `tunnel setup` stores, apart from the key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TunnelSettings {
    /// The tunnel.
    pub id: TunnelId,
    /// The client to run, in place of the one on PATH.
    pub client: Option<PathBuf>,
}

impl TunnelSettings {
    /// The stored settings, if a tunnel is set up.
    pub fn load(machine: &Machine) -> Result<Option<Self>, Problem> {
        state_file::load(&Files::of(&machine.state).settings)
    }

    /// The stored settings.
    pub fn require(machine: &Machine) -> Result<Self, Problem> {
        Ok(Self::load(machine)?.ok_or(TunnelError::TunnelNotSetUp)?)
    }

    /// Stores these settings and their key.
    pub fn save(&self, machine: &Machine, key: &TunnelKey) -> Result<(), Problem> {
        let files = Files::create(&machine.state)?;
        key.save(machine)?;
        state_file::save(&files.settings, self)
    }

    /// Removes the settings and every copy of the key. Says whether a tunnel was set up.
    pub fn forget(machine: &Machine) -> Result<bool, Problem> {
        let files = Files::of(&machine.state);
        if !files.settings.parent().is_some_and(Path::exists) {
            return Ok(false);
        }
        files.remove_temp_secrets()?;
        TunnelKey::remove(machine)?;
        state_file::remove(&files.settings)
    }

    /// The absolute path of the client that would run.
    pub fn find_client(&self, machine: &Machine) -> Result<PathBuf, TunnelError> {
        let (found, place) = match &self.client {
            None => (machine.find("tunnel-client"), "on PATH".into()),
            Some(path) => (
                std::path::absolute(path).ok().and_then(|path| which::which(path).ok()),
                format!("at {}", path.display()),
            ),
        };
        found.ok_or(TunnelError::TunnelClientMissing { place })
    }
}
