//! The ledger's thread, and the handle that reaches it.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use notify::event::{EventKind, ModifyKind};
use probridge_config::StateDir;
use probridge_workspace::policy::Gate;
use tokio::sync::{oneshot, watch};

use super::Ledger;
use crate::error::failed_to;
use crate::probes::Probes;
use crate::setup::Setup;
use crate::store::Store;
use crate::{Error, Pace};

/// Between rounds of upkeep while no job is in memory.
const IDLE_UPKEEP: Duration = Duration::from_mins(1);

enum Mail {
    Call(Box<dyn FnOnce(&mut Ledger) + Send>),
    /// Files were written, or were removed or renamed.
    Files {
        paths: Vec<PathBuf>,
        moved: bool,
    },
    Close,
}

#[derive(Clone)]
pub(crate) struct Handle {
    mail: mpsc::Sender<Mail>,
    /// Changes whenever there may be new work for the driver, and closes when the store has.
    pub work: watch::Receiver<()>,
}

impl Handle {
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Ledger) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (answer, answered) = oneshot::channel();
        let call = move |ledger: &mut Ledger| drop(answer.send(work(ledger)));
        self.mail.send(Mail::Call(Box::new(call))).map_err(|_| Error::ShutDown)?;
        answered.await.map_err(|_| Error::ShutDown)?
    }

    pub fn close(&self) {
        let _ = self.mail.send(Mail::Close);
    }

    pub async fn closed(&self) {
        let mut work = self.work.clone();
        while work.changed().await.is_ok() {}
    }
}

pub(crate) fn spawn(
    gate: Arc<Gate>,
    probes: Probes,
    setup: Setup,
    pace: Pace,
) -> Result<Handle, Error> {
    let state = gate.state();
    state.create()?;
    let lock = lock(state)?;
    let store = Store::open(state.path().join("jobs.db"))?;
    let (mail, mailbox) = mpsc::channel();
    let (announce_work, work) = watch::channel(());
    let mut ledger = Ledger {
        work: announce_work.clone(),
        silent_replies: store.silent_replies()?,
        stopped_by: store.stopped_by()?,
        store,
        setup,
        gate,
        probes,
        blocked_grant_check: Cell::default(),
        pace,
        entries: HashMap::new(),
        watcher: watcher(mail.clone()),
        watched: HashSet::new(),
        subscribers: Vec::new(),
        ready: Vec::new(),
        served: HashMap::new(),
        usage_limits: HashMap::new(),
        last_chore_was_look: false,
        last_pruning: None,
        unsettled: true,
    };
    ledger.recover()?;
    std::thread::spawn(move || {
        run(ledger, &mailbox);
        // Unlocked by name, since a child that another thread is starting shares the file for a moment.
        let _ = lock.unlock();
        drop(announce_work);
    });
    Ok(Handle { mail, work })
}

fn lock(state: &StateDir) -> Result<File, Error> {
    let path = state.path().join("jobs.lock");
    let file = StateDir::private_file()
        .create(true)
        .write(true)
        .open(&path)
        .map_err(failed_to("open", &path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::StateFolderBusy { path: state.path().into() }),
        Err(TryLockError::Error(cause)) => Err(failed_to("lock", path)(cause)),
    }
}

fn watcher(mail: mpsc::Sender<Mail>) -> Option<notify::RecommendedWatcher> {
    let forward = move |event: notify::Result<notify::Event>| {
        // Our own reads raise access events.
        if let Some(event) = event.ok().filter(|event| !event.kind.is_access()) {
            let moved =
                matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
            let _ = mail.send(Mail::Files { paths: event.paths, moved });
        }
    };
    notify::recommended_watcher(forward)
        .inspect_err(|cause| log::warn!("no file events, so reports wait for the rescan: {cause}"))
        .ok()
}

fn run(mut ledger: Ledger, mailbox: &Receiver<Mail>) {
    let mut last_upkeep = Instant::now();
    loop {
        ledger.settle();
        let pause = if ledger.entries.is_empty() { IDLE_UPKEEP } else { ledger.pace.rescan };
        let next = mailbox.try_recv().or_else(|_| {
            ledger.store.tidy();
            mailbox.recv_timeout(pause.saturating_sub(last_upkeep.elapsed()))
        });
        let first = match next {
            Ok(mail) => Some(mail),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        // A long write raises many events, and one read answers them all.
        let mut written = HashSet::new();
        for mail in first.into_iter().chain(mailbox.try_iter()) {
            match mail {
                Mail::Files { paths, moved } => {
                    if moved {
                        ledger.forget_watches(&paths);
                    }
                    written.extend(paths);
                }
                Mail::Call(call) => {
                    call(&mut ledger);
                    break;
                }
                Mail::Close => return,
            }
        }
        written.iter().for_each(|path| ledger.file_changed(path));

        if last_upkeep.elapsed() >= ledger.pace.rescan {
            last_upkeep = Instant::now();
            ledger.upkeep();
        }
    }
}
