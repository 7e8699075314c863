//! Finding, launching and showing the app.

use std::process::{Command, Stdio};
use std::time::Duration;

use probridge_chat_ui::{App, Result, unresponsive};
use probridge_core::driver::DriverError;
use probridge_core::text::{decode, excerpt};
use rustix::process::{Pid, test_kill_process};

use super::element::Element;
use super::permission::failed_to;
use super::system;
use crate::batch::{self, CallError};
use crate::screen::OnScreen;

/// Chromium builds its tree, and lets it be pressed, only while this is on.
const ENHANCED_UI: &str = "AXEnhancedUserInterface";
/// Chromium acts on that attribute two seconds after it is set.
const ENHANCED_UI_DELAY: Duration = Duration::from_millis(2500);

pub(super) struct RunningApp {
    pub pid: i32,
    pub element: Element,
    /// Unset when the profile names a process, which must then be the only one touched.
    bundle_id: Option<String>,
}

impl RunningApp {
    /// The running app, with its tree on. It is found by bundle id, since the older native app has
    /// the same process name.
    pub fn find(app: &App) -> Result<Option<Self>> {
        let pid = match app.pid {
            Some(pid) => i32::try_from(pid).ok(),
            None => system::pid_of(&app.bundle_id),
        };
        let is_alive =
            |&pid: &i32| Pid::from_raw(pid).is_some_and(|pid| test_kill_process(pid).is_ok());
        let Some(pid) = pid.filter(is_alive) else { return Ok(None) };
        let element = Element::application(pid);

        let is_enabled = || element.flag(ENHANCED_UI).map_err(failed_to("answer"));
        if !is_enabled()? {
            // This reports an error even when it works, so only reading it back tells.
            let set = element.set_flag(ENHANCED_UI, true);
            if !is_enabled()? {
                set.map_err(failed_to("switch its tree on"))?;
                return Err(unresponsive("switch its tree on", "it reads back as off"));
            }
            std::thread::sleep(ENHANCED_UI_DELAY);
        }
        let bundle_id = app.pid.is_none().then(|| app.bundle_id.clone());
        Ok(Some(Self { pid, element, bundle_id }))
    }

    pub fn is_in_front(&self) -> Result<bool> {
        self.element.flag("AXFrontmost").map_err(failed_to("answer"))
    }

    /// Calls `read` on each of the app's elements; `None` for one that cannot be read.
    pub fn read_each<T, R>(
        &self,
        items: &[T],
        read: impl Fn(&T) -> std::result::Result<R, CallError>,
    ) -> Result<Vec<Option<R>>> {
        batch::read_each(items, read, || self.element.answers()).map_err(failed_to("answer"))
    }

    fn all_windows(&self) -> Result<Vec<Element>> {
        let count = self.element.count("AXWindows");
        let windows = count.and_then(|count| self.element.elements("AXWindows", 0..count));
        windows.map_err(failed_to("list its windows"))
    }

    pub fn chat_windows(&self) -> Result<Vec<OnScreen<Element>>> {
        let listed = self.read_each(&self.all_windows()?, Element::as_window)?;
        Ok(system::screen()
            .chat_windows(self.pid, listed.into_iter().flatten().flatten().collect()))
    }

    pub fn bring_forward(&self) -> Result<()> {
        let failed = failed_to("come forward");
        if self.element.flag("AXHidden").map_err(&failed)? {
            self.element.set_flag("AXHidden", false).map_err(&failed)?;
        }
        self.element.set_flag("AXFrontmost", true).map_err(&failed)?;
        if let Some(window) = self.chat_windows()?.first() {
            // Activating an app raises only its key window, which may be the overlay. The caller
            // checks the result.
            if window.is_covered {
                let _ = window.element.perform("AXRaise");
            }
            return Ok(());
        }
        // The window is minimised, closed or on another Space. Opening the app again brings it
        // back from each, as a click in the Dock would.
        if let Some(bundle_id) = &self.bundle_id {
            return run_open(&["-b", bundle_id]);
        }
        let is_minimised = |window: &Element| window.flag("AXMinimized") == Ok(true);
        match self.all_windows()?.into_iter().find(is_minimised) {
            Some(window) => window.set_flag("AXMinimized", false).map_err(failed),
            None => Ok(()),
        }
    }
}

/// The process that has the keyboard. macOS names none while that is a Chromium app with its tree
/// off, as many editors are, so the owners of windows are then asked in turn, from the front.
pub(super) fn focused_pid() -> Option<i32> {
    let named = Element::system_wide().element("AXFocusedApplication");
    named.and_then(|app| app.pid()).or_else(|| {
        let mut owners = system::windows_on_screen().into_iter().map(|window| window.pid);
        owners.find(|&pid| Element::application(pid).flag("AXFrontmost").unwrap_or(false))
    })
}

/// Starts the app behind the one in front.
pub(super) fn open(bundle_id: &str) -> Result<()> {
    run_open(&["-g", "-b", bundle_id])
}

fn run_open(arguments: &[&str]) -> Result<()> {
    let detail = match Command::new("/usr/bin/open").args(arguments).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => excerpt(&decode(&output.stderr), 200),
        Err(error) => error.to_string(),
    };
    Err(DriverError::AppMissing { detail })
}
