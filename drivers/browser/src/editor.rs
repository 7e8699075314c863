//! The exact text of a rich editor. Its accessible value will not do, since that puts a blank line
//! between paragraphs and drops those that are empty.

use probridge_chat_ui::Result;
use serde_json::{Value, json};

use crate::command::Command;
use crate::facts::attribute;
use crate::tab::{NodeId, Tab};

/// The browser cuts a text node's value at this many UTF-16 units.
const MAX_DESCRIBED_UNITS: usize = 10_000;

impl Tab<'_> {
    /// `None` for a plain text field, or one that is gone.
    pub fn editor_text(&mut self, editor: NodeId) -> Result<Option<String>> {
        let whole = json!({ "backendNodeId": editor, "depth": -1 });
        let described =
            self.call_all(vec![(Command::Describe, whole)])?.remove(0).unwrap_or_default();
        if attribute(&described["node"], "contenteditable").is_none() {
            return Ok(None);
        }
        let mut text = String::new();
        self.write_children(&described["node"], &mut text)?;
        Ok(Some(text))
    }

    fn write_children(&mut self, parent: &Value, text: &mut String) -> Result<()> {
        let children = parent["children"].as_array().map_or(&[][..], Vec::as_slice);
        let is_block =
            |node: &Value| matches!(node["nodeName"].as_str(), Some("P" | "DIV" | "PRE" | "LI"));
        for (at, node) in children.iter().enumerate() {
            if at > 0 && (is_block(node) || is_block(&children[at - 1])) {
                text.push('\n');
            }
            let value = node["nodeValue"].as_str().unwrap_or_default();
            match node["nodeName"].as_str() {
                Some("#text") if value.encode_utf16().count() > MAX_DESCRIBED_UNITS => {
                    let params =
                        json!({ "backendNodeId": node["backendNodeId"], "fetchRelatives": false });
                    let shown = self.call(Command::Node, params)?;
                    *text += shown["nodes"][0]["name"]["value"].as_str().unwrap_or_default();
                }
                Some("#text") => *text += value,
                // A last break only gives its line a height.
                Some("BR") if at + 1 < children.len() => text.push('\n'),
                _ => self.write_children(node, text)?,
            }
        }
        Ok(())
    }
}
