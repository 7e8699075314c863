use std::path::PathBuf;

use probridge_core::Problem;

/// Why no picture was taken.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum ScreenshotError {
    #[error(
        "`{given}` is not an http or https URL on localhost, 127.0.0.1 or [::1]. Give the URL that \
         start_preview reported."
    )]
    UrlNotLoopback { given: String },
    #[error(
        "The page went on to `{to}`, which is not on this machine, so it was not opened. Choose a \
         page that does not redirect there."
    )]
    RedirectNotLoopback { to: String },
    #[error("A viewport of {width} by {height} is out of range. Each side must be 200 to 4096.")]
    InvalidViewport { width: u32, height: u32 },
    #[error(
        "No Chrome, Chromium or Edge was found. The user must install one, or set `browser` in \
         config.toml to its path."
    )]
    BrowserMissing,
    #[error(
        "The browser {} failed: {detail}. The user should check that it starts, or set `browser` \
         in config.toml to another Chrome, Chromium or Edge.",
        program.display()
    )]
    BrowserFailed { program: PathBuf, detail: String },
    #[error(
        "The page could not be loaded ({reason}). Check with read_process_log that the preview runs and serves this URL."
    )]
    PageUnreachable { reason: String },
    #[error(
        "The page had not loaded after {seconds} s. It may be still compiling, waiting on a \
         request, or in an endless loop. Read the preview's log, and try again."
    )]
    PageTimeout { seconds: u64 },
}

impl From<ScreenshotError> for Problem {
    fn from(error: ScreenshotError) -> Self {
        Self::of(&error)
    }
}
