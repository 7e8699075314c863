//! What a file is, detected from its first bytes.

use std::io::{self, Read};

use sha2::{Digest, Sha256};

use crate::policy::SNIFFED_BYTES;
use crate::text::Encoding;

/// Whether a file is not text. UTF-16 with a byte-order mark is text.
pub(crate) fn is_binary(start: &[u8]) -> bool {
    let start = &start[..start.len().min(SNIFFED_BYTES)];
    Encoding::of(start).0 == Encoding::Utf8 && memchr::memchr(0, start).is_some()
}

/// The media type of an image that ChatGPT can look at.
pub(crate) fn image_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] if is_binary(start) => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// The SHA-256 of some bytes, in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(crate) fn sha256_of_stream(mut source: impl Read) -> io::Result<String> {
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; 64 * 1024]);
    loop {
        match source.read(&mut buffer)? {
            0 => return Ok(hex::encode(hash.finalize())),
            length => hash.update(&buffer[..length]),
        }
    }
}

/// A file's bytes as text, in the encoding that its start gives. Stray bytes read as Windows-1252.
pub fn as_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    let (encoding, mark) = Encoding::of(bytes);
    encoding.decode(&bytes[mark..])
}

/// A diff takes tens of bytes for each line, however short the line.
const MAX_DIFFED_LINES: usize = 500_000;

/// Whether a text can be compared line by line in bounded memory.
pub(crate) fn is_diffable(text: &str) -> bool {
    // The patch's differ ends a line at a lone carriage return too.
    b"\n\r".iter().all(|&end| memchr::memchr_iter(end, text.as_bytes()).count() <= MAX_DIFFED_LINES)
}
