use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};

use super::{KILL_WAIT, Marker, wait_until};

#[derive(Debug)]
pub(super) struct Leader(Box<dyn ChildWrapper>);

impl Leader {
    /// A job object is a container already: the system kills its members when our handle closes.
    pub(super) fn spawn(command: Command, _is_container: bool) -> io::Result<Self> {
        CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn().map(Self)
    }

    pub(super) fn id(&self) -> u32 {
        self.0.id()
    }

    pub(super) fn exit_status(&mut self) -> Option<ExitStatus> {
        // The job's own status would wait for every member.
        self.0.inner_mut().try_wait().ok().flatten()
    }

    /// Windows has no signal that asks a program without a window to stop, so there is no grace.
    pub(super) fn end(&mut self, _marker: &Marker, _grace: Duration) {
        if self.0.start_kill().is_ok() {
            wait_until(KILL_WAIT, || !matches!(self.0.try_wait(), Ok(None)));
        }
    }
}

/// The system closed the killed owner's job object, so nothing is left.
pub(super) fn kill_leftovers(_marker: &Marker) {}
