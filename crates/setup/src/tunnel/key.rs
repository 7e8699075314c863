//! The tunnel's key, and where each system keeps it.

use probridge_core::Problem;

use super::TunnelError;
use crate::Machine;

/// A runtime API key for the tunnel. It has no `Debug` or `Display`, so it cannot be logged by accident.
pub struct TunnelKey(String);

impl TunnelKey {
    /// The longest input that is accepted as a key.
    pub const MAX_BYTES: usize = 1024;

    /// The name of this system's key store, for messages.
    pub(crate) const STORE: &str = store::NAME;

    /// Takes a key as pasted or piped, with or without line ends.
    pub fn parse(text: &str) -> Result<Self, TunnelError> {
        let key = text.trim();
        // The whole text counts, since a reader that stopped at the limit may have cut the key.
        let reason = if text.len() > Self::MAX_BYTES {
            "it is longer than 1 KiB"
        } else if key.is_empty() {
            "it is empty"
        } else if !key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
            "a key has only letters, digits, `-` and `_`"
        } else if key.starts_with("tunnel_") {
            "it is a tunnel id"
        } else if key.starts_with("sk-admin-") {
            "an admin key can do far more than a tunnel needs"
        } else {
            return Ok(Self(key.into()));
        };
        Err(TunnelError::TunnelKeyInvalid { reason })
    }

    /// The stored key.
    pub fn load(machine: &Machine) -> Result<Self, Problem> {
        Ok(Self::parse(&store::read(machine)?.ok_or(TunnelError::TunnelKeyMissing)?)?)
    }

    pub(super) fn save(&self, machine: &Machine) -> Result<(), Problem> {
        store::write(machine, &self.0)
    }

    pub(super) fn remove(machine: &Machine) -> Result<(), Problem> {
        store::remove(machine)
    }

    pub(super) fn expose(&self) -> &str {
        &self.0
    }
}

/// A server has no keyring, and a desktop's is locked when a service starts.
#[cfg(not(any(target_os = "macos", windows)))]
mod store {
    use probridge_config::user_file::UserFile;

    use super::{Machine, Problem};
    use crate::error::problem;
    use crate::state_file;
    use crate::tunnel::files::Files;

    pub const NAME: &str = "a file that only you can read";

    pub fn read(machine: &Machine) -> Result<Option<String>, Problem> {
        let file = UserFile::read(&Files::of(&machine.state).key).map_err(problem)?;
        Ok(file.exists().then(|| file.text().into()))
    }

    pub fn write(machine: &Machine, key: &str) -> Result<(), Problem> {
        let path = Files::of(&machine.state).key;
        // Recreated, so that it is private even if the old file was not.
        state_file::remove(&path)?;
        state_file::write(&path, key).map(drop)
    }

    pub fn remove(machine: &Machine) -> Result<(), Problem> {
        state_file::remove(&Files::of(&machine.state).key).map(drop)
    }
}

#[cfg(any(target_os = "macos", windows))]
mod store {
    use keyring::{Entry, Error};

    use super::{Machine, Problem, TunnelError};
    use crate::tunnel::files::Files;

    pub const NAME: &str = if cfg!(windows) { "Credential Manager" } else { "your Keychain" };

    pub fn read(machine: &Machine) -> Result<Option<String>, Problem> {
        with_entry(machine, Entry::get_password)
    }

    pub fn write(machine: &Machine, key: &str) -> Result<(), Problem> {
        with_entry(machine, |entry| entry.set_password(key)).map(drop)
    }

    pub fn remove(machine: &Machine) -> Result<(), Problem> {
        with_entry(machine, Entry::delete_credential).map(drop)
    }

    /// Each state folder has an entry of its own, named by the path that the file would have.
    fn with_entry<T>(
        machine: &Machine,
        action: impl FnOnce(&Entry) -> keyring::Result<T>,
    ) -> Result<Option<T>, Problem> {
        let account = Files::of(&machine.state).key;
        match Entry::new("ProBridge", &account.to_string_lossy()).and_then(|entry| action(&entry)) {
            Ok(value) => Ok(Some(value)),
            Err(Error::NoEntry) => Ok(None),
            Err(error) => Err(TunnelError::KeyStoreUnusable { detail: error.to_string() }.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_does_not_repeat_the_text() {
        let long = "k".repeat(TunnelKey::MAX_BYTES + 1);
        for text in ["two words", "sk-one\nsk-two", "sk-admin-abc", "tunnel_0123", &long] {
            let message = TunnelKey::parse(text).err().unwrap().to_string();
            assert!(!message.contains(text), "{message}");
        }
        assert_eq!(TunnelKey::parse(" sk-a_B9\r\n\r\n").unwrap().expose(), "sk-a_B9");
    }
}
