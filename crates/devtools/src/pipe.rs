//! The protocol over a pair of pipes, for a browser that we start.
//!
//! A debugging port would be open to every confined script, which could then have the browser read
//! and write files for it. A browser also exits when these pipes close, so none outlives us.

use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::process::Command;

use crate::DevTools;
use crate::client::MAX_MESSAGE_BYTES;

impl DevTools {
    /// Connects to the browser that `command` will start. Keep the second value until it has started.
    pub fn over_pipes(command: &mut Command) -> io::Result<(Self, impl Sized + use<>)> {
        let (browser_input, mut commands) = io::pipe()?;
        let (output, browser_output) = io::pipe()?;
        let until_started =
            hand_over(command.arg("--remote-debugging-pipe"), browser_input, browser_output)?;
        let mut output = BufReader::new(output);
        let read = move || {
            let mut bytes = Vec::new();
            let _ = output.by_ref().take(MAX_MESSAGE_BYTES as u64).read_until(0, &mut bytes);
            bytes.pop().map(|_nul| bytes)
        };
        let write = move |text: String| commands.write_all((text + "\0").as_bytes());
        Ok((Self::new(write, read, |_| true)?, until_started))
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
