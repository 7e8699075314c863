//! The secret that admits a client over HTTP.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use hyper::HeaderMap;
use probridge_config::StateDir;
use probridge_core::Problem;
use subtle::ConstantTimeEq;

use super::ServerError;

/// The header that must hold the secret. It is not `Authorization`, which a tunnel may overwrite.
pub const SECRET_HEADER: &str = "X-ProBridge-Secret";

/// What a client must send in [`SECRET_HEADER`]. It keeps other users and programs on this machine out.
#[derive(Clone)]
pub struct Secret(Arc<str>);

impl Secret {
    /// 256 random bits.
    pub fn generate() -> Self {
        let mut bits = [0; 32];
        getrandom::fill(&mut bits).expect("the system gives random bytes");
        Self(hex::encode(bits).into())
    }

    /// A secret that the caller chose.
    pub fn new(text: &str) -> Result<Self, Problem> {
        match text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_graphic()) {
            true => Ok(Self(text.into())),
            false => Err(ServerError::SecretTooWeak.into()),
        }
    }

    /// The secret in the state folder's `connector-secret`, made if it is missing, and that file.
    pub fn stored(state: &StateDir) -> Result<(Self, PathBuf), Problem> {
        state.create().map_err(|error| Problem::of(&error))?;
        let path = state.path().join("connector-secret");
        let load = || {
            let mut file = probridge_core::files::lock(&path)?;
            let mut bytes = Vec::new();
            if io::Read::read_to_end(&mut file, &mut bytes)? == 0 {
                bytes.extend(Self::generate().expose().bytes());
                file.write_all(&bytes)?;
            }
            Ok(bytes)
        };
        let bytes =
            load().map_err(|cause| ServerError::SecretUnusable { path: path.clone(), cause })?;
        Ok((Self::new(probridge_core::text::decode(&bytes).trim())?, path))
    }

    /// The text to send.
    pub fn expose(&self) -> &str {
        &self.0
    }

    pub(super) fn is_in(&self, headers: &HeaderMap) -> bool {
        let sent = headers.get(SECRET_HEADER);
        sent.is_some_and(|sent| sent.as_bytes().ct_eq(self.0.as_bytes()).into())
    }
}
