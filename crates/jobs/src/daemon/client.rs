use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use jsonrpsee::core::ClientError;
use jsonrpsee::core::client::{Client as Rpc, ClientBuilder, ClientT};
use jsonrpsee::core::params::ArrayParams;
use jsonrpsee::core::traits::ToRpcParams;
use probridge_config::StateDir;
use probridge_core::Problem;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::daemon::error::CallError;
use crate::daemon::hello::PROTOCOL;
use crate::daemon::{DaemonError, Hello, Launcher, endpoint, wire};
use crate::request::until_ended;
use crate::{Error, JobRef, JobStatus, Query};

/// Above the longest that a rehearsal, an inspection or a stop waits on the driver.
const DRIVER_LIMIT: Duration = Duration::from_mins(7);
/// For a call that never waits on the driver, beyond any wait that it asks for.
const ANSWER_LIMIT: Duration = Duration::from_secs(20);
/// How long to keep trying while daemons die, stop or start.
const RECONNECT_LIMIT: Duration = Duration::from_secs(20);
const RECONNECT_PAUSE: Duration = Duration::from_millis(10);
/// A long wait is made of short ones, so that the daemon soon forgets a caller who gave up.
const WAIT_SLICE: Duration = Duration::from_secs(20);
const MAX_CALLS_AT_ONCE: usize = 4096;

/// Whether a call may be made again when its answer was lost.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Repeat {
    Safe,
    Never,
}

#[derive(Clone)]
struct Connection {
    rpc: Arc<Rpc>,
    hello: Hello,
}

/// Reaches a state folder's daemon. It connects at the first call, and again when the daemon restarts.
pub struct Client {
    state: StateDir,
    launcher: Option<Launcher>,
    connection: Mutex<Option<Connection>>,
}

impl Client {
    /// A client that starts the daemon with `launcher` when none is running.
    pub fn new(state: StateDir, launcher: Launcher) -> Self {
        Self { launcher: Some(launcher), ..Self::without_starting(state) }
    }

    /// A client that fails with `daemon_not_running` when none is.
    pub fn without_starting(state: StateDir) -> Self {
        Self { state, launcher: None, connection: Mutex::new(None) }
    }

    /// See [`Bridge::wait`](crate::Bridge::wait). It outlasts a daemon's restart.
    pub async fn wait(&self, job: impl Into<JobRef>) -> Result<JobStatus, Problem> {
        until_ended(job.into(), |query| self.status(query)).await
    }

    /// See [`Bridge::status`](crate::Bridge::status). A wait outlasts a daemon's restart.
    pub async fn status(&self, query: impl Into<Query>) -> Result<JobStatus, Problem> {
        let query: Query = query.into();
        let began = Instant::now();
        let mut answered = began;
        loop {
            let left = query.wait.saturating_sub(began.elapsed());
            let slice = Query { wait: left.min(WAIT_SLICE), ..query.clone() };
            let asked = Instant::now();
            match self.attempt::<JobStatus>("status", &(&slice,), Repeat::Safe, slice.wait).await {
                Ok(status)
                    if left <= WAIT_SLICE
                        || asked.elapsed() < WAIT_SLICE / 2
                        || status.is_news(query.seen.as_ref()) =>
                {
                    return Ok(status);
                }
                Ok(_) => answered = Instant::now(),
                Err(CallError::Transient(_))
                    if answered.elapsed() < WAIT_SLICE + RECONNECT_LIMIT =>
                {
                    sleep(RECONNECT_PAUSE).await
                }
                Err(CallError::Transient(problem) | CallError::Permanent(problem)) => {
                    return Err(problem);
                }
            }
        }
    }

    /// What the daemon says of itself, if one is running. This starts none.
    pub async fn running(&self) -> Result<Option<Hello>, Problem> {
        Ok(with_retries(|| self.dial()).await?.map(|connection| connection.hello))
    }

    /// Stops the daemon once any send in progress is over, and gives what it was. Jobs are kept.
    pub async fn stop(&self) -> Result<Option<Hello>, Problem> {
        let Some(connection) = with_retries(|| self.dial()).await? else {
            return Ok(None);
        };
        stop(&connection).await?;
        Ok(Some(connection.hello))
    }

    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        arguments: impl Serialize + Sync,
        repeat: Repeat,
    ) -> Result<T, Problem> {
        let wait =
            if ["rehearse", "inspect"].contains(&method) { DRIVER_LIMIT } else { WAIT_SLICE };
        with_retries(|| self.attempt(method, &arguments, repeat, wait)).await
    }

    async fn attempt<T: DeserializeOwned>(
        &self,
        method: &str,
        arguments: &(impl Serialize + Sync),
        repeat: Repeat,
        wait: Duration,
    ) -> Result<T, CallError> {
        let Connection { rpc, hello } = self.connection().await?;
        if hello.protocol != PROTOCOL {
            let version = hello.build.version.to_string();
            return Err(CallError::Permanent(
                DaemonError::DaemonIncompatible { version, pid: hello.pid }.into(),
            ));
        }
        let answer = timeout(wait + ANSWER_LIMIT, rpc.request(method, Params(arguments))).await;
        answer.unwrap_or(Err(ClientError::RequestTimeout)).map_err(|error| match error {
            ClientError::Call(refusal) => match refusal
                .data()
                .and_then(|data| serde_json::from_str::<Problem>(data.get()).ok())
            {
                // The bridge had closed, so the call was not carried out.
                Some(problem) if Error::ShutDown.is_kind_of(&problem) => {
                    CallError::Transient(problem)
                }
                Some(problem) => CallError::Permanent(problem),
                None => CallError::Permanent(lost(ClientError::Call(refusal))),
            },
            _ if repeat == Repeat::Safe && !rpc.is_connected() => CallError::Transient(lost(error)),
            _ => CallError::Permanent(lost(error)),
        })
    }

    async fn connection(&self) -> Result<Connection, CallError> {
        let mut current = self.connection.lock().await;
        if let Some(connection) =
            current.as_ref().filter(|connection| connection.rpc.is_connected())
        {
            return Ok(connection.clone());
        }
        let connection = match (self.dial().await?, &self.launcher) {
            (Some(found), Some(launcher)) if launcher.replaces(&found.hello) => {
                self.launch(launcher).await?
            }
            (Some(found), _) => found,
            (None, Some(launcher)) => self.launch(launcher).await?,
            (None, None) => return Err(CallError::Permanent(self.not_running())),
        };
        Ok(current.insert(connection).clone())
    }

    /// Clients take turns here, so that of twenty only the first starts a daemon.
    async fn launch(&self, launcher: &Launcher) -> Result<Connection, CallError> {
        let _lock =
            crate::daemon::launch::lock_start(&self.state).await.map_err(CallError::Permanent)?;
        match self.dial().await? {
            Some(found) if launcher.replaces(&found.hello) => {
                stop(&found).await.map_err(CallError::Permanent)?
            }
            Some(found) => return Ok(found),
            None => {}
        }
        launcher.launch(&self.state).await?;
        self.dial().await?.ok_or_else(|| CallError::Transient(self.not_running()))
    }

    /// `None` when nothing listens.
    async fn dial(&self) -> Result<Option<Connection>, CallError> {
        let stream = match endpoint::connect(self.state.path()).await {
            Ok(stream) => stream,
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
            {
                return Ok(None);
            }
            Err(cause) => {
                let is_transient = matches!(
                    cause.kind(),
                    ErrorKind::WouldBlock | ErrorKind::ConnectionReset | ErrorKind::NotConnected
                );
                let path = self.state.path().into();
                let problem =
                    DaemonError::DaemonUnreachable { action: "reach the daemon", path, cause }
                        .into();
                return Err(if is_transient {
                    CallError::Transient(problem)
                } else {
                    CallError::Permanent(problem)
                });
            }
        };
        let (outbound, inbound) = wire::split(stream, wire::ANSWER_BYTES);
        let rpc = ClientBuilder::new()
            .request_timeout(DRIVER_LIMIT)
            .max_concurrent_requests(MAX_CALLS_AT_ONCE)
            .build_with_tokio(outbound, inbound);
        let hello = timeout(ANSWER_LIMIT, rpc.request("hello", ArrayParams::new()))
            .await
            .unwrap_or(Err(ClientError::RequestTimeout));
        let hello = hello.map_err(|error| CallError::Transient(lost(error)))?;
        Ok(Some(Connection { rpc: Arc::new(rpc), hello }))
    }

    fn not_running(&self) -> Problem {
        DaemonError::DaemonNotRunning { path: self.state.path().into() }.into()
    }
}

/// All of a call's arguments travel as its one parameter. `ArrayParams` would parse them again.
struct Params<T>(T);

impl<T: Serialize> ToRpcParams for Params<T> {
    fn to_rpc_params(self) -> Result<Option<Box<RawValue>>, serde_json::Error> {
        to_raw_value(&(self.0,)).map(Some)
    }
}

fn lost(cause: ClientError) -> Problem {
    DaemonError::DaemonLost(cause.into()).into()
}

async fn with_retries<T, F: Future<Output = Result<T, CallError>>>(
    mut attempt: impl FnMut() -> F,
) -> Result<T, Problem> {
    let began = Instant::now();
    loop {
        match attempt().await {
            Ok(done) => return Ok(done),
            Err(CallError::Transient(_)) if began.elapsed() < RECONNECT_LIMIT => {
                sleep(RECONNECT_PAUSE + began.elapsed() / 10).await
            }
            Err(CallError::Transient(problem) | CallError::Permanent(problem)) => {
                return Err(problem);
            }
        }
    }
}

async fn stop(connection: &Connection) -> Result<(), Problem> {
    let _: Result<(), _> = connection.rpc.request("stop", ArrayParams::new()).await;
    let closed = timeout(DRIVER_LIMIT, connection.rpc.on_disconnect()).await;
    closed.map(drop).map_err(|_| lost(ClientError::RequestTimeout))
}
