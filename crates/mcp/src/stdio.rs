//! MCP on standard input and output.
//!
//! `rmcp`'s own transport leaves an overlong request unanswered when the `id` comes last, which is
//! where the TypeScript SDK puts it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use probridge_core::lines::{Line, LineReader};
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};
use tokio::io::AsyncWriteExt;
use tokio::sync::Mutex;

pub(crate) use crate::message::Unreadable;
use crate::message::{self, Ends};

pub(crate) struct Stdio {
    input: LineReader<StdioReader>,
    /// The ends of an overlong line that is still being read.
    overlong: Option<Ends>,
    output: Arc<Mutex<StdioWriter>>,
}

impl Stdio {
    /// A transport that takes lines of up to this size.
    pub fn new(max_bytes: usize) -> Self {
        let (input, output) = stdio_pipes();
        Self {
            input: LineReader::new(input, max_bytes),
            overlong: None,
            output: Arc::new(output.into()),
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
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            let mut output = output.lock().await;
            output.write_all(&line).await?;
            output.flush().await
        });
        async { writing.await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let parsed = match (self.input.next().await.ok()?, self.overlong.take()) {
                (Line::Complete(line), None) => message::parse(&line),
                (Line::Complete(end), Some(ends)) => ends.with(&end).refuse(Unreadable::TooLarge),
                (Line::Partial(part), ends) => {
                    self.overlong = Some(ends.unwrap_or_default().with(&part));
                    continue;
                }
            };
            match parsed {
                Ok(message) => return Some(message),
                // A client that has stopped reading must not keep us from seeing that it has gone.
                Err(Some(refusal)) => {
                    let _ = tokio::time::timeout(Duration::from_secs(1), self.send(*refusal)).await;
                }
                Err(None) => {}
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
