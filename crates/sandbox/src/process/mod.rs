//! Running other people's programs: a [`ProcessTree`] ends with all that it started, and a [`Log`] keeps
//! what it printed, without colour codes or secrets, in bounded memory.

mod clean;
mod log;
mod mask;
mod tree;

pub use log::{Log, LogPage};
pub use mask::Mask;
pub use tree::{Marker, ProcessTree};
