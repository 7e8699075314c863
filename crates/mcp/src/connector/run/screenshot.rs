//! `screenshot`.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use probridge_core::Problem;
use probridge_core::text::excerpt;
use probridge_policy::Grant;
use probridge_screenshot::{Browser, LoopbackUrl, Viewport};
use serde_json::json;

use super::{Call, Effect, MAX_WAIT, Output, Tool, arguments, without_blanks};

const LOADING_LIMIT: Duration = Duration::from_secs(30);
const NOTE_CHARS: usize = 250;

/// A browser takes hundreds of megabytes, so calls take turns.
static TURN: Mutex<()> = Mutex::new(());

arguments! {
    struct Screenshot {
        url: String,
        /// Default 1280
        width: Option<u32>,
        /// Default 800
        height: Option<u32>,
    }
}

pub(super) fn tool() -> Tool {
    Tool::new(
        "screenshot",
        "Opens a localhost page in a fresh browser, and gives its picture, title, status and console errors.",
        Grant::Run,
        // Loading a page runs its code, and its server's.
        Effect::Runs,
        capture,
    )
}

fn capture(call: &Call, args: Screenshot) -> Result<Output, Problem> {
    let (url, viewport) = (LoopbackUrl::parse(&args.url)?, Viewport::new(args.width, args.height)?);
    let runner = &call.shared.runner;
    let browser = Browser::find(runner.host(), &*call.shared.gate.config()?)?;
    let asked = Instant::now();
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let shot = browser.capture(
        &url,
        viewport,
        LOADING_LIMIT.min(MAX_WAIT.saturating_sub(asked.elapsed())),
    );
    drop(turn);

    // The page may come from any preview, and show what that one can read.
    let runs = runner.runs();
    let masked = |text: &String| runs.iter().fold(text.clone(), |text, run| run.mask.apply(&text));
    let shot = shot
        .map_err(Problem::from)
        .map_err(|problem| Problem { message: masked(&problem.message), ..problem })?;
    let short = |text: &String| excerpt(&masked(text), NOTE_CHARS);
    let all_short = |texts: &[String]| texts.iter().map(short).collect::<Vec<_>>();
    let mut facts = without_blanks(json!({
        "url": short(&shot.url),
        "title": short(&shot.title),
        "status": shot.status,
        "blockedRequests": all_short(&shot.blocked),
    }));
    facts["consoleErrors"] = all_short(&shot.console_errors).into();
    Ok(Output::json(&facts)?.with_image(shot.image, shot.media_type))
}
