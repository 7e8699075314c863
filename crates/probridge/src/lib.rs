//! Hand a task to ChatGPT Pro on the user's own plan, and get the report back.
//!
//! [`Bridge`] is the job queue, run inside your program, and [`driver`] has what gets its messages
//! into ChatGPT.
//!
//! ```no_run
//! use probridge::{Bridge, StateDir, Task};
//!
//! # async fn ask() -> Result<(), Box<dyn std::error::Error>> {
//! let state = StateDir::at("/var/lib/my-agent/probridge");
//! let bridge = Bridge::builder(state.clone(), probridge::driver::system(&state)).open()?;
//! let job = bridge.start(Task::new("/src/shop", "Review the checkout code.")).await?;
//! let status = bridge.wait(&job.job_id).await?;
//! println!("{}: {:?}", status.state, status.report);
//! bridge.shutdown().await;
//! # Ok(())
//! # }
//! ```
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `daemon` | Yes | The module `daemon`: the queue that the `probridge` command and MCP hosts share |
//! | `drivers` | Yes | `driver::system`, `driver::browser` and `driver::chosen` |
//! | `files` | Yes | Attached files, and jobs for the built-in connector |
//! | `connector` | No | The module `connector`: guarded tools for a project, as typed calls |
//! | `atspi` | No | The experimental Linux driver |

pub mod driver;

/// The queue that the `probridge` command and MCP hosts share. A [`Client`](daemon::Client) reaches
/// it, and a [`Server`](daemon::Server) serves a [`Bridge`], with any driver, to those clients.
#[cfg(feature = "daemon")]
pub mod daemon {
    pub use probridge_jobs::daemon::{
        Build, Client, DaemonError, Hello, Launcher, Server, Version,
    };
    #[doc(hidden)]
    pub use probridge_jobs::daemon::{announce_start, detach, leave_session};
}

pub use jiff::Timestamp;
pub use probridge_config::{ConfigError, DriverChoice, Settings, StateDir};
#[cfg(feature = "connector")]
pub use probridge_connector as connector;
pub use probridge_core::control::{Invalid as InvalidReport, Status as ReportStatus};
pub use probridge_core::job::{Attention, AttentionCode, Need, Refused, State};
pub use probridge_core::message::TooLong;
pub use probridge_core::project::ChangeKind;
pub use probridge_core::{
    Connector, InvalidJobId, JobId, ModelChoice, Problem, RootError, RootRules, Surface, Target,
    WorkspaceRoot,
};
pub use probridge_jobs::{
    AttachedFile, Bridge, Builder, ChangedFile, Check, Commit, DriverStatus, Error, Handover,
    JobEvent, JobEvents, JobList, JobRecord, JobRef, JobStatus, ListQuery, NextAction, Pace,
    Preview, Query, ReportPart, Task,
};
pub use serde_json::Value as Json;
