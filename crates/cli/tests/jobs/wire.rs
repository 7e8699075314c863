//! Lines that are damaged, on the agent server's input and on the daemon's socket.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::{ask, scratch, text};

/// A host that writes its own bytes to `probridge mcp`.
pub struct Host {
    server: Child,
    pub input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Host {
    pub fn start(mut command: Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
        let mut host = Self { server, input, output: BufReader::new(output) };
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        host.ask(json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }));
        writeln!(host.input, r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#)
            .unwrap();
        host
    }

    /// Ends a line with this, and gives the next answer.
    pub fn ask(&mut self, line: impl ToString) -> Value {
        self.input.write_all((line.to_string() + "\n").as_bytes()).unwrap();
        read(&mut self.output)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

pub fn read(stream: &mut impl BufRead) -> Value {
    serde_json::from_str(&stream.lines().next().expect("an answer").unwrap()).unwrap()
}

/// Checks lines of arbitrary bytes, and these with a few bytes replaced or put in.
fn with_damage(valid: &[Value], check: impl Fn(&[u8])) {
    let valid: Vec<_> = valid.iter().map(|line| line.to_string().into_bytes()).collect();
    let byte = prop_oneof![any::<u8>(), select(&b"\"\\{}[],:-09e"[..])];
    let edits = prop::collection::vec((any::<Index>(), byte, any::<bool>()), 1..3);
    let lines = prop_oneof![9 => select(valid), 1 => prop::collection::vec(any::<u8>(), 1..60)];
    let outcome = TestRunner::default().run(&(lines, edits), |(mut line, edits)| {
        for (at, byte, replaces) in edits {
            let at = at.index(line.len());
            line.splice(at..at + usize::from(replaces), [byte]);
        }
        line.push(b'\n');
        check(&line);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_agent_server_goes_on_after_any_line() {
    let scratch = scratch();
    let job = ask(&scratch, "Go");
    let host = RefCell::new(Host::start(scratch.command(&["mcp"])));
    let call = |name: &str, arguments: Value| json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": name, "arguments": arguments } });
    let valid = [
        call("gpt56_pro_status", json!({ "jobId": job, "cursor": "e3b0c442-0" })),
        call("gpt56_pro_list", json!({ "cursor": "20" })),
    ];
    with_damage(&valid, |line| {
        let host = &mut *host.borrow_mut();
        host.input.write_all(line).unwrap();
        let mut answer = host.ask(json!({ "jsonrpc": "2.0", "id": "after", "method": "ping" }));
        while answer["id"] != "after" {
            answer = read(&mut host.output);
        }
        assert_eq!(answer["result"], json!({}));
    });
}

#[test]
fn a_request_that_cannot_be_read_is_answered_under_its_id() {
    let scratch = scratch();
    let mut host = Host::start(scratch.command(&["mcp"]));
    let start = |prompt: &str| {
        format!(
            r#"{{"method":"tools/call","params":{{"name":"gpt56_pro_start","arguments":{{"prompt":"{prompt}"}}}},"jsonrpc":"2.0","id":5}}"#
        )
    };
    // Half of an emoji, as JavaScript writes a string that was cut there.
    let answer = host.ask(start(r"Go \ud83d"));
    assert_eq!(
        (&answer["id"], text(&answer["result"]["structuredContent"]["error"]["code"])),
        (&json!(5), "invalid_arguments")
    );
    let answer = host.ask(r#"{"method":"ping","jsonrpc":"1.0","id":6}"#);
    assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(6), &json!(-32600)));
    let answer = host.ask(format!("\u{feff}{}\r", start(r#"\"}}\\"#)));
    assert_eq!(answer["result"]["structuredContent"]["summary"], r#""}}\"#);
}

// Elsewhere the path of a socket in the temp folder is too long to connect to.
#[cfg(target_os = "linux")]
#[test]
fn the_daemon_answers_any_line_and_stays_up() {
    let scratch = scratch();
    let job = ask(&scratch, "Go");
    scratch.json(&["cancel", &job]);
    let pid = scratch.json(&["daemon", "status"])["pid"].clone();
    let named = json!({ "id": job, "workspace": null });
    let call = |method: &str, arguments: Value| json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": [arguments] });
    let valid = [
        call(
            "status",
            json!([{ "job": named, "wait": { "secs": 0, "nanos": 0 }, "part": { "Page": "e3b0c442-0" } }]),
        ),
        call("list", json!([{ "cursor": "20" }])),
        call("cancel", json!([named])),
    ];
    let answer = |line: &[u8]| {
        let socket = scratch.state().path().join("daemon.sock");
        let mut stream = std::os::unix::net::UnixStream::connect(socket).unwrap();
        stream.set_read_timeout(Some(probridge_testkit::PATIENCE)).unwrap();
        stream.write_all(line).unwrap();
        read(&mut BufReader::new(stream))
    };
    for line in &valid {
        assert!(answer(format!("{line}\n").as_bytes())["result"].is_object(), "{line}");
    }
    with_damage(&valid, |line| {
        let answer = answer(line);
        assert!(answer["result"].is_object() != answer["error"].is_object(), "{answer}");
    });
    assert_eq!(scratch.json(&["daemon", "status"])["pid"], pid);
}
