//! ProBridge's state folder and its `config.toml`.

mod config;
#[cfg(feature = "edit")]
pub mod edit;
mod error;
mod file;
mod parse;
mod state_dir;
#[cfg(feature = "edit")]
pub mod user_file;

pub use config::{Config, DriverChoice, Project, Settings};
pub use error::ConfigError;
pub use file::ConfigFile;
pub use parse::shown_name;
pub use state_dir::StateDir;
