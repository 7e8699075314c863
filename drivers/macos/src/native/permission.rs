//! The Accessibility permission, and the errors that calls give without it.
#![allow(unsafe_code, reason = "the Accessibility API is a C interface")]

use accessibility_sys as sys;
use core_foundation::base::TCFType;
use core_foundation::boolean::CFBoolean;
use core_foundation::dictionary::CFDictionary;
use core_foundation::string::CFString;
use probridge_chat_ui::{Result, unresponsive};
use probridge_core::driver::DriverError;

use super::element::Element;
use super::system;
use crate::batch::CallError;

/// An app that is always running in a desktop session.
const DOCK: &str = "com.apple.dock";

/// With `prompt`, macOS also shows its dialog and adds us to the list in Settings.
pub(super) fn require(prompt: bool) -> Result<()> {
    // `AXIsProcessTrusted` caches its answer, so it misses a grant given later. A real call to
    // another process does not.
    let call_works = system::pid_of(DOCK).is_some_and(|pid| Element::application(pid).answers());
    if call_works || is_trusted(prompt) { Ok(()) } else { Err(missing()) }
}

fn is_trusted(prompt: bool) -> bool {
    // SAFETY: the key is a constant string that the framework keeps for the life of the process.
    let key = unsafe { CFString::wrap_under_get_rule(sys::kAXTrustedCheckOptionPrompt) };
    let options = CFDictionary::from_CFType_pairs(&[(key, CFBoolean::from(prompt))]);
    // SAFETY: `options` is a live dictionary.
    unsafe { sys::AXIsProcessTrustedWithOptions(options.as_concrete_TypeRef()) }
}

fn missing() -> DriverError {
    let fix = "In System Settings > Privacy & Security > Accessibility (Device Control and Data \
               Access from macOS 27), switch on probridge, or the app that started it. If it is on \
               already, remove it and add it again: a new build voids the grant.";
    DriverError::PermissionMissing { fix: fix.into() }
}

/// For `map_err`. `action` completes "The ChatGPT app did not …".
pub(super) fn failed_to(action: &'static str) -> impl Fn(CallError) -> DriverError {
    move |error| match error {
        CallError::NotPermitted => missing(),
        CallError::NoAnswer => unresponsive(action, sys::error_string(sys::kAXErrorCannotComplete)),
        CallError::Refused(code) => unresponsive(action, sys::error_string(code)),
    }
}
