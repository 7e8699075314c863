//! Takes a line of JSON-RPC apart as it arrives, in bounded memory however long it is.
//!
//! This only finds where the parts begin and end. Whether they are valid is the parser's to say.

pub(crate) const ENVELOPE_BYTES: usize = 1 << 20;
const OUTLINE_BYTES: usize = 4096;
/// Parsed, a value takes many times the two bytes that it may be written in.
pub(crate) const MAX_VALUES: usize = 100_000;

/// The limit that a part has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Excess {
    Bytes,
    Values,
}

/// Some of a line's bytes, which are let go once they pass a limit.
#[derive(Default)]
pub(crate) struct Part {
    limit: usize,
    bytes: Vec<u8>,
    values: usize,
    excess: Option<Excess>,
}

impl Part {
    pub fn get(&self) -> Result<&[u8], Excess> {
        self.excess.map_or(Ok(&self.bytes), Err)
    }

    fn push(&mut self, bytes: &[u8], values: usize) {
        if self.excess.is_some() {
            return;
        }
        self.values += values;
        if self.bytes.len() + bytes.len() > self.limit {
            (self.bytes, self.excess) = (Vec::new(), Some(Excess::Bytes));
        } else if self.values > MAX_VALUES {
            (self.bytes, self.excess) = (Vec::new(), Some(Excess::Values));
        } else {
            self.bytes.extend_from_slice(bytes);
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum FolderAccess {
    #[default]
    Between,
    InString,
    AfterBackslash,
}

#[derive(Default)]
pub(crate) struct Line {
    /// The object `params.arguments`. Empty when there is none.
    pub arguments: Part,
    /// The line, with `{}` in that object's place.
    pub envelope: Part,
    /// The line with every inner object and array emptied, which still gives its `id`.
    pub outline: Part,
    values: usize,
    place: FolderAccess,
    depth: usize,
    /// Where in the envelope the last string since a bracket opened begins.
    last_string: Option<usize>,
    in_params: bool,
    in_arguments: bool,
}

impl Line {
    /// An empty line, with room for this many bytes of arguments.
    pub fn new(arguments_bytes: usize) -> Self {
        let [arguments, envelope, outline] = [arguments_bytes, ENVELOPE_BYTES, OUTLINE_BYTES]
            .map(|limit| Part { limit, ..Part::default() });
        Self { arguments, envelope, outline, ..Self::default() }
    }

    /// Takes the line's next bytes.
    pub fn feed(&mut self, mut bytes: &[u8]) {
        while let [byte, rest @ ..] = bytes {
            if self.place == FolderAccess::Between {
                self.step(*byte);
                bytes = rest;
            } else {
                let (text, rest) = bytes.split_at(self.string_length(bytes));
                self.keep(text, 0);
                bytes = rest;
            }
        }
    }

    fn step(&mut self, byte: u8) {
        match byte {
            b'"' => {
                (self.place, self.last_string) =
                    (FolderAccess::InString, Some(self.envelope.bytes.len()));
                self.keep(&[byte], 0);
            }
            b'{' | b'[' => {
                let opens = |key| byte == b'{' && self.follows(key);
                let opens_arguments = self.depth == 2 && self.in_params && opens("\"arguments\"");
                if self.depth == 1 {
                    self.in_params = opens("\"params\"");
                }
                self.keep(&[byte], 1);
                (self.depth, self.last_string) = (self.depth + 1, None);
                if opens_arguments {
                    self.in_arguments = true;
                    self.keep(&[byte], 1);
                }
            }
            b'}' | b']' => {
                if self.in_arguments && self.depth == 3 {
                    self.keep(&[byte], 0);
                    self.in_arguments = false;
                }
                self.depth = self.depth.saturating_sub(1);
                self.keep(&[byte], 0);
            }
            _ => self.keep(&[byte], usize::from(matches!(byte, b',' | b':'))),
        }
    }

    /// How many of these bytes belong to the open string, with its closing quote.
    fn string_length(&mut self, bytes: &[u8]) -> usize {
        let mut at = usize::from(self.place == FolderAccess::AfterBackslash);
        while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
        {
            at += found + 1;
            if bytes[at - 1] == b'"' {
                self.place = FolderAccess::Between;
                return at;
            }
            at += 1;
        }
        self.place =
            if at > bytes.len() { FolderAccess::AfterBackslash } else { FolderAccess::InString };
        bytes.len()
    }

    /// Whether the value that begins now is this key's.
    fn follows(&self, key: &str) -> bool {
        let since =
            self.last_string.and_then(|at| self.envelope.bytes.get(at..)).unwrap_or_default();
        since.strip_prefix(key.as_bytes()).is_some_and(|rest| rest.trim_ascii() == b":")
    }

    fn keep(&mut self, bytes: &[u8], values: usize) {
        self.values += values;
        if self.in_arguments {
            return self.arguments.push(bytes, values);
        }
        self.envelope.push(bytes, values);
        if self.depth <= 1 {
            self.outline.push(bytes, values);
        }
    }
}

/// Whether a whole message holds too many values to be parsed.
pub(crate) fn is_too_intricate(message: &[u8]) -> bool {
    let mut line = Line::new(0);
    line.feed(message);
    line.values > MAX_VALUES
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn text() -> impl Strategy<Value = String> {
        prop_oneof!["(x\")?(params|arguments)", r#"[a好"\\{}\[\]:,\n]{0,6}"#]
    }

    fn value() -> impl Strategy<Value = Value> {
        prop_oneof![any::<u8>().prop_map(Value::from), text().prop_map(Value::from)].prop_recursive(
            3,
            12,
            3,
            |inner| {
                prop_oneof![
                    prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                    prop::collection::vec((text(), inner), 0..3).prop_map(Value::from_iter),
                ]
            },
        )
    }

    fn message() -> impl Strategy<Value = Value> {
        (value(), value(), value(), text(), text()).prop_map(|(arguments, inner, outer, a, b)| {
            json!({ "params": { "arguments": arguments, a: inner }, b: outer, "id": 7 })
        })
    }

    fn parts(bytes: &[u8], piece: usize) -> [Vec<u8>; 3] {
        let mut line = Line::new(usize::MAX);
        bytes.chunks(piece).for_each(|piece| line.feed(piece));
        [line.arguments.bytes, line.envelope.bytes, line.outline.bytes]
    }

    proptest! {
        #[test]
        fn the_parts_are_what_a_parser_finds(mut message in message(), is_spaced: bool, piece in 1..40usize) {
            let line = if is_spaced { format!("{message:#}") } else { message.to_string() };
            let read = parts(line.as_bytes(), piece).map(|part| serde_json::from_slice::<Value>(&part).ok());
            let arguments = message.pointer_mut("/params/arguments").filter(|found| found.is_object());
            let arguments = arguments.map(|found| std::mem::replace(found, json!({})));
            prop_assert_eq!(&read[..2], [arguments, Some(message)]);
            prop_assert_eq!(&read[2].as_ref().unwrap()["id"], 7);
        }

        #[test]
        fn damage_is_neither_hidden_nor_read_differently_in_pieces(
            line in prop_oneof![4 => message().prop_map(|message| message.to_string().into_bytes()), 1 => any::<Vec<u8>>()],
            edits in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![any::<u8>(), prop::sample::select(&b"\"\\{}[]:"[..])]), 1..4),
            piece in 1..9usize,
        ) {
            let mut line = line;
            for (at, byte) in edits {
                line.insert(at.index(line.len() + 1), byte);
            }
            let whole = parts(&line, usize::MAX);
            prop_assert_eq!(&parts(&line, piece), &whole);
            let is_json = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).is_ok();
            let [arguments, envelope, _] = whole;
            prop_assert!(is_json(&line) || !is_json(&envelope) || !(arguments.is_empty() || is_json(&arguments)));
        }
    }
}
