//! A small, blocking client of the Chrome DevTools protocol.
//!
//! Screenshots reach a browser of their own over [pipes](DevTools::over_pipes), and the browser
//! driver reaches the user's over a [WebSocket](DevTools::over_socket).

mod client;
mod pipe;
mod socket;

pub use client::{DevTools, Failure, answer_of};
