//! Commands, answers and events, whatever carries them.

use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

use serde_json::{Value, json};

/// Room for the largest picture. A page can log a string of any size.
pub(crate) const MAX_MESSAGE_BYTES: usize = 96 << 20;

/// Why the browser gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The deadline passed.
    #[error("it gave no answer in time")]
    TimedOut,
    /// The connection has closed.
    #[error("it closed the connection")]
    Gone,
    /// It answered with an error.
    #[error("{0}")]
    Refused(String),
}

type Write = Box<dyn FnMut(String) -> io::Result<()> + Send>;

/// A connection to a browser, which closes when this is dropped.
pub struct DevTools {
    write: Write,
    messages: Receiver<Value>,
    last_id: u64,
}

impl DevTools {
    /// `read` is called on a thread of its own until it gives `None`.
    pub(crate) fn new(
        write: impl FnMut(String) -> io::Result<()> + Send + 'static,
        mut read: impl FnMut() -> Option<Vec<u8>> + Send + 'static,
        is_wanted: fn(&str) -> bool,
    ) -> io::Result<Self> {
        let (sender, messages) = mpsc::sync_channel(16);
        std::thread::Builder::new().spawn(move || {
            while let Some(bytes) = read() {
                // What does not parse is a piece of an overlong message, or text that is not Unicode.
                let Ok(message) = serde_json::from_slice::<Value>(&bytes) else { continue };
                if message["method"].as_str().is_none_or(is_wanted) && sender.send(message).is_err()
                {
                    return;
                }
            }
        })?;
        Ok(Self { write: Box::new(write), messages, last_id: 0 })
    }

    /// Sends a command to a page's session, or else to the browser. Gives the id of its answer.
    pub fn send(
        &mut self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<u64, Failure> {
        self.last_id += 1;
        let mut message = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        (self.write)(message.to_string()).or(Err(Failure::Gone))?;
        Ok(self.last_id)
    }

    /// The next answer or event.
    pub fn receive(&mut self, deadline: Instant) -> Result<Value, Failure> {
        let left = deadline.checked_duration_since(Instant::now()).ok_or(Failure::TimedOut)?;
        self.messages.recv_timeout(left).map_err(|error| match error {
            RecvTimeoutError::Timeout => Failure::TimedOut,
            RecvTimeoutError::Disconnected => Failure::Gone,
        })
    }
}

/// The result in the answer to `method`, or the browser's reason for having none.
pub fn answer_of(method: &str, mut message: Value) -> Result<Value, Failure> {
    match message["error"]["message"].as_str() {
        Some(reason) => Err(Failure::Refused(format!("{method}: {reason}"))),
        None => Ok(message["result"].take()),
    }
}
