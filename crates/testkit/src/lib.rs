//! What ProBridge's tests share: a stand-in ChatGPT, the contract that any driver keeps, a scratch
//! home and an MCP client. None of it is linked into the shipped binary.

pub mod contract;
mod instructions;
mod mcp;
mod mutations;
mod scratch;
mod stand_in;
mod wait;

pub use instructions::{Instructions, Route};
pub use mcp::{Era, McpClient};
pub use mutations::mutations;
pub use scratch::{Scratch, git};
pub use stand_in::{Fault, StandIn};
pub use wait::{PATIENCE, eventually};
