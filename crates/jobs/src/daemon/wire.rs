//! JSON-RPC as lines on a byte stream. A line can be megabytes, so it is moved and never copied.

use std::io::{self, ErrorKind};

use jsonrpsee::core::client::{ReceivedMessage, TransportReceiverT, TransportSenderT};
use probridge_core::limits::CONTROL_FILE_BYTES;
use probridge_core::lines::{Line, LineReader};
use tokio::io::{AsyncWriteExt, ReadHalf, WriteHalf};

use crate::daemon::endpoint::Stream;

/// Room for the largest report, were each byte of it escaped.
pub(crate) const REQUEST_BYTES: usize = 6 * CONTROL_FILE_BYTES + (1 << 20);
/// Room for a report and a late one.
pub(crate) const ANSWER_BYTES: usize = 13 * CONTROL_FILE_BYTES;

pub(crate) struct Outbound(WriteHalf<Stream>);

pub(crate) struct Inbound(LineReader<ReadHalf<Stream>>);

/// The two directions of a stream whose incoming lines are up to `limit` bytes.
pub(crate) fn split(stream: Stream, limit: usize) -> (Outbound, Inbound) {
    let (reader, writer) = tokio::io::split(stream);
    (Outbound(writer), Inbound(LineReader::new(reader, limit)))
}

impl Inbound {
    /// `InvalidData` is a line that is not text, or has just passed the limit.
    pub async fn next(&mut self) -> io::Result<String> {
        let text = match self.0.next().await? {
            Line::Complete(line) => String::from_utf8(line).map_err(|cause| cause.to_string()),
            Line::Partial(start) => {
                Err(format!("a line is over the limit of {} MiB", start.len() >> 20))
            }
        };
        text.map_err(|cause| io::Error::new(ErrorKind::InvalidData, cause))
    }
}

impl TransportSenderT for Outbound {
    type Error = io::Error;

    async fn send(&mut self, mut message: String) -> io::Result<()> {
        message.reserve_exact(1);
        message.push('\n');
        self.0.write_all(message.as_bytes()).await?;
        self.0.flush().await
    }
}

impl TransportReceiverT for Inbound {
    type Error = io::Error;

    async fn receive(&mut self) -> io::Result<ReceivedMessage> {
        self.next().await.map(ReceivedMessage::Text)
    }
}
