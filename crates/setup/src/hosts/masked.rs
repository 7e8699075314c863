//! Text in which some spans are replaced by placeholders until an edit is done.
//!
//! A placeholder is a run of digits, so it is valid JSON as a value, inside a string and in a comment.

use std::ops::Range;

use serde_json::Value;

const INDEX_DIGITS: usize = 8;

/// A copy of a text with placeholders, and what is needed to put the spans back.
pub struct Masked {
    pub text: String,
    /// Starts each placeholder, and occurs nowhere in the original. The span's index follows it.
    prefix: String,
    spans: Vec<Range<usize>>,
}

impl Masked {
    /// `spans` must be in order, and must not overlap.
    pub fn new(original: &str, spans: Vec<Range<usize>>) -> Self {
        // Only the first digit is a 9, so a match cannot start in the text before a placeholder.
        let mut prefixes = (0o1_735_264_071_u64..).map(|number| format!("9{number:o}"));
        let prefix = prefixes.find(|prefix| !original.contains(prefix)).expect("a text is finite");
        let masked_bytes: usize = spans.iter().map(Range::len).sum();
        let length = original.len() - masked_bytes + spans.len() * (prefix.len() + INDEX_DIGITS);
        let (mut text, mut copied) = (String::with_capacity(length), 0);
        for (index, span) in spans.iter().enumerate() {
            text += &original[copied..span.start];
            text += &format!("{prefix}{index:0INDEX_DIGITS$}");
            copied = span.end;
        }
        text += &original[copied..];
        Self { text, prefix, spans }
    }

    /// Also masks `ranges` of the masked text. They must be in order, and cut no placeholder.
    pub fn widen(self, original: &str, ranges: Vec<Range<usize>>) -> Self {
        let Self { text, prefix, spans } = self;
        drop(text);
        let mut inner = spans.into_iter().peekable();
        let mut spans = Vec::new();
        // The same position in the masked text and in the original: the end of the last span passed.
        let (mut in_masked, mut in_original) = (0, 0);
        let mut advance = |to: usize, passed: &mut Vec<_>| {
            while let Some(span) = inner.next_if(|span| in_masked + span.start - in_original < to) {
                in_masked += span.start - in_original + prefix.len() + INDEX_DIGITS;
                in_original = span.end;
                passed.push(span);
            }
            in_original + to - in_masked
        };
        for range in ranges {
            let start = advance(range.start, &mut spans);
            spans.push(start..advance(range.end, &mut Vec::new()));
        }
        spans.extend(inner);
        Self::new(original, spans)
    }

    /// Replaces each placeholder in `text` with its span of `original`.
    pub fn restore(&self, original: &str, text: &str) -> String {
        let (mut parts, mut rest) = (Vec::new(), text);
        while let Some((before, after)) = rest.split_once(&self.prefix) {
            let index = after.get(..INDEX_DIGITS).and_then(|digits| digits.parse::<usize>().ok());
            // A value written by the edit may hold the prefix by chance.
            let (restored, after) = match index.and_then(|index| self.spans.get(index)) {
                Some(span) => (&original[span.clone()], &after[INDEX_DIGITS..]),
                None => (&self.prefix[..], after),
            };
            parts.extend([before, restored]);
            rest = after;
        }
        parts.push(rest);
        parts.concat()
    }

    /// Restores each string in a value that was parsed from the masked text.
    pub fn restore_strings(&self, original: &str, value: &mut Value) {
        let restore = |value| self.restore_strings(original, value);
        match value {
            Value::String(text) => *text = self.restore(original, text),
            Value::Array(items) => items.iter_mut().for_each(restore),
            Value::Object(fields) => fields.values_mut().for_each(restore),
            _ => {}
        }
    }
}
