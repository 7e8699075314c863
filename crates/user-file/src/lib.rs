//! Edits to a text file that a person also edits, keeping all else as it was.

mod file;
mod lines;
mod path;
mod toml;

pub use file::{FileError, UserFile};
pub use lines::keep_line_ends;
pub use path::expand_home;
pub use toml::{append_table, edit_toml, set_value};
