//! Text that comes from outside: decoding it, and keeping it inert when it is shown.

use std::borrow::Cow;

/// A file's text: UTF-8, or what its byte-order mark says. Bad bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// As [`decode`], with no copy of plain UTF-8.
pub fn decode_owned(bytes: Vec<u8>) -> String {
    match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => text,
        Ok(text) => decode(text.as_bytes()).into(),
        Err(other) => decode(other.as_bytes()).into(),
    }
}

fn drives_terminal(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders_text || (c.is_control() && c != '\n' && c != '\t')
}

/// Text that cannot drive a terminal: control characters but line feed and tab are spelled out.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if drives_terminal(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// JSON that reads back as `json` does and cannot drive a terminal. A serialiser escapes only the
/// control characters below the space.
pub fn printable_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for c in json.chars() {
        if c > ' ' && drives_terminal(c) {
            shown += &format!("\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The start of a text on one printable line of about `max_chars`, for lists and error messages.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    // By characters, since the first word may be megabytes long.
    let mut was_space = false;
    let mut chars = text.trim().chars().filter_map(|c| {
        let is_space = c.is_whitespace();
        let repeats = std::mem::replace(&mut was_space, is_space) && is_space;
        (!repeats).then_some(if is_space { ' ' } else { c })
    });
    let mut line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        line.push('…');
    }
    printable(&line)
}

/// One word of a shell command that a message tells the user to run.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_plain =
        |c: char| c.is_alphanumeric() || "/._-:+".contains(c) || (cfg!(windows) && c == '\\');
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    // PowerShell doubles a quote; POSIX shells leave the quoted span for it.
    let quote = if cfg!(windows) { "''" } else { r"'\''" };
    format!("'{}'", word.replace('\'', quote)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(
            printable("a\x1b[2J\rb\r\n\tc\u{9b}\u{202e}"),
            "a\\u{1b}[2J\\rb\n\tc\\u{9b}\\u{202e}"
        );
    }

    #[test]
    fn an_excerpt_is_one_line_and_marks_the_cut() {
        assert_eq!(excerpt("  one\n\ntwo  ", 7), "one two");
        assert_eq!(excerpt("你好 世界", 4), "你好 世…");
    }

    #[test]
    fn shell_words_are_quoted_only_when_needed() {
        assert_eq!(shell_word("/src/app-1"), "/src/app-1");
        assert_eq!(shell_word("a $(b)"), "'a $(b)'");
    }
}
