//! Runs a project's scripts and git hooks, confined by the system.
//!
//! Whoever can edit a test and run it can run anything, so the connector's access policy has to
//! hold for the program too. One plan, made from that policy, says what each path is to the
//! program. Bubblewrap enforces the plan on Linux, and Seatbelt on macOS.

mod confiner;
mod env;
mod error;
mod guards;
mod hard_links;
mod hook;
mod host;
mod leftovers;
#[cfg(target_os = "linux")]
mod linux;
mod placeholder;
mod plan;
mod run;
mod seatbelt;
mod secrets;
mod sweep;
mod terrain;
mod toolchains;

pub use confiner::{Unavailable, support};
pub use error::SandboxError;
pub use hook::{Hook, HookOutcome, run_hook};
pub use host::Host;
pub use leftovers::clean_up_leftovers;
pub use run::{Input, Launch, Purpose, Running};
