//! The rules of ProBridge, free of any database, MCP or platform code.
//!
//! [`driver`] is where to start if you are writing a driver.

pub mod control;
pub mod driver;
pub mod files;
mod id;
pub mod job;
pub mod limits;
pub mod lines;
pub mod message;
pub mod model;
mod problem;
pub mod project;
mod root;
mod target;
pub mod text;

pub use id::{InvalidJobId, JobId};
pub use problem::Problem;
pub use root::{RootError, RootRules, WorkspaceRoot};
pub use target::{Connector, ModelChoice, Surface, Target};
