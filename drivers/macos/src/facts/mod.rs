//! Translating a node's accessibility attributes into [`Facts`].

#[cfg(test)]
mod tests;

use std::collections::HashMap;

use probridge_chat_ui::{Facts, Role};

/// The attributes that are read for each node, in one round trip.
pub(crate) const NAMES: [&str; 16] = [
    "AXRole",
    "AXSubrole",
    "AXRoleDescription",
    "AXTitle",
    "AXDescription",
    "AXTitleUIElement",
    "AXPlaceholderValue",
    "AXValue",
    "AXHelp",
    "AXCustomContent",
    "AXURL",
    "AXDOMIdentifier",
    "AXEnabled",
    "AXFocused",
    "AXHasPopup",
    "AXMenuItemMarkChar",
];

pub(crate) enum Value {
    /// A string, a URL, or the text of custom content.
    Text(String),
    /// A number, or a boolean as 0 or 1, since attributes use either for a flag.
    Number(i64),
    /// Another node, which labels this one.
    Element(Attributes),
    /// The node has the attribute, but reading it failed.
    Unreadable,
}

/// The attributes that a node has.
pub(crate) struct Attributes(pub HashMap<&'static str, Value>);

impl Attributes {
    /// `None` for an empty string too: Chromium gives one for most attributes that do not apply.
    fn text(&self, name: &str) -> Option<&str> {
        match self.0.get(name)? {
            Value::Text(text) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    fn number(&self, name: &str) -> Option<i64> {
        match self.0.get(name)? {
            Value::Number(number) => Some(*number),
            _ => None,
        }
    }

    fn is_unreadable(&self, name: &str) -> bool {
        matches!(self.0.get(name), Some(Value::Unreadable))
    }

    fn role(&self) -> Role {
        let [role, subrole, description] = ["AXRole", "AXSubrole", "AXRoleDescription"]
            .map(|name| self.text(name).unwrap_or_default());
        role_of(role, subrole, description)
    }

    /// Chromium puts a name in one of four attributes, by where it came from: `aria-label`, the
    /// content, a single `aria-labelledby`, or the placeholder.
    fn name(&self) -> Option<&str> {
        let label = || match self.0.get("AXTitleUIElement")? {
            Value::Element(label) => label.name(),
            _ => None,
        };
        match self.role() {
            Role::Text | Role::ListMarker => self.text("AXValue"),
            // A page's description may be its address.
            Role::Document => self.text("AXTitle").or(self.text("AXDescription")),
            _ => (self.text("AXDescription").or(self.text("AXTitle")))
                .or_else(label)
                .or(self.text("AXPlaceholderValue")),
        }
    }

    /// Whether its children are worth asking for. A table's columns list its rows' cells again.
    pub fn may_have_children(&self) -> bool {
        !matches!(self.text("AXRole"), Some("AXStaticText" | "AXColumn"))
    }

    /// `None` for a node that has left the page, or whose facts would mislead.
    pub fn to_facts(&self, child_count: usize) -> Option<Facts> {
        // A node that has left the page can still answer, with no role.
        let (native, role) = (self.text("AXRole")?, self.role());
        let is_control = matches!(role, Role::Button | Role::MenuItem);
        // A draft or a reply that could not be read must not pass for an empty one.
        if matches!(role, Role::TextArea | Role::Text) && self.is_unreadable("AXValue") {
            return None;
        }
        let value = match role {
            Role::TextArea => self.text("AXValue"),
            Role::Link => self.text("AXURL"),
            _ => None,
        };
        // An ARIA description is custom content, and any other, such as `title`, is help.
        let description = self.text("AXCustomContent").or(self.text("AXHelp"));
        let level = self.number("AXValue").filter(|_| role == Role::Heading);
        let is_marked =
            self.number("AXValue") == Some(1) || self.text("AXMenuItemMarkChar").is_some();
        Some(Facts {
            role,
            native_role: match self.text("AXSubrole") {
                Some(subrole) => format!("{native}/{subrole}"),
                None => native.into(),
            },
            name: self.name().unwrap_or_default().into(),
            value: value.unwrap_or_default().into(),
            description: description.filter(|_| role == Role::MenuItem).unwrap_or_default().into(),
            dom_id: self.text("AXDOMIdentifier").unwrap_or_default().into(),
            level: level.and_then(|level| level.try_into().ok()).unwrap_or(0),
            disabled: self.number("AXEnabled") == Some(0),
            checked: is_control && is_marked,
            focused: self.number("AXFocused") == Some(1),
            has_popup: self.number("AXHasPopup") == Some(1)
                || matches!(native, "AXPopUpButton" | "AXMenuButton"),
            child_count,
        })
    }
}

fn role_of(role: &str, subrole: &str, description: &str) -> Role {
    match (role, subrole) {
        (_, "AXLandmarkMain") => Role::Main,
        (_, "AXApplicationDialog" | "AXApplicationAlertDialog") => Role::Dialog,
        (_, "AXApplicationAlert") => Role::Alert,
        (_, "AXApplicationStatus") => Role::Status,
        (_, "AXCodeStyleGroup") => Role::Code,
        (_, "AXStrongStyleGroup") => Role::Strong,
        (_, "AXEmphasisStyleGroup") => Role::Emphasis,
        ("AXWebArea", _) => Role::Document,
        ("AXButton" | "AXPopUpButton" | "AXMenuButton" | "AXCheckBox" | "AXRadioButton", _) => {
            Role::Button
        }
        ("AXMenuItem", _) => Role::MenuItem,
        ("AXTextArea" | "AXTextField" | "AXComboBox", _) => Role::TextArea,
        ("AXStaticText", _) => Role::Text,
        ("AXHeading", _) => Role::Heading,
        ("AXList", _) => Role::List,
        ("AXListMarker", _) => Role::ListMarker,
        ("AXTable", _) => Role::Table,
        ("AXRow", _) => Role::Row,
        ("AXCell", _) => Role::Cell,
        ("AXLink", _) => Role::Link,
        ("AXImage", _) => Role::Image,
        ("AXSplitter", _) => Role::Separator,
        ("AXGroup", _) if description == "blockquote" => Role::Blockquote,
        _ => Role::Group,
    }
}
