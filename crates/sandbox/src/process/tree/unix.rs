use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, setsid};

use super::{KILL_WAIT, Marker, Members, wait_until};

#[derive(Debug)]
pub(super) struct Leader {
    child: Child,
    is_container: bool,
}

impl Leader {
    #[expect(unsafe_code, reason = "std has no stable way to start a session")]
    pub(super) fn spawn(mut command: Command, is_container: bool) -> io::Result<Self> {
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
        Ok(Self { child: command.spawn()?, is_container })
    }

    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(super) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    pub(super) fn end(&mut self, marker: &Marker, grace: Duration) {
        if self.is_container && self.exit_status().is_some() {
            return;
        }
        let mut members = Members::new(marker, Some(self.id()));
        let mut alive = members.alive();
        if !alive.is_empty() {
            // A container's own death would cut short the grace of those inside.
            alive.retain(|&id| !(self.is_container && id == self.id()));
            signal(&alive, Signal::TERM);
            wait_until(grace, || members.alive().is_empty());
        }
        // One signal to the group also catches a process that forks faster than we can list.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        if !alive.is_empty() {
            kill_all(members);
        }
        wait_until(KILL_WAIT, || self.exit_status().is_some());
    }
}

pub(super) fn kill_leftovers(marker: &Marker) {
    kill_all(Members::new(marker, None));
}

fn kill_all(mut members: Members) {
    wait_until(KILL_WAIT, || {
        let alive = members.alive();
        signal(&alive, Signal::KILL);
        alive.is_empty()
    });
}

fn signal(ids: &[u32], signal: Signal) {
    for id in ids.iter().filter_map(|&id| Pid::from_raw(id.try_into().ok()?)) {
        // It fails only for a process that has just gone, or that is no longer ours to signal.
        let _ = kill_process(id, signal);
    }
}
