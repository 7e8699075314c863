//! What the connector may reach.
//!
//! A [`Gate`] turns a workspace's id or path into a [`Workspace`], by the config as it is at that
//! moment. The workspace's [`Policy`] then classifies each path. The file tools, the git tools, file
//! packing and the sandbox all ask that one policy.

mod error;
mod fold;
mod gate;
mod git_config;
mod keys;
mod links;
mod names;
mod path;
mod repo;
mod rules;
mod stamp;
mod survey;
mod trusted;
mod workspace;

pub use error::AccessError;
pub use gate::{Gate, WorkspaceList};
pub use git_config::{GitConfig, git_command};
pub use keys::{SNIFFED_BYTES, holds_private_key};
#[cfg(target_os = "linux")]
pub use links::open_unlinked;
pub use links::resolve;
pub use path::RelPath;
pub use repo::Repo;
pub use rules::{Access, FolderAccess, Kind, Policy};
pub use stamp::Stamp;
pub use survey::{Survey, SurveyDepth};
pub use workspace::{Grant, Workspace};
