use std::io::ErrorKind;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use jsonrpsee::core::client::TransportSenderT;
use jsonrpsee::types::error::INVALID_REQUEST_CODE;
use jsonrpsee::{Methods, RpcModule};
use probridge_core::files;
use probridge_core::text::excerpt;
use serde_json::json;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::Bridge;
use crate::daemon::endpoint::{Listener, Stream};
use crate::daemon::hello::PROTOCOL;
use crate::daemon::{Build, DaemonError, Hello, calls, notify, wire};

/// Between checks that the state folder is still there. A daemon that no one can reach exits.
const REACHABLE_CHECK: Duration = Duration::from_secs(3);
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

/// A daemon that is listening. `probridge mcp` and the job commands use it once it runs.
pub struct Server {
    bridge: Bridge,
    listener: Listener,
    hello: Hello,
}

impl Server {
    /// Listens in the bridge's state folder. Call it inside a Tokio runtime.
    pub fn bind(bridge: Bridge) -> Result<Self, DaemonError> {
        let state = bridge.state_dir().path();
        // Only for a person whose daemon has hung, so a full disk need not keep it from starting.
        let pid = format!("{}\n", std::process::id());
        let _ = files::write_atomically(&state.join("daemon.pid"), pid.as_bytes(), |_| Ok(()));
        let listener = Listener::bind(state).map_err(|cause| DaemonError::DaemonUnreachable {
            action: "listen",
            path: state.into(),
            cause,
        })?;
        let build = Build::of(std::env::current_exe().ok().as_deref());
        let hello =
            Hello { pid: std::process::id(), build, protocol: PROTOCOL, replaceable: false };
        Ok(Self { bridge, listener, hello })
    }

    /// Lets a newer `probridge` stop this daemon and run its own.
    pub fn replaceable(mut self) -> Self {
        self.hello.replaceable = true;
        self
    }

    /// Shows desktop notifications, unless `config.toml` turns them off.
    pub fn with_notifications(self) -> Self {
        tokio::spawn(notify::forward(self.bridge.clone()));
        self
    }

    /// Serves until `until` completes or a client asks it to stop, then shuts the bridge down.
    pub async fn run(self, until: impl Future<Output = ()>) {
        let Self { bridge, listener, hello } = self;
        let stop = CancellationToken::new();
        let methods = methods(bridge.clone(), hello, stop.clone());
        let mut connections = JoinSet::new();
        let mut checks = tokio::time::interval(REACHABLE_CHECK);
        let mut until = std::pin::pin!(until);
        loop {
            tokio::select! {
                () = &mut until => break,
                () = stop.cancelled() => break,
                () = bridge.closed() => break,
                _ = checks.tick() => if !listener.is_reachable() { break },
                Some(_) = connections.join_next() => {}
                accepted = listener.accept() => match accepted {
                    Ok(stream) => drop(connections.spawn(serve_connection(stream, methods.clone()))),
                    Err(cause) => {
                        log::warn!("refused a connection: {cause}");
                        tokio::time::sleep(AFTER_FAILED_ACCEPT).await;
                    }
                },
            }
        }
        // The socket goes while the lock is still ours, so that it cannot be a successor's.
        drop(listener);
        let _ = std::fs::remove_file(bridge.state_dir().path().join("daemon.pid"));
        // Connections close last, which tells whoever asked us to stop that the folder is free.
        bridge.shutdown().await;
        connections.shutdown().await;
    }
}

fn methods(bridge: Bridge, hello: Hello, stop: CancellationToken) -> Methods {
    let mut module = RpcModule::new(bridge);
    calls::register(&mut module);
    let hello = serde_json::to_value(hello).expect("a hello is plain data");
    module.register_method("hello", move |_, _, _| hello.clone()).expect("the name is free");
    module.register_method("stop", move |_, _, _| stop.cancel()).expect("the name is free");
    module.into()
}

/// Calls run side by side, since one may be a long wait. They are dropped when the client goes,
/// or sends what is not a call. That has no id to answer to, so the client is told why and cut off.
async fn serve_connection(stream: Stream, methods: Methods) {
    let (mut outbound, mut inbound) = wire::split(stream, wire::REQUEST_BYTES);
    let mut calls = FuturesUnordered::new();
    let answer = async |line: String| methods.raw_json_request(&line, 1).await;
    let cause = loop {
        tokio::select! {
            line = inbound.next() => match line {
                Ok(line) => calls.push(answer(line)),
                Err(cause) if cause.kind() == ErrorKind::InvalidData => break cause.to_string(),
                Err(_) => return,
            },
            Some(answered) = calls.next() => match answered {
                Ok((response, _)) => if outbound.send(Box::<str>::from(response).into()).await.is_err() {
                    return;
                },
                Err(cause) => break excerpt(&cause.to_string(), 200),
            },
        }
    };
    let error = json!({ "code": INVALID_REQUEST_CODE, "message": cause });
    let _ =
        outbound.send(json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string()).await;
}
