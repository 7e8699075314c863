use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Shop, hello};

pub const SERVE: [&str; 4] = ["connector", "--http", "127.0.0.1:0", "--json"];

pub struct Served {
    process: Child,
    address: String,
    secret: String,
}

impl Served {
    pub fn start(mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let said: Value = serde_json::from_str(&line).unwrap();
        let address = said["url"].as_str().unwrap().split('/').nth(2).unwrap().into();
        Self {
            process,
            address,
            secret: std::fs::read_to_string(said["secretFile"].as_str().unwrap()).unwrap(),
        }
    }

    /// Posts with the usual headers, of which `changed` replaces some, and gives the status and the response.
    pub fn post(
        &self,
        path: &str,
        changed: &[(&str, &str)],
        method: &str,
        params: Value,
    ) -> (u16, String) {
        let body = json!({ "jsonrpc": "2.0", "id": 0, "method": method, "params": params });
        self.post_body(path, changed, &body.to_string())
    }

    pub fn post_body(&self, path: &str, changed: &[(&str, &str)], body: &str) -> (u16, String) {
        let usual = [
            ("Host", self.address.as_str()),
            ("X-ProBridge-Secret", &self.secret),
            ("Content-Type", "application/json"),
            ("Accept", "application/json, text/event-stream"),
            ("Connection", "close"),
        ];
        let headers: std::collections::BTreeMap<_, _> =
            usual.into_iter().chain(changed.iter().copied()).collect();
        let headers = headers.iter().filter(|(_, value)| !value.is_empty());
        let headers: String = headers.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let request = format!(
            "POST {path} HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut stream = TcpStream::connect(&self.address).unwrap();
        // The server may answer and hang up before it has read a body that is too large.
        let _ = stream.write_all(request.as_bytes());
        let mut response = String::new();
        let _ = stream.read_to_string(&mut response);
        (response[9..12].parse().unwrap(), response)
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn both_eras_are_served_with_no_session() {
    let shop = Shop::new();
    let served = Served::start(shop.scratch.command(&SERVE));
    let (status, response) = served.post("/mcp", &[], "initialize", hello());
    assert!(status == 200 && !response.to_lowercase().contains("mcp-session-id"), "{response}");
    let content = "x".repeat(5 << 20);
    let write = json!({ "name": "write_file", "arguments": { "workspace": shop.root, "path": "a", "content": content } });
    served.post("/mcp", &[("MCP-Protocol-Version", "2025-11-25")], "tools/call", write);
    assert!(shop.text("a") == content);

    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let headers = |method| {
        [("MCP-Protocol-Version", "2026-07-28"), ("Mcp-Method", method), ("Mcp-Name", "list_files")]
    };
    let (_, response) = served.post(
        "/mcp",
        &headers("server/discover")[..2],
        "server/discover",
        json!({ "_meta": meta }),
    );
    assert!(
        response.contains("2025-11-25") && response.contains("list_workspaces first"),
        "{response}"
    );
    let list =
        json!({ "name": "list_files", "arguments": { "workspace": shop.root }, "_meta": meta });
    let (_, response) = served.post("/mcp", &headers("tools/call"), "tools/call", list);
    assert!(response.contains(r#"{\"files\":[\"a\"]}"#), "{response}");
}

#[test]
fn a_request_needs_the_secret_and_our_own_host_and_origin() {
    let shop = Shop::new();
    let served = Served::start(shop.scratch.command(&SERVE));
    let own_origin = format!("http://{}", served.address);
    for (path, header, expected) in [
        ("/mcp", ("X-ProBridge-Secret", ""), 401),
        ("/mcp", ("X-ProBridge-Secret", &served.secret[1..]), 401),
        ("/mcp", ("Host", "example.com"), 403),
        ("/mcp", ("Origin", "https://example.com"), 403),
        ("/mcp", ("Origin", "http://localhost:3000"), 403),
        ("/mcp", ("Origin", "null"), 403),
        ("/mcp", ("Origin", &own_origin), 200),
        ("/.well-known/oauth-protected-resource/mcp", ("X-ProBridge-Secret", ""), 404),
    ] {
        assert_eq!(served.post(path, &[header], "initialize", hello()).0, expected, "{header:?}");
    }
    assert_eq!(Served::start(shop.scratch.command(&SERVE)).secret, served.secret);
    assert_eq!(
        shop.scratch.json(&["connector", "--http", "0.0.0.0:0"])["error"]["code"],
        "not_loopback"
    );
    assert_eq!(shop.scratch.run(&["connector", "--http", "::1"], b"").status.code(), Some(2));
    assert_eq!(
        shop.scratch.json(&["connector", "--http", &served.address])["error"]["code"],
        "cannot_listen"
    );
}
