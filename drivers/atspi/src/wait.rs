//! Waiting for something that the app is about to do.

use std::time::{Duration, Instant};

use probridge_chat_ui::{Result, unresponsive};

const TIMEOUT: Duration = Duration::from_secs(15);

/// Polls until `probe` gives a value. `action` completes "The ChatGPT app did not …".
pub(crate) fn wait_for<R>(action: &str, mut probe: impl FnMut() -> Result<Option<R>>) -> Result<R> {
    let start = Instant::now();
    loop {
        match probe()? {
            Some(found) => return Ok(found),
            None if start.elapsed() > TIMEOUT => return Err(unresponsive(action, "timed out")),
            None => std::thread::sleep(Duration::from_millis(5).max(start.elapsed() / 8)),
        }
    }
}
