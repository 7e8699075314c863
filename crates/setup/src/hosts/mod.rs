//! ProBridge's entry in the config of each MCP host.

mod change;
mod entry;
mod format;
mod host;
mod jsonc;
mod toml;

pub use change::{Change, Registration};
pub use entry::{Entry, MAX_WAIT_SECONDS};
pub use host::Host;
pub(crate) use toml::input as toml_value;

/// The name that the server is registered under.
pub(crate) const SERVER_NAME: &str = "probridge";
