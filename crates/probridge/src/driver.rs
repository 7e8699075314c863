//! The drivers that come with ProBridge, and what it takes to write one: see [`UiDriver`].

#[cfg(feature = "drivers")]
mod builtin;

pub use async_trait::async_trait;
#[cfg(feature = "drivers")]
pub use builtin::{browser, chosen, system};
pub use probridge_core::driver::{
    ChatRef, Delivery, DriverError, Observation, OfferedModel, Outgoing, Rehearsal, Remedy, Reply,
    SendOutcome, Stopped, UiDriver, Unavailable, Verified, Watch,
};
pub use probridge_manual::ManualDriver;
