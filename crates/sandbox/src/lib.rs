//! Runs a project's scripts and git hooks, confined by the system.
//!
//! Whoever can edit a test and run it can run anything, so the connector's access policy has to
//! hold for the program too. One plan, made from that policy, gives the permission for
//! each path. Bubblewrap enforces the plan on Linux, and Seatbelt on macOS.

mod confiner;
mod env;
mod error;
mod guards;
mod hard_links;
mod hook;
mod host;
mod launch;
mod leftovers;
#[cfg(target_os = "linux")]
mod linux;
mod placeholder;
mod plan;
mod planner;
mod probe;
pub mod process;
mod run;
mod scan;
mod seatbelt;
mod secrets;
mod sweep;
mod toolchains;

pub use error::{SandboxError, Unavailable};
pub use hook::HookOutcome;
pub use host::Host;
pub use launch::{Input, Launch, Purpose};
pub use leftovers::clean_up_leftovers;
pub use probe::support;
pub use run::Running;
