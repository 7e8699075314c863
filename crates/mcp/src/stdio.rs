//! MCP on standard input and output.
//!
//! `rmcp`'s own transport leaves an over-long request unanswered when the `id` comes last, which is
//! where the TypeScript SDK puts it. It also copies a tool's arguments many times while it works
//! out what kind of message holds them, and escapes a result a byte at a time.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, JsonObject, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;

use crate::line::{ENVELOPE_BYTES, Excess, Line, MAX_VALUES};

/// What a pipe holds.
const READ_BYTES: usize = 64 * 1024;
/// Escaping asks for six times a text's length, and fresh pages cost more than the escaping does.
const KEPT_BYTES: usize = 512 * 1024;

/// Among a tool call's extensions, says why its arguments could not be read.
#[derive(Clone)]
pub(crate) enum Unreadable {
    TooLarge,
    Invalid(String),
}

pub(crate) struct Stdio {
    input: BufReader<StdioReader>,
    /// Kept here, so that a read which is dropped halfway loses nothing.
    line: Line,
    arguments_bytes: usize,
    /// With the room that the last line was made in.
    output: Arc<Mutex<(StdioWriter, Vec<u8>)>>,
}

impl Stdio {
    /// A transport that takes tool arguments of up to this size.
    pub fn new(arguments_bytes: usize) -> Self {
        let (input, output) = stdio_pipes();
        Self {
            input: BufReader::with_capacity(READ_BYTES, input),
            line: Line::new(arguments_bytes),
            arguments_bytes,
            output: Arc::new(Mutex::new((output, Vec::new()))),
        }
    }

    async fn next_line(&mut self) -> Option<Line> {
        loop {
            let bytes = self.input.fill_buf().await.ok().filter(|bytes| !bytes.is_empty())?;
            let (end, length) = (memchr::memchr(b'\n', bytes), bytes.len());
            self.line.feed(&bytes[..end.unwrap_or(length)]);
            self.input.consume(end.map_or(length, |end| end + 1));
            if end.is_some() {
                return Some(std::mem::replace(&mut self.line, Line::new(self.arguments_bytes)));
            }
        }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let output = self.output.clone();
        // A task of its own, so that the whole line is written even if this future is dropped.
        let writing = tokio::spawn(async move {
            let (output, line) = &mut *output.lock().await;
            line.clear();
            sonic_rs::to_writer(&mut *line, &message).map_err(io::Error::other)?;
            line.push(b'\n');
            output.write_all(line).await?;
            line.clear();
            line.shrink_to(KEPT_BYTES);
            output.flush().await
        });
        async { writing.await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let line = self.next_line().await?;
            let refusal = match message(&line) {
                Ok(message) => return Some(message),
                Err(flaw) => refusal(&line, &flaw),
            };
            if let Some(refusal) = refusal {
                // A client that has stopped reading must not keep us from seeing that it has gone.
                let _ = tokio::time::timeout(Duration::from_secs(1), self.send(refusal)).await;
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Why a line is not a message.
enum Flaw {
    TooLarge,
    Malformed(serde_json::Error),
}

fn message(line: &Line) -> Result<ClientJsonRpcMessage, Flaw> {
    let envelope = line.envelope.get().or(Err(Flaw::TooLarge))?;
    let mut message = parse(envelope).map_err(Flaw::Malformed)?;
    if let ClientJsonRpcMessage::Request(request) = &mut message
        && let ClientRequest::CallToolRequest(call) = &mut request.request
        && !line.arguments.get().is_ok_and(<[u8]>::is_empty)
    {
        match arguments(line) {
            Ok(arguments) => call.params.arguments = Some(arguments),
            Err(why) => drop(call.extensions.insert(why)),
        }
    }
    Ok(message)
}

fn arguments(line: &Line) -> Result<JsonObject, Unreadable> {
    match line.arguments.get() {
        Ok(bytes) => parse(bytes).map_err(|cause| Unreadable::Invalid(cause.to_string())),
        Err(Excess::Bytes) => Err(Unreadable::TooLarge),
        Err(Excess::Values) => {
            Err(Unreadable::Invalid(format!("they hold over {MAX_VALUES} values")))
        }
    }
}

/// A notification is never answered, nor is what is not JSON, which an echo would make endless.
fn refusal(line: &Line, flaw: &Flaw) -> Option<ServerJsonRpcMessage> {
    #[derive(Deserialize)]
    struct Outline {
        id: Option<RequestId>,
        method: Option<IgnoredAny>,
    }
    let id = match (line.outline.get().map(parse), flaw) {
        (Ok(Ok(Outline { id, method: Some(_) })), _) => Some(id?),
        (_, Flaw::Malformed(cause)) if !cause.is_data() => return None,
        _ => None,
    };
    let why = match flaw {
        Flaw::Malformed(_) => "Invalid request".into(),
        Flaw::TooLarge => format!(
            "Apart from a tool's arguments, a message is limited to {} MiB and {MAX_VALUES} values.",
            ENVELOPE_BYTES >> 20
        ),
    };
    Some(ServerJsonRpcMessage::error(ErrorData::invalid_request(why, None), id))
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json))
}
