//! Streamable HTTP at `/mcp`: on loopback only, stateless, and behind a secret header.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use probridge_core::Problem;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::{Connector, REQUEST_BYTES, SECRET_HEADER, Secret, ServerError};
use crate::message::{MAX_VALUES, has_too_many_values};

const IDLE_LIMIT: Duration = Duration::from_mins(5);

/// Listens on `address`, unless other machines could reach it.
pub async fn bind_loopback(address: SocketAddr) -> Result<TcpListener, Problem> {
    Ok(TcpListener::bind(loopback(address)?).await.map_err(ServerError::CannotListen)?)
}

fn loopback(address: SocketAddr) -> Result<SocketAddr, ServerError> {
    if address.ip().is_loopback() { Ok(address) } else { Err(ServerError::NotLoopback(address)) }
}

async fn within_limits(request: Request<Incoming>) -> Option<Request<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, REQUEST_BYTES).collect().await.ok()?.to_bytes();
    (!has_too_many_values(&body)).then(|| Request::from_parts(head, Full::new(body)))
}

impl Connector {
    /// Serves on a loopback listener until `stop` completes, then ends what calls left running.
    pub async fn serve_http(
        self,
        listener: TcpListener,
        secret: Secret,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Problem> {
        let address = loopback(listener.local_addr().map_err(ServerError::CannotListen)?)?;
        let own = [address.to_string(), format!("localhost:{}", address.port())];
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(REQUEST_BYTES)
            .with_allowed_hosts([address.ip().to_string(), "localhost".into()])
            .with_allowed_origins(own.map(|host| format!("http://{host}")));
        let connector = self.clone();
        let sessions = Arc::new(NeverSessionManager::default());
        let mcp = StreamableHttpService::new(move || Ok(connector.clone()), sessions, config);
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let (mcp, secret) = (mcp.clone(), secret.clone());
            async move {
                // A tunnel probes for OAuth metadata with no secret, and must learn that there is none.
                let (status, text) = if request.uri().path() != "/mcp" {
                    (StatusCode::NOT_FOUND, "Not found. MCP is served at /mcp.".into())
                } else if !secret.is_in(request.headers()) {
                    (
                        StatusCode::UNAUTHORIZED,
                        format!("Send the connector's secret in {SECRET_HEADER}."),
                    )
                } else {
                    match within_limits(request).await {
                        Some(request) => return Ok::<_, Infallible>(mcp.handle(request).await),
                        None => (
                            StatusCode::PAYLOAD_TOO_LARGE,
                            format!(
                                "Send at most {} MiB, and {MAX_VALUES} JSON values.",
                                REQUEST_BYTES >> 20
                            ),
                        ),
                    }
                };
                let mut refusal = Response::new(Full::new(Bytes::from(text)).boxed());
                *refusal.status_mut() = status;
                Ok(refusal)
            }
        });

        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(IDLE_LIMIT);
        let mut connections = JoinSet::new();
        let mut stop = std::pin::pin!(stop);
        loop {
            tokio::select! {
                () = &mut stop => break,
                Some(_) = connections.join_next() => {}
                accepted = listener.accept() => match accepted {
                    Ok((stream, _)) => {
                        let _ = stream.set_nodelay(true);
                        connections.spawn(http.serve_connection(TokioIo::new(stream), service.clone()));
                    }
                    // Out of descriptors, most likely, until some connection closes.
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                },
            }
        }
        drop(listener);
        connections.shutdown().await;
        self.shutdown().await;
        Ok(())
    }
}
