//! A bare MCP client over stdio. It adds almost nothing to a timing, and is the same for every server.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};

pub struct Server {
    child: Child,
    replies: BufReader<ChildStdout>,
    last_id: u64,
    /// The result of `tools/list`.
    pub tools: Value,
}

impl Server {
    /// Starts a server and goes as far as its tool list.
    pub fn start(command: &mut Command) -> anyhow::Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .with_context(|| format!("starting {command:?}"))?;
        let replies = BufReader::new(child.stdout.take().context("no stdout")?);
        let mut server = Self { child, replies, last_id: 0, tools: Value::Null };
        let client = json!({ "name": "bench", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        server.request("initialize", hello)?;
        server.write(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        server.tools = server.request("tools/list", json!({}))?;
        Ok(server)
    }

    /// Calls a tool. A refusal is an error, so that no figure comes from one.
    pub fn call(&mut self, tool: &str, arguments: Value) -> anyhow::Result<Value> {
        self.begin_call(tool, arguments)?;
        self.finish_call()
    }

    /// Sends a call without waiting for its result.
    pub fn begin_call(&mut self, tool: &str, arguments: Value) -> anyhow::Result<()> {
        self.send("tools/call", json!({ "name": tool, "arguments": arguments }))
    }

    /// The next result to arrive.
    pub fn finish_call(&mut self) -> anyhow::Result<Value> {
        let result = self.receive()?;
        ensure!(result["isError"] != true, "the call was refused: {result}");
        Ok(result)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    fn request(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        self.send(method, params)?;
        self.receive()
    }

    fn send(&mut self, method: &str, params: Value) -> anyhow::Result<()> {
        self.last_id += 1;
        self.write(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }),
        )
    }

    fn write(&mut self, message: &Value) -> anyhow::Result<()> {
        let stdin = self.child.stdin.as_mut().context("no stdin")?;
        Ok(stdin.write_all(format!("{message}\n").as_bytes())?)
    }

    fn receive(&mut self) -> anyhow::Result<Value> {
        loop {
            let mut line = String::new();
            ensure!(self.replies.read_line(&mut line)? > 0, "the server exited");
            let mut message: Value = serde_json::from_str(&line)?;
            if let Some(error) = message.get("error") {
                bail!("the server answered {error}");
            }
            if let Some(result) = message.get_mut("result") {
                return Ok(result.take());
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A process's resident memory in MiB.
pub fn resident_mib(pid: u32) -> anyhow::Result<f64> {
    let output = Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]).output()?;
    Ok(String::from_utf8(output.stdout)?.trim().parse::<f64>()? / 1024.0)
}
