//! The [`Bridge`] methods that a daemon serves. Each is listed once, for both ends.

use std::path::PathBuf;

use jsonrpsee::RpcModule;
use jsonrpsee::types::ErrorObject;
use probridge_core::control::{Invalid, Status};
use probridge_core::driver::Rehearsal;
use probridge_core::{JobId, Problem, WorkspaceRoot, limits};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::client::{Client, Repeat};
use crate::{
    Assignment, Bridge, DriverStatus, Error, Handover, JobList, JobRef, JobStatus, ListQuery,
    Preview, Query, Task,
};

/// The JSON-RPC error code whose data is a [`Problem`].
const REFUSED: i32 = 1;

/// Each line has whether the call may be repeated, its signature, and any check that the client
/// makes first. An argument in brackets is taken as `impl Into`.
macro_rules! calls {
    ($($repeat:ident $method:ident$([$job:ident: $job_type:ty])?($($argument:ident: $type:ty),*) -> $reply:ty $(, $check:expr)?;)*) => {
        fn register_bridge_calls(module: &mut RpcModule<Bridge>) {
            $(serve(module, stringify!($method), |bridge, ($($job,)? $($argument,)*): ($($job_type,)? $($type,)*)| async move {
                bridge.$method($($job,)? $($argument),*).await
            });)*
        }

        impl Client {
            $(#[doc = concat!("See [`Bridge::", stringify!($method), "`].")]
            pub async fn $method(&self, $($job: impl Into<$job_type>,)? $($argument: $type),*) -> Result<$reply, Problem> {
                $($check?;)?
                self.call(stringify!($method), ($($job.into(),)? $($argument,)*), Repeat::$repeat).await
            })*
        }
    };
}

calls! {
    Safe start(task: Task) -> JobStatus, task.check();
    Safe preview(task: Task) -> Preview, task.check();
    Safe list(query: ListQuery) -> JobList;
    Safe cancel[job: JobRef]() -> JobStatus;
    Never retry[job: JobRef]() -> JobStatus;
    Never resolve[job: JobRef](sent: bool) -> JobStatus;
    Safe resume() -> ();
    Never hand_over(job: Option<JobId>) -> Handover;
    Safe reply[job: JobRef](answer: String) -> JobStatus, check_size(&answer, Error::ReplyTooLarge);
    Safe driver_status() -> DriverStatus;
    Safe check_workspace(path: PathBuf) -> WorkspaceRoot;
    Never rehearse() -> Rehearsal;
    Safe inspect() -> serde_json::Value;
}

/// The calls that only the built-in connector makes, on ChatGPT's behalf.
pub struct ConnectorClient(pub Client);

impl ConnectorClient {
    /// Notes that ChatGPT used a job's id, which proves the send, and gives the workspace that the
    /// id stands for. An ended job's id is refused.
    pub async fn credit_call(&self, job: JobId) -> Result<WorkspaceRoot, Problem> {
        self.0.call("credit_call", (job,), Repeat::Safe).await
    }

    /// A job's task. With no id it is the oldest that waits for a paste, follow-ups aside, and that
    /// job goes on waiting until its id is used.
    pub async fn assignment(&self, job: Option<JobId>) -> Result<Assignment, Problem> {
        self.0.call("assignment", (job,), Repeat::Safe).await
    }

    /// Takes a report as the control file would give it, and writes that file.
    pub async fn report(
        &self,
        job: JobId,
        status: Status,
        text: String,
    ) -> Result<JobStatus, Problem> {
        check_size(&text, Error::InvalidReport(Invalid::TooLarge))?;
        self.0.call("report", (job, status, text), Repeat::Safe).await
    }
}

pub(super) fn register(module: &mut RpcModule<Bridge>) {
    register_bridge_calls(module);
    serve(module, "status", |bridge, (query,): (Query,)| async move { bridge.status(query).await });
    serve(module, "credit_call", |bridge, (job,): (JobId,)| async move {
        bridge.scheduler.call(move |scheduler| scheduler.credit_call(&job)).await
    });
    serve(module, "assignment", |bridge, (job,): (Option<JobId>,)| async move {
        bridge.scheduler.call(move |scheduler| scheduler.assignment(job)).await
    });
    serve(module, "report", |bridge, (job, status, text): (JobId, Status, String)| async move {
        bridge.scheduler.call(move |scheduler| scheduler.report(&job, status, &text)).await
    });
}

fn serve<A, T, F>(module: &mut RpcModule<Bridge>, name: &'static str, call: fn(Bridge, A) -> F)
where
    A: DeserializeOwned + Send + 'static,
    T: Serialize + Clone + 'static,
    F: Future<Output = Result<T, Error>> + Send + 'static,
{
    let registered = module.register_async_method(name, move |params, bridge, _| async move {
        let (arguments,): (A,) = params.parse()?;
        let answer = call(Bridge::clone(&bridge), arguments).await;
        answer.map_err(|error| ErrorObject::owned(REFUSED, "refused", Some(Problem::from(error))))
    });
    registered.expect("each method is listed once");
}

/// The daemon disconnects at a line that is far too long, which would look like a crash.
fn check_size(report: &str, too_large: Error) -> Result<(), Error> {
    if report.len() > limits::CONTROL_FILE_BYTES { Err(too_large) } else { Ok(()) }
}
