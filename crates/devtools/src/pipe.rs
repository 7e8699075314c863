//! The DevTools protocol over a pair of pipes.
//!
//! A debugging port would be open to every confined script, which could then have the browser read
//! and write files for it. A browser also exits when these pipes close, so none outlives us.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

use serde_json::{Value, json};

/// Room for the largest picture. A page can log a string of any size.
const MOST_MESSAGE_BYTES: u64 = 96 << 20;

/// Why the browser gave no answer.
pub(crate) enum Failure {
    TimedOut,
    Gone,
    Refused(String),
}

pub(crate) struct DevTools {
    commands: PipeWriter,
    messages: Receiver<Value>,
    last_id: u64,
    /// The page that commands go to, once there is one.
    pub(crate) session: Option<String>,
}

impl DevTools {
    /// Connects to the browser that `command` will start.
    pub(crate) fn attach(command: &mut Command) -> io::Result<(Self, impl Sized + use<>)> {
        let (browser_input, commands) = io::pipe()?;
        let (output, browser_output) = io::pipe()?;
        let until_started =
            hand_over(command.arg("--remote-debugging-pipe"), browser_input, browser_output)?;
        let (sender, messages) = mpsc::sync_channel(16);
        std::thread::Builder::new().spawn(move || {
            let mut output = BufReader::new(output);
            loop {
                let mut bytes = Vec::new();
                let _ = output.by_ref().take(MOST_MESSAGE_BYTES).read_until(0, &mut bytes);
                let Some((_nul, message)) = bytes.split_last() else { return };
                // What does not parse is a piece of an overlong message, or text that is not Unicode.
                if serde_json::from_slice(message)
                    .is_ok_and(|message| sender.send(message).is_err())
                {
                    return;
                }
            }
        })?;
        let tools = Self { commands, messages, last_id: 0, session: None };
        Ok((tools, until_started))
    }

    /// Sends a command, and gives the id that its answer will have.
    pub(crate) fn send(&mut self, method: &str, params: Value) -> Result<u64, Failure> {
        self.last_id += 1;
        let mut message = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = &self.session {
            message["sessionId"] = session.as_str().into();
        }
        self.commands.write_all(format!("{message}\0").as_bytes()).or(Err(Failure::Gone))?;
        Ok(self.last_id)
    }

    /// The next answer or event.
    pub(crate) fn receive(&mut self, deadline: Instant) -> Result<Value, Failure> {
        let left = deadline.checked_duration_since(Instant::now()).ok_or(Failure::TimedOut)?;
        self.messages.recv_timeout(left).map_err(|error| match error {
            RecvTimeoutError::Timeout => Failure::TimedOut,
            RecvTimeoutError::Disconnected => Failure::Gone,
        })
    }
}

/// The browser expects the pipes as descriptors 3 and 4.
#[cfg(unix)]
fn hand_over(
    command: &mut Command,
    input: PipeReader,
    output: PipeWriter,
) -> io::Result<impl Sized + use<>> {
    use command_fds::{CommandFdExt, FdMapping};
    let input = FdMapping { parent_fd: input.into(), child_fd: 3 };
    let output = FdMapping { parent_fd: output.into(), child_fd: 4 };
    command.fd_mappings(vec![input, output]).map_err(io::Error::other)?;
    Ok(std::marker::PhantomData::<()>)
}

/// The browser is told the handles, which must stay open until it has inherited them.
#[cfg(windows)]
#[expect(unsafe_code, reason = "std has no way to let a child inherit another handle")]
fn hand_over(
    command: &mut Command,
    input: PipeReader,
    output: PipeWriter,
) -> io::Result<impl Sized + use<>> {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
    let handles = [input.as_raw_handle(), output.as_raw_handle()];
    for handle in handles {
        // SAFETY: the handle is open, since `input` and `output` own it.
        if unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) } == 0 {
            return Err(io::Error::last_os_error());
        }
    }
    command.arg(format!("--remote-debugging-io-pipes={},{}", handles[0].addr(), handles[1].addr()));
    Ok((input, output))
}
