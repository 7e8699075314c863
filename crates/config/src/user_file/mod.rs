//! Edits to a text file that a person also edits, keeping all else as it was.

mod file;
mod lines;
mod path;
mod toml;

pub use self::toml::{append_table, edit_toml, set_value};
pub use file::{FileError, UserFile};
pub use lines::keep_line_ends;
pub use path::expand_home;
