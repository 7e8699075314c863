//! The daemon's queue as the connector's job client.

use probridge_connector::{Assignment, JobClient, JobId, JobState, Problem, ReportStatus};
use probridge_jobs::daemon::ConnectorClient;
use tokio::runtime::Handle;

pub(super) struct DaemonJobs {
    pub daemon: ConnectorClient,
    pub runtime: Handle,
}

impl JobClient for DaemonJobs {
    fn credit_call(&self, job: &JobId) -> Result<String, Problem> {
        Ok(self.runtime.block_on(self.daemon.credit_call(job.clone()))?.to_string())
    }

    fn assignment(&self, job: Option<JobId>) -> Result<Assignment, Problem> {
        let job = self.runtime.block_on(self.daemon.assignment(job))?;
        Ok(Assignment { job_id: job.job_id, instructions: job.instructions, task: job.task })
    }

    fn report(&self, job: &JobId, status: ReportStatus, text: String) -> Result<JobState, Problem> {
        Ok(self.runtime.block_on(self.daemon.report(job.clone(), status, text))?.state)
    }
}
