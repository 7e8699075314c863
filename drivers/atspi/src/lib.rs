//! An experimental driver for Linux, and the worked example of a contributor's driver.
//!
//! It has been run against a stand-in page in Chromium and never against the real Linux app. It
//! reads and presses through AT-SPI, and needs X11 for keys, focus and the clipboard.
#![cfg(target_os = "linux")]

mod bus;
mod clipboard;
mod facts;
mod occlusion;
mod paste;
mod text;
mod wait;
mod x11;

use std::ops::Range;
use std::path::Path;

use probridge_chat_ui::{App, ChatDriver, Facts, Key, Presence, Result, Tree, unresponsive};
use probridge_core::driver::{DriverError, UiDriver};

use bus::Bus;
pub use bus::Element;
use x11::Display;

/// The driver named `atspi`, with profile overrides from `state_dir`.
pub fn driver(state_dir: &Path) -> impl UiDriver + 'static + use<> {
    ChatDriver::new("atspi", state_dir, AtspiTree::default)
}

/// The app's tree, through AT-SPI.
#[derive(Default)]
pub struct AtspiTree {
    attached: Option<Attached>,
    clipboard: clipboard::Clipboard,
}

struct Attached {
    app: App,
    bus: Bus,
    display: Display,
}

impl AtspiTree {
    fn attached(&mut self) -> Result<&mut Attached> {
        self.attached.as_mut().ok_or_else(not_running)
    }
}

fn not_running() -> DriverError {
    unresponsive("answer", "it is not running")
}

impl Tree for AtspiTree {
    type Element = Element;

    const WORKS_IN_BACKGROUND: bool = false;

    fn attach(&mut self, app: &App) -> Result<bool> {
        if !self.attached.as_ref().is_some_and(|it| it.app == *app && it.bus.is_alive()) {
            self.attached = None;
            if let Some(bus) = Bus::find(app)? {
                let display = Display::open(bus.pid)?;
                self.attached = Some(Attached { app: app.clone(), bus, display });
            }
        }
        Ok(self.attached.is_some())
    }

    fn launch(&mut self, app: &App) -> Result<()> {
        let detail = format!(
            "no accessible application is named {:?}; start it with ACCESSIBILITY_ENABLED=1 and \
             --force-renderer-accessibility",
            app.name
        );
        Err(DriverError::AppMissing { detail })
    }

    fn presence(&mut self) -> Result<Presence> {
        self.attached()?.display.presence()
    }

    fn windows(&mut self) -> Result<Vec<Element>> {
        self.attached()?.bus.windows()
    }

    fn read(&mut self, elements: &[Element]) -> Result<Vec<Option<Facts>>> {
        let bus = &self.attached()?.bus;
        bus::call_each(elements.iter().map(|element| facts::read(bus, element)))
    }

    fn children(&mut self, parents: &[(Element, Range<usize>)]) -> Result<Vec<Vec<Element>>> {
        let bus = &self.attached()?.bus;
        let lists =
            bus::call_each(parents.iter().map(|(it, range)| bus.children(it, range.clone())))?;
        Ok(lists.into_iter().map(Option::unwrap_or_default).collect())
    }

    fn press(&mut self, element: &Element) -> Result<()> {
        self.attached()?.bus.press(element)
    }

    fn focus(&mut self, element: &Element) -> Result<()> {
        self.attached()?.bus.focus(element)
    }

    fn set_text(&mut self, element: &Element, text: &str) -> Result<()> {
        let Attached { bus, display, .. } = self.attached.as_ref().ok_or_else(not_running)?;
        paste::Editor { bus, display, element }.replace_text(text, &mut self.clipboard)
    }

    fn key(&mut self, key: Key) -> Result<()> {
        self.attached()?.display.post(key.into())
    }

    fn bring_forward(&mut self) -> Result<()> {
        self.attached()?.display.bring_forward()
    }

    fn give_back(&mut self) {
        if let Ok(attached) = self.attached() {
            // The window that had the focus may have closed since.
            let _ = attached.display.give_back();
        }
    }
}
