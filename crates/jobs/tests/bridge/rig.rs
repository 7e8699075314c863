use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use probridge_core::driver::UiDriver;
use probridge_core::job::State;
use probridge_core::{JobId, Problem};
use probridge_jobs::{Bridge, Builder, Error, JobStatus, Pace, Task};
use probridge_manual::ManualDriver;
use probridge_testkit::{Scratch, StandIn, eventually};

pub struct Rig {
    pub bridge: Bridge,
    pub app: StandIn,
    pub driver: Arc<dyn UiDriver>,
    pub pace: Pace,
    pub scratch: Scratch,
}

pub fn quick() -> Pace {
    let mut pace = Pace::default();
    (pace.rescan, pace.look) = (Duration::from_millis(20), Duration::from_millis(4));
    pace
}

pub fn builder(scratch: &Scratch, driver: Arc<dyn UiDriver>) -> Builder {
    Bridge::builder(scratch.state(), driver)
        .window_lock(scratch.home().join("window.lock"))
        .pace(quick())
}

pub fn code<T: Debug>(refused: Result<T, Error>) -> String {
    Problem::from(refused.unwrap_err()).code
}

impl Rig {
    pub fn new(app: StandIn) -> Self {
        Self::paced(app, quick())
    }

    pub fn paced(app: StandIn, pace: Pace) -> Self {
        Self::open(Arc::new(app.clone()), app, pace)
    }

    pub fn by_hand() -> Self {
        Self::open(Arc::new(ManualDriver), StandIn::slow(), quick())
    }

    fn open(driver: Arc<dyn UiDriver>, app: StandIn, pace: Pace) -> Self {
        let scratch = Scratch::new();
        Self {
            bridge: builder(&scratch, driver.clone()).pace(pace).open().unwrap(),
            app,
            driver,
            pace,
            scratch,
        }
    }

    pub async fn restart(&mut self) {
        self.bridge.shutdown().await;
        self.bridge = builder(&self.scratch, self.driver.clone()).pace(self.pace).open().unwrap();
    }

    pub fn task(&self, project: &str, prompt: &str) -> Task {
        Task::new(self.scratch.project(project), prompt)
    }

    pub async fn start(&self, project: &str, prompt: &str) -> JobId {
        self.bridge.start(self.task(project, prompt)).await.unwrap().job_id
    }

    pub async fn follow(&self, parent: &JobId, prompt: &str) -> Result<JobId, Error> {
        Ok(self.bridge.start(self.task("shop", prompt).after(parent)).await?.job_id)
    }

    /// Starts a job in `shop`, and waits until it is running.
    pub async fn running(&self, prompt: &str) -> JobId {
        let job = self.start("shop", prompt).await;
        self.reaches(&job, State::Running).await;
        job
    }

    pub async fn status(&self, job: &JobId) -> JobStatus {
        self.bridge.status(job).await.unwrap()
    }

    pub async fn until(
        &self,
        job: &JobId,
        what: &str,
        test: impl Fn(&JobStatus) -> bool,
    ) -> JobStatus {
        eventually(what, async || Some(self.status(job).await).filter(&test)).await
    }

    pub async fn reaches(&self, job: &JobId, state: State) -> JobStatus {
        let status = self
            .until(job, &state.to_string(), |status| {
                status.state == state || status.state.has_ended()
            })
            .await;
        assert_eq!(status.state, state, "{status:?}");
        status
    }

    pub async fn needs(&self, job: &JobId, code: &str) -> JobStatus {
        self.until(job, code, |status| {
            status.attention.as_ref().is_some_and(|attention| attention.code == code)
        })
        .await
    }

    pub async fn failure(&self, job: &JobId) -> String {
        self.reaches(job, State::Failed).await.error.unwrap().code
    }

    /// Lets the driver be called several more times, so that a send that was coming would have come.
    pub async fn let_driver_work(&self) {
        let calls = self.app.calls();
        eventually("more calls to the driver", async || {
            (self.app.calls() > calls + 8).then_some(())
        })
        .await;
    }
}
