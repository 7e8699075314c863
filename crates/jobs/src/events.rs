use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::Stream;
use tokio::sync::mpsc;

use crate::JobStatus;

/// A job was accepted, or its state or attention changed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobEvent {
    /// The job as it then stood, without its report.
    pub job: JobStatus,
    /// Whether a status call was waiting on the job.
    pub awaited: bool,
}

/// Every [`JobEvent`] from the moment of subscribing, in order. It ends when the bridge shuts down.
/// Unread events are held, so drop it once you stop reading.
#[derive(Debug)]
pub struct JobEvents(pub(crate) mpsc::UnboundedReceiver<JobEvent>);

impl JobEvents {
    /// The next event.
    pub async fn recv(&mut self) -> Option<JobEvent> {
        self.0.recv().await
    }
}

impl Stream for JobEvents {
    type Item = JobEvent;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<JobEvent>> {
        self.0.poll_recv(context)
    }
}
