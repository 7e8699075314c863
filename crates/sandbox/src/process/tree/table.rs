//! Finding a tree's members in the system's table of processes.

use std::collections::HashSet;
use std::ffi::OsString;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::Marker;

/// A tree's members: its leader, whatever has its marker, and their descendants and sessions.
pub(super) struct Members {
    marked: OsString,
    leader: Option<Pid>,
    /// Processes seen earlier, with their start times. One that is exiting has no marker or parent.
    known: HashSet<(Pid, u64)>,
}

impl Members {
    pub(super) fn new(marker: &Marker, leader: Option<u32>) -> Self {
        Self {
            marked: format!("{}={}", Marker::VARIABLE, marker.as_str()).into(),
            leader: leader.map(Pid::from_u32),
            known: HashSet::new(),
        }
    }

    pub(super) fn alive(&mut self) -> Vec<u32> {
        let Ok(mut system) = System::new() else { return Vec::new() };
        let facts = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, facts);
        let processes = system.processes();

        let is_known = |process: &&sysinfo::Process| {
            process.environ().contains(&self.marked)
                || self.known.contains(&(process.pid(), process.start_time()))
        };
        let seeds = processes.values().filter(is_known).map(sysinfo::Process::pid);
        let mut members: HashSet<Pid> = seeds.chain(self.leader).collect();
        // A Unix session is named after the process that made it. A Windows one is a whole logon.
        let links: Vec<_> = (processes.values())
            .map(|one| (one.pid(), [one.parent(), one.session_id().filter(|_| cfg!(unix))]))
            .collect();
        loop {
            let before = members.len();
            for (process, linked_to) in &links {
                if linked_to.iter().flatten().any(|other| members.contains(other)) {
                    members.insert(*process);
                }
            }
            if members.len() == before {
                break;
            }
        }

        let found: Vec<_> = members.iter().filter_map(|id| processes.get(id)).collect();
        self.known.extend(found.iter().map(|process| (process.pid(), process.start_time())));
        let running = found.iter().filter(|process| process.status() != ProcessStatus::Zombie);
        let others = running.map(|process| process.pid().as_u32());
        others.filter(|&id| id != std::process::id()).collect()
    }
}
