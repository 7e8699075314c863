use std::path::{Path, PathBuf};

/// Replaces a leading `~` with the home folder, as a shell would.
pub fn expand_home(path: &Path) -> PathBuf {
    let expanded =
        path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    expanded.unwrap_or_else(|| path.into())
}
