//! Reading an editor's text, which AT-SPI spreads over the editor and its descendants.

use crate::bus::{Bus, Element};

/// The placeholder in a node's text for each child that is not plain text.
const EMBEDDED: char = '\u{fffc}';

/// An editor's text. Its paragraphs are embedded objects, each a line or more.
pub(crate) async fn editor_text(bus: &Bus, editor: &Element) -> zbus::Result<String> {
    let (own, paragraphs) = text_and_embedded(bus, editor).await?;
    if own.chars().any(|c| c != EMBEDDED) {
        return expand(bus, own, paragraphs).await;
    }
    let mut lines = Vec::new();
    for paragraph in paragraphs {
        let (own, embedded) = text_and_embedded(bus, &paragraph).await?;
        let text = expand(bus, own, embedded).await?;
        // A trailing break is only there to give an empty paragraph a height.
        lines.push(text.strip_suffix('\n').unwrap_or(&text).to_owned());
    }
    Ok(lines.join("\n"))
}

/// Replaces each placeholder in `text` with the text of its embedded object.
async fn expand(bus: &Bus, mut text: String, embedded: Vec<Element>) -> zbus::Result<String> {
    for child in embedded {
        // An image has no Text interface.
        let (own, inner) = text_and_embedded(bus, &child).await.unwrap_or_default();
        text = text.replacen(EMBEDDED, &Box::pin(expand(bus, own, inner)).await?, 1);
    }
    Ok(text)
}

async fn text_and_embedded(bus: &Bus, element: &Element) -> zbus::Result<(String, Vec<Element>)> {
    let text: String = bus.call(element, "org.a11y.atspi.Text", "GetText", &(0, -1)).await?;
    let mut embedded = Vec::new();
    if text.contains(EMBEDDED) {
        let count: i32 = bus.call(element, "org.a11y.atspi.Hypertext", "GetNLinks", &()).await?;
        for index in 0..count {
            let link = bus.call(element, "org.a11y.atspi.Hypertext", "GetLink", &index).await?;
            embedded.push(bus.call(&link, "org.a11y.atspi.Hyperlink", "GetObject", &0).await?);
        }
    }
    Ok((text, embedded))
}
