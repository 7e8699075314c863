//! Progress notifications while a status call waits. They cost no model request, and some hosts
//! restart their timeout on each one.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;

/// Well under 60 s, the shortest timeout of any host.
const INTERVAL: Duration = Duration::from_secs(10);

/// Runs `wait`, and reports the seconds waited if the request has a progress token.
pub(super) async fn report_while<T>(
    context: &RequestContext<RoleServer>,
    wait: impl Future<Output = T>,
) -> T {
    let Some(token) = context.meta.get_progress_token() else { return wait.await };
    let report = async {
        let mut seconds = 0;
        loop {
            tokio::time::sleep(INTERVAL).await;
            seconds += INTERVAL.as_secs();
            let progress =
                ProgressNotificationParam::new(token.clone(), seconds as f64).with_message(
                    format!("Waiting for ChatGPT ({}:{:02})", seconds / 60, seconds % 60),
                );
            // If the host has gone, the transport closes and ends the wait.
            let _ = context.peer.notify_progress(progress).await;
        }
    };
    tokio::select! {
        biased;
        outcome = wait => outcome,
        never = report => never,
    }
}
