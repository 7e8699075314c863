//! ProBridge's durable job queue. Programs reach it through the `probridge` crate.
//!
//! Two threads do the work. The *scheduler* owns the store and every open job, and carries out what
//! the pure functions in `queue` decide. The *window* thread runs the driver, so a slow app never
//! delays an answer.
#![warn(unnameable_types)]

mod bridge;
mod builder;
mod config;
#[cfg(feature = "daemon")]
pub mod daemon;
mod error;
mod events;
mod git;
mod jobs_folder;
mod page;
mod probes;
mod projects;
mod queue;
mod record;
mod request;
mod scheduler;
mod status;
mod store;
mod window;

pub use bridge::Bridge;
pub use builder::{Builder, Pace};
pub use error::Error;
pub use events::{JobEvent, JobEvents};
pub use record::{ChangedFile, Check, Commit, JobRecord};
pub use request::{JobRef, ListQuery, Query, ReportPart, Task};
pub use status::{
    Assignment, AttachedFile, DriverStatus, Handover, JobList, JobStatus, NextAction, Preview,
};
