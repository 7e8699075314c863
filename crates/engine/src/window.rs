//! The thread that runs the driver: one call at a time, under the user's window lock.

use std::fs::{File, TryLockError};
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::ready;
use futures_util::{FutureExt, TryFutureExt};
use probridge_config::StateDir;
use probridge_core::driver::{
    DriverError, Outgoing, Rehearsal, Remedy, SendOutcome, Stopped, UiDriver, Verified,
};
use probridge_core::job::Event;
use probridge_core::{JobId, Target};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{sleep, sleep_until, timeout};

use crate::Error;
use crate::ledger::{self, Chore, Errand};

const LOCK_POLL: Duration = Duration::from_millis(25);
const RELEASE_AT_SHUTDOWN: Duration = Duration::from_secs(5);

enum Visit {
    Rehearse(oneshot::Sender<Result<Rehearsal, Error>>),
    Inspect(oneshot::Sender<Result<serde_json::Value, Error>>),
}

#[derive(Clone)]
pub(crate) struct Handle {
    visits: mpsc::UnboundedSender<Visit>,
    stop: watch::Sender<bool>,
}

impl Handle {
    pub async fn rehearse(&self) -> Result<Rehearsal, Error> {
        self.visit(Visit::Rehearse).await
    }

    pub async fn inspect(&self) -> Result<serde_json::Value, Error> {
        self.visit(Visit::Inspect).await
    }

    pub fn stop(&self) {
        self.stop.send_replace(true);
    }

    async fn visit<T>(
        &self,
        visit: fn(oneshot::Sender<Result<T, Error>>) -> Visit,
    ) -> Result<T, Error> {
        let (answer, answered) = oneshot::channel();
        self.visits.send(visit(answer)).map_err(|_| Error::ShutDown)?;
        answered.await.map_err(|_| Error::ShutDown)?
    }
}

/// The thread closes the ledger when it ends, so that a send's outcome is always recorded first.
pub(crate) fn spawn(ledger: ledger::Handle, lock: PathBuf, call_limit: Duration) -> Handle {
    let (visits, visitors) = mpsc::unbounded_channel();
    let (stop, stopping) = watch::channel(false);
    std::thread::spawn(move || {
        let window = Window { ledger, lock, call_limit, stopping };
        match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                runtime.block_on(window.run(visitors));
                runtime.shutdown_background();
            }
            Err(cause) => log::error!("cannot run the driver: {cause}"),
        }
        window.ledger.close();
    });
    Handle { visits, stop }
}

struct Window {
    ledger: ledger::Handle,
    lock: PathBuf,
    call_limit: Duration,
    stopping: watch::Receiver<bool>,
}

impl Window {
    async fn run(&self, mut visitors: mpsc::UnboundedReceiver<Visit>) {
        let mut work = self.ledger.work.clone();
        while self.stopped().now_or_never().is_none() {
            if let Ok(visit) = visitors.try_recv() {
                self.receive(visit).await;
            }
            work.mark_unchanged();
            match self.ledger.call(|ledger| Ok(ledger.next_chore())).await {
                Ok(Chore::Do(driver, errand)) => self.run_errand(driver.as_ref(), errand).await,
                Ok(Chore::Rest(until)) => tokio::select! {
                    () = self.stopped() => {}
                    _ = work.changed() => {}
                    Some(()) = async { sleep_until(until?.into()).map(Some).await } => {}
                    Some(visit) = visitors.recv() => self.receive(visit).await,
                },
                Err(_) => return,
            }
        }
    }

    async fn stopped(&self) {
        let _ = self.stopping.clone().wait_for(|stop| *stop).await;
    }

    async fn run_errand(&self, driver: &dyn UiDriver, errand: Errand) {
        let turn = self.take_turn().await;
        let held = turn.as_ref().map(drop).map_err(Clone::clone);
        let mut moved_focus = turn.is_ok();
        match errand {
            Errand::Send(outgoing) => {
                // It may have been accepted under another driver.
                let able = match outgoing.uploads.is_empty() || driver.can_upload() {
                    true => held.clone(),
                    false => Err(DriverError::CannotUpload { driver: driver.name().into() }),
                };
                let prepare = ready(able).and_then(|()| driver.prepare(&outgoing));
                match self.interruptible("prepare the message", prepare).await {
                    Ok(verified) => self.send(driver, &outgoing, verified).await,
                    Err(DriverError::AlreadySent { title }) => {
                        let driver = driver.name().into();
                        self.record(&outgoing.job, Event::SentByPerson { driver, title }).await;
                    }
                    Err(DriverError::MaybeSent) => {
                        let driver = driver.name().into();
                        self.record(&outgoing.job, Event::MaybeSentByPerson { driver }).await;
                    }
                    Err(error) => {
                        self.record(&outgoing.job, Event::PrepareFailed(error)).await;
                    }
                }
            }
            Errand::FindSent(chat) => {
                let find = ready(held.clone()).and_then(|()| driver.find_sent(&chat));
                let event = match self.interruptible("find the message", find).await {
                    Ok(Some(found)) => Some(Event::SendLanded { title: found.title }),
                    Err(error) if error.remedy() == Remedy::Wait => None,
                    Ok(None) | Err(_) => Some(Event::SendUnconfirmed),
                };
                self.record_or_postpone(chat.job, event).await;
            }
            Errand::Look(watch) => {
                moved_focus &= watch.revisit;
                let observe = ready(held.clone()).and_then(|()| driver.observe(&watch));
                let seen = self.interruptible("show the chat", observe).await;
                let recorded =
                    self.ledger.call(move |ledger| ledger.record_look(&watch, seen)).await;
                recorded.unwrap_or_else(|cause| log::warn!("{cause}"));
            }
            Errand::Stop(chat) => {
                let stop = ready(held.clone()).and_then(|()| driver.stop(&chat));
                let event = match self.interruptible("stop the reply", stop).await {
                    Err(error) if error.remedy() == Remedy::Wait => None,
                    stopped => Some(Event::StopTried(stopped.unwrap_or(Stopped::Unreachable))),
                };
                self.record_or_postpone(chat.job, event).await;
            }
        }
        if moved_focus {
            self.release(driver).await;
        }
    }

    /// The one place where a message is sent.
    async fn send(&self, driver: &dyn UiDriver, outgoing: &Outgoing, verified: Verified) {
        let job = &outgoing.job;
        // No driver is trusted to have compared what it read with what was wanted.
        if let Err(mismatch) = verified.check(&outgoing.target) {
            self.record(job, Event::PrepareFailed(mismatch)).await;
            return;
        }
        // Refused if the job was cancelled meanwhile. Nothing is sent unless this is on disk.
        if !self.record(job, Event::SendIntended { driver: driver.name().into(), verified }).await {
            return;
        }
        let outcome = self.guarded("confirm the send", driver.send(outgoing).map(Ok)).await;
        match outcome.unwrap_or_else(SendOutcome::Unknown) {
            SendOutcome::Landed { title } => {
                self.record(job, Event::SendLanded { title }).await;
            }
            SendOutcome::Unknown(DriverError::AlreadySent { title }) => {
                self.record(job, Event::SentByPerson { driver: driver.name().into(), title }).await;
            }
            SendOutcome::NotLanded(error) => {
                self.record(job, Event::SendNotLanded(error)).await;
            }
            // The job stays `sending`, as after a crash, and the ledger has the message looked for.
            SendOutcome::Unknown(cause) => {
                log::warn!("{job}: the send is in doubt: {cause}");
                if matches!(cause, DriverError::SuspiciousActivity { .. }) {
                    self.record(job, Event::WatchFailed(cause)).await;
                }
            }
        }
    }

    async fn receive(&self, visit: Visit) {
        match visit {
            Visit::Rehearse(answer) => drop(answer.send(self.rehearse().await)),
            Visit::Inspect(answer) => drop(answer.send(self.inspect().await)),
        }
    }

    async fn rehearse(&self) -> Result<Rehearsal, Error> {
        let (driver, target, _turn) = self.begin_visit().await?;
        let job = JobId::random();
        let text = format!("{}{job}\n\nThis is a rehearsal, and is not sent.", Outgoing::OPENING);
        let outgoing = Outgoing { job, text, target, parent: None, uploads: Vec::new() };
        let rehearsal =
            self.interruptible("finish the rehearsal", driver.rehearse(&outgoing).map(Ok)).await;
        self.release(driver.as_ref()).await;
        Ok(rehearsal?)
    }

    async fn inspect(&self) -> Result<serde_json::Value, Error> {
        let (driver, _, _turn) = self.begin_visit().await?;
        Ok(self.interruptible("show its tree", driver.inspect()).await?)
    }

    async fn begin_visit(&self) -> Result<(Arc<dyn UiDriver>, Target, Turn), Error> {
        let in_force = self.ledger.call(|ledger| ledger.in_force()?.usable()).await?;
        Ok((in_force.driver.clone(), in_force.settings().target.clone(), self.take_turn().await?))
    }

    async fn release(&self, driver: &dyn UiDriver) {
        tokio::select! {
            _ = self.guarded("give the window back", driver.release().map(Ok)) => {}
            () = self.stopped().then(|()| sleep(RELEASE_AT_SHUTDOWN)) => {}
        }
    }

    async fn record_or_postpone(&self, job: JobId, event: Option<Event>) {
        if let Some(event) = event {
            self.record(&job, event).await;
        } else {
            let postpone = move |ledger: &mut ledger::Ledger| {
                ledger.try_later(&job);
                Ok(())
            };
            let _ = self.ledger.call(postpone).await;
        }
    }

    /// Says whether the event was stored.
    async fn record(&self, job: &JobId, event: Event) -> bool {
        let id = job.clone();
        let stored = self.ledger.call(move |ledger| ledger.record(&id, &event)).await;
        stored.inspect_err(|cause| log::warn!("{job}: {cause}")).is_ok()
    }

    /// Turns a hang or a panic into an error.
    async fn guarded<T>(
        &self,
        action: &str,
        call: impl Future<Output = Result<T, DriverError>>,
    ) -> Result<T, DriverError> {
        let detail = match timeout(self.call_limit, AssertUnwindSafe(call).catch_unwind()).await {
            Ok(Ok(result)) => return result,
            Ok(Err(_)) => "the driver panicked".into(),
            Err(_) => format!("the driver gave no answer in {:?}", self.call_limit),
        };
        Err(DriverError::AppUnresponsive { action: action.into(), detail })
    }

    /// As [`Self::guarded`], for a call that a shutdown need not wait for.
    async fn interruptible<T>(
        &self,
        action: &str,
        call: impl Future<Output = Result<T, DriverError>>,
    ) -> Result<T, DriverError> {
        tokio::select! {
            biased;
            () = self.stopped() => Err(DriverError::Interrupted),
            result = self.guarded(action, call) => result,
        }
    }

    async fn take_turn(&self) -> Result<Turn, DriverError> {
        let unusable = |cause| DriverError::PermissionMissing {
            fix: format!(
                "It cannot lock {}: {cause}. Make that file writable.",
                self.lock.display()
            ),
        };
        self.lock.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(unusable)?;
        let file =
            StateDir::private_file().create(true).write(true).open(&self.lock).map_err(unusable)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Turn(file)),
                Err(TryLockError::Error(cause)) => return Err(unusable(cause)),
                Err(TryLockError::WouldBlock) => tokio::select! {
                    () = self.stopped() => return Err(DriverError::Interrupted),
                    () = sleep(LOCK_POLL) => {}
                },
            }
        }
    }
}

/// The right to drive the window.
struct Turn(File);

impl Drop for Turn {
    fn drop(&mut self) {
        // An app that the driver launched may have inherited the file.
        let _ = self.0.unlock();
    }
}
