//! What macOS says of running apps, the screen and the user.
#![allow(unsafe_code, reason = "no crate in use wraps these system calls")]

use std::time::Duration;

use core_foundation::base::{CFType, TCFType};
use core_foundation::dictionary::{CFDictionary, CFDictionaryRef};
use core_foundation::number::CFNumber;
use core_foundation::string::CFString;
use core_graphics::display::CGDisplay;
use core_graphics::event::CGEventType;
use core_graphics::event_source::CGEventSourceStateID;
use core_graphics::geometry::CGRect;
use core_graphics::window::{
    copy_window_info, kCGNullWindowID, kCGWindowListExcludeDesktopElements,
    kCGWindowListOptionOnScreenOnly,
};
use objc2_app_kit::NSRunningApplication;
use objc2_foundation::NSString;

use super::values::{number, rect};
use crate::screen::{Screen, ServerWindow};

type Dictionary = CFDictionary<CFString, CFType>;

/// The highest layer that an app's own windows use. The Dock and the menu bar are above it.
const TOP_APP_LAYER: i64 = 8;

#[link(name = "CoreGraphics", kind = "framework")]
unsafe extern "C" {
    safe fn CGSessionCopyCurrentDictionary() -> CFDictionaryRef;
    safe fn CGEventSourceSecondsSinceLastEventType(
        state: CGEventSourceStateID,
        kind: CGEventType,
    ) -> f64;
}

/// The process of the running app with that bundle id.
pub(super) fn pid_of(bundle_id: &str) -> Option<i32> {
    objc2::rc::autoreleasepool(|_| {
        let bundle_id = NSString::from_str(bundle_id);
        let apps = NSRunningApplication::runningApplicationsWithBundleIdentifier(&bundle_id);
        apps.firstObject().map(|app| app.processIdentifier()).filter(|&pid| pid > 0)
    })
}

/// Whether the screen is locked or another user's. Accessibility answers then mislead, with no error.
pub(super) fn is_locked() -> bool {
    let session = CGSessionCopyCurrentDictionary();
    if session.is_null() {
        return true;
    }
    // SAFETY: a `Copy` call hands over one reference, here to a dictionary with string keys.
    let session = unsafe { Dictionary::wrap_under_create_rule(session) };
    let is_set = |key| value(&session, key).and_then(|it| number(&it)) == Some(1);
    // The second is the string behind the constant `kCGSessionOnConsoleKey`.
    is_set("CGSSessionScreenIsLocked") || !is_set("kCGSSessionOnConsoleKey")
}

/// The time since the last key, click or scroll on real hardware.
pub(super) fn idle_time() -> Duration {
    use CGEventType::{KeyDown, LeftMouseDown, LeftMouseDragged, RightMouseDown, ScrollWheel};
    let seconds =
        [KeyDown, LeftMouseDown, LeftMouseDragged, RightMouseDown, ScrollWheel].map(|kind| {
            CGEventSourceSecondsSinceLastEventType(CGEventSourceStateID::HIDSystemState, kind)
        });
    let least = seconds.into_iter().fold(f64::INFINITY, f64::min);
    Duration::try_from_secs_f64(least.max(0.0)).unwrap_or(Duration::MAX)
}

pub(super) fn screen() -> Screen {
    let displays = CGDisplay::active_displays().unwrap_or_default();
    let displays = displays.into_iter().map(|id| rect(CGDisplay::new(id).bounds())).collect();
    Screen { windows: windows_on_screen(), displays }
}

/// Apps' windows on the current Spaces, front to back. Owners and bounds need no Screen
/// Recording permission.
pub(super) fn windows_on_screen() -> Vec<ServerWindow> {
    let options = kCGWindowListOptionOnScreenOnly | kCGWindowListExcludeDesktopElements;
    let Some(list) = copy_window_info(options, kCGNullWindowID) else { return Vec::new() };
    let windows = list.iter().filter_map(|item| {
        // SAFETY: each item is a dictionary with string keys, which `list` keeps alive.
        let info = unsafe { Dictionary::wrap_under_get_rule(item.cast()) };
        let layer = number(&value(&info, "kCGWindowLayer")?)?;
        let alpha = value(&info, "kCGWindowAlpha")?.downcast::<CFNumber>()?.to_f64()?;
        let pid = number(&value(&info, "kCGWindowOwnerPID")?)?.try_into().ok()?;
        let bounds =
            CGRect::from_dict_representation(&value(&info, "kCGWindowBounds")?.downcast()?)?;
        (0..=TOP_APP_LAYER).contains(&layer).then(|| ServerWindow {
            pid,
            bounds: rect(bounds),
            layer,
            alpha,
        })
    });
    windows.collect()
}

fn value(dictionary: &Dictionary, key: &'static str) -> Option<CFType> {
    dictionary.find(CFString::from_static_string(key)).map(|value| value.clone())
}
