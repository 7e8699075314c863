//! ProBridge's two MCP servers. They translate, and decide nothing.

pub mod agent;
pub mod connector;
mod message;
mod stdio;
