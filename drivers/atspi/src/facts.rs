//! Translating an AT-SPI node.

use std::collections::HashMap;

use atspi_common::{Role as Native, State};
use futures_util::future::try_join5;
use probridge_chat_ui::{Facts, Role};

use crate::bus::{ACCESSIBLE, Bus, Element, defunct_error};
use crate::text::editor_text;

pub(crate) async fn read(bus: &Bus, element: &Element) -> zbus::Result<Facts> {
    let (role, states, attributes, name, child_count) = try_join5(
        bus.call::<u32>(element, ACCESSIBLE, "GetRole", &()),
        bus.states(element),
        bus.call::<HashMap<String, String>>(element, ACCESSIBLE, "GetAttributes", &()),
        bus.property::<String>(element, "Name"),
        bus.property::<i32>(element, "ChildCount"),
    )
    .await?;
    if states.contains(State::Defunct) {
        return Err(defunct_error());
    }

    let attribute = |key: &str| attributes.get(key).map_or("", String::as_str);
    let native = Native::try_from(role).unwrap_or(Native::Unknown);
    let role = role_of(native, attribute("tag"), attribute("xml-roles"));
    let value = match role {
        Role::TextArea => editor_text(bus, element).await?,
        Role::Link => address(bus, element).await.unwrap_or_default(),
        _ => String::new(),
    };
    let description = match role {
        Role::MenuItem => bus.property(element, "Description").await?,
        _ => String::new(),
    };
    Ok(Facts {
        role,
        native_role: native.name().into(),
        name,
        value,
        description,
        dom_id: attribute("id").into(),
        level: if role == Role::Heading { attribute("level").parse().unwrap_or(0) } else { 0 },
        disabled: !states.contains(State::Enabled),
        checked: states.intersects(State::Checked | State::Pressed),
        focused: states.contains(State::Focused),
        has_popup: states.contains(State::HasPopup),
        child_count: child_count.try_into().unwrap_or(0),
    })
}

fn role_of(native: Native, tag: &str, aria: &str) -> Role {
    match (native, tag) {
        (Native::DocumentWeb, _) => Role::Document,
        (Native::Landmark, _) if aria == "main" => Role::Main,
        (Native::Dialog, _) => Role::Dialog,
        (Native::Alert | Native::Notification, _) => Role::Alert,
        (Native::StatusBar, _) => Role::Status,
        (
            Native::Button
            | Native::ToggleButton
            | Native::PushButtonMenu
            | Native::CheckBox
            | Native::RadioButton,
            _,
        ) => Role::Button,
        (Native::MenuItem | Native::RadioMenuItem | Native::CheckMenuItem, _) => Role::MenuItem,
        (Native::Entry, _) => Role::TextArea,
        (_, "::marker") => Role::ListMarker,
        (_, "code") => Role::Code,
        (_, "strong" | "b") => Role::Strong,
        (_, "em" | "i") => Role::Emphasis,
        (Native::Static | Native::Subscript | Native::Superscript, _)
        | (Native::Section, "span") => Role::Text,
        (Native::Heading, _) => Role::Heading,
        (Native::List, _) => Role::List,
        (Native::Table, _) => Role::Table,
        (Native::TableRow, _) => Role::Row,
        (Native::TableCell | Native::ColumnHeader | Native::RowHeader, _) => Role::Cell,
        (Native::BlockQuote, _) => Role::Blockquote,
        (Native::Link, _) => Role::Link,
        (Native::Image, _) => Role::Image,
        (Native::Separator, _) => Role::Separator,
        _ => Role::Group,
    }
}

async fn address(bus: &Bus, link: &Element) -> zbus::Result<String> {
    bus.call(link, "org.a11y.atspi.Hyperlink", "GetURI", &0).await
}
