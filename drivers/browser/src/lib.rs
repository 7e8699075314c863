//! The ProBridge driver for ChatGPT on the web, in the user's own running Chrome, Chromium, Edge or
//! Brave. It has been run against a stand-in page in Chromium, and never against ChatGPT itself.
//!
//! It attaches by the browser's own consent, and works in background tabs that it opened. All that
//! it can ask of the browser is listed in `command.rs`.

mod command;
mod connect;
mod facts;
mod input;
mod profile;
mod tab;
mod tree;

use std::path::{Path, PathBuf};

use probridge_chat_ui::ChatDriver;
use probridge_core::driver::UiDriver;

pub use tree::{BrowserTree, Element};

/// The driver named `browser`, with window profile overrides from `state_dir`.
///
/// `profile` gives the browser's user data folder, or `None` to try the usual ones. It is asked at
/// each piece of work, so that a change of the setting needs no restart.
pub fn driver<P>(state_dir: &Path, profile: P) -> impl UiDriver + 'static + use<P>
where
    P: Fn() -> Option<PathBuf> + Clone + Send + Sync + 'static,
{
    ChatDriver::new("browser", state_dir, move || BrowserTree::new(profile.clone()))
}
