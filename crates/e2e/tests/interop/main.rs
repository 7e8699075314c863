//! ProBridge against other people's programs. `cargo xtask interop` installs them and runs this.

mod apis;
#[cfg(target_os = "linux")]
mod browser;
mod checks;
mod hosts;
mod model;
mod user;
