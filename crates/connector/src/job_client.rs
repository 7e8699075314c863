use probridge_core::control::Status;
use probridge_core::job::State;
use probridge_core::{JobId, Problem};

/// A job queue, as the connector uses it. The methods may block.
pub trait JobClient: Send + Sync {
    /// Notes that a call was made for a job, and returns its workspace's absolute path.
    /// Fails if the job is unknown or has ended.
    fn credit_call(&self, job: &JobId) -> Result<String, Problem>;

    /// A job's task. With no id, that of the oldest job that waits to be taken.
    fn assignment(&self, job: Option<JobId>) -> Result<Assignment, Problem>;

    /// Stores a report, and returns the job's new state.
    fn report(&self, job: &JobId, status: Status, report: String) -> Result<State, Problem>;
}

/// What a model needs to do a job.
#[derive(Clone, Debug)]
pub struct Assignment {
    /// The job's id.
    pub job_id: JobId,
    /// How to work and report.
    pub instructions: String,
    /// The task and its attached files.
    pub task: String,
}
