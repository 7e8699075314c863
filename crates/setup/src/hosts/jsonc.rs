use std::ops::Range;

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use jsonc_parser::errors::ParseError;
use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner, ScannerOptions, parse_to_serde_value};
use probridge_config::user_file::keep_line_ends;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::masked::Masked;
use super::syntax_error::SyntaxError;

/// What a host accepts beyond strict JSON.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// Comments and trailing commas.
    pub comments: bool,
    /// The openings of `{…}` variables that the host substitutes before it parses the file.
    pub variables: &'static [&'static str],
}

impl From<ParseError> for SyntaxError {
    fn from(error: ParseError) -> Self {
        Self { line: error.line_display(), detail: error.kind().to_string() }
    }
}

/// Checks the whole text, and masks all but `section`. A syntax tree takes 25 times the size of its
/// text, and `~/.claude.json` grows to tens of megabytes.
pub fn mask(text: &str, section: &str, dialect: Dialect) -> Result<Masked, SyntaxError> {
    let masked = Masked::new(text, unparsable_spans(text, dialect.variables));
    parse_to_serde_value::<IgnoredAny>(&masked.text, &options(dialect.comments))?;
    let others = other_values(&masked.text, section)?;
    Ok(masked.widen(text, others))
}

pub fn parse(text: &str, dialect: Dialect) -> Result<Value, SyntaxError> {
    let root = CstRootNode::parse(text, &options(dialect.comments))?;
    Ok(root.to_serde_value().unwrap_or_else(|| json!({})))
}

pub fn edit(text: &str, parents: &[&str], key: &str, value: Option<&Value>) -> Option<String> {
    let root = CstRootNode::parse(text, &options(true)).ok()?;
    let mut object = root.object_value_or_create()?;
    for parent in parents {
        object = object.object_value_or_create(parent)?;
    }
    match (object.get(key), value) {
        (Some(property), Some(value)) => property.set_value(input(value)),
        (Some(property), None) => property.remove(),
        (None, Some(value)) => drop(object.append(key, input(value))),
        (None, None) => {}
    }
    Some(keep_line_ends(text, &root.to_string()))
}

/// What hosts accept and the parser refuses: variables, and the lone surrogate that JavaScript
/// writes for a string cut inside an emoji.
fn unparsable_spans(text: &str, variables: &[&str]) -> Vec<Range<usize>> {
    let unit = |escape: &str| u16::from_str_radix(escape.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut spans, mut position) = (Vec::new(), 0);
    while let Some(offset) = text[position..].find(['\\', '{']) {
        let start = position + offset;
        let rest = &text[start..];
        let variable_end = variables
            .iter()
            .find(|opening| rest.starts_with(*opening))
            .and_then(|_| rest.find(['}', '"', '\n']))
            .filter(|&end| rest[end..].starts_with('}'));
        let (length, is_unparsable) = match (variable_end, unit(rest), rest.get(6..).and_then(unit))
        {
            (Some(end), ..) => (end + 1, true),
            (_, Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, false),
            (_, Some(0xD800..0xE000), _) => (6, true),
            _ if rest.starts_with("\\\\") => (2, false),
            _ => (1, false),
        };
        position = start + length;
        spans.extend(is_unparsable.then_some(start..position));
    }
    spans
}

/// The objects and arrays that are the values of top-level keys other than `section`.
fn other_values(text: &str, section: &str) -> Result<Vec<Range<usize>>, ParseError> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let (mut ranges, mut depth, mut start, mut is_section) = (Vec::new(), 0, 0, false);
    while let Some(token) = scanner.scan()? {
        match token {
            Token::String(key) if depth == 1 => is_section = key == section,
            Token::OpenBrace | Token::OpenBracket => {
                if depth == 1 {
                    start = scanner.token_start();
                }
                depth += 1;
            }
            Token::CloseBrace | Token::CloseBracket => {
                depth -= 1;
                ranges.extend((depth == 1 && !is_section).then_some(start..scanner.token_end()));
            }
            _ => {}
        }
    }
    Ok(ranges)
}

/// The parser's defaults accept syntax that no host does, which would hide a broken file.
fn options(with_comments: bool) -> ParseOptions {
    ParseOptions {
        allow_comments: with_comments,
        allow_trailing_commas: with_comments,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
