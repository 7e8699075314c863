use probridge_config::user_file::{append_table, edit_toml, set_value};
use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table};

use super::syntax_error::SyntaxError;

pub fn parse(text: &str) -> Result<Value, SyntaxError> {
    toml::from_str::<toml::Table>(text).map(|table| serde_json::json!(table)).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        let line = before.split(|&byte| byte == b'\n').count();
        SyntaxError { line, detail: error.message().into() }
    })
}

pub fn edit(text: &str, parents: &[&str], key: &str, value: Option<&Value>) -> Option<String> {
    let change = |document: &mut DocumentMut| {
        make_tables(document, parents)?;
        let table = item_at(document, parents)?.as_table_like_mut()?;
        set_value(table, key, value.and_then(input));
        Some(())
    };
    let (edited, outcome) = edit_toml(text, change).ok()?;
    outcome.map(|()| edited)
}

/// A missing entry gets a `[section.name]` header at the end of the file. Deeper tables are inline.
fn make_tables(document: &mut DocumentMut, path: &[&str]) -> Option<()> {
    for depth in 0..path.len() {
        if item_at(document, &path[..=depth]).is_some() {
            continue;
        }
        let table = match depth {
            0 => {
                let mut section = Table::new();
                section.set_implicit(true);
                Item::Table(section)
            }
            1 if item_at(document, &path[..1])?.is_table() => Item::Table(append_table(document)),
            _ => Item::Value(InlineTable::new().into()),
        };
        item_at(document, &path[..depth])?.as_table_like_mut()?.insert(path[depth], table);
    }
    Some(())
}

fn item_at<'a>(document: &'a mut DocumentMut, path: &[&str]) -> Option<&'a mut Item> {
    path.iter().try_fold(document.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key))
}

/// `None` for null, and for the types that set-up never writes.
pub fn input(value: &Value) -> Option<toml_edit::Value> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Bool(flag) => Some((*flag).into()),
        Value::Array(items) => items.iter().map(input).collect(),
        other => other.as_i64().map(Into::into),
    }
}
