//! The [`UiDriver`] that a [`Tree`] becomes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};

use async_trait::async_trait;
use probridge_core::driver::{
    ChatRef, Observation, Outgoing, Rehearsal, SendOutcome, Stopped, UiDriver, Verified, Watch,
};
use tokio::sync::oneshot;

use crate::session::Session;
use crate::{Result, Tree, unresponsive};

type Work<T> = Box<dyn FnOnce(&mut Session<T>) + Send>;

/// Drives the ChatGPT window through a platform's [`Tree`].
///
/// Platform elements block and often may not leave their thread, so the tree lives on a thread of
/// its own, which starts with the first call.
pub struct ChatDriver<T: Tree> {
    name: &'static str,
    state_dir: PathBuf,
    make_tree: Arc<dyn Fn() -> T + Send + Sync>,
    worker: OnceLock<mpsc::Sender<Work<T>>>,
}

impl<T: Tree + 'static> ChatDriver<T> {
    /// A driver of that [name](UiDriver::name), which takes profile overrides from `state_dir`.
    /// It touches nothing until it is used.
    pub fn new(
        name: &'static str,
        state_dir: &Path,
        make_tree: impl Fn() -> T + Send + Sync + 'static,
    ) -> Self {
        let (state_dir, make_tree) = (state_dir.to_owned(), Arc::new(make_tree));
        Self { name, state_dir, make_tree, worker: OnceLock::new() }
    }

    fn start_worker(&self) -> mpsc::Sender<Work<T>> {
        let (sender, queue) = mpsc::channel::<Work<T>>();
        let (state_dir, make_tree) = (self.state_dir.clone(), self.make_tree.clone());
        std::thread::spawn(move || {
            let new_session = || Session::new(make_tree(), &state_dir);
            let mut session = new_session();
            for work in queue {
                if catch_unwind(AssertUnwindSafe(|| work(&mut session))).is_err() {
                    // It alone knows what there is to put back.
                    session.caller = None;
                    let _ = catch_unwind(AssertUnwindSafe(|| session.release()));
                    session = new_session();
                }
            }
        });
        sender
    }

    async fn run<R: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Session<T>) -> Result<R> + Send + 'static,
    ) -> Result<R> {
        let (answer, answered) = oneshot::channel();
        // A call that its caller gave up on must not act later, least of all press Send.
        let waiting = Arc::new(());
        let caller = Arc::downgrade(&waiting);
        let work = move |session: &mut Session<T>| {
            if !answer.is_closed() {
                session.caller = Some(caller);
                let _ = answer.send(work(session));
                session.caller = None;
            }
        };
        // If the worker is gone, the answer's sender is dropped and that is reported below.
        let _ = self.worker.get_or_init(|| self.start_worker()).send(Box::new(work));
        answered.await.map_err(|_| unresponsive("get driven", "the driver crashed"))?
    }
}

#[async_trait]
impl<T: Tree + 'static> UiDriver for ChatDriver<T> {
    fn name(&self) -> &str {
        self.name
    }

    fn can_upload(&self) -> bool {
        T::CAN_UPLOAD
    }

    async fn prepare(&self, outgoing: &Outgoing) -> Result<Verified> {
        let outgoing = outgoing.clone();
        self.run(move |session| session.prepare(&outgoing)).await
    }

    async fn send(&self, outgoing: &Outgoing) -> SendOutcome {
        let outgoing = outgoing.clone();
        let outcome = self.run(move |session| Ok(session.send(&outgoing))).await;
        outcome.unwrap_or_else(SendOutcome::Unknown)
    }

    async fn find_sent(&self, chat: &ChatRef) -> Result<Option<ChatRef>> {
        let chat = chat.clone();
        self.run(move |session| session.find_sent(&chat)).await
    }

    async fn observe(&self, watch: &Watch) -> Result<Observation> {
        let watch = watch.clone();
        self.run(move |session| session.observe(&watch)).await
    }

    async fn stop(&self, chat: &ChatRef) -> Result<Stopped> {
        let chat = chat.clone();
        self.run(move |session| session.stop(&chat)).await
    }

    async fn release(&self) {
        if let Err(error) = self.run(Session::release).await {
            log::warn!("The ChatGPT window was not put back as it was: {error}");
        }
    }

    async fn rehearse(&self, outgoing: &Outgoing) -> Rehearsal {
        let outgoing = outgoing.clone();
        let rehearsal = self.run(move |session| Ok(session.rehearse(&outgoing))).await;
        rehearsal.unwrap_or_else(|error| Rehearsal::default().failed_at("run the driver", &error))
    }

    async fn inspect(&self) -> Result<serde_json::Value> {
        let name = self.name;
        let report = self.run(move |session| session.inspect(name)).await?;
        Ok(serde_json::to_value(report).expect("a report has only string keys"))
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    use std::time::Duration;

    use probridge_core::JobId;
    use probridge_core::driver::DriverError;

    use super::*;
    use crate::{App, Facts, Key, Presence};

    /// An app that is silent for a moment after its launch, and panics when it is read.
    #[derive(Default)]
    struct Flaky {
        running: bool,
        starting: bool,
        locked: bool,
        in_front: Arc<AtomicBool>,
    }

    impl Tree for Flaky {
        type Element = ();
        const WORKS_IN_BACKGROUND: bool = true;

        fn attach(&mut self, _: &App) -> Result<bool> {
            match std::mem::take(&mut self.starting) {
                true => Err(unresponsive("answer", "it is starting")),
                false => Ok(self.running),
            }
        }
        fn launch(&mut self, _: &App) -> Result<()> {
            (self.running, self.starting) = (true, true);
            Ok(())
        }
        fn presence(&mut self) -> Result<Presence> {
            let (locked, in_front) = (self.locked, self.in_front.load(SeqCst));
            Ok(Presence {
                locked,
                on_screen: in_front,
                covered: false,
                in_front,
                idle: Duration::MAX,
            })
        }
        fn windows(&mut self) -> Result<Vec<()>> {
            panic!("a platform's bug")
        }
        fn read(&mut self, _: &[()]) -> Result<Vec<Option<Facts>>> {
            unreachable!()
        }
        fn children(&mut self, _: &[((), Range<usize>)]) -> Result<Vec<Vec<()>>> {
            unreachable!()
        }
        fn press(&mut self, (): &()) -> Result<()> {
            unreachable!()
        }
        fn focus(&mut self, (): &()) -> Result<()> {
            unreachable!()
        }
        fn set_text(&mut self, (): &(), _: &str) -> Result<()> {
            unreachable!()
        }
        fn key(&mut self, _: Key) -> Result<()> {
            unreachable!()
        }
        fn bring_forward(&mut self) -> Result<()> {
            self.in_front.store(true, SeqCst);
            Ok(())
        }
        fn give_back(&mut self) {
            self.in_front.store(false, SeqCst);
        }
    }

    fn first_error(make_tree: impl Fn() -> Flaky + Send + Sync + 'static) -> DriverError {
        let folder = tempfile::tempdir().unwrap();
        let driver = ChatDriver::new("flaky", folder.path(), make_tree);
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let found = driver.find_sent(&ChatRef { job: JobId::random(), title: None }).await;
            driver.release().await;
            found.unwrap_err()
        })
    }

    #[test]
    fn a_launch_behind_the_lock_screen_says_so() {
        let error = first_error(|| Flaky { locked: true, ..Flaky::default() });
        assert_eq!(error, DriverError::ScreenLocked);
    }

    #[tokio::test]
    async fn work_that_its_caller_gave_up_on_stops_at_its_next_step() {
        let folder = tempfile::tempdir().unwrap();
        let driver = ChatDriver::new("flaky", folder.path(), Flaky::default);
        let (started, has_started) = oneshot::channel();
        let (ended, has_ended) = oneshot::channel();
        let endless = driver.run(move |session| {
            started.send(()).unwrap();
            ended.send(session.wait(Duration::from_mins(1), |_| Ok(None::<()>))).unwrap();
            Ok(())
        });
        tokio::select! {
            _ = endless => unreachable!(),
            _ = has_started => {}
        }
        assert_eq!(has_ended.await.unwrap(), Err(DriverError::Interrupted));
    }

    #[test]
    fn the_front_is_given_back_after_a_panic() {
        let in_front = Arc::new(AtomicBool::new(false));
        let shared = in_front.clone();
        let error = first_error(move || Flaky {
            running: true,
            in_front: shared.clone(),
            ..Flaky::default()
        });
        assert!(error.to_string().contains("crashed") && !in_front.load(SeqCst), "{error}");
    }
}
