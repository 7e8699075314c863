//! The set-up commands of the real binary, in a scratch home whose PATH holds only git and stand-ins.
//!
//! Linux only: elsewhere the binary would use the developer's own Keychain or Credential Manager.
//! The set-up crate's tests cover what differs on those systems.
#![cfg(target_os = "linux")]

mod doctor;
mod first_run;
mod install;
mod limits;
mod routes;
mod terminal;
mod tunnel;
mod tunnel_client;
mod user;
