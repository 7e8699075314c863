//! The [`Bridge`] methods that a daemon serves. Each is listed once, for both ends.

use jsonrpsee::RpcModule;
use jsonrpsee::types::{ErrorObject, ErrorObjectOwned};
use probridge_core::control::Status;
use probridge_core::driver::Rehearsal;
use probridge_core::{JobId, Problem, WorkspaceRoot};
use probridge_engine::{
    Assignment, Bridge, DriverStatus, Handover, JobList, JobRef, JobStatus, Listing, Preview,
    Query, Task,
};

use crate::client::{Client, Repeat};

/// The JSON-RPC error code whose data is a [`Problem`].
const REFUSED: i32 = 1;

fn refusal(error: probridge_engine::Error) -> ErrorObjectOwned {
    ErrorObject::owned(REFUSED, "refused", Some(Problem::from(error)))
}

macro_rules! calls {
    ($($repeat:ident: $(#[$attribute:meta])* $visibility:vis fn $client:ident = $method:ident($($argument:ident: $type:ty),*) -> $reply:ty;)*) => {
        pub(crate) fn register(module: &mut RpcModule<Bridge>) {
            $(module
                .register_async_method(stringify!($method), |params, bridge, _| async move {
                    let (($($argument,)*),): (($($type,)*),) = params.parse()?;
                    bridge.$method($($argument),*).await.map_err(refusal)
                })
                .expect("each method is listed once");)*
        }

        impl Client {
            $(#[doc = concat!("See [`Bridge::", stringify!($method), "`].")]
            $(#[$attribute])*
            $visibility async fn $client(&self, $($argument: $type),*) -> Result<$reply, Problem> {
                self.call(stringify!($method), ($($argument,)*), Repeat::$repeat).await
            })*
        }
    };
}

calls! {
    Safe: pub(crate) fn start_checked = start(task: Task) -> JobStatus;
    Safe: #[expect(dead_code, reason = "`Client::status` cuts a wait into slices")] fn status_once = status(query: Query) -> JobStatus;
    Safe: pub(crate) fn preview_checked = preview(task: Task) -> Preview;
    Safe: pub fn list = list(listing: Listing) -> JobList;
    Safe: pub fn cancel = cancel(job: JobRef) -> JobStatus;
    Never: pub fn retry = retry(job: JobRef) -> JobStatus;
    Never: pub fn resolve = resolve(job: JobRef, sent: bool) -> JobStatus;
    Safe: pub fn resume = resume() -> ();
    Never: pub fn hand_over = hand_over(job: Option<JobId>) -> Handover;
    Safe: pub(crate) fn reply_checked = reply(job: JobRef, answer: String) -> JobStatus;
    Safe: pub fn credit_call = credit_call(job: JobId) -> WorkspaceRoot;
    Safe: pub fn assignment = assignment(job: Option<JobId>) -> Assignment;
    Safe: pub(crate) fn report_checked = report(job: JobId, status: Status, report: String) -> JobStatus;
    Safe: pub fn driver_status = driver_status() -> DriverStatus;
    Safe: pub fn check_workspace = check_workspace(path: std::path::PathBuf) -> WorkspaceRoot;
    Never: pub fn rehearse = rehearse() -> Rehearsal;
    Safe: pub fn inspect = inspect() -> serde_json::Value;
}
