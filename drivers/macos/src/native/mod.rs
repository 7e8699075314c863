//! The part of the driver that calls macOS.

mod app;
mod element;
mod keys;
mod permission;
mod system;
mod values;

use std::ops::Range;
use std::path::Path;

use probridge_chat_ui::{App, ChatDriver, Facts, Key, Presence, Result, Tree, unresponsive};
use probridge_core::driver::{DriverError, UiDriver};

use app::RunningApp;
pub use element::Element;
use permission::failed_to;

const CALL_TIMEOUT_SECONDS: f32 = 2.0;

/// The driver named `macos`, with profile overrides from `state_dir`.
pub fn driver(state_dir: &Path) -> impl UiDriver + 'static + use<> {
    ChatDriver::new("macos", state_dir, MacTree::default)
}

/// The app's tree, through the Accessibility API.
#[derive(Default)]
pub struct MacTree {
    running: Option<RunningApp>,
    asked_for_permission: bool,
    /// The process that was in front before the app was brought forward.
    previous_app: Option<i32>,
}

impl MacTree {
    fn running(&self) -> Result<&RunningApp> {
        self.running.as_ref().ok_or_else(|| unresponsive("answer", "it is not running"))
    }
}

impl Tree for MacTree {
    type Element = Element;

    const WORKS_IN_BACKGROUND: bool = true;

    fn attach(&mut self, app: &App) -> Result<bool> {
        let timeout = Element::system_wide().set_timeout(CALL_TIMEOUT_SECONDS);
        timeout.map_err(failed_to("accept a timeout"))?;
        // The system's prompt is shown once, not at every retry.
        permission::require(!std::mem::replace(&mut self.asked_for_permission, true))?;
        // Behind the lock screen a running app can seem not to answer, and a launch shows no window.
        if system::is_locked() {
            return Err(DriverError::ScreenLocked);
        }
        // Found afresh each time, since a restart changes the process and switches its tree off.
        self.running = None;
        self.running = RunningApp::find(app)?;
        Ok(self.running.is_some())
    }

    fn launch(&mut self, app: &App) -> Result<()> {
        app::open(&app.bundle_id)
    }

    fn presence(&mut self) -> Result<Presence> {
        let (locked, idle) = (system::is_locked(), system::idle_time());
        if locked {
            return Ok(Presence {
                locked,
                on_screen: false,
                covered: false,
                in_front: false,
                idle,
            });
        }
        let running = self.running()?;
        let windows = running.chat_windows()?;
        let on_screen = !windows.is_empty();
        let covered = on_screen && windows.iter().all(|window| window.is_covered);
        Ok(Presence { locked, on_screen, covered, in_front: running.is_in_front()?, idle })
    }

    fn windows(&mut self) -> Result<Vec<Element>> {
        Ok(self.running()?.chat_windows()?.into_iter().map(|window| window.element).collect())
    }

    fn menu_bar(&mut self) -> Option<Element> {
        self.running().ok()?.element.element("AXMenuBar")
    }

    fn read(&mut self, elements: &[Element]) -> Result<Vec<Option<Facts>>> {
        let facts = self.running()?.read_each(elements, Element::facts)?;
        Ok(facts.into_iter().map(Option::flatten).collect())
    }

    fn children(&mut self, parents: &[(Element, Range<usize>)]) -> Result<Vec<Vec<Element>>> {
        let lists = self
            .running()?
            .read_each(parents, |(parent, range)| parent.elements("AXChildren", range.clone()))?;
        Ok(lists.into_iter().map(Option::unwrap_or_default).collect())
    }

    fn press(&mut self, element: &Element) -> Result<()> {
        element.perform("AXPress").map_err(failed_to("take a press"))
    }

    fn focus(&mut self, element: &Element) -> Result<()> {
        element.set_flag("AXFocused", true).map_err(failed_to("move its focus"))
    }

    fn set_text(&mut self, element: &Element, text: &str) -> Result<()> {
        self.focus(element)?;
        element.set_text(text).map_err(failed_to("take the text"))
    }

    fn key(&mut self, key: Key) -> Result<()> {
        keys::post(key, self.running()?.pid)
    }

    fn bring_forward(&mut self) -> Result<()> {
        let pid = self.running()?.pid;
        let in_front = app::focused_pid();
        self.previous_app = self.previous_app.or(in_front.filter(|&other| other != pid));
        self.running()?.bring_forward()
    }

    fn give_back(&mut self) {
        if let Some(pid) = self.previous_app.take()
            && self.running().and_then(RunningApp::is_in_front).unwrap_or(true)
        {
            // That app may have quit since.
            let _ = Element::application(pid).set_flag("AXFrontmost", true);
        }
    }
}
