//! ProBridge's entry in the config of each MCP host.

mod change;
mod config;
mod entry;
mod fields;
mod format;
mod host;
mod jsonc;
mod masked;
mod syntax_error;
mod toml;

pub use change::{Change, Registration};
pub use entry::Entry;
pub use fields::MAX_WAIT_SECONDS;
pub use host::Host;
pub(crate) use host::SERVER_NAME;
pub(crate) use toml::input as toml_value;
