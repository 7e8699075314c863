//! A stand-in for OpenAI's `tunnel-client run`, written from its configuration reference and source.
//! The tests compile this one file with `rustc`.
//!
//! Like the real one it refuses unknown flags and malformed values, reads its secrets once at the
//! start, probes the server, and then reports readiness. In place of OpenAI, a test posts to
//! `/forward` on the health server. Unlike the real one, it logs its secrets, to test the redaction.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::UNIX_EPOCH;
use std::{env, fs};

/// The one key that the make-believe control plane accepts.
pub const GOOD_KEY: &str = "sk-test-Good_key";

/// While a file of this name is in the home folder, the client never becomes ready.
pub const NEVER_READY: &str = "never-ready";

const FLAGS: [&str; 7] = [
    "--control-plane.tunnel-id",
    "--control-plane.api-key",
    "--mcp.server-url",
    "--mcp.extra-headers",
    "--mcp.discovery-extra-headers",
    "--health.listen-addr",
    "--health.url-file",
];

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"stand-in","version":"0"}}}"#;

type Outcome<T> = Result<T, Box<dyn Error>>;

#[allow(dead_code, reason = "the tests include this file only for its constants and `request`")]
fn main() -> Outcome<()> {
    let flags = flags()?;
    let flag =
        |name: &str| flags.get(name).map(String::as_str).ok_or(format!("{name} is required"));
    let is_word = |part: &str, length: usize| {
        part.len() == length && part.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    let is_id = |rest: &str| match rest.split_once('_') {
        Some((namespace, rest)) => is_word(namespace, 4) && is_word(rest, 32),
        None => is_word(rest, 32),
    };
    flag(FLAGS[0])?
        .strip_prefix("tunnel_")
        .filter(|rest| is_id(rest))
        .ok_or("invalid tunnel ID")?;
    let key = resolve(flag(FLAGS[1])?)?.ok_or("the key must be env:NAME or file:PATH")?;
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err("malformed key".into());
    }
    let server = flag(FLAGS[2])?;
    let (call_header, probe_header) = (header(flag(FLAGS[3])?)?, header(flag(FLAGS[4])?)?);
    writeln!(std::io::stdout(), "\x1b[2Jstarting with {key} and {call_header}")?;

    let readiness = probe(server, &probe_header)?;
    let is_held_back = env::home_dir().is_some_and(|home| home.join(NEVER_READY).exists());
    let readiness = if is_held_back { (503, "oauth discovery pending".into()) } else { readiness };
    let listener = TcpListener::bind(flag(FLAGS[5])?)?;
    fs::write(flag(FLAGS[6])?, format!("http://{}", listener.local_addr()?))?;
    for stream in listener.incoming() {
        let mut stream = stream?;
        let Ok((path, body)) = read_request(&stream) else { continue };
        let polled_at = if key == GOOD_KEY { UNIX_EPOCH.elapsed()?.as_secs_f64() } else { 0.0 };
        let (status, text) = match path.as_str() {
            "/healthz" => (200, "live".into()),
            "/readyz" => readiness.clone(),
            "/metrics" => {
                let gauge = "commands_poll_last_successful_timestamp_seconds";
                (200, format!("# TYPE {gauge} gauge\n{gauge}{{scope=\"poller\"}} {polled_at:e}\n"))
            }
            "/forward" => request(server, &call_header, Some(&body))?,
            _ => (404, String::new()),
        };
        let head =
            format!("HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}", text.len());
        let _ = write!(stream, "{head}\r\n\r\n{text}");
    }
    Ok(())
}

fn flags() -> Outcome<BTreeMap<String, String>> {
    let mut args = env::args().skip(1);
    args.next().filter(|command| command == "run").ok_or("unknown command")?;
    let mut flags = BTreeMap::new();
    while let Some(arg) = args.next() {
        let (name, value) = match arg.split_once('=') {
            Some((name, value)) => (name, value.into()),
            None => (arg.as_str(), args.next().ok_or("flag needs an argument")?),
        };
        if !FLAGS.contains(&name) {
            return Err(format!("unknown flag: {name}").into());
        }
        flags.insert(name.into(), value);
    }
    Ok(flags)
}

/// What an `env:` or `file:` reference stands for.
fn resolve(reference: &str) -> Outcome<Option<String>> {
    Ok(match reference.split_once(':') {
        Some(("env", name)) => Some(env::var(name)?),
        Some(("file", path)) => Some(fs::read_to_string(path)?.trim().into()),
        _ => None,
    })
}

fn header(flag: &str) -> Outcome<String> {
    let (name, value) = flag.split_once(':').ok_or("invalid header: expected 'Key: Value'")?;
    Ok(format!("{name}: {}\r\n", resolve(value.trim())?.unwrap_or_else(|| value.into())))
}

fn probe(server: &str, header: &str) -> Outcome<(u16, String)> {
    let metadata = server.replace("/mcp", "/.well-known/oauth-protected-resource/mcp");
    Ok(match (request(&metadata, header, None)?.0, request(server, header, Some(INITIALIZE))?.0) {
        (404, 200) => (200, "ready".into()),
        (404, 401) => (200, "ready (mcp initialize requires auth: 401)".into()),
        (404, status) => (503, format!("mcp probe failed: {status}")),
        (status, _) => (503, format!("oauth discovery failed: {status}")),
    })
}

/// A POST, or a GET when there is no body. Gives the status and the body.
pub fn request(url: &str, headers: &str, body: Option<&str>) -> Outcome<(u16, String)> {
    let (host, path) =
        url.strip_prefix("http://").and_then(|rest| rest.split_once('/')).ok_or("bad URL")?;
    let (method, body) = body.map_or(("GET", ""), |body| ("POST", body));
    let mut stream = TcpStream::connect(host)?;
    let text = format!(
        "{method} /{path} HTTP/1.0\r\nHost: {host}\r\n{headers}Content-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(text.as_bytes())?;
    let response = std::io::read_to_string(stream)?;
    let (head, body) = response.split_once("\r\n\r\n").ok_or("no response")?;
    Ok((head.split(' ').nth(1).ok_or("no status")?.parse()?, body.into()))
}

fn read_request(stream: &TcpStream) -> Outcome<(String, String)> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).ok_or("no request")?;
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    Ok((path.into(), std::io::read_to_string(reader.take(length.unwrap_or(0)))?))
}
