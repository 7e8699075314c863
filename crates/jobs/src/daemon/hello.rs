use std::path::Path;
use std::time::UNIX_EPOCH;

use semver::Version;
use serde::{Deserialize, Serialize};

/// Raised when an older client and a newer daemon can no longer work together.
pub(crate) const PROTOCOL: u32 = 1;

/// Tells builds apart. The greater is the newer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Build {
    /// ProBridge's version.
    pub version: Version,
    /// When the program's file was written, in seconds, which orders builds of one version.
    pub built_at: u64,
}

impl Build {
    /// This version, as built into `program`.
    pub(crate) fn of(program: Option<&Path>) -> Self {
        let written = program.and_then(|path| {
            path.metadata().ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()
        });
        Self {
            version: env!("CARGO_PKG_VERSION").parse().expect("Cargo checks the version"),
            built_at: written.map_or(0, |since| since.as_secs()),
        }
    }
}

/// What a daemon says of itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Hello {
    /// Its process id.
    pub pid: u32,
    /// Its build.
    #[serde(flatten)]
    pub build: Build,
    /// The revision of its calls.
    pub protocol: u32,
    /// Whether a newer `probridge` may stop it and take over. Not so with a program's own driver.
    pub replaceable: bool,
}
