use std::path::{Path, PathBuf};
use std::{fs, io};

use interprocess::local_socket::tokio::prelude::*;
use interprocess::local_socket::{ConnectOptions, GenericNamespaced, ListenerOptions, Name};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;
use probridge_core::JobId;
use widestring::U16CString;

use super::account::Account;

pub(crate) type Stream = LocalSocketStream;

/// Holds the pipe's name. It is random, so that no other user can take it first.
const NAME_FILE: &str = "daemon.pipe";

pub(crate) struct Listener {
    pipe: LocalSocketListener,
    name_file: PathBuf,
    name: String,
}

impl Listener {
    pub fn bind(state: &Path) -> io::Result<Self> {
        let name = format!("probridge-{}", JobId::random());
        let pipe = ListenerOptions::new()
            .name(name.as_str().to_ns_name::<GenericNamespaced>()?)
            .security_descriptor(current_user_only()?)
            .create_tokio()?;
        let name_file = state.join(NAME_FILE);
        fs::write(&name_file, &name)?;
        Ok(Self { pipe, name_file, name })
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        self.pipe.accept().await
    }

    /// False once the name's file, or the state folder, has been removed.
    pub fn is_reachable(&self) -> bool {
        fs::read_to_string(&self.name_file).is_ok_and(|name| name == self.name)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.is_reachable() {
            let _ = fs::remove_file(&self.name_file);
        }
    }
}

/// All access for this user, and none for anyone else. The user is named by SID, since what an
/// elevated process creates is owned by the Administrators group.
fn current_user_only() -> io::Result<SecurityDescriptor> {
    let sid = Account::current()?.sid;
    SecurityDescriptor::deserialize(&U16CString::from_str_truncate(format!(
        "O:{sid}D:P(A;;GA;;;{sid})"
    )))
}

pub(crate) async fn connect(state: &Path) -> io::Result<Stream> {
    Stream::connect(pipe_name(state)?).await
}

/// Blocks, and needs no runtime.
pub(crate) fn is_listening(state: &Path) -> bool {
    pipe_name(state).and_then(|name| ConnectOptions::new().name(name).connect_sync()).is_ok()
}

fn pipe_name(state: &Path) -> io::Result<Name<'static>> {
    let name = fs::read_to_string(state.join(NAME_FILE))?;
    if name.is_empty() {
        return Err(io::ErrorKind::NotFound.into());
    }
    name.to_ns_name::<GenericNamespaced>()
}

#[cfg(test)]
mod tests {
    use interprocess::os::windows::security_descriptor::AsSecurityDescriptorExt;
    use windows_sys::Win32::Security::DACL_SECURITY_INFORMATION;

    use super::*;

    #[test]
    fn access_goes_to_the_user_and_not_to_the_owner_or_a_group() {
        let sid = Account::current().unwrap().sid;
        assert!(sid.starts_with("S-1-"), "{sid}");
        let rules = current_user_only()
            .unwrap()
            .serialize(DACL_SECURITY_INFORMATION, |text| text.to_string_lossy())
            .unwrap();
        // Windows writes the built-in Administrator account's SID as `LA`.
        let user = if sid.ends_with("-500") { "LA" } else { &sid };
        assert_eq!(rules, format!("D:P(A;;GA;;;{user})"));
    }
}
