//! The scheduler's thread, and the handle that reaches it.

use std::cell::Cell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use notify::event::{EventKind, ModifyKind};
use probridge_config::StateDir;
use probridge_core::files;
use tokio::sync::{oneshot, watch};

use super::Scheduler;
use crate::config::ConfigSource;
use crate::error::failed_to;
use crate::probes::Probes;
use crate::projects::Projects;
use crate::queue::{NextStep, Queue};
use crate::store::Store;
use crate::{Error, Pace};

/// Between rounds of upkeep while no job is in memory.
const IDLE_UPKEEP: Duration = Duration::from_mins(1);

enum Message {
    Call(Box<dyn FnOnce(&mut Scheduler) + Send>),
    /// Files were written or, with `moved`, removed or renamed.
    Files {
        paths: Vec<PathBuf>,
        moved: bool,
    },
    Close,
}

#[derive(Clone)]
pub(crate) struct Handle {
    mail: mpsc::Sender<Message>,
    /// Changes whenever there may be new work for the driver, and closes when the store has.
    pub work: watch::Receiver<NextStep>,
}

impl Handle {
    pub async fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Scheduler) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (answer, answered) = oneshot::channel();
        let call = move |scheduler: &mut Scheduler| drop(answer.send(work(scheduler)));
        self.mail.send(Message::Call(Box::new(call))).map_err(|_| Error::ShutDown)?;
        answered.await.map_err(|_| Error::ShutDown)?
    }

    pub fn close(&self) {
        let _ = self.mail.send(Message::Close);
    }

    pub async fn closed(&self) {
        let mut work = self.work.clone();
        while work.changed().await.is_ok() {}
    }
}

pub(crate) fn spawn(
    state: &StateDir,
    projects: Arc<dyn Projects>,
    probes: Probes,
    config: ConfigSource,
    pace: Pace,
) -> Result<Handle, Error> {
    state.create()?;
    let lock_path = state.path().join("jobs.lock");
    let lock = files::try_lock(&lock_path).map_err(failed_to("lock", &lock_path))?;
    let lock = lock.ok_or_else(|| Error::StateFolderBusy { path: state.path().into() })?;
    let store = Store::open(state.path().join("jobs.db"))?;
    let (mail, mailbox) = mpsc::channel();
    let (announce_work, work) = watch::channel(NextStep::Wait(None));
    let mut scheduler = Scheduler {
        queue: Queue {
            silent_replies: store.silent_replies()?,
            stopped_by: store.stopped_by()?,
            ..Queue::default()
        },
        store,
        ready: Vec::new(),
        config,
        pace,
        projects,
        probes,
        blocked_grant_check: Cell::default(),
        watcher: watcher(mail.clone()),
        watched: HashSet::new(),
        subscribers: Vec::new(),
        work: announce_work.clone(),
        last_pruning: None,
    };
    scheduler.recover()?;
    std::thread::spawn(move || {
        run(scheduler, &mailbox);
        // Unlocked explicitly, since a child that another thread is starting shares the file for a moment.
        let _ = lock.unlock();
        drop(announce_work);
    });
    Ok(Handle { mail, work })
}

fn watcher(mail: mpsc::Sender<Message>) -> Option<notify::RecommendedWatcher> {
    let forward = move |event: notify::Result<notify::Event>| {
        // Our own reads raise access events.
        if let Some(event) = event.ok().filter(|event| !event.kind.is_access()) {
            let moved =
                matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
            let _ = mail.send(Message::Files { paths: event.paths, moved });
        }
    };
    notify::recommended_watcher(forward)
        .inspect_err(|cause| log::warn!("no file events, so reports wait for the rescan: {cause}"))
        .ok()
}

fn run(mut scheduler: Scheduler, mailbox: &Receiver<Message>) {
    let mut last_upkeep = Instant::now();
    loop {
        scheduler.settle();
        let pause =
            if scheduler.queue.entries.is_empty() { IDLE_UPKEEP } else { scheduler.pace.rescan };
        let next = mailbox.try_recv().or_else(|_| {
            scheduler.store.checkpoint();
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
                Message::Files { paths, moved } => {
                    if moved {
                        scheduler.forget_watches(&paths);
                    }
                    written.extend(paths);
                }
                Message::Call(call) => {
                    call(&mut scheduler);
                    break;
                }
                Message::Close => return,
            }
        }
        written.iter().for_each(|path| scheduler.file_changed(path));

        if last_upkeep.elapsed() >= scheduler.pace.rescan {
            last_upkeep = Instant::now();
            scheduler.upkeep();
        }
    }
}
