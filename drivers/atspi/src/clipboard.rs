//! Borrowing the clipboard, and restoring what was on it.

use std::path::PathBuf;

use probridge_chat_ui::{Result, unresponsive};
use probridge_core::driver::DriverError;

/// Kept open between pastes, since on X11 copied data is lost when its owner disconnects.
#[derive(Default)]
pub(crate) struct Clipboard(Option<arboard::Clipboard>);

impl Clipboard {
    pub fn open(&mut self) -> Result<&mut arboard::Clipboard> {
        let open = self.0.take().map_or_else(arboard::Clipboard::new, Ok);
        Ok(self.0.insert(open.map_err(clipboard_failed)?))
    }
}

pub(crate) fn clipboard_failed(error: arboard::Error) -> DriverError {
    unresponsive("get the message through the clipboard", error)
}

/// What the user had copied.
pub(crate) enum SavedClipboard {
    Files(Vec<PathBuf>),
    Image(arboard::ImageData<'static>),
    Text { text: String, html: Option<String> },
    Nothing,
}

impl SavedClipboard {
    pub fn read(clipboard: &mut arboard::Clipboard) -> Self {
        if let Some(files) = clipboard.get().file_list().ok().filter(|files| !files.is_empty()) {
            Self::Files(files)
        } else if let Ok(text) = clipboard.get_text() {
            Self::Text { text, html: clipboard.get().html().ok() }
        } else {
            clipboard.get_image().map_or(Self::Nothing, Self::Image)
        }
    }

    pub fn restore(
        self,
        clipboard: &mut arboard::Clipboard,
    ) -> std::result::Result<(), arboard::Error> {
        match self {
            Self::Files(files) => clipboard.set().file_list(&files),
            Self::Image(image) => clipboard.set_image(image),
            Self::Text { text, html: Some(html) } => clipboard.set_html(html, Some(text)),
            Self::Text { text, html: None } => clipboard.set_text(text),
            Self::Nothing => clipboard.clear(),
        }
    }
}
