//! Terminal output as plain lines.

use anstream::adapter::StripBytes;

const ESCAPE: u8 = 0x1b;

/// Drops escape sequences and control characters, and ends a line at CRLF or a lone CR.
#[derive(Default)]
pub(crate) struct Cleaner {
    escapes: StripBytes,
    after_cr: bool,
}

impl Cleaner {
    /// Appends the plain form of the stream's next bytes to `plain`.
    pub(crate) fn feed(&mut self, mut bytes: &[u8], plain: &mut Vec<u8>) {
        while !bytes.is_empty() {
            let end = bytes.iter().position(u8::is_ascii_control).unwrap_or(bytes.len());
            for text in self.escapes.strip_next(&bytes[..end]) {
                plain.extend_from_slice(text);
                self.after_cr = false;
            }
            let Some(&control) = bytes.get(end) else { return };
            // Neither a sequence that is never closed nor half a character may swallow what follows.
            self.escapes = StripBytes::new();
            match control {
                ESCAPE => self.escapes.strip_next(&[ESCAPE]).for_each(drop),
                b'\r' | b'\n' => {
                    plain.extend((!self.after_cr).then_some(b'\n'));
                    self.after_cr = control == b'\r';
                }
                b'\t' => {
                    plain.push(control);
                    self.after_cr = false;
                }
                _ => {}
            }
            bytes = &bytes[end + 1..];
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn cleaned(printed: &[u8], chunk_size: usize) -> Vec<u8> {
        let (mut cleaner, mut plain) = (Cleaner::default(), Vec::new());
        printed.chunks(chunk_size).for_each(|chunk| cleaner.feed(chunk, &mut plain));
        plain
    }

    #[test]
    fn gives_plain_lines_wherever_the_stream_is_cut() {
        let cases = [
            ("\x1b[1;31mFAIL\x1b[0m 测试\tok\r\n", "FAIL 测试\tok\n"),
            ("10%\r20%\r\x1b[2K\rdone\n\n", "10%\n20%\ndone\n\n"),
            ("\x1b]8;;http://localhost/\x07link\x1b]8;;\x1b\\\0!", "link!"),
            ("\x1b]0;never closed\nstill here", "\nstill here"),
        ];
        for (printed, expected) in cases {
            for size in 1..=printed.len() {
                let plain = cleaned(printed.as_bytes(), size);
                assert_eq!(String::from_utf8_lossy(&plain), expected, "in chunks of {size}");
            }
        }
    }

    #[test]
    fn a_code_after_a_byte_that_is_not_utf_8_is_dropped_too() {
        assert_eq!(cleaned(b"\x1b[1mcaf\xe9\x1b[0m \xe9\x01!", 64), b"caf\xe9 \xe9!");
    }

    proptest! {
        #[test]
        fn no_control_character_is_left_and_cuts_change_nothing(
            printed in prop::string::bytes_regex(r"(?s-u)(\x1b\[1;31m|\x1b[\[\]P]?|[\r\n\t\x07a\xe9]|\xe6\xb5\x8b|.){0,30}").unwrap(),
            size in 1..8_usize,
        ) {
            let plain = cleaned(&printed, size);
            prop_assert!(plain.iter().all(|byte| !byte.is_ascii_control() || b"\n\t".contains(byte)));
            prop_assert_eq!(plain, cleaned(&printed, usize::MAX));
        }

        #[test]
        fn coloured_text_comes_back_as_it_was(parts in prop::collection::vec(("[0-9;]{0,6}", "(\\PC|\n|\t){0,6}"), 0..6)) {
            let printed: String = parts.iter().map(|(code, text)| format!("\x1b[{code}m{text}")).collect();
            let text: String = parts.into_iter().map(|(_, text)| text).collect();
            prop_assert_eq!(cleaned(printed.as_bytes(), 3), text.into_bytes());
        }
    }
}
