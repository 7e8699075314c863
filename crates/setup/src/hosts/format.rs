//! Reading and editing a config by key path, whatever its syntax.

use serde_json::Value;

use super::jsonc::{self, Dialect};
use super::masked::Masked;
use super::syntax_error::SyntaxError;
use super::toml;

#[derive(Clone, Copy)]
pub enum Format {
    Toml,
    Json(Dialect),
}

impl Format {
    /// Masks what an edit of the top-level key `section` has no need to parse, or cannot.
    pub fn mask(self, text: &str, section: &str) -> Result<Masked, SyntaxError> {
        match self {
            Self::Toml => Ok(Masked::new(text, Vec::new())),
            Self::Json(dialect) => jsonc::mask(text, section, dialect),
        }
    }

    /// The data of masked text. An empty file is an empty table.
    pub fn parse(self, text: &str) -> Result<Value, SyntaxError> {
        match self {
            Self::Toml => toml::parse(text),
            Self::Json(dialect) => jsonc::parse(text, dialect),
        }
    }

    /// Sets `key` in the table at `parents`, or removes it when there is no value.
    /// Returns `None` if one of the parents is not a table.
    pub fn edit(
        self,
        text: &str,
        parents: &[&str],
        key: &str,
        value: Option<&Value>,
    ) -> Option<String> {
        match self {
            Self::Toml => toml::edit(text, parents, key, value),
            Self::Json(_) => jsonc::edit(text, parents, key, value),
        }
    }
}
