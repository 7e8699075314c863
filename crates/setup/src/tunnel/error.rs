use std::path::PathBuf;

use probridge_core::Problem;

use super::{CLIENT_SOURCES, KEYS_URL, TUNNELS_URL};

/// Why the tunnel cannot be set up or run. No message holds what was given as an id or a key.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum TunnelError {
    #[error(
        "A tunnel id is `tunnel_`, perhaps a namespace such as `ab12_`, and 32 letters or digits. Copy all of it from {TUNNELS_URL}."
    )]
    TunnelIdInvalid,
    #[error(
        "That is not a key: {reason}. Create a restricted one with Tunnels Read and Use at {KEYS_URL}."
    )]
    TunnelKeyInvalid { reason: &'static str },
    #[error("No tunnel is set up. Create one at {TUNNELS_URL}, then run `probridge tunnel setup`.")]
    TunnelNotSetUp,
    #[error("The tunnel's key is not stored. Run `probridge tunnel setup`.")]
    TunnelKeyMissing,
    #[error(
        "Cannot use the system's credential store: {detail}. Unlock it, allow ProBridge when it asks, and try again."
    )]
    KeyStoreUnusable { detail: String },
    #[error(
        "Cannot find OpenAI's tunnel-client {place}. Get it with {CLIENT_SOURCES} (the PyPI package \
         of that name is unrelated). Then put it on PATH, or name it with `--client PATH`."
    )]
    TunnelClientMissing { place: String },
    #[error("{} did not start: {detail}. Check that it is a current release of OpenAI's tunnel-client.", path.display())]
    TunnelClientFailed { path: PathBuf, detail: String },
    #[error(
        "The tunnel is already running. `probridge tunnel status` shows it, and `probridge tunnel stop` ends it."
    )]
    TunnelAlreadyRunning,
    #[error("A tunnel process (id {pid}) did not stop when asked. End it, then try again.")]
    TunnelStuck { pid: String },
    #[error(
        "The tunnel is not running. Run `probridge autostart on`, or `probridge tunnel run` in a terminal."
    )]
    TunnelNotRunning,
    #[error(
        "The tunnel's supervisor is gone, but its tunnel-client (id {pid}) still runs, and ChatGPT's calls to it \
         fail. `probridge tunnel stop` ends it, and `probridge tunnel run` replaces it."
    )]
    TunnelOrphaned { pid: String },
    #[error(
        "The tunnel still runs with the id and key from before the last `tunnel setup`. Run `probridge tunnel stop`, and start it again."
    )]
    TunnelOutdated,
    #[error("The tunnel is not ready: {detail}. Wait a moment; if it stays so, read {}.", log.display())]
    TunnelNotReady { detail: String, log: PathBuf },
    #[error(
        "tunnel-client runs, but OpenAI has not answered it lately. The first answer can take 40 s. If this \
         lasts, check the network, the tunnel id, and that the key has Tunnels Read and Use; {} has the reason.",
        log.display()
    )]
    TunnelNotConnected { log: PathBuf },
}

impl From<TunnelError> for Problem {
    fn from(error: TunnelError) -> Self {
        Self::of(&error)
    }
}
