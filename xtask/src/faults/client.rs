//! One agent, and the person behind it. Any error that reaches it fails the run.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{bail, ensure};
use probridge::daemon::Client;
use probridge::{JobId, JobStatus, Query, State, StateDir, Task};
use probridge_testkit::PATIENCE;

use super::chatgpt::Transcript;
use super::daemon::Plan;

pub struct Agent {
    pub daemon: Client,
    pub state: StateDir,
    pub workspace: PathBuf,
    pub number: u64,
    pub plan: Plan,
}

impl Agent {
    /// Works until the kills are over, and gives the jobs that were acknowledged.
    pub async fn work(self) -> anyhow::Result<Vec<JobId>> {
        let mut random = fastrand::Rng::with_seed(self.plan.seed << 8 | self.number);
        let mut jobs: Vec<JobId> = Vec::new();
        let mut parent = None;
        while Plan::kills_so_far(&self.state) < self.plan.kills {
            let mut task = Task::new(
                &self.workspace,
                format!("Task {} of client {}", jobs.len(), self.number),
            );
            if let Some(parent) = parent.take().filter(|_| random.bool()) {
                task = task.after(&parent);
            }
            let job = self.daemon.start(task).await?.job_id;
            jobs.push(job.clone());
            let cancels = random.u8(..4) == 0;
            if cancels {
                tokio::time::sleep(Duration::from_millis(random.u64(..300))).await;
                self.daemon.cancel(&job).await?;
            }
            match self.wait(&job).await? {
                JobStatus { state: State::Completed, .. } => parent = Some(job),
                JobStatus { state: State::Cancelled, .. } if cancels => {}
                status => bail!("a job went wrong: {status:?}"),
            }
        }
        Ok(jobs)
    }

    async fn wait(&self, job: &JobId) -> anyhow::Result<JobStatus> {
        loop {
            let status = self.daemon.status(Query::waiting(job, PATIENCE, None)).await?;
            if status.state.has_ended() {
                return Ok(status);
            }
            ensure!(
                status.attention.as_ref().is_some_and(|it| it.code == "send_unconfirmed"),
                "stuck: {status:?}"
            );
            // The person looks in the chat. Their answer may be lost in a kill, or overtaken by a report.
            if let Err(problem) =
                self.daemon.resolve(job, Transcript::of(&self.state).has(job)).await
            {
                ensure!(
                    ["daemon_lost", "nothing_to_resolve"].contains(&problem.code.as_str()),
                    problem
                );
            }
        }
    }
}
