//! Reads lines from an untrusted stream in bounded memory.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

/// What a pipe holds.
const BUFFER_BYTES: usize = 64 * 1024;

/// What [`LineReader::next`] read.
#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// A line, or the end of an overlong one, without its line feed.
    Complete(Vec<u8>),
    /// Part of a line that is over the limit. The next read continues that line.
    Partial(Vec<u8>),
}

/// A reader that never holds more of a line than one byte past its limit.
pub struct LineReader<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
    max_bytes: usize,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    /// Reads lines of up to `max_bytes`, not counting the line feed.
    pub fn new(reader: R, max_bytes: usize) -> Self {
        Self { reader: BufReader::with_capacity(BUFFER_BYTES, reader), line: Vec::new(), max_bytes }
    }

    /// Fails with `UnexpectedEof` at the end of the stream. Cancelling this loses no bytes.
    pub async fn next(&mut self) -> io::Result<Line> {
        let room = (self.max_bytes + 1 - self.line.len()) as u64;
        (&mut self.reader).take(room).read_until(b'\n', &mut self.line).await?;
        let mut line = std::mem::take(&mut self.line);
        match line.pop_if(|last| *last == b'\n') {
            Some(_) => Ok(Line::Complete(line)),
            None if line.len() > self.max_bytes => Ok(Line::Partial(line)),
            None => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::task::{Context, Poll, Waker};

    use proptest::prelude::*;
    use tokio::io::AsyncWriteExt;

    use super::*;

    fn poll_once<T>(future: impl Future<Output = T>) -> Poll<T> {
        std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop()))
    }

    proptest! {
        #[test]
        fn lines_are_the_same_however_the_bytes_arrive(
            lines in prop::collection::vec("[a-z]{0,12}", 0..6),
            limit in 0..10usize,
            piece in 1..9usize,
        ) {
            let (mut bytes, mut expected, mut read) = (Vec::new(), Vec::new(), Vec::new());
            for line in &lines {
                bytes.extend(line.bytes().chain([b'\n']));
                let parts = line.as_bytes().chunks_exact(limit + 1);
                let end = Line::Complete(parts.remainder().into());
                expected.extend(parts.map(|part| Line::Partial(part.into())).chain([end]));
            }
            let (mut writer, reader) = tokio::io::duplex(100);
            let mut reader = LineReader::new(reader, limit);
            for piece in bytes.chunks(piece) {
                prop_assert!(poll_once(writer.write_all(piece)).is_ready());
                while let Poll::Ready(line) = poll_once(reader.next()) {
                    read.push(line.unwrap());
                }
            }
            prop_assert_eq!(read, expected);
        }
    }
}
