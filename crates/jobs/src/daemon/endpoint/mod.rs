//! Where a state folder's daemon listens. Only its own user can connect.

#[cfg(windows)]
pub(crate) mod account;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(crate) use unix::{Listener, Stream, connect};
#[cfg(windows)]
pub(crate) use windows::{Listener, Stream, connect, is_listening};
