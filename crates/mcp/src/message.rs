//! Parses one line of JSON-RPC within limits, and finds the `id` of a request that is past them.

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, RequestId, ServerJsonRpcMessage};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

/// A parsed value takes many times the two bytes that it may be written in.
pub(crate) const MAX_VALUES: usize = 100_000;
/// The limit for a message apart from a tool's arguments.
const MAX_ENVELOPE_BYTES: usize = 1 << 20;
/// How much is kept of each end of a line that cannot be parsed whole.
const END_BYTES: usize = 4096;

/// Put in a tool call's extensions when its arguments could not be read.
#[derive(Clone)]
pub(crate) enum Unreadable {
    TooLarge,
    Invalid(String),
}

/// A message to handle, or else the error to answer with, if any.
pub(crate) type Parsed = Result<ClientJsonRpcMessage, Option<Box<ServerJsonRpcMessage>>>;

pub(crate) fn parse(line: &[u8]) -> Parsed {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let ends = || Ends::default().with(line);
    if has_too_many_values(line) {
        let why = Unreadable::Invalid(format!("they hold over {MAX_VALUES} values"));
        return ends().refuse(why);
    }
    let mut json: Value = match serde_json::from_slice(line) {
        Ok(json) => json,
        Err(cause) => {
            // Text with no header is not answered, since echoes of the answer would never end.
            let call = ends().into_call(Unreadable::Invalid(cause.to_string()));
            return call.map_err(|ends| ends.header()?.refusal("Invalid request"));
        }
    };
    // `rmcp` copies a message for each type that it tries, so the arguments go around it.
    let arguments = json.pointer_mut("/params/arguments").and_then(Value::as_object_mut);
    let arguments = arguments.map(std::mem::take);
    let header = Header::deserialize(&json).unwrap_or_default();
    if json.to_string().len() > MAX_ENVELOPE_BYTES {
        return Err(header.refusal(&over_limit()));
    }
    let mut message =
        serde_json::from_value(json).map_err(|_| header.refusal("Invalid request"))?;
    if let Some(call) = tool_call(&mut message) {
        call.params.arguments = arguments;
    }
    Ok(message)
}

/// Counts the punctuation outside strings, which bounds the memory that parsing would take.
pub(crate) fn has_too_many_values(json: &[u8]) -> bool {
    let (mut in_string, mut is_escaped) = (false, false);
    let mut marks = json.iter().filter(|&&byte| {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        !in_string && matches!(byte, b',' | b':' | b'[' | b'{')
    });
    marks.nth(MAX_VALUES).is_some()
}

/// The start and the end of a line. Clients put the `id` and the tool's name in one or the other.
#[derive(Default)]
pub(crate) struct Ends {
    head: Vec<u8>,
    tail: Vec<u8>,
}

impl Ends {
    /// Adds the line's next bytes.
    pub fn with(mut self, bytes: &[u8]) -> Self {
        self.head.extend(bytes.iter().take(END_BYTES - self.head.len()));
        self.tail.extend(&bytes[bytes.len().saturating_sub(END_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(END_BYTES));
        self
    }

    /// Handles a line that is over a limit: a tool call is refused by its tool, which can say why.
    pub fn refuse(self, why: Unreadable) -> Parsed {
        (self.into_call(why))
            .map_err(|ends| ends.header().unwrap_or_default().refusal(&over_limit()))
    }

    fn into_call(self, why: Unreadable) -> Result<ClientJsonRpcMessage, Self> {
        let Some(mut message) = self.parse_without("arguments") else { return Err(self) };
        tool_call(&mut message).ok_or(self)?.extensions.insert(why);
        Ok(message)
    }

    fn header(&self) -> Option<Header> {
        self.parse_without("params")
    }

    /// Parses the line with `{}` as the value of `key`, trying each `}` of the tail as its end.
    fn parse_without<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let key = format!("\"{key}\"");
        let start = self.head.iter().position(|&byte| byte == b'{')?;
        let before = self.head.get(start..memchr::memmem::find(&self.head, key.as_bytes())?)?;
        memchr::memchr_iter(b'}', &self.tail).find_map(|end| {
            serde_json::from_slice(&[before, key.as_bytes(), b":{", &self.tail[end..]].concat())
                .ok()
        })
    }
}

#[derive(Default, Deserialize)]
struct Header {
    id: Option<RequestId>,
    method: Option<IgnoredAny>,
}

impl Header {
    /// `None` for a notification, which is never answered.
    fn refusal(self, why: &str) -> Option<Box<ServerJsonRpcMessage>> {
        let id = if self.method.is_some() { Some(self.id?) } else { None };
        Some(
            ServerJsonRpcMessage::error(ErrorData::invalid_request(why.to_owned(), None), id)
                .into(),
        )
    }
}

fn over_limit() -> String {
    let mib = MAX_ENVELOPE_BYTES >> 20;
    format!(
        "Apart from a tool's arguments, a message is limited to {mib} MiB and {MAX_VALUES} values."
    )
}

fn tool_call(message: &mut ClientJsonRpcMessage) -> Option<&mut rmcp::model::CallToolRequest> {
    let ClientJsonRpcMessage::Request(request) = message else { return None };
    let ClientRequest::CallToolRequest(call) = &mut request.request else { return None };
    Some(call)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #[test]
        fn a_call_over_the_limit_keeps_its_id_and_name_in_either_order(
            text in r#"([a好"\\{}\[\]:,]|"id":3|"name":"x"){0,12}"#,
            id_is_last: bool,
            piece in 1..9000usize,
        ) {
            let arguments = json!({ "a": "x".repeat(9000), "b": [{ "c": text }], "d": text });
            let line = match id_is_last {
                true => format!(r#"{{"method":"tools/call","params":{{"name":"t","arguments":{arguments}}},"jsonrpc":"2.0","id":7}}"#),
                false => format!(r#"{{"id":7,"jsonrpc":"2.0","method":"tools/call","params":{{"arguments":{arguments},"name":"t"}}}}"#),
            };
            let ends = line.as_bytes().chunks(piece).fold(Ends::default(), Ends::with);
            let read = json!(ends.refuse(Unreadable::TooLarge).unwrap());
            prop_assert_eq!((&read["id"], &read["params"]["name"]), (&json!(7), &json!("t")));
        }
    }

    #[test]
    fn punctuation_in_strings_is_not_counted() {
        let commas = ",".repeat(MAX_VALUES);
        assert!(!has_too_many_values(format!(r#"["\"{commas}"]"#).as_bytes()));
        assert!(has_too_many_values(format!(r#"["\\"{commas}]"#).as_bytes()));
    }
}
