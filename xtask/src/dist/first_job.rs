//! Runs one job with the manual driver, using an installed binary.

use std::path::Path;

use anyhow::{Context, ensure};
use probridge_testkit::{Instructions, Scratch};
use serde_json::json;

use crate::client::Server;

const REPORT: &str = "The installed binary works.";

pub fn run(binary: &Path) -> anyhow::Result<()> {
    let scratch = Scratch::with_binary(binary);
    let mut server = Server::start(&mut scratch.command(&["mcp"]))?;
    let started = server.call("gpt56_pro_start", json!({ "prompt": "Say that it works." }))?;
    let next = scratch.json(&["next"]);
    let message = next["message"].as_str().with_context(|| format!("no message in {next}"))?;
    Instructions::read(message).write_report("completed", REPORT);

    let query = json!({ "jobId": started["structuredContent"]["jobId"], "waitSeconds": 45 });
    let status = server.call("gpt56_pro_status", query)?;
    ensure!(status["structuredContent"]["report"] == REPORT, "no report in {status}");
    Ok(())
}
