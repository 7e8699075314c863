//! Filling an editor. Chromium offers no way to set its text through AT-SPI, so this pastes.

use probridge_chat_ui::{Result, unresponsive};

use crate::bus::{Bus, Element, call_each};
use crate::clipboard::{Clipboard, SavedClipboard, clipboard_failed};
use crate::text::editor_text;
use crate::wait::wait_for;
use crate::x11::{Chord, Display};

/// The app turns a paste of about 5,000 UTF-16 units into an attachment.
const MAX_PASTE_CHARS: usize = 2000;

pub(crate) struct Editor<'a> {
    pub bus: &'a Bus,
    pub display: &'a Display,
    pub element: &'a Element,
}

impl Editor<'_> {
    pub fn replace_text(&self, text: &str, clipboard: &mut Clipboard) -> Result<()> {
        let before = self.compact_text()?;
        self.bus.focus(self.element)?;
        self.post(Chord::SELECT_ALL)?;
        self.post(Chord::BACKSPACE)?;
        if text.is_empty() {
            return Ok(());
        }

        // The tree updates late, so old text that starts like the new could be mistaken for it.
        if !before.is_empty() && without_whitespace(text).starts_with(&before) {
            wait_for("clear the composer", || Ok((self.compact_text()? != before).then_some(())))?;
        }

        let clipboard = clipboard.open()?;
        let saved = SavedClipboard::read(clipboard);
        let pasted = self.paste(text, clipboard);
        saved.restore(clipboard).map_err(clipboard_failed)?;
        pasted
    }

    fn paste(&self, text: &str, clipboard: &mut arboard::Clipboard) -> Result<()> {
        let chars: Vec<char> = text.chars().collect();
        let mut expected = String::new();
        for piece in chars.chunks(MAX_PASTE_CHARS).map(String::from_iter) {
            clipboard.set_html(as_html(&piece), Some(piece.clone())).map_err(clipboard_failed)?;
            self.post(Chord::PASTE)?;
            // The app reads the clipboard asynchronously. Changing it too soon would paste the next
            // piece, or what the user had copied.
            expected += &without_whitespace(&piece);
            wait_for("take the pasted text", || {
                Ok((self.compact_text()? == expected).then_some(()))
            })?;
        }
        Ok(())
    }

    /// The editor's text without whitespace, which the caller verifies later. A read that fails
    /// during a redraw is retried.
    fn compact_text(&self) -> Result<String> {
        let read =
            || Ok(call_each(std::iter::once(editor_text(self.bus, self.element)))?.pop().flatten());
        Ok(without_whitespace(&wait_for("show the composer's text", read)?))
    }

    /// These keys destroy text, so they go only while the focus is still in this editor.
    fn post(&self, chord: Chord) -> Result<()> {
        match self.bus.has_focus(self.element)? {
            true => self.display.post(chord),
            false => Err(unresponsive("keep its focus", "it left the composer")),
        }
    }
}

fn without_whitespace(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace()).collect()
}

/// ProseMirror collapses blank lines and spaces in any paste that is not marked as its own.
fn as_html(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('\n', "<br>");
    format!(r#"<p data-pm-slice="1 1 []"><span>{text}</span></p>"#)
}
