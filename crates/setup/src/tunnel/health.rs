//! Queries to the client's health server, on loopback.

use std::path::Path;
use std::time::Duration;

use probridge_core::text::excerpt;
use url::Url;

/// `/readyz` says only that the client reaches the connector. This gauge says that OpenAI answers.
const LAST_POLL_GAUGE: &str = "commands_poll_last_successful_timestamp_seconds";

/// A poll waits 30 s for work, so a healthy client finishes several in this time.
const MAX_POLL_AGE_SECONDS: f64 = 120.0;

pub struct Health(Url);

impl Health {
    /// The server named in the client's URL file, once the client has written it.
    pub fn from_file(path: &Path) -> Option<Self> {
        let url = Url::parse(std::fs::read_to_string(path).ok()?.trim()).ok()?;
        matches!(url.host_str(), Some("127.0.0.1" | "localhost")).then_some(Self(url))
    }

    /// Succeeds if the client is ready, and otherwise gives its reason.
    pub async fn readiness(&self) -> Result<(), String> {
        match self.get("/readyz").await? {
            // The client answers 200 even when the connector rejects its secret.
            (200, body) if !body.contains("requires auth") => Ok(()),
            (_, body) => Err(excerpt(&body, 200)),
        }
    }

    pub async fn has_polled_recently(&self) -> bool {
        let now = jiff::Timestamp::now().as_second() as f64;
        let polled = self.get("/metrics").await.ok().and_then(|(_, metrics)| last_poll(&metrics));
        polled.is_some_and(|at| now - at < MAX_POLL_AGE_SECONDS)
    }

    async fn get(&self, path: &str) -> Result<(u16, String), String> {
        let mut url = self.0.clone();
        url.set_path(path);
        let request = move || -> Result<_, ureq::Error> {
            let config = ureq::Agent::config_builder()
                .proxy(None)
                .max_redirects(0)
                .http_status_as_error(false)
                .timeout_global(Some(Duration::from_secs(5)));
            let mut response = config.build().new_agent().get(url.as_str()).call()?;
            Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
        };
        let answer =
            tokio::task::spawn_blocking(request).await.map_err(|error| error.to_string())?;
        answer.map_err(|error| format!("its health server does not answer ({error})"))
    }
}

fn last_poll(metrics: &str) -> Option<f64> {
    let is_gauge = |line: &&str| line.split([' ', '{']).next() == Some(LAST_POLL_GAUGE);
    metrics.lines().find(is_gauge)?.split_whitespace().last()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_gauge_is_found_among_any_other_lines(
            noise in proptest::collection::vec(any::<u8>(), 0..60),
            labels in r#"(\{scope="[a-z 0-9]{0,8}"\})?"#,
            at in 0.0..4e9_f64,
        ) {
            let noise = String::from_utf8_lossy(&noise);
            let others = format!("{noise}\n# HELP {LAST_POLL_GAUGE} 1\n{LAST_POLL_GAUGE}_total 2\n");
            prop_assert_eq!(last_poll(&others), None);
            let metrics = format!("{others}{LAST_POLL_GAUGE}{labels} {at:e}\n{noise}");
            prop_assert_eq!(last_poll(&metrics), Some(at));
        }
    }
}
