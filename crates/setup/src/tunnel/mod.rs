//! OpenAI's Secure MCP Tunnel: its id and key, and keeping `tunnel-client` running.

mod client;
mod error;
mod files;
mod health;
mod key;
mod log;
#[cfg(unix)]
mod pid_lock;
mod settings;
mod status;
mod supervisor;

pub use client::Endpoint;
pub use error::TunnelError;
pub use key::TunnelKey;
pub use settings::{TunnelId, TunnelSettings};
pub use status::{TunnelState, TunnelStatus, stop};
pub use supervisor::{Event, Supervisor};

/// Where a tunnel is created and deleted.
pub(crate) const TUNNELS_URL: &str = "https://platform.openai.com/settings/organization/tunnels";
/// Where its key is created and revoked.
pub(crate) const KEYS_URL: &str = "https://platform.openai.com/settings/organization/api-keys";
/// How to get the client.
pub(crate) const CLIENT_SOURCES: &str = "`brew install openai/tools/tunnel-client`, or download it from https://github.com/openai/tunnel-client/releases";

/// Where the key is, on a system with no credential store.
#[cfg(unix)]
pub(crate) fn key_file(state: &probridge_config::StateDir) -> std::path::PathBuf {
    files::Files::of(state).key
}

/// The proxy and certificate settings that the client needs to reach OpenAI.
pub(crate) const NETWORK_VARIABLES: &[&str] = &[
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "NO_PROXY",
    "no_proxy",
    "CONTROL_PLANE_HTTP_PROXY",
    "CA_BUNDLE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];
