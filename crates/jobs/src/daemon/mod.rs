//! Serves a [`Bridge`](crate::Bridge) to its user's other processes, and reaches one.
//! Programs use this through the `probridge` crate.
//!
//! The wire is JSON-RPC, one message a line, on a private Unix socket or named pipe. Only `hello`
//! and `stop` are the same in every version, which is enough for a newer build to take over.

mod calls;
mod client;
mod endpoint;
mod error;
mod hello;
mod launch;
mod notify;
mod server;
mod startup;
mod wire;

pub use calls::ConnectorClient;
pub use client::Client;
pub use error::DaemonError;
pub use hello::{Build, Hello};
pub use launch::{Launcher, detach, leave_session};
pub use semver::Version;
pub use server::Server;
pub use startup::announce_start;
