//! Pictures of pages that are served on this machine.
//!
//! Each is taken by the user's own Chrome, Chromium or Edge, with a fresh profile, and with no way
//! to reach any other host.

mod browser;
mod error;
mod loopback;
mod page;

pub use browser::Browser;
pub use error::ScreenshotError;
pub use loopback::LoopbackUrl;
pub use page::{Shot, Viewport};
