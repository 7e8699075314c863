//! `probridge connector`.

use std::net::{AddrParseError, SocketAddr};
use std::process::ExitCode;

use probridge_config::StateDir;
use probridge_mcp::connector::{Connector, SECRET_HEADER, Secret, bind_loopback};
use serde_json::json;

use crate::output::{Outcome, Output};

/// An address, where `localhost` and a bare port stand for 127.0.0.1.
pub fn address(text: &str) -> Result<SocketAddr, AddrParseError> {
    let port =
        text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text).parse::<u16>();
    port.map_or_else(|_| text.parse(), |port| Ok(([127, 0, 0, 1], port).into()))
}

pub async fn run(state: StateDir, http: Option<SocketAddr>, output: Output) -> Outcome {
    let stop = stop_signal();
    let daemon = crate::jobs::daemon()?;
    match http {
        None => Connector::with_daemon(state, daemon).serve_stdio(stop).await?,
        Some(address) => {
            let listener = bind_loopback(address).await?;
            let (secret, file) = Secret::stored(&state)?;
            let url = format!("http://{}/mcp", listener.local_addr().unwrap_or(address));
            let connector = Connector::with_daemon(state, daemon);
            output.data(&json!({ "url": url, "header": SECRET_HEADER, "secretFile": file }), || {
                format!("Serving {url}\nEach request needs the header {SECRET_HEADER}, with the secret in {}", file.display())
            })?;
            connector.serve_http(listener, secret, stop).await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Completes when the process is asked to end. The handlers are in place once this returns.
#[cfg(unix)]
pub fn stop_signal() -> impl Future<Output = ()> {
    use tokio::signal::unix::{SignalKind, signal};
    let kinds = [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()];
    let [mut term, mut interrupt, mut hangup] =
        kinds.map(|kind| signal(kind).expect("these signals can be caught"));
    async move {
        tokio::select! { _ = term.recv() => {}, _ = interrupt.recv() => {}, _ = hangup.recv() => {} }
    }
}

#[cfg(not(unix))]
pub async fn stop_signal() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
