//! Translating a node of DevTools' accessibility tree.

use probridge_chat_ui::{Facts, Role};
use serde_json::Value;

/// All but the node's `dom_id` and `child_count`, which it does not hold.
pub(crate) fn of(node: &Value) -> Facts {
    let text = |value: &Value| value["value"].as_str().unwrap_or_default().to_owned();
    let property = |name: &str| {
        let mut properties = node["properties"].as_array().into_iter().flatten();
        properties.find(|it| it["name"] == name).map_or(&Value::Null, |it| &it["value"]["value"])
    };
    let is_on = |name: &str| property(name) == true || property(name) == "true";
    let native_role = text(&node["role"]);
    let role = role_of(&native_role);
    Facts {
        role,
        native_role,
        name: text(&node["name"]),
        value: match role {
            Role::Document | Role::Link => property("url").as_str().unwrap_or_default().into(),
            Role::TextArea => text(&node["value"]),
            _ => String::new(),
        },
        description: if role == Role::MenuItem {
            text(&node["description"])
        } else {
            String::new()
        },
        level: match role {
            Role::Heading => {
                property("level").as_u64().and_then(|it| it.try_into().ok()).unwrap_or(0)
            }
            _ => 0,
        },
        disabled: is_on("disabled"),
        checked: is_on("checked") || is_on("pressed"),
        focused: is_on("focused"),
        has_popup: property("hasPopup").as_str().is_some_and(|kind| kind != "false"),
        ..Facts::default()
    }
}

fn role_of(native: &str) -> Role {
    match native {
        "RootWebArea" => Role::Document,
        "main" => Role::Main,
        "dialog" | "alertdialog" => Role::Dialog,
        "alert" => Role::Alert,
        "status" => Role::Status,
        "button" | "checkbox" | "radio" | "switch" | "tab" | "DisclosureTriangle" => Role::Button,
        "menuitem" | "menuitemradio" | "menuitemcheckbox" => Role::MenuItem,
        "textbox" | "searchbox" => Role::TextArea,
        "StaticText" | "LineBreak" | "subscript" | "superscript" | "mark" | "time" | "deletion" => {
            Role::Text
        }
        "heading" => Role::Heading,
        "list" => Role::List,
        "ListMarker" => Role::ListMarker,
        "table" | "LayoutTable" => Role::Table,
        "row" | "LayoutTableRow" => Role::Row,
        "cell" | "columnheader" | "rowheader" | "LayoutTableCell" => Role::Cell,
        "code" => Role::Code,
        "blockquote" => Role::Blockquote,
        "strong" => Role::Strong,
        "emphasis" => Role::Emphasis,
        "link" => Role::Link,
        "image" => Role::Image,
        "separator" => Role::Separator,
        _ => Role::Group,
    }
}

/// Whether what is below a node is only how its text is laid out.
pub(crate) fn is_leaf(node: &Value) -> bool {
    matches!(node["role"]["value"].as_str(), Some("StaticText" | "LineBreak" | "ListMarker"))
        || node["childIds"].as_array().is_none_or(Vec::is_empty)
}

/// An attribute of a node as `DOM.describeNode` gives it, where names and values alternate.
pub(crate) fn attribute<'a>(dom_node: &'a Value, name: &str) -> Option<&'a str> {
    let mut pairs = dom_node["attributes"].as_array()?.chunks_exact(2);
    pairs.find(|pair| pair[0] == name)?[1].as_str()
}

/// A node as `DOM.describeNode` gives it, and all below it.
pub(crate) fn subtree(dom_node: &Value) -> impl Iterator<Item = &Value> {
    let mut stack = vec![dom_node];
    std::iter::from_fn(move || {
        let node = stack.pop()?;
        let below = ["pseudoElements", "shadowRoots", "children"].map(|key| node[key].as_array());
        stack.extend(below.into_iter().flatten().flatten().rev());
        Some(node)
    })
}
