//! Each stated limit, at it and far past it, with every process under a memory cap.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use probridge_core::limits::{CONTROL_FILE_BYTES, PROMPT_BYTES, REPORT_PAGE_BYTES, WAITING_JOBS};
use probridge_testkit::{Era, McpClient, Scratch};
use serde_json::{Value, json};

use crate::wire::{Host, read};
use crate::{BINARY, ask, paste, scratch, text};

const MIB: usize = 1 << 20;
const CAP: usize = 128 * MIB;
const FAR: usize = CAP + 32 * MIB;

/// A home whose daemon is under the cap, which it inherits. The daemon must last as long as this.
struct Capped {
    scratch: Scratch,
    daemon: Value,
}

impl Capped {
    fn new() -> Self {
        let mut capped = Self { scratch: scratch(), daemon: Value::Null };
        capped.run(&["jobs"], Stdio::null());
        capped.daemon = capped.scratch.json(&["daemon", "status"]);
        assert_eq!(capped.daemon["running"], true);
        capped
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("prlimit");
        command.arg(format!("--data={CAP}")).arg(BINARY).args(arguments);
        self.scratch.enclose(command.current_dir(self.scratch.project("shop")));
        command
    }

    fn run(&self, arguments: &[&str], input: impl Into<Stdio>) -> Value {
        let output = self.command(arguments).arg("--json").stdin(input).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    fn ask(&self, prompt: &str) -> Value {
        self.run(&["ask", "--no-wait", "-"], file_of(prompt))
    }
}

impl Drop for Capped {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.scratch.json(&["daemon", "status"])["pid"], self.daemon["pid"]);
        }
    }
}

fn file_of(content: &str) -> File {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    file.into_file()
}

fn endless() -> File {
    File::open("/dev/zero").unwrap()
}

fn pour(into: &mut impl Write, unit: &str, bytes: usize) -> io::Result<()> {
    let block = unit.repeat(MIB / unit.len());
    (0..bytes / MIB).try_for_each(|_| into.write_all(block.as_bytes()))
}

#[test]
fn a_prompt_on_standard_input_or_in_files() {
    let capped = Capped::new();
    assert_eq!(capped.ask(&"x".repeat(PROMPT_BYTES))["state"], "queued");
    assert_eq!(capped.ask(&"x".repeat(PROMPT_BYTES + 1))["error"]["code"], "prompt_too_large");
    assert_eq!(capped.run(&["ask", "-"], endless())["error"]["code"], "prompt_too_large");

    let mut file = File::create(capped.scratch.project("shop").join("big.txt")).unwrap();
    let attach = || capped.run(&["ask", "--no-wait", "--file", "big.txt", "Go"], Stdio::null());
    file.write_all(&vec![b'x'; PROMPT_BYTES - 200]).unwrap();
    assert_eq!(attach()["state"], "queued");
    file.set_len(8 * FAR as u64).unwrap();
    let refusal = capped.run(&["ask", "--no-wait", "--file", "big.txt", "Again"], Stdio::null());
    assert_eq!(refusal["error"]["code"], "pack_too_large");
}

#[tokio::test]
async fn a_prompt_by_mcp_with_every_byte_escaped() {
    let capped = Capped::new();
    for (era, byte) in [(Era::Initialize, "\x01"), (Era::Discover, "\x02")] {
        let client = McpClient::start(capped.command(&["mcp"]), era, &[]).await;
        let start = async |bytes| {
            client.try_call("gpt56_pro_start", json!({ "prompt": byte.repeat(bytes) })).await
        };
        assert_eq!(start(PROMPT_BYTES + MIB / 4).await.unwrap_err().code, "prompt_too_large");
        assert_eq!(start(PROMPT_BYTES).await.unwrap()["state"], "queued");
    }
}

#[test]
fn a_line_to_the_agent_server_whose_id_comes_last() {
    let capped = Capped::new();
    let mut host = Host::start(capped.command(&["mcp"]));
    let mut call = |before: &str, unit: &str, bytes: usize, after: &str| {
        write!(
            host.input,
            r#"{{"method":"tools/call","params":{{"name":"gpt56_pro_start",{before}"#
        )
        .unwrap();
        pour(&mut host.input, unit, bytes).unwrap();
        let answer = host.ask(format!(r#"{after}}},"jsonrpc":"2.0","id":9}}"#));
        assert!(answer["id"] == 9 && answer.to_string().len() < 4000, "{answer}");
        answer
    };
    let cases = [
        (r#""arguments":{"prompt":""#, "x", FAR, r#""}"#, "prompt_too_large"),
        (r#""arguments":{"prompt":"Go","files":["#, "0,", 8 * MIB, "0]}", "invalid_arguments"),
        (r#""arguments":{"prompt":"Go","files":""#, "x", MIB, r#""}"#, "invalid_arguments"),
    ];
    for (before, unit, bytes, after, code) in cases {
        let result = &call(before, unit, bytes, after)["result"];
        assert_eq!(
            (&result["isError"], text(&result["structuredContent"]["error"]["code"])),
            (&json!(true), code)
        );
    }
    assert!(
        text(&call(r#""_meta":{"x":""#, "x", FAR, r#""}"#)["error"]["message"]).contains("1 MiB")
    );
    let started = call(r#""arguments":{"prompt":""#, "x", PROMPT_BYTES, r#""}"#);
    assert_eq!(started["result"]["structuredContent"]["state"], "queued");
}

#[test]
fn a_line_to_the_daemon() {
    let capped = Capped::new();
    let mut stream =
        UnixStream::connect(capped.scratch.state().path().join("daemon.sock")).unwrap();
    assert!(pour(&mut stream, "x", FAR).is_err(), "it was read to its end");
    assert!(text(&read(&mut BufReader::new(stream))["error"]["message"]).contains("25 MiB"));
}

#[tokio::test]
async fn a_control_file_and_its_pages() {
    let capped = Capped::new();
    let job = ask(&capped.scratch, "Go");
    let message = paste(&capped.scratch);
    let (path, frame) = message.control_file("completed", "");
    File::create(path).unwrap().set_len(8 * FAR as u64).unwrap();
    let shown = capped.run(&["show", &job], Stdio::null());
    assert!(shown["state"] == "running" && text(&shown["reportProblem"]).contains("4 MiB"));

    let report = "x".repeat(CONTROL_FILE_BYTES - frame.len());
    message.write_report("completed", &report);
    assert!(capped.run(&["show", &job], Stdio::null())["report"] == report);
    let client = McpClient::start(capped.command(&["mcp"]), Era::Initialize, &[]).await;
    let page = client.call("gpt56_pro_status", json!({ "jobId": job })).await;
    assert!(page["report"] == report[..REPORT_PAGE_BYTES] && page["nextCursor"].is_string());
}

#[test]
fn a_reply() {
    let capped = Capped::new();
    let job = ask(&capped.scratch, "Go");
    paste(&capped.scratch);
    let answer = "x".repeat(CONTROL_FILE_BYTES);
    for too_much in [endless(), file_of(&format!("{answer}x"))] {
        assert_eq!(capped.run(&["reply", &job], too_much)["error"]["code"], "reply_too_large");
    }
    assert_eq!(capped.run(&["reply", &job], file_of(&answer))["state"], "completed");
    assert!(capped.run(&["show", &job], Stdio::null())["report"] == answer);
}

#[test]
fn a_message() {
    let capped = Capped::new();
    for (connector, limit) in [("external", 4_000), ("none", 60_000)] {
        capped.scratch.configure(&format!("driver = \"manual\"\nconnector = \"{connector}\""));
        let preview = |length| {
            let preview = capped.run(&["ask", "--dry-run", "-"], file_of(&"x".repeat(length)));
            (text(&preview["message"]).chars().count(), preview["briefBytes"].as_u64())
        };
        assert_eq!(preview(limit + 1 - preview(1).0), (limit, None));
        let (message, brief) = preview(PROMPT_BYTES);
        assert!(message < 4_000 && brief > Some(PROMPT_BYTES as u64));
    }
}

#[tokio::test]
async fn waiting_jobs() {
    let capped = Capped::new();
    let client = McpClient::start(capped.command(&["mcp"]), Era::Initialize, &[]).await;
    for number in 0..2 * WAITING_JOBS {
        let started =
            client.try_call("gpt56_pro_start", json!({ "prompt": number.to_string() })).await;
        let refusal = started.err().map(|problem| problem.code);
        assert_eq!(refusal.as_deref(), (number >= WAITING_JOBS).then_some("queue_full"));
    }
    paste(&capped.scratch);
    assert_eq!(capped.ask("There is room again")["queuePosition"], WAITING_JOBS);
}
