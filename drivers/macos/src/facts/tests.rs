//! The nodes here have the shapes of public dumps of the app, and of Chromium's source where no
//! dump shows the attribute.

use serde_json::{Value as Json, json};

use super::*;

/// `null` stands for an attribute that could not be read.
fn attributes(node: &Json) -> Attributes {
    let values = node.as_object().unwrap().iter().map(|(name, value)| {
        let name = NAMES.iter().find(|known| *known == name).expect("the driver asks for it");
        let value = match value {
            Json::String(text) => Value::Text(text.clone()),
            Json::Number(number) => Value::Number(number.as_i64().unwrap()),
            Json::Null => Value::Unreadable,
            label => Value::Element(attributes(label)),
        };
        (*name, value)
    });
    Attributes(values.collect())
}

/// `expected` lists every fact that is set, but for the native role.
#[track_caller]
fn check(node: Json, expected: Json) {
    let facts = attributes(&node).to_facts(0).expect("it is readable");
    let expected: Facts = serde_json::from_value(expected).unwrap();
    assert_eq!(Facts { native_role: String::new(), ..facts }, expected);
}

#[test]
fn a_button_is_named_by_its_description_or_its_title() {
    check(
        json!({ "AXRole": "AXButton", "AXDescription": "Send", "AXTitle": "", "AXValue": "", "AXEnabled": 0 }),
        json!({ "role": "button", "name": "Send", "disabled": true }),
    );
    check(
        json!({ "AXRole": "AXButton", "AXTitle": "New chat", "AXValue": "", "AXEnabled": 1 }),
        json!({ "role": "button", "name": "New chat" }),
    );
    check(
        json!({ "AXRole": "AXPopUpButton", "AXDescription": "Select ChatGPT model", "AXValue": "", "AXDOMIdentifier": "radix-_r_7_" }),
        json!({ "role": "button", "name": "Select ChatGPT model", "hasPopup": true, "domId": "radix-_r_7_" }),
    );
}

#[test]
fn toggles_and_rows_are_checked_by_their_value_or_their_mark() {
    for (value, checked) in [(0, false), (1, true), (2, false)] {
        for role in ["AXCheckBox", "AXRadioButton"] {
            check(
                json!({ "AXRole": role, "AXSubrole": "AXToggleButton", "AXTitle": "Chat", "AXValue": value }),
                json!({ "role": "button", "name": "Chat", "checked": checked }),
            );
        }
        check(
            json!({ "AXRole": "AXMenuItem", "AXTitle": "6.2", "AXValue": value, "AXFocused": 1 }),
            json!({ "role": "menu_item", "name": "6.2", "checked": checked, "focused": true }),
        );
    }
    check(
        json!({ "AXRole": "AXMenuItem", "AXTitle": "Pro", "AXMenuItemMarkChar": "✓" }),
        json!({ "role": "menu_item", "name": "Pro", "checked": true }),
    );
}

#[test]
fn a_name_from_another_element_is_that_elements_name() {
    for label in [
        json!({ "AXRole": "AXStaticText", "AXValue": "Power" }),
        json!({ "AXRole": "AXGroup", "AXDescription": "Power", "AXValue": "" }),
        json!({ "AXRole": "AXHeading", "AXTitle": "Power", "AXValue": 2 }),
    ] {
        check(
            json!({ "AXRole": "AXMenuItem", "AXTitle": "", "AXDescription": "", "AXTitleUIElement": label }),
            json!({ "role": "menu_item", "name": "Power" }),
        );
    }
}

#[test]
fn a_description_is_in_custom_content_or_help() {
    let said = "Pro, 5 of 5. Use Left and Right arrow keys to adjust power";
    for attribute in ["AXCustomContent", "AXHelp"] {
        check(
            json!({ "AXRole": "AXMenuItem", "AXDescription": "Power", "AXValue": "", attribute: said }),
            json!({ "role": "menu_item", "name": "Power", "description": said }),
        );
    }
}

#[test]
fn an_editor_keeps_its_value_exactly() {
    for value in ["Ask ChatGPT\n", "\nfirst\n\n\tsecond  日本語", ""] {
        check(
            json!({ "AXRole": "AXTextArea", "AXTitle": "Ask ChatGPT", "AXDescription": "Ask ChatGPT", "AXValue": value }),
            json!({ "role": "text_area", "name": "Ask ChatGPT", "value": value }),
        );
    }
    check(
        json!({ "AXRole": "AXTextField", "AXPlaceholderValue": "Search", "AXValue": "Pro" }),
        json!({ "role": "text_area", "name": "Search", "value": "Pro" }),
    );
}

#[test]
fn the_parts_of_a_reply() {
    check(
        json!({ "AXRole": "AXHeading", "AXTitle": "ChatGPT said:", "AXValue": 4 }),
        json!({ "role": "heading", "name": "ChatGPT said:", "level": 4 }),
    );
    check(
        json!({ "AXRole": "AXHeading", "AXTitle": "Plan", "AXValue": 1 }),
        json!({ "role": "heading", "name": "Plan", "level": 1 }),
    );
    check(
        json!({ "AXRole": "AXStaticText", "AXValue": "one\ntwo" }),
        json!({ "role": "text", "name": "one\ntwo" }),
    );
    check(
        json!({ "AXRole": "AXListMarker", "AXValue": "1. " }),
        json!({ "role": "list_marker", "name": "1. " }),
    );
    check(
        json!({ "AXRole": "AXLink", "AXDescription": "Docs", "AXURL": "https://example.com/a", "AXValue": "" }),
        json!({ "role": "link", "name": "Docs", "value": "https://example.com/a" }),
    );
    check(
        json!({ "AXRole": "AXGroup", "AXRoleDescription": "blockquote", "AXValue": "" }),
        json!({ "role": "blockquote" }),
    );
}

#[test]
fn containers_are_told_apart_by_subrole() {
    for (role, subrole, expected) in [
        ("AXGroup", "AXLandmarkMain", Role::Main),
        ("AXGroup", "AXApplicationStatus", Role::Status),
        ("AXGroup", "AXApplicationAlert", Role::Alert),
        ("AXGroup", "AXApplicationDialog", Role::Dialog),
        ("AXGroup", "AXCodeStyleGroup", Role::Code),
        ("AXGroup", "AXEmptyGroup", Role::Group),
        ("AXList", "AXContentList", Role::List),
        ("AXWindow", "AXStandardWindow", Role::Group),
    ] {
        let node = attributes(&json!({ "AXRole": role, "AXSubrole": subrole, "AXValue": "" }));
        let facts = node.to_facts(3).unwrap();
        assert_eq!((facts.role, facts.child_count), (expected, 3));
        assert_eq!(facts.native_role, format!("{role}/{subrole}"));
    }
    check(
        json!({ "AXRole": "AXWebArea", "AXTitle": "Fix the cart", "AXDescription": "app://-/index.html" }),
        json!({ "role": "document", "name": "Fix the cart" }),
    );
}

#[test]
fn a_tables_cells_are_read_through_its_rows_only() {
    let has_children = |role| attributes(&json!({ "AXRole": role })).may_have_children();
    assert_eq!(["AXRow", "AXColumn", "AXStaticText"].map(has_children), [true, false, false]);
}

#[test]
fn a_node_is_dropped_only_when_a_missing_attribute_would_mislead() {
    for node in [
        json!({ "AXRole": null }),
        json!({ "AXTitle": "Send" }),
        json!({ "AXRole": "AXTextArea", "AXValue": null }),
        json!({ "AXRole": "AXStaticText", "AXValue": null }),
    ] {
        assert_eq!(attributes(&node).to_facts(0), None, "{node}");
    }
    check(
        json!({ "AXRole": "AXButton", "AXTitle": "Stop", "AXValue": null, "AXCustomContent": null, "AXTitleUIElement": null }),
        json!({ "role": "button", "name": "Stop" }),
    );
}
