//! `screenshot`.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use probridge_core::Problem;
use probridge_core::text::excerpt;
use probridge_workspace::policy::Grant;

use super::scripts::MAX_WAIT;
use crate::Call;
use crate::screenshot::{Browser, LoopbackUrl, Viewport};
use crate::tool::tools;

const LOAD_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_NOTE_CHARS: usize = 250;

/// A browser takes hundreds of megabytes, so only one runs at a time.
static BROWSER_LOCK: Mutex<()> = Mutex::new(());

tools! {
    // Loading a page runs its code, and its server's.
    #[tool("screenshot", Some(Grant::Run), Runs, logs())]
    Screenshot {
        pub url: String,
        /// Default 1280
        pub width: Option<u32>,
        /// Default 800
        pub height: Option<u32>,
    } -> Picture = capture;
}

/// A picture of a page, with exposed secrets masked in its text fields.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Picture {
    /// The image's media type and data.
    #[serde(skip)]
    pub image: (&'static str, Vec<u8>),
    /// The page's URL, after redirects.
    pub url: String,
    /// The page's title.
    pub title: String,
    /// The page's HTTP status.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u64>,
    /// Console errors, uncaught exceptions and failed requests.
    pub console_errors: Vec<String>,
    /// The URLs on other hosts that the page asked for, and did not get.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked_requests: Vec<String>,
}

fn capture(call: &Call, args: Screenshot) -> Result<Picture, Problem> {
    let (url, viewport) = (LoopbackUrl::parse(&args.url)?, Viewport::new(args.width, args.height)?);
    let runner = &call.shared.runner;
    let browser = Browser::find(runner.host(), &*call.shared.gate.config()?)?;
    let (asked, lock) = (Instant::now(), BROWSER_LOCK.lock());
    let timeout = LOAD_TIMEOUT.min(MAX_WAIT.saturating_sub(asked.elapsed()));
    let shot = browser.capture(&url, viewport, timeout).map_err(Problem::from);
    drop(lock);

    // The page may come from any preview, and show what that one can read.
    let runs = runner.runs();
    let masked = |text: &String| runs.iter().fold(text.clone(), |text, run| run.mask.apply(&text));
    let shot = shot.map_err(|problem| Problem { message: masked(&problem.message), ..problem })?;
    let short = |text: &String| excerpt(&masked(text), MAX_NOTE_CHARS);
    Ok(Picture {
        url: short(&shot.url),
        title: short(&shot.title),
        status: shot.status,
        console_errors: shot.console_errors.iter().map(short).collect(),
        blocked_requests: shot.blocked.iter().map(short).collect(),
        image: (shot.media_type, shot.image),
    })
}
