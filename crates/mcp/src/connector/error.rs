use probridge_core::Problem;
use rmcp::service::ServerInitializeError;

/// Why the connector could not serve, or could not read a call.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum ServerError {
    #[error("The client did not open an MCP session: {0}. Start this command from an MCP client.")]
    HandshakeFailed(Box<ServerInitializeError>),
    #[error(
        "{0} can be reached from other machines. Listen on 127.0.0.1 or [::1], and use the tunnel."
    )]
    NotLoopback(std::net::SocketAddr),
    #[error("Cannot listen: {0}. Choose another port, or 0 for a free one.")]
    CannotListen(std::io::Error),
    #[error("Cannot use the secret in {}: {cause}. Delete the file to get a new one.", path.display())]
    SecretUnusable { path: std::path::PathBuf, cause: std::io::Error },
    #[error("A secret must be at least 32 visible ASCII characters. Use a longer, random one.")]
    SecretTooWeak,
    #[error("The arguments do not fit the tool: {0}. See its input schema.")]
    InvalidArguments(String),
    #[error("The arguments are over the limit of 48 MiB. Send less in one call.")]
    RequestTooLarge,
}

impl From<ServerError> for Problem {
    fn from(error: ServerError) -> Self {
        Self::of(&error)
    }
}
