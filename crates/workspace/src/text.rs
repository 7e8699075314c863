//! Decodes a file's bytes so that each text offset maps back to a byte offset.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::WINDOWS_1252;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// A byte that is not UTF-8 reads as Windows-1252, so mixed files read well too.
    Utf8,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    /// A file's encoding, and the length of its byte-order mark.
    pub fn of(start: &[u8]) -> (Self, usize) {
        match start {
            [0xef, 0xbb, 0xbf, ..] => (Self::Utf8, 3),
            [0xff, 0xfe, ..] => (Self::Utf16Le, 2),
            [0xfe, 0xff, ..] => (Self::Utf16Be, 2),
            _ => (Self::Utf8, 0),
        }
    }

    pub fn line_feed(self) -> &'static [u8] {
        match self {
            Self::Utf8 => b"\n",
            Self::Utf16Le => b"\n\0",
            Self::Utf16Be => b"\0\n",
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match (self, str::from_utf8(bytes)) {
            (Self::Utf8, Ok(text)) => text.into(),
            _ => self.chars(bytes).map(|(c, _)| c).collect(),
        }
    }

    /// How many of `bytes` decode to the first `length` bytes of their text.
    pub fn source_length(self, bytes: &[u8], length: usize) -> usize {
        if self == Self::Utf8
            && bytes.get(..length).is_some_and(|start| str::from_utf8(start).is_ok())
        {
            return length;
        }
        let mut decoded = 0;
        let within = self.chars(bytes).take_while(|(c, _)| {
            decoded += c.len_utf8();
            decoded <= length
        });
        within.map(|(_, width)| width).sum()
    }

    /// Each character, with the number of bytes that it came from.
    fn chars(self, bytes: &[u8]) -> Box<dyn Iterator<Item = (char, usize)> + '_> {
        let unit = match self {
            Self::Utf16Le => u16::from_le_bytes,
            Self::Utf16Be => u16::from_be_bytes,
            Self::Utf8 => {
                return Box::new(bytes.utf8_chunks().flat_map(|chunk| {
                    let strays = chunk.invalid().iter().map(|&byte| (from_windows_1252(byte), 1));
                    chunk.valid().chars().map(|c| (c, c.len_utf8())).chain(strays)
                }));
            }
        };
        let (pairs, odd_byte) = bytes.as_chunks();
        let chars = char::decode_utf16(pairs.iter().map(move |&pair| unit(pair)))
            .map(|c| c.map_or((char::REPLACEMENT_CHARACTER, 2), |c| (c, 2 * c.len_utf16())));
        Box::new(chars.chain(odd_byte.iter().map(|_| (char::REPLACEMENT_CHARACTER, 1))))
    }
}

fn from_windows_1252(byte: u8) -> char {
    let bytes = [byte];
    let (text, _) = WINDOWS_1252.decode_without_bom_handling(&bytes);
    text.chars().next().unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// A whole file, decoded for editing.
pub(crate) struct TextFile<'a> {
    bytes: &'a [u8],
    encoding: Encoding,
    mark: usize,
    pub text: Cow<'a, str>,
}

impl<'a> TextFile<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let (encoding, mark) = Encoding::of(bytes);
        Self { bytes, encoding, mark, text: encoding.decode(&bytes[mark..]) }
    }

    /// The file with these ranges of its text replaced, and every other byte as it was. The ranges
    /// are in order. Fails with a character that the file's encoding lacks.
    pub fn splice(&self, changes: &[(Range<usize>, String)]) -> Result<Vec<u8>, char> {
        let is_windows_1252 = is_windows_1252(self.bytes);
        let (mark, mut rest) = self.bytes.split_at(self.mark);
        let (mut spliced, mut at) = (mark.to_vec(), 0);
        for (range, replacement) in changes {
            let (kept, from_change) =
                rest.split_at(self.encoding.source_length(rest, range.start - at));
            spliced.extend(kept);
            spliced.extend(self.encode(replacement, is_windows_1252)?);
            rest = &from_change[self.encoding.source_length(from_change, range.len())..];
            at = range.end;
        }
        spliced.extend(rest);
        Ok(spliced)
    }

    fn encode(&self, text: &str, is_windows_1252: bool) -> Result<Vec<u8>, char> {
        match self.encoding {
            Encoding::Utf16Le => Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            Encoding::Utf16Be => Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            Encoding::Utf8 if is_windows_1252 => text.chars().map(to_windows_1252).collect(),
            Encoding::Utf8 => Ok(text.into()),
        }
    }
}

/// Whether every non-ASCII byte is invalid as UTF-8.
pub(crate) fn is_windows_1252(bytes: &[u8]) -> bool {
    !bytes.is_ascii() && bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii())
}

fn to_windows_1252(c: char) -> Result<u8, char> {
    match WINDOWS_1252.encode(c.encode_utf8(&mut [0; 4])) {
        (bytes, _, false) => Ok(bytes[0]),
        _ => Err(c),
    }
}
