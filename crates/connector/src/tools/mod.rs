//! The tools. Field comments on a request become its JSON schema's descriptions, which models read.

pub mod files;
pub mod git;
pub mod jobs;
pub mod screenshot;
pub mod scripts;
pub mod workspaces;
