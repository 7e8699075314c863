//! Loading one page, and noting what happens in it.

use std::time::{Duration, Instant};

use base64::Engine;
use probridge_core::text::excerpt;
use probridge_devtools::{DevTools, Failure, answer_of};
use serde_json::{Value, json};

use crate::screenshot::{LoopbackUrl, ScreenshotError};

/// How long a loaded page gets to finish its requests. Some never do.
const SETTLING: Duration = Duration::from_secs(3);
/// A PNG whose base64 is longer is taken again as a JPEG.
const MAX_PNG_CHARS: usize = 2 << 20;
/// The base64 of 5 MiB, the most that a result holds. A longer JPEG is taken again, coarser.
const MAX_JPEG_CHARS: usize = (5 << 20) / 3 * 4;
const MAX_NOTES: usize = 20;
/// Generous, so that a caller can mask a secret before it shortens a note.
const MAX_NOTE_CHARS: usize = 20_000;

/// The size of the window, in CSS pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Viewport {
    width: u32,
    height: u32,
}

impl Viewport {
    /// A size that a browser can draw. A side that is not given is that of 1280 by 800.
    pub fn new(width: Option<u32>, height: Option<u32>) -> Result<Self, ScreenshotError> {
        let (width, height) = (width.unwrap_or(1280), height.unwrap_or(800));
        match [width, height].iter().all(|side| (200..=4096).contains(side)) {
            true => Ok(Self { width, height }),
            false => Err(ScreenshotError::InvalidViewport { width, height }),
        }
    }
}

/// A picture of a page, and what a person would see in the browser's tools.
#[derive(Clone, Debug, Default)]
pub struct Shot {
    /// The image file.
    pub image: Vec<u8>,
    /// `image/png`, or `image/jpeg` for a picture that would be too large.
    pub media_type: &'static str,
    /// The page's URL, after redirects.
    pub url: String,
    /// The page's title.
    pub title: String,
    /// The HTTP status of the page itself.
    pub status: Option<u64>,
    /// The first 20 different console errors, uncaught exceptions and failed requests.
    pub console_errors: Vec<String>,
    /// The first 20 URLs on other hosts that the page asked for, and did not get.
    pub blocked: Vec<String>,
}

/// Why loading did not go on.
pub(crate) enum Stop {
    Page(ScreenshotError),
    Browser(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Browser(failure)
    }
}

pub(crate) struct Page {
    tools: DevTools,
    /// The page's session, once there is one.
    session: Option<String>,
    deadline: Instant,
    /// The id of the top frame, which is that of its target.
    frame: Value,
    shot: Shot,
    loaded_at: Option<Instant>,
    is_idle: bool,
}

impl Page {
    pub(crate) fn new(tools: DevTools, deadline: Instant) -> Self {
        Self {
            tools,
            session: None,
            deadline,
            frame: Value::Null,
            shot: Shot::default(),
            loaded_at: None,
            is_idle: false,
        }
    }

    /// Opens an empty tab, and asks to hear of all that it does.
    pub(crate) fn open(&mut self, Viewport { width, height }: Viewport) -> Result<(), Stop> {
        self.call("Browser.setDownloadBehavior", json!({ "behavior": "deny" }))?;
        self.frame =
            self.call("Target.createTarget", json!({ "url": "about:blank" }))?["targetId"].take();
        let attached =
            self.call("Target.attachToTarget", json!({ "targetId": self.frame, "flatten": true }))?;
        self.session = attached["sessionId"].as_str().map(String::from);
        for domain in ["Page", "Runtime", "Log", "Network", "Inspector"] {
            self.call(&format!("{domain}.enable"), json!({}))?;
        }
        self.call("Page.setLifecycleEventsEnabled", json!({ "enabled": true }))?;
        // Each document, and each of its redirects, waits for our word.
        self.call("Fetch.enable", json!({ "patterns": [{ "resourceType": "Document" }] }))?;
        let metrics =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", metrics).map(drop)
    }

    pub(crate) fn capture(&mut self, url: &LoopbackUrl) -> Result<Shot, Stop> {
        let navigated = self.call("Page.navigate", json!({ "url": url.as_str() }))?;
        // An error status with no body is still the server's answer, and worth reporting.
        if let Some(reason) =
            navigated["errorText"].as_str().filter(|reason| !reason.contains("RESPONSE_CODE"))
        {
            return Err(Stop::Page(ScreenshotError::PageUnreachable { reason: reason.into() }));
        }
        while !(self.is_idle && self.loaded_at.is_some()) {
            let settled = self.loaded_at.map(|at| at + SETTLING).filter(|at| *at < self.deadline);
            match self.tools.receive(settled.unwrap_or(self.deadline)) {
                Err(Failure::TimedOut) if settled.is_some() => break,
                message => self.note(&message?)?,
            }
        }
        let title = self.call("Runtime.evaluate", json!({ "expression": "document.title" }))?;
        self.shot.title = text(&title["result"]["value"]).chars().take(MAX_NOTE_CHARS).collect();
        let mut picture = (self.call("Page.captureScreenshot", json!({}))?, "image/png");
        for (most_chars, quality) in
            [(MAX_PNG_CHARS, 60), (MAX_JPEG_CHARS, 15), (MAX_JPEG_CHARS, 1)]
        {
            if text(&picture.0["data"]).len() > most_chars {
                let smaller = json!({ "format": "jpeg", "quality": quality });
                picture = (self.call("Page.captureScreenshot", smaller)?, "image/jpeg");
            }
        }
        let image = base64::engine::general_purpose::STANDARD.decode(text(&picture.0["data"]));
        self.shot.image = image.map_err(|error| Failure::Refused(error.to_string()))?;
        self.shot.media_type = picture.1;
        Ok(std::mem::take(&mut self.shot))
    }

    fn call(&mut self, method: &str, params: Value) -> Result<Value, Stop> {
        let id = self.send(method, params)?;
        loop {
            let message = self.tools.receive(self.deadline)?;
            if message["id"] == id {
                return Ok(answer_of(method, message)?);
            }
            self.note(&message)?;
        }
    }

    fn send(&mut self, method: &str, params: Value) -> Result<u64, Failure> {
        self.tools.send(self.session.as_deref(), method, params)
    }

    fn note(&mut self, event: &Value) -> Result<(), Stop> {
        let params = &event["params"];
        let is_top = params["frameId"] == self.frame;
        match text(&event["method"]) {
            "Fetch.requestPaused" => self.judge_document(params, is_top)?,
            "Page.javascriptDialogOpening" => {
                self.send("Page.handleJavaScriptDialog", json!({ "accept": false }))?;
            }
            // The empty tab has a life cycle too, before any document is asked for.
            "Page.lifecycleEvent" if is_top && !self.shot.url.is_empty() => {
                match text(&params["name"]) {
                    "init" => (self.loaded_at, self.is_idle) = (None, false),
                    "load" => self.loaded_at = Some(Instant::now()),
                    "networkIdle" => self.is_idle = true,
                    _ => {}
                }
            }
            "Network.responseReceived" if is_top && params["type"] == "Document" => {
                self.shot.status = params["response"]["status"].as_u64();
            }
            "Network.requestWillBeSent" if is_elsewhere(text(&params["request"]["url"])) => {
                add(&mut self.shot.blocked, text(&params["request"]["url"]));
            }
            "Runtime.consoleAPICalled" if matches!(text(&params["type"]), "error" | "assert") => {
                let arguments = params["args"].as_array().into_iter().flatten();
                add(
                    &mut self.shot.console_errors,
                    &arguments.map(describe).collect::<Vec<_>>().join(" "),
                );
            }
            "Runtime.exceptionThrown" => {
                let details = &params["exceptionDetails"];
                let thrown =
                    format!("{} {}", text(&details["text"]), describe(&details["exception"]));
                add(&mut self.shot.console_errors, &thrown);
            }
            "Log.entryAdded" if params["entry"]["level"] == "error" => {
                let (what, url) = (text(&params["entry"]["text"]), text(&params["entry"]["url"]));
                // The browser asks for the icon by itself.
                if !is_elsewhere(url) && !url.ends_with("/favicon.ico") {
                    add(&mut self.shot.console_errors, &format!("{what} {url}"));
                }
            }
            "Inspector.targetCrashed" => {
                return Err(Stop::Page(ScreenshotError::PageUnreachable {
                    reason: "its tab crashed".into(),
                }));
            }
            _ => {}
        }
        Ok(())
    }

    fn judge_document(&mut self, paused: &Value, is_top: bool) -> Result<(), Stop> {
        let (id, url) = (&paused["requestId"], text(&paused["request"]["url"]));
        if LoopbackUrl::parse(url).is_ok() {
            if is_top {
                (self.shot.url, self.loaded_at, self.is_idle) = (url.into(), None, false);
            }
            self.send("Fetch.continueRequest", json!({ "requestId": id }))?;
        } else if is_top {
            return Err(Stop::Page(ScreenshotError::RedirectNotLoopback { to: excerpt(url, 200) }));
        } else {
            self.send(
                "Fetch.failRequest",
                json!({ "requestId": id, "errorReason": "BlockedByClient" }),
            )?;
        }
        Ok(())
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_elsewhere(url: &str) -> bool {
    url.starts_with("http") && LoopbackUrl::parse(url).is_err()
}

/// A JavaScript value as the console would show it.
fn describe(value: &Value) -> String {
    let properties =
        value["preview"]["properties"].as_array().filter(|_| value["subtype"] != "error");
    match (&value["value"], properties) {
        (Value::String(string), _) => string.clone(),
        (Value::Null, Some(properties)) => {
            let pairs = properties
                .iter()
                .map(|one| format!("{}: {}", text(&one["name"]), text(&one["value"])));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
        (Value::Null, None) => value["description"].as_str().unwrap_or(text(&value["type"])).into(),
        (other, _) => other.to_string(),
    }
}

fn add(notes: &mut Vec<String>, note: &str) {
    let note: String = note.trim().chars().take(MAX_NOTE_CHARS).collect();
    if notes.len() < MAX_NOTES && !notes.contains(&note) {
        notes.push(note);
    }
}
