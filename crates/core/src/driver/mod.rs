//! The boundary between the job queue and the ChatGPT window.
//!
//! # The life of a job, as a driver sees it
//!
//! 1. [`prepare`](UiDriver::prepare) gets everything ready short of sending. It may be called
//!    many times for one job, so it must never send.
//! 2. The queue records its intent to send on disk.
//! 3. [`send`](UiDriver::send) presses Send, once, and says whether the message landed.
//! 4. If it could not tell, or the process died, [`find_sent`](UiDriver::find_sent) looks for the
//!    message. Where that fails too, a person is asked. The queue never sends again on a guess.
//! 5. [`release`](UiDriver::release) hands the window back to the person.
//! 6. [`observe`](UiDriver::observe) is polled while the job runs. The report itself arrives in
//!    the control file, not through the driver.
//!
//! The queue makes one call at a time, holds a per-user lock so that no other process drives the
//! window meanwhile, and calls nothing between `prepare` and its `send`. It drops a call that
//! takes over three minutes, which it can do only at an `await`: put blocking work on a thread of
//! your own. It survives a call that panics. It makes no calls while no job is open.
//!
//! # What a driver must never do
//!
//! Answer an approval dialog, work around a usage limit, read login data, overwrite the person's
//! draft, or fall back to another model or to the Work or Codex mode.

mod error;
mod types;
mod unavailable;

use async_trait::async_trait;

pub use error::{DriverError, Remedy};
pub use types::{
    ChatRef, Delivery, Observation, OfferedModel, Outgoing, Rehearsal, Reply, SendOutcome, Stopped,
    Verified, Watch,
};
pub use unavailable::Unavailable;

/// Gets messages into ChatGPT. See the [module docs](self) for the order of calls.
///
/// A driver needs `name`, `prepare` and `send`. The other methods default to "I cannot see that",
/// which is safe: the queue then asks a person, or waits for the control file.
#[async_trait]
pub trait UiDriver: Send + Sync {
    /// A short, stable name, such as `macos`. A job's chat is only ever looked for by the driver
    /// of the name that sent it.
    fn name(&self) -> &str;

    /// Whether this driver can work on this system at all. An error refuses new jobs. It is called
    /// for each new job, at any time, so it must be instant and must not touch the app.
    fn available(&self) -> Result<(), DriverError> {
        Ok(())
    }

    /// Who sends the message. With [`Delivery::ByHand`] the queue offers it to a person, and
    /// calls neither `prepare` nor `send`.
    fn delivery(&self) -> Delivery {
        Delivery::Window
    }

    /// Whether it attaches [`Outgoing::uploads`] to a message. If so, a job may have images and
    /// PDFs, and a task of any allowed size needs no connector.
    fn can_upload(&self) -> bool {
        false
    }

    /// Opens a new chat, or the chat of [`Outgoing::parent`]; selects the model and effort; fills
    /// the composer; and reads all of that back. Returns the model and effort as read, which
    /// for [`LATEST`](crate::model::LATEST) is the name of the model that it stood for.
    ///
    /// The composer may hold this job's or another job's message from an attempt that was cut
    /// short. That is ours to replace; any other text, an edit of ours included, is
    /// [`DriverError::DraftPresent`]. If the person has sent it, answer
    /// [`DriverError::AlreadySent`]: the job then counts as sent, with no verified model. If that
    /// cannot be known, answer [`DriverError::MaybeSent`], and the person is asked.
    async fn prepare(&self, outgoing: &Outgoing) -> Result<Verified, DriverError>;

    /// Presses Send once for the message just prepared, then looks for it in the transcript.
    ///
    /// Check first that what `prepare` verified still holds. Answer
    /// [`SendOutcome::NotLanded`] only when that is certain, since the queue will try again. If the
    /// person got there first, answer [`SendOutcome::Unknown`] with [`DriverError::AlreadySent`].
    async fn send(&self, outgoing: &Outgoing) -> SendOutcome;

    /// Looks for the message of [`ChatRef::job`] after a send with an unknown outcome, and gives
    /// its chat. `None` means "not found", not "not sent". For a follow-up, `chat` carries the
    /// title of the parent's chat.
    async fn find_sent(&self, _chat: &ChatRef) -> Result<Option<ChatRef>, DriverError> {
        Ok(None)
    }

    /// Says how the reply to a sent job stands. Unless [`Watch::revisit`] is set, this must not
    /// change what the person sees: a chat that is not showing is [`Reply::Hidden`].
    async fn observe(&self, _watch: &Watch) -> Result<Observation, DriverError> {
        Ok(Observation::default())
    }

    /// Presses Stop, only in a chat whose last user turn is the message of [`ChatRef::job`].
    async fn stop(&self, _chat: &ChatRef) -> Result<Stopped, DriverError> {
        Ok(Stopped::Unreachable)
    }

    /// Hands the window back: removes a message that was prepared and certainly not sent, and
    /// restores the person's focus, mode and thread. Follows each attempt to send, however it
    /// ended, and each `find_sent`, `stop`, `rehearse` and revisiting `observe`.
    async fn release(&self) {}

    /// Goes through each step of `prepare`, sends nothing, and says how far it got.
    async fn rehearse(&self, outgoing: &Outgoing) -> Rehearsal {
        match self.prepare(outgoing).await {
            Ok(_) => Rehearsal::passed(["prepare the message"]),
            Err(error) => Rehearsal::default().failed_at("prepare the message", &error),
        }
    }

    /// The app's accessibility tree with the user's own text removed, for a bug report.
    async fn inspect(&self) -> Result<serde_json::Value, DriverError> {
        Err(DriverError::NoWindow { driver: self.name().into() })
    }
}
