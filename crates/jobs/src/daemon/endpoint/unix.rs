use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::net::UnixListener;

pub(crate) type Stream = tokio::net::UnixStream;

const SOCKET: &str = "daemon.sock";
/// The most that a socket address holds on macOS, where it is shortest.
const ADDRESS_BYTES: usize = 103;

pub(crate) struct Listener {
    socket: UnixListener,
    path: PathBuf,
    inode: u64,
}

impl Listener {
    /// The caller holds the state folder's lock, so a socket that is there is stale.
    pub fn bind(state: &Path) -> io::Result<Self> {
        let path = state.join(SOCKET);
        let _ = fs::remove_file(&path);
        let (address, _link) = address(state)?;
        let socket = UnixListener::bind(address)?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        Ok(Self { socket, inode: path.metadata()?.ino(), path })
    }

    pub async fn accept(&self) -> io::Result<Stream> {
        from_own_user(self.socket.accept().await?.0)
    }

    /// False once the socket's file, or the state folder, has been removed.
    pub fn is_reachable(&self) -> bool {
        self.path.metadata().is_ok_and(|found| found.ino() == self.inode)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.is_reachable() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

pub(crate) async fn connect(state: &Path) -> io::Result<Stream> {
    let (address, _link) = address(state)?;
    from_own_user(Stream::connect(address).await?)
}

fn from_own_user(stream: Stream) -> io::Result<Stream> {
    if stream.peer_cred()?.uid() == rustix::process::geteuid().as_raw() {
        Ok(stream)
    } else {
        Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "the other end belongs to another user",
        ))
    }
}

/// The socket is always in the state folder. A long path is reached through a short link that
/// lasts as long as the returned folder.
fn address(state: &Path) -> io::Result<(PathBuf, Option<TempDir>)> {
    let direct = state.join(SOCKET);
    if direct.as_os_str().len() <= ADDRESS_BYTES {
        return Ok((direct, None));
    }
    // Not TMPDIR, which may be long too.
    let folder =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in("/tmp")?;
    let link = folder.path().join("state");
    symlink(state, &link)?;
    Ok((link.join(SOCKET), Some(folder)))
}
