//! ProBridge's durable job queue. Programs reach it through the `probridge` crate.
//!
//! Two threads do the work. The *ledger* owns the store and every open job, and makes each
//! decision. The *window* thread runs the driver on the ledger's say-so, so a slow app never
//! delays an answer.

mod bridge;
mod builder;
mod error;
mod events;
mod git;
mod jobs_folder;
mod ledger;
mod page;
mod probes;
mod record;
mod request;
mod setup;
mod status;
mod store;
mod window;

pub use bridge::Bridge;
pub use builder::{Builder, Pace};
pub use error::Error;
pub use events::{JobEvent, JobEvents};
pub use probridge_workspace::journal::ChangeKind;
pub use record::{ChangedFile, Check, Commit, JobRecord};
pub use request::{JobRef, Listing, Query, ReportPart, Task};
pub use status::{Assignment, AttachedFile, DriverStatus, Handover, JobList, JobStatus, Preview};
