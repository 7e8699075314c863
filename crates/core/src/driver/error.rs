/// Why a driver could not do what was asked. The variant decides the queue's [`Remedy`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum DriverError {
    #[error(
        "ProBridge cannot drive the ChatGPT app on {platform}. In config.toml, set \
         `driver = \"browser\"` to send through your browser, or `driver = \"manual\"` to paste \
         each message yourself. To write a driver, see docs/drivers.md."
    )]
    UnsupportedPlatform { platform: String },
    #[error(
        "The {driver} driver does not see the ChatGPT window. Set another `driver` in config.toml."
    )]
    NoWindow { driver: String },
    #[error(
        "This build has no {driver} driver. Install with `--features {driver}` on a system that has it, or set another `driver` in config.toml."
    )]
    DriverNotBuilt { driver: String },

    #[error("Someone is using the ChatGPT app. The job goes on once they pause.")]
    PersonActive,
    #[error("ChatGPT is still replying in that chat. The follow-up goes once it has finished.")]
    ReplyInProgress,
    #[error("ProBridge is shutting down. The job goes on when it next starts.")]
    Interrupted,
    #[error(
        "The message is already in a chat, so it is not sent again. Its model was not read back: \
         check that in the app."
    )]
    AlreadySent { title: Option<String> },
    #[error(
        "The message left the composer while someone could have sent it, so it is not filled in \
         again. Look for it in the app, and answer with `probridge resolve`."
    )]
    MaybeSent,

    #[error("ProBridge is not allowed to control the ChatGPT app. {fix}")]
    PermissionMissing { fix: String },
    #[error(
        "The ChatGPT desktop app could not be found or started ({detail}). Install it and open it."
    )]
    AppMissing { detail: String },
    #[error(
        "No browser allows remote debugging ({detail}). In Chrome, Chromium, Edge or Brave, open \
         chrome://inspect/#remote-debugging and tick the box. The job then goes on by itself."
    )]
    BrowserOff { detail: String },
    #[error(
        "The browser of {profile} is closed. Open it, and the job goes on by itself. If it is open, \
         tick the box at chrome://inspect/#remote-debugging."
    )]
    BrowserClosed { profile: String },
    #[error(
        "Your browser is asking whether to allow remote debugging. That is ProBridge. Press Allow, \
         and the job goes on by itself."
    )]
    BrowserConsentNeeded,
    #[error(
        "The browser refused the connection. ProBridge asks again, each time after a longer wait: \
         press Allow then, and the job goes on. To send by hand, set `driver = \"manual\"` in config.toml."
    )]
    BrowserRefused,
    #[error(
        "ChatGPT wants to check that you are human. Answer it in the tab that ProBridge opened, \
         and the job goes on by itself."
    )]
    Challenge,
    #[error(
        "ChatGPT says \"{notice}\", so nothing more is sent. Check your account, and run \
         `probridge resume` when you want the queue to go on."
    )]
    SuspiciousActivity { notice: String },
    #[error(
        "ChatGPT is signed out. Sign in, in the app or the browser, and the job goes on by itself."
    )]
    SignedOut,
    #[error("The screen is locked. Unlock it, and the job goes on by itself.")]
    ScreenLocked,
    #[error(
        "The ChatGPT window is off screen or on another desktop. Show it, and the job goes on by itself."
    )]
    WindowHidden,
    #[error("The ChatGPT composer holds a draft. Send or clear it, and the job goes on by itself.")]
    DraftPresent,
    #[error(
        "ChatGPT is asking for an approval. Answer it in ChatGPT, and the job goes on by itself."
    )]
    ApprovalNeeded,
    #[error("ChatGPT shows a usage limit (\"{notice}\"). The queue waits until it lifts.")]
    UsageLimit { notice: String },
    #[error(
        "The window profile {path} cannot be used: {detail}. Fix or remove it, and the job goes on by itself."
    )]
    InvalidProfile { path: String, detail: String },

    #[error(
        "ChatGPT does not offer \"{wanted}\" (it offers: {}). Check the job's `model` and \
         `effort`, or those in config.toml, and your plan.",
        offered.join(", ")
    )]
    ModelUnavailable { wanted: String, offered: Vec<String> },
    #[error("The app does not offer {surface}. Set `surface = \"auto\"` in config.toml.")]
    SurfaceUnavailable { surface: String },
    #[error(
        "The {driver} driver cannot upload files, which this job needs. With `driver = \"browser\"` \
         or `driver = \"manual\"` in config.toml, a job can have them."
    )]
    CannotUpload { driver: String },
    #[error(
        "No chat was found that ends with the earlier job's message. It may have been deleted, or \
         someone has written in it since."
    )]
    ChatNotFound,
    #[error("ChatGPT says that the message is too long. Shorten the prompt or attach fewer files.")]
    MessageTooLong,

    #[error(
        "Looked for {sought} in the ChatGPT window and saw {seen}. If the app has changed, run \
         `probridge inspect` and see docs/window.md."
    )]
    UnknownLayout { sought: String, seen: String },
    #[error(
        "The {what} should be \"{wanted}\" but reads back as \"{read}\". Run `probridge doctor --ui`."
    )]
    NotVerified { what: String, wanted: String, read: String },
    #[error("ChatGPT shows an error (\"{notice}\"). Check the app, then retry.")]
    AppError { notice: String },
    #[error(
        "ChatGPT did not {action}: {detail}. Check that it is open, then run `probridge doctor --ui`."
    )]
    AppUnresponsive { action: String, detail: String },
}

/// What the queue does about a [`DriverError`] that kept a message from being sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Tries again shortly, and tells no one.
    Wait,
    /// Raises the error as the job's attention, and keeps trying for as long as it takes.
    AskPerson,
    /// Tries three times in all, then does as for [`Self::OfferPaste`].
    Retry,
    /// Raises the error as the job's attention, and lets a person take the message with
    /// `probridge next`. Until they do, it keeps trying at long intervals.
    OfferPaste,
    /// Fails the job.
    GiveUp,
}

impl DriverError {
    /// The codes of the errors that keep a sent job from being watched until a person acts.
    pub(crate) const WATCH_BLOCKERS: [&str; 6] = [
        "signed_out",
        "challenge",
        "browser_off",
        "browser_closed",
        "browser_consent_needed",
        "browser_refused",
    ];

    /// What the queue does about this error.
    pub fn remedy(&self) -> Remedy {
        match self {
            Self::PersonActive
            | Self::ReplyInProgress
            | Self::Interrupted
            | Self::AlreadySent { .. }
            | Self::MaybeSent => Remedy::Wait,
            Self::PermissionMissing { .. }
            | Self::AppMissing { .. }
            | Self::BrowserOff { .. }
            | Self::BrowserClosed { .. }
            | Self::BrowserConsentNeeded
            | Self::BrowserRefused
            | Self::Challenge
            | Self::SuspiciousActivity { .. }
            | Self::SignedOut
            | Self::ScreenLocked
            | Self::WindowHidden
            | Self::DraftPresent
            | Self::ApprovalNeeded
            | Self::UsageLimit { .. }
            | Self::InvalidProfile { .. } => Remedy::AskPerson,
            Self::UnknownLayout { .. }
            | Self::NotVerified { .. }
            | Self::AppError { .. }
            | Self::AppUnresponsive { .. } => Remedy::Retry,
            Self::ModelUnavailable { .. }
            | Self::SurfaceUnavailable { .. }
            | Self::CannotUpload { .. }
            | Self::ChatNotFound => Remedy::OfferPaste,
            Self::UnsupportedPlatform { .. }
            | Self::NoWindow { .. }
            | Self::DriverNotBuilt { .. }
            | Self::MessageTooLong => Remedy::GiveUp,
        }
    }
}
