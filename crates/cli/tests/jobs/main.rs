//! The job half of the real binary, through its command line and through a real MCP client.

mod commands;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod consent;
mod daemon;
#[cfg(target_os = "linux")]
mod desktop;
#[cfg(target_os = "linux")]
mod disk;
#[cfg(target_os = "linux")]
mod limits;
mod mcp;
mod wire;

use probridge_testkit::{Era, Instructions, McpClient, Scratch};
use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_probridge");

fn scratch() -> Scratch {
    Scratch::with_binary(BINARY)
}

async fn agent(scratch: &Scratch) -> McpClient {
    McpClient::start(scratch.command(&["mcp"]), Era::Initialize, &[]).await
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

/// Queues a job from the command line, and gives its id.
fn ask(scratch: &Scratch, prompt: &str) -> String {
    text(&scratch.json(&["ask", "--no-wait", prompt])["jobId"]).into()
}

/// Takes the next message, as the person who pastes it does.
fn paste(scratch: &Scratch) -> Instructions {
    Instructions::read(text(&scratch.json(&["next"])["message"]))
}
