//! Finding, launching and showing the app.

use std::process::{Command, Stdio};
use std::time::Duration;

use accessibility::AXUIElement;
use objc2_app_kit::NSRunningApplication;
use objc2_foundation::NSString;
use probridge_chat_ui::{App, Result, unresponsive};
use probridge_core::driver::DriverError;
use probridge_core::text::{decode, excerpt};
use rustix::process::{Pid, test_kill_process};

use crate::{Element, system};

/// Chromium builds its tree, and lets it be pressed, only while this is on.
const TREE_SWITCH: &str = "AXEnhancedUserInterface";
/// Chromium acts on that switch two seconds after it is set.
const TREE_SWITCH_DELAY: Duration = Duration::from_millis(2500);
const MESSAGING_TIMEOUT_SECONDS: f32 = 2.0;
/// How far, in points, the two APIs may differ on where a window is.
const TOLERANCE: f64 = 2.0;

pub(crate) struct Running {
    pub pid: i32,
    pub element: Element,
    /// Unset when the profile names a process, which must then be the only one touched.
    bundle_id: Option<String>,
}

impl Running {
    /// The running app, with its tree on. It is found by bundle id, since the older native app has
    /// the same process name.
    pub fn find(app: &App) -> Result<Option<Self>> {
        // On the system-wide element, this sets the timeout of every call from this process.
        let timeout = AXUIElement::system_wide().set_messaging_timeout(MESSAGING_TIMEOUT_SECONDS);
        timeout.map_err(|error| unresponsive("accept a timeout", error))?;

        let pid = match app.pid {
            Some(pid) => i32::try_from(pid).ok(),
            None => pid_of(&app.bundle_id),
        };
        let is_alive =
            |&pid: &i32| Pid::from_raw(pid).is_some_and(|pid| test_kill_process(pid).is_ok());
        let Some(pid) = pid.filter(is_alive) else { return Ok(None) };
        let element = Element::application(pid);

        if !element.flag(TREE_SWITCH)? {
            // This reports an error even when it works, so only reading it back tells.
            let set = element.set_flag(TREE_SWITCH, true);
            if !element.flag(TREE_SWITCH)? {
                let ignored = unresponsive("switch its tree on", "it reads back as off");
                return Err(set.err().unwrap_or(ignored));
            }
            std::thread::sleep(TREE_SWITCH_DELAY);
        }
        let bundle_id = app.pid.is_none().then(|| app.bundle_id.clone());
        Ok(Some(Self { pid, element, bundle_id }))
    }

    pub fn is_in_front(&self) -> Result<bool> {
        self.element.flag("AXFrontmost")
    }

    fn all_windows(&self) -> Result<Vec<Element>> {
        self.element.elements("AXWindows", 0..self.element.count("AXWindows")?.unwrap_or(0))
    }

    /// The windows that the window server also has on screen. That leaves out minimised ones, and
    /// the hidden copy of a popped-out Quick Chat.
    pub fn windows(&self) -> Result<Vec<Element>> {
        let mut on_screen = system::windows_on_screen();
        on_screen.retain(|window| window.pid == self.pid);
        let mut windows = Vec::new();
        for window in self.all_windows()? {
            let Some((corner, size)) = window.bounds()? else { continue };
            let same_place = on_screen.iter().position(|system::Window { bounds, .. }| {
                let (at, extent) = (bounds.origin, bounds.size);
                let offsets = [
                    at.x - corner.x,
                    at.y - corner.y,
                    extent.width - size.width,
                    extent.height - size.height,
                ];
                offsets.iter().all(|offset| offset.abs() <= TOLERANCE)
            });
            if let Some(index) = same_place {
                on_screen.remove(index);
                windows.push(window);
            }
        }
        Ok(windows)
    }

    pub fn bring_forward(&self) -> Result<()> {
        if self.element.flag("AXHidden")? {
            self.element.set_flag("AXHidden", false)?;
        }
        self.element.set_flag("AXFrontmost", true)?;
        if !self.windows()?.is_empty() {
            return Ok(());
        }
        // The window is minimised, closed or on another Space. Opening the app again brings it
        // back from each, as a click in the Dock would.
        match (&self.bundle_id, self.all_windows()?.first()) {
            (Some(bundle_id), _) => run_open(&["-b", bundle_id]),
            (None, Some(window)) => window.set_flag("AXMinimized", false),
            (None, None) => Ok(()),
        }
    }
}

fn pid_of(bundle_id: &str) -> Option<i32> {
    objc2::rc::autoreleasepool(|_| {
        let bundle_id = NSString::from_str(bundle_id);
        let apps = NSRunningApplication::runningApplicationsWithBundleIdentifier(&bundle_id);
        apps.firstObject().map(|app| app.processIdentifier()).filter(|&pid| pid > 0)
    })
}

/// The process that has the keyboard. macOS names none while that is a Chromium app with its tree
/// off, as many editors are, so the owners of windows are then asked in turn, from the front.
pub(crate) fn focused_pid() -> Option<i32> {
    let named = Element(AXUIElement::system_wide()).element("AXFocusedApplication");
    named.and_then(|app| app.pid()).or_else(|| {
        let mut owners = system::windows_on_screen().into_iter().map(|window| window.pid);
        owners.find(|&pid| Element::application(pid).flag("AXFrontmost").unwrap_or(false))
    })
}

/// Starts the app behind the one in front.
pub(crate) fn open(bundle_id: &str) -> Result<()> {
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
