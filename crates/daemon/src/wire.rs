//! JSON-RPC as lines on a byte stream. A line can be megabytes, so it is moved and never copied.

use std::io::{self, ErrorKind};

use jsonrpsee::core::client::{ReceivedMessage, TransportReceiverT, TransportSenderT};
use probridge_core::limits::CONTROL_FILE_BYTES;
use tokio::io::{
    AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, ReadHalf, WriteHalf,
};

use crate::endpoint::Stream;

/// Room for the largest report, were each byte of it escaped.
pub(crate) const REQUEST_BYTES: usize = 6 * CONTROL_FILE_BYTES + (1 << 20);
/// Room for a report and a late one.
pub(crate) const ANSWER_BYTES: usize = 13 * CONTROL_FILE_BYTES;
const READ_BYTES: usize = 64 * 1024;

pub(crate) struct Outbound(WriteHalf<Stream>);

pub(crate) struct Inbound<R = ReadHalf<Stream>> {
    reader: BufReader<R>,
    /// Kept here, so that a read which is dropped halfway loses nothing.
    line: Vec<u8>,
    limit: usize,
}

/// The two directions of a stream whose incoming lines are up to `limit` bytes.
pub(crate) fn split(stream: Stream, limit: usize) -> (Outbound, Inbound) {
    let (reader, writer) = tokio::io::split(stream);
    (Outbound(writer), Inbound::new(reader, limit))
}

impl<R: AsyncRead + Unpin> Inbound<R> {
    fn new(reader: R, limit: usize) -> Self {
        Self { reader: BufReader::with_capacity(READ_BYTES, reader), line: Vec::new(), limit }
    }

    /// `InvalidData` is a line that is not text, or has just passed the limit.
    pub async fn next(&mut self) -> io::Result<String> {
        let room = (self.limit + 1 - self.line.len()) as u64;
        (&mut self.reader).take(room).read_until(b'\n', &mut self.line).await?;
        let mut line = std::mem::take(&mut self.line);
        match line.pop_if(|last| *last == b'\n') {
            Some(_) => String::from_utf8(line)
                .map_err(|cause| io::Error::new(ErrorKind::InvalidData, cause.utf8_error())),
            None if line.len() > self.limit => {
                let cause = format!("a line is over the limit of {} MiB", self.limit >> 20);
                Err(io::Error::new(ErrorKind::InvalidData, cause))
            }
            None => Err(ErrorKind::UnexpectedEof.into()),
        }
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

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn lines_are_the_same_however_the_bytes_arrive(
            bytes in prop::collection::vec(prop_oneof![2 => Just(b'\n'), 12 => b' '..b'~', 1 => any::<u8>()], 0..80),
            limit in 0..24usize,
            piece in 1..9usize,
        ) {
            let mut expected = Vec::new();
            for line in bytes.split_inclusive(|byte| *byte == b'\n') {
                let text = line.strip_suffix(b"\n");
                expected.push(match text.map(str::from_utf8) {
                    _ if text.unwrap_or(line).len() > limit => Err(ErrorKind::InvalidData),
                    Some(text) => text.map(String::from).or(Err(ErrorKind::InvalidData)),
                    None => break,
                });
                if expected.last().is_some_and(Result::is_err) {
                    break;
                }
            }

            let (mut writer, reader) = tokio::io::duplex(bytes.len() + 1);
            let (mut inbound, mut read) = (Inbound::new(reader, limit), Vec::new());
            for piece in bytes.chunks(piece) {
                writer.write_all(piece).now_or_never().unwrap().unwrap();
                // A read that has to wait is dropped, as the server's loop drops it.
                while read.last().is_none_or(Result::is_ok) && let Some(line) = inbound.next().now_or_never() {
                    read.push(line.map_err(|error| error.kind()));
                }
                prop_assert!(inbound.line.len() <= limit);
            }
            prop_assert_eq!(read, expected);
        }
    }
}
