//! The window commands of the real binary, with no app. `crates/e2e` has those that need one.

#[cfg(all(target_os = "linux", feature = "atspi"))]
mod limits;
