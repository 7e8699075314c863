//! A project's files, behind the policy: reading, listing, search, editing and packing, with a
//! journal that can undo every change and a log of every call.
//!
//! All access goes through [`Files`], which holds the root's handle and follows no link that it
//! has not checked against the policy.

pub mod audit;
pub mod budget;
pub mod content;
pub mod edit;
mod error;
mod files;
mod ignores;
pub mod journal;
pub mod list;
pub mod pack;
pub mod policy;
pub mod read;
pub mod search;
mod text;
mod walk;

pub use error::{FileError, some_of};
pub use files::Files;
pub use walk::Scope;

/// For `skip_serializing_if`: results leave out what is false or zero, since ChatGPT pays for it.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
