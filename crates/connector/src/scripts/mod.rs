//! A project's own checks and previews.
//!
//! A [`Finder`] gives the [`Script`]s that a workspace has, which is the only way to get one: a
//! caller never supplies a command. A [`Runner`] starts them, confined, and keeps each [`Run`]
//! behind an id until it is stopped, times out, or loses its grant.

mod address;
mod error;
mod find;
mod run;
mod runner;
mod script;
mod supervise;

pub use error::ScriptError;
pub use find::{Finder, FoundScripts};
pub use run::{Ending, Outcome, Run, RunStatus};
pub use runner::{Recorder, Runner, Started};
pub use script::{Script, ScriptKind};
