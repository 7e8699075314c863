//! Set-up of ProBridge: the hosts' configs, autostart, the tunnel, and the checks of all three.
//!
//! Everything here works on a [`Machine`], so the code for each system can be tested on any other.

pub mod autostart;
pub mod doctor;
mod error;
mod guide;
pub mod hosts;
mod install;
mod machine;
mod record;
mod report;
mod route;
pub mod service;
mod settings;
mod state_file;
pub mod tunnel;
mod uninstall;

pub use error::SetupError;
pub use guide::TERMS_WARNING;
pub use install::{Choices, install, install_tunnel};
pub use machine::{Machine, System};
pub use probridge_config::user_file::expand_home;
use record::Record;
pub use report::{Action, Mode, Report, Step};
pub use route::Route;
pub use uninstall::uninstall;
