//! Detaching on Windows, where a host's job object ends every process in it when the host exits.

use std::io::{self, Write};
use std::os::windows::io::{AsRawHandle, IntoRawHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use probridge_config::StateDir;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{STD_ERROR_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Threading::{
    CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW,
};

use super::desktop_shell;
use crate::Error;
use crate::daemon::endpoint::{self, account::Account};
use crate::daemon::startup::{POLL_INTERVAL, START_TIMEOUT, announce_start, open_log};

const DETACHED: u32 = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;

/// Runs `daemon` outside the host's job and without elevation, as far as Windows allows.
pub(super) fn spawn(mut daemon: Command) -> io::Result<()> {
    let break_away = |daemon: &mut Command| {
        daemon.creation_flags(DETACHED | CREATE_BREAKAWAY_FROM_JOB).spawn().is_ok()
    };
    let is_elevated = Account::current()?.is_elevated;
    if !is_elevated && break_away(&mut daemon) {
        return Ok(());
    }
    let Err(cause) = start_from_desktop(&daemon) else { return Ok(()) };
    if is_elevated && break_away(&mut daemon) {
        return Ok(());
    }
    let _ = writeln!(
        io::stderr(),
        "The daemon cannot leave its host's job object ({cause}), so it may stop when the host \
         exits. Jobs are kept. `probridge autostart on` starts it at login instead."
    );
    daemon.creation_flags(DETACHED).spawn().map(drop)
}

/// A daemon started this way has no pipe to the client, so its start is announced from here. If it
/// fails, the caller starts it again with the pipe, and the client learns why.
fn start_from_desktop(daemon: &Command) -> io::Result<()> {
    let state = StateDir::from_env().map_err(io::Error::other)?;
    let (program, folder) = (Path::new(daemon.get_program()), daemon.get_current_dir());
    let arguments = "daemon run --detached --open-log";
    let child = desktop_shell::spawn(program, arguments, folder.unwrap_or(program), DETACHED)?;
    let deadline = Instant::now() + START_TIMEOUT;
    let outcome = loop {
        match child.exit_code()? {
            None if endpoint::is_listening(state.path()) => break Ok(()),
            None if Instant::now() < deadline => std::thread::sleep(POLL_INTERVAL),
            None => return Err(io::ErrorKind::TimedOut.into()),
            // Another daemon still holds the state folder.
            Some(0) => break Err(Error::StateFolderBusy { path: state.path().into() }.into()),
            Some(code) => return Err(io::Error::other(format!("it exited with code {code}"))),
        }
    };
    announce_start(outcome.as_ref().map(drop));
    Ok(())
}

/// Sends standard error, panics included, to the daemon's log.
pub(super) fn redirect_stderr(state: &StateDir) -> io::Result<()> {
    let log = open_log(state)?.into_raw_handle();
    #[allow(unsafe_code)]
    // SAFETY: the handle is open, and is never closed.
    endpoint::account::check(unsafe { SetStdHandle(STD_ERROR_HANDLE, log) })
}

/// A child inherits every inheritable handle, and a host would wait for ever on a pipe that the
/// daemon holds.
pub(super) fn make_stdio_uninheritable() {
    for handle in
        [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
    {
        #[allow(unsafe_code)]
        // SAFETY: the call only clears a flag, and fails harmlessly on a handle that is not valid.
        unsafe {
            SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0);
        }
    }
}
