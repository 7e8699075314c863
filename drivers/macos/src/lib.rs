//! The driver for macOS, on the Accessibility API.
//!
//! This crate only translates; every decision is in `probridge-chat-ui`. It is linked for macOS and
//! its pure modules are tested on every system, but it has not yet been run on a Mac.
#![cfg(any(target_os = "macos", test))]

mod batch;
mod facts;
mod screen;

#[cfg(target_os = "macos")]
mod native;
#[cfg(target_os = "macos")]
pub use native::{Element, MacTree, driver};
