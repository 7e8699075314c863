//! All that ProBridge knows of the ChatGPT window.
//!
//! A platform implements [`Tree`], which only translates: read a node, press it, post a key.
//! [`ChatDriver`] turns that into a [`UiDriver`](probridge_core::driver::UiDriver), and makes
//! every decision. Inside, `screen` reads meaning from a snapshot of the tree and does no I/O,
//! `session` acts on the window, and `profile` holds the labels and timings as data.

mod driver;
#[cfg(test)]
mod fuzz;
mod node;
mod profile;
mod report;
mod screen;
mod session;
mod snapshot;
mod tree;

pub use driver::ChatDriver;
pub use profile::{App, PROFILE_FILE};
pub use tree::{Facts, Key, Presence, Result, Role, Tabs, Tree, unresponsive};
