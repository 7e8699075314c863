//! The connector and its commands, through the real binary.

mod access;
mod commit;
mod edits;
mod embedded;
mod history;
#[cfg(unix)]
mod hooks;
mod http;
mod kills;
#[cfg(target_os = "linux")]
mod limits;
mod protocol;
mod push;
mod reading;
mod review;
mod support;
