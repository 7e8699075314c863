//! A process and all that it starts.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod table;

use std::io;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use table::Members;

/// How long killed processes get to disappear.
const KILL_WAIT: Duration = Duration::from_secs(5);

/// An environment variable that identifies a tree's processes even after their parents exit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker(String);

impl Marker {
    const VARIABLE: &str = "PROBRIDGE_PROCESS_TREE";

    /// A marker that no other tree has.
    pub fn random() -> Self {
        Self(format!("{:032x}", fastrand::u128(..)))
    }

    /// A marker from the text that [`Marker::as_str`] gave.
    pub fn parse(text: &str) -> Option<Self> {
        let is_valid = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_valid.then(|| Self(text.into()))
    }

    /// The marker as text that is safe in a file name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Kills what is left of a tree whose owner was killed.
    pub fn kill_leftovers(&self) {
        platform::kill_leftovers(self);
    }
}

/// A running program with its descendants: a session on Unix, and a job object on Windows.
/// Dropping it ends them all.
#[derive(Debug)]
pub struct ProcessTree {
    leader: platform::Leader,
    marker: Marker,
    has_ended: bool,
}

impl ProcessTree {
    /// Starts `command`, with no terminal.
    pub fn spawn(command: Command, marker: Marker) -> io::Result<Self> {
        Self::start(command, marker, false)
    }

    /// Starts a wrapper, such as bubblewrap, whose exit makes the kernel kill all inside it.
    pub fn spawn_container(command: Command, marker: Marker) -> io::Result<Self> {
        Self::start(command, marker, true)
    }

    fn start(mut command: Command, marker: Marker, is_container: bool) -> io::Result<Self> {
        command.env(Marker::VARIABLE, marker.as_str());
        let leader = platform::Leader::spawn(command, is_container)?;
        Ok(Self { leader, marker, has_ended: false })
    }

    /// How the first process exited, if it has. Others may still run.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.leader.exit_status()
    }

    /// Waits up to `limit` for the first process to exit.
    pub fn wait(&mut self, limit: Duration) -> Option<ExitStatus> {
        wait_until(limit, || self.exit_status().is_some());
        self.exit_status()
    }

    /// The ids of the members that run now.
    pub fn process_ids(&self) -> Vec<u32> {
        Members::new(&self.marker, Some(self.leader.id())).alive()
    }

    /// Asks the members to stop, kills those that have not after `grace`, and waits for that.
    pub fn end(&mut self, grace: Duration) {
        if !std::mem::replace(&mut self.has_ended, true) {
            self.leader.end(&self.marker, grace);
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.end(Duration::ZERO);
    }
}

/// Polls with exponential backoff, since the wait is usually short.
fn wait_until(limit: Duration, mut is_done: impl FnMut() -> bool) {
    let (start, mut pause) = (Instant::now(), Duration::from_micros(100));
    while !is_done() && start.elapsed() < limit {
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(25));
    }
}
