//! The job tools.

use probridge_core::control::{Invalid, Status};
use probridge_core::job::State;
use probridge_core::text::excerpt;
use probridge_core::{JobId, Problem, limits};
use probridge_workspace::FileError;
use probridge_workspace::budget::{Budget, CONTENT_BYTES, position};
use serde::Serialize;

use crate::Call;
use crate::error::CallError;
use crate::tool::tools;

tools! {
    #[tool("get_job", None, Reads, logs(job_id))]
    GetJob { pub job_id: Option<String>, pub cursor: Option<String> } -> JobPage = get_job;

    #[tool("report_job", None, Adds, logs(job_id))]
    ReportJob {
        pub job_id: String,
        /// `blocked` ends with a question; `working` is a note on progress
        #[schemars(extend("enum" = ["completed", "blocked", "failed", "working"]))]
        pub status: String,
        /// Your full answer, in Markdown
        pub report: String,
    } -> Reported = report_job;
}

/// One page of a job's task.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobPage {
    /// The job's id.
    pub job_id: JobId,
    /// On the first page: how to work and report.
    pub instructions: Option<String>,
    /// This page of the task and its attached files.
    pub task: String,
    /// Where the next page starts.
    pub next_cursor: Option<String>,
}

/// A job whose report was stored.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reported {
    /// Its id.
    pub job_id: JobId,
    /// Its state now.
    pub state: State,
}

fn parse_id(text: &str) -> Result<JobId, Problem> {
    text.parse().map_err(|error| Problem::of(&error))
}

fn get_job(call: &Call, args: GetJob) -> Result<JobPage, Problem> {
    // A cursor names its job, since the oldest that waits may be another by the next page.
    let (named, start) = match args.cursor.as_deref().map(|cursor| cursor.split_once(':')) {
        Some(Some((job, offset))) => (Some(job), position(Some(offset))?),
        Some(None) => return Err(FileError::InvalidCursor.into()),
        None => (args.job_id.as_deref(), 0),
    };
    let job = call.jobs()?.assignment(named.map(parse_id).transpose()?)?;
    let rest = job.task.get(start..).ok_or(FileError::InvalidCursor)?;
    let mut budget = Budget::new(CONTENT_BYTES);
    let instructions = (start == 0).then(|| budget.take(&job.instructions).into());
    let task = budget.take(rest);
    let next_cursor =
        (task.len() < rest.len()).then(|| format!("{}:{}", job.job_id, start + task.len()));
    Ok(JobPage { job_id: job.job_id, instructions, task: task.into(), next_cursor })
}

fn report_job(call: &Call, args: ReportJob) -> Result<Reported, Problem> {
    let status = args.status.trim().parse().ok().filter(|status| *status != Status::Pending);
    let unknown = || CallError::InvalidReport(Invalid::UnknownStatus(excerpt(&args.status, 40)));
    let status = status.ok_or_else(unknown)?;
    if args.report.len() > limits::CONTROL_FILE_BYTES {
        return Err(CallError::InvalidReport(Invalid::TooLarge).into());
    }
    let job_id = parse_id(&args.job_id)?;
    Ok(Reported { state: call.jobs()?.report(&job_id, status, args.report)?, job_id })
}
