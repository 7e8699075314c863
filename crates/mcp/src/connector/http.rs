//! Streamable HTTP at `/mcp`: on loopback only, stateless, and behind a secret header.

use std::convert::Infallible;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use probridge_config::StateDir;
use probridge_core::Problem;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::{Connector, ConnectorError, REQUEST_BYTES};
use crate::line::{MOST_VALUES, is_too_intricate};

/// The header that must hold the secret. It is not `Authorization`, which a tunnel may overwrite.
pub const SECRET_HEADER: &str = "X-ProBridge-Secret";
const IDLE_LIMIT: Duration = Duration::from_mins(5);

/// What a client must send in [`SECRET_HEADER`]. It keeps other users and programs on this machine out.
#[derive(Clone)]
pub struct Secret(Arc<str>);

impl Secret {
    /// 256 random bits.
    pub fn generate() -> Self {
        let mut bits = [0; 32];
        getrandom::fill(&mut bits).expect("the system gives random bytes");
        Self(probridge_policy::hex(&bits).into())
    }

    /// A secret that the caller chose.
    pub fn new(text: &str) -> Result<Self, Problem> {
        match text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_graphic()) {
            true => Ok(Self(text.into())),
            false => Err(ConnectorError::SecretTooWeak.into()),
        }
    }

    /// The secret in the state folder's `connector-secret`, made if it is missing, and that file.
    pub fn stored(state: &StateDir) -> Result<(Self, PathBuf), Problem> {
        state.create().map_err(|error| Problem::of(&error))?;
        let path = state.path().join("connector-secret");
        let load = || {
            let mut file =
                StateDir::private_file().read(true).append(true).create(true).open(&path)?;
            file.lock()?;
            let mut bytes = Vec::new();
            if io::Read::read_to_end(&mut file, &mut bytes)? == 0 {
                bytes.extend(Self::generate().expose().bytes());
                file.write_all(&bytes)?;
            }
            Ok(bytes)
        };
        let bytes =
            load().map_err(|cause| ConnectorError::SecretUnusable { path: path.clone(), cause })?;
        Ok((Self::new(probridge_core::text::decode(&bytes).trim())?, path))
    }

    /// The text to send.
    pub fn expose(&self) -> &str {
        &self.0
    }

    fn is_in(&self, request: &Request<Incoming>) -> bool {
        let sent = request.headers().get(SECRET_HEADER);
        sent.is_some_and(|sent| sent.as_bytes().ct_eq(self.0.as_bytes()).into())
    }
}

/// Listens on `address`, unless other machines could reach it.
pub async fn bind_loopback(address: SocketAddr) -> Result<TcpListener, Problem> {
    Ok(TcpListener::bind(loopback(address)?).await.map_err(ConnectorError::CannotListen)?)
}

fn loopback(address: SocketAddr) -> Result<SocketAddr, ConnectorError> {
    if address.ip().is_loopback() { Ok(address) } else { Err(ConnectorError::NotLoopback(address)) }
}

async fn within_limits(request: Request<Incoming>) -> Option<Request<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let body = Limited::new(body, REQUEST_BYTES).collect().await.ok()?.to_bytes();
    (!is_too_intricate(&body)).then(|| Request::from_parts(head, Full::new(body)))
}

impl Connector {
    /// Serves on a loopback listener until `stop` completes, then ends what calls left running.
    pub async fn serve_http(
        self,
        listener: TcpListener,
        secret: Secret,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Problem> {
        let address = loopback(listener.local_addr().map_err(ConnectorError::CannotListen)?)?;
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
                } else if !secret.is_in(&request) {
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
                                "Send at most {} MiB, and {MOST_VALUES} JSON values.",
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
        self.shared.shutdown().await;
        Ok(())
    }
}
