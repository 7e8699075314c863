//! The thread that runs the driver: one call at a time, under the user's window lock.

use std::fs::File;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::ready;
use futures_util::{FutureExt, TryFutureExt};
use probridge_core::driver::{
    DriverError, Outgoing, Rehearsal, Remedy, SendOutcome, Stopped, UiDriver, Verified,
};
use probridge_core::job::Event;
use probridge_core::{JobId, Target, files};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{sleep, sleep_until, timeout};

use crate::Error;
use crate::scheduler::{self, DriverOp, Work};

const LOCK_POLL: Duration = Duration::from_millis(25);
/// How long a shutdown waits for the driver.
const RELEASE_AT_SHUTDOWN: Duration = Duration::from_secs(5);

enum Diagnostic {
    Rehearse(oneshot::Sender<Result<Rehearsal, Error>>),
    Inspect(oneshot::Sender<Result<serde_json::Value, Error>>),
}

#[derive(Clone)]
pub(crate) struct Handle {
    diagnostics: mpsc::UnboundedSender<Diagnostic>,
    stop: watch::Sender<bool>,
}

impl Handle {
    pub async fn rehearse(&self) -> Result<Rehearsal, Error> {
        self.request(Diagnostic::Rehearse).await
    }

    pub async fn inspect(&self) -> Result<serde_json::Value, Error> {
        self.request(Diagnostic::Inspect).await
    }

    pub fn stop(&self) {
        self.stop.send_replace(true);
    }

    async fn request<T>(
        &self,
        request: fn(oneshot::Sender<Result<T, Error>>) -> Diagnostic,
    ) -> Result<T, Error> {
        let (answer, answered) = oneshot::channel();
        self.diagnostics.send(request(answer)).map_err(|_| Error::ShutDown)?;
        answered.await.map_err(|_| Error::ShutDown)?
    }
}

/// The thread closes the scheduler when it ends, so that a send's outcome is always recorded first.
pub(crate) fn spawn(scheduler: scheduler::Handle, lock: PathBuf, call_limit: Duration) -> Handle {
    let (diagnostics, requests) = mpsc::unbounded_channel();
    let (stop, stopping) = watch::channel(false);
    std::thread::spawn(move || {
        let window = Window { scheduler, lock, call_limit, stopping };
        match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => {
                runtime.block_on(window.run(requests));
                runtime.shutdown_background();
            }
            Err(cause) => log::error!("cannot run the driver: {cause}"),
        }
        window.scheduler.close();
    });
    Handle { diagnostics, stop }
}

struct Window {
    scheduler: scheduler::Handle,
    lock: PathBuf,
    call_limit: Duration,
    stopping: watch::Receiver<bool>,
}

impl Window {
    async fn run(&self, mut requests: mpsc::UnboundedReceiver<Diagnostic>) {
        let mut work = self.scheduler.work.clone();
        while self.stopped().now_or_never().is_none() {
            if let Ok(request) = requests.try_recv() {
                self.receive(request).await;
            }
            work.mark_unchanged();
            match self.scheduler.call(|scheduler| Ok(scheduler.next_work())).await {
                Ok(Work::Run(driver, op)) => self.run_op(driver.as_ref(), op).await,
                Ok(Work::Wait(until)) => tokio::select! {
                    () = self.stopped() => {}
                    _ = work.changed() => {}
                    Some(()) = async { sleep_until(until?.into()).map(Some).await } => {}
                    Some(request) = requests.recv() => self.receive(request).await,
                },
                Err(_) => return,
            }
        }
    }

    async fn stopped(&self) {
        let _ = self.stopping.clone().wait_for(|stop| *stop).await;
    }

    async fn run_op(&self, driver: &dyn UiDriver, op: DriverOp) {
        let lock = self.lock_window().await;
        let held = lock.as_ref().map(drop).map_err(Clone::clone);
        let mut needs_release = lock.is_ok();
        match op {
            DriverOp::Send(outgoing) => {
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
            DriverOp::FindSent(chat) => {
                let find = ready(held.clone()).and_then(|()| driver.find_sent(&chat));
                let event = match self.interruptible("find the message", find).await {
                    Ok(Some(found)) => Some(Event::SendLanded { title: found.title }),
                    Err(error) if error.remedy() == Remedy::Wait => None,
                    Ok(None) | Err(_) => Some(Event::SendUnconfirmed),
                };
                self.record_or_postpone(chat.job, event).await;
            }
            DriverOp::Look(watch) => {
                let observe = ready(held.clone()).and_then(|()| driver.observe(&watch));
                let seen = self.interruptible("show the chat", observe).await;
                needs_release &= watch.revisit || was_dropped(&seen);
                let recorded =
                    self.scheduler.call(move |scheduler| scheduler.record_look(&watch, seen)).await;
                recorded.unwrap_or_else(|cause| log::warn!("{cause}"));
            }
            DriverOp::Stop(chat) => {
                let stop = ready(held.clone()).and_then(|()| driver.stop(&chat));
                let event = match self.interruptible("stop the reply", stop).await {
                    Err(error) if error.remedy() == Remedy::Wait => None,
                    stopped => Some(Event::StopTried(stopped.unwrap_or(Stopped::Unreachable))),
                };
                self.record_or_postpone(chat.job, event).await;
            }
        }
        if needs_release {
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
            // The job stays `sending`, as after a crash, and the scheduler has the message looked for.
            SendOutcome::Unknown(cause) => {
                log::warn!("{job}: the send is in doubt: {cause}");
                if matches!(cause, DriverError::SuspiciousActivity { .. }) {
                    self.record(job, Event::WatchFailed(cause)).await;
                }
            }
        }
    }

    async fn receive(&self, request: Diagnostic) {
        match request {
            Diagnostic::Rehearse(answer) => drop(answer.send(self.rehearse().await)),
            Diagnostic::Inspect(answer) => drop(answer.send(self.inspect().await)),
        }
    }

    async fn rehearse(&self) -> Result<Rehearsal, Error> {
        let (driver, target, _lock) = self.begin_diagnostic().await?;
        let job = JobId::random();
        let text = format!("{}{job}\n\nThis is a rehearsal, and is not sent.", Outgoing::OPENING);
        let outgoing = Outgoing { job, text, target, parent: None, uploads: Vec::new() };
        let rehearsal =
            self.interruptible("finish the rehearsal", driver.rehearse(&outgoing).map(Ok)).await;
        self.release(driver.as_ref()).await;
        Ok(rehearsal?)
    }

    async fn inspect(&self) -> Result<serde_json::Value, Error> {
        let (driver, _, _lock) = self.begin_diagnostic().await?;
        let tree = self.interruptible("show its tree", driver.inspect()).await;
        if was_dropped(&tree) {
            self.release(driver.as_ref()).await;
        }
        Ok(tree?)
    }

    async fn begin_diagnostic(&self) -> Result<(Arc<dyn UiDriver>, Target, WindowLock), Error> {
        let config = self.scheduler.call(|scheduler| scheduler.active_config()?.usable()).await?;
        Ok((config.driver.clone(), config.settings().target.clone(), self.lock_window().await?))
    }

    /// A driver's own thread may still be acting on a dropped call, and has stopped once `release`
    /// returns. The caller keeps the window lock until then, even if a shutdown goes ahead.
    async fn release(&self, driver: &dyn UiDriver) {
        let mut release = pin!(self.guarded("give the window back", driver.release().map(Ok)));
        tokio::select! {
            _ = &mut release => {}
            () = self.stopped().then(|()| sleep(RELEASE_AT_SHUTDOWN)) => {
                self.scheduler.close();
                let _ = release.await;
            }
        }
    }

    async fn record_or_postpone(&self, job: JobId, event: Option<Event>) {
        if let Some(event) = event {
            self.record(&job, event).await;
        } else {
            let postpone = move |scheduler: &mut scheduler::Scheduler| {
                scheduler.try_later(&job);
                Ok(())
            };
            let _ = self.scheduler.call(postpone).await;
        }
    }

    /// Says whether the event was stored.
    async fn record(&self, job: &JobId, event: Event) -> bool {
        let id = job.clone();
        let stored = self.scheduler.call(move |scheduler| scheduler.record(&id, &event)).await;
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

    async fn lock_window(&self) -> Result<WindowLock, DriverError> {
        let unusable = |cause| DriverError::PermissionMissing {
            fix: format!(
                "It cannot lock {}: {cause}. Make that file writable.",
                self.lock.display()
            ),
        };
        self.lock.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(unusable)?;
        loop {
            if let Some(file) = files::try_lock(&self.lock).map_err(unusable)? {
                return Ok(WindowLock(file));
            }
            tokio::select! {
                () = self.stopped() => return Err(DriverError::Interrupted),
                () = sleep(LOCK_POLL) => {}
            }
        }
    }
}

/// Whether a call may have been cut short by a shutdown or a timeout.
fn was_dropped<T>(result: &Result<T, DriverError>) -> bool {
    matches!(result, Err(DriverError::Interrupted | DriverError::AppUnresponsive { .. }))
}

/// Held while this process drives the window.
struct WindowLock(File);

impl Drop for WindowLock {
    fn drop(&mut self) {
        // An app that the driver launched may have inherited the file.
        let _ = self.0.unlock();
    }
}
