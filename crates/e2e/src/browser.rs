//! The Chromium that shows the page.

use std::ffi::OsString;
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use probridge_devtools::DevTools;
use serde_json::{Value, json};

use crate::eventually;

const NAMES: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

const FLAGS: [&str; 13] = [
    "--window-size=1200,760",
    "--window-position=0,0",
    "--no-first-run",
    "--no-default-browser-check",
    "--hide-crash-restore-bubble",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--password-store=basic",
    "--use-mock-keychain",
];

/// How the browser is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    /// As the desktop app, with its accessibility tree on.
    App,
    /// As the person's browser, with a debugging port that asks no one.
    Open,
    /// As the person's browser, with the box for remote debugging ticked, so that it asks.
    Asking,
    /// As the person's browser, with that box unticked.
    Off,
}

/// A running browser, which is killed when this is dropped.
pub struct Browser {
    process: Child,
    /// The suite's own connection, with which it plays the person.
    tools: Option<DevTools>,
}

impl Browser {
    /// Starts it with that user data folder and page, on that X display or else on our own.
    pub fn open(launch: Launch, profile: &Path, url: &str, display: Option<&str>) -> Self {
        let program = std::env::var_os("PROBRIDGE_E2E_BROWSER")
            .or_else(|| NAMES.iter().find_map(|name| which::which(name).ok()).map(Into::into))
            .expect("Chromium or Chrome is installed, or PROBRIDGE_E2E_BROWSER names it");
        let mut folder = OsString::from("--user-data-dir=");
        folder.push(profile);
        let is_ticked = launch == Launch::Asking;
        let settings = json!({ "devtools": { "remote_debugging": { "user-enabled": is_ticked } } });
        std::fs::write(profile.join("Local State"), settings.to_string()).unwrap();
        let port_file = profile.join("DevToolsActivePort");
        let _ = std::fs::remove_file(&port_file);

        let mut command = Command::new(program);
        command.args(FLAGS).arg(folder).stdout(Stdio::null()).stderr(Stdio::null());
        command.envs(display.map(|display| ("DISPLAY", display)));
        match launch {
            Launch::App => command
                .args(["--force-renderer-accessibility", &format!("--app={url}")])
                .env("ACCESSIBILITY_ENABLED", "1"),
            Launch::Open => command.args(["--remote-debugging-port=0", url]),
            Launch::Asking | Launch::Off => command.arg(url),
        };
        // Chromium refuses to start its sandbox as root.
        #[cfg(unix)]
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut browser =
            Self { process: command.spawn().expect("the browser starts"), tools: None };
        if matches!(launch, Launch::Open | Launch::Asking) {
            let (port, path) = eventually("the browser's port", || {
                let text = std::fs::read_to_string(&port_file).ok()?;
                let (port, path) = text.split_once('\n')?;
                Some((port.parse::<u16>().ok()?, path.to_owned()))
            });
            let connect = || TcpStream::connect(("127.0.0.1", port)).unwrap();
            browser.tools = (launch == Launch::Open)
                .then(|| DevTools::over_socket(connect(), &path, |_| false).unwrap());
        }
        browser
    }

    /// Answers the dialog that asks about remote debugging, as a person at that X display would.
    pub fn answer_dialog(allow: bool, display: Option<&str>) {
        let mut xdotool = Command::new("xdotool");
        xdotool.envs(display.map(|display| ("DISPLAY", display)));
        // It opens with Cancel focused, and Allow after it.
        xdotool.args(["mousemove", "600", "200", "key", "--delay", "200"]);
        let status = xdotool.args(allow.then_some("Tab")).arg("Return").status();
        assert!(status.expect("xdotool; .ci/setup/window.sh installs it").success());
    }

    pub(crate) fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Gives null if the browser refuses, as for a tab that has just closed.
    fn call(&mut self, session: Option<&str>, method: &str, params: Value) -> Value {
        let tools = self.tools.as_mut().expect("a browser that asks no one");
        let id = tools.send(session, method, params).unwrap();
        // A tab that closes gives no answer at all.
        let deadline = Instant::now() + Duration::from_secs(if session.is_some() { 5 } else { 60 });
        let mut answers = std::iter::from_fn(|| tools.receive(deadline).ok());
        answers.find(|answer| answer["id"] == id).unwrap_or_default()["result"].take()
    }

    /// What DevTools says of each tab: the person's own, or else ChatGPT's.
    pub(crate) fn tabs(&mut self, persons: bool) -> Vec<Value> {
        let targets = self.call(None, "Target.getTargets", json!({}));
        let is_wanted = |target: &&Value| {
            target["type"] == "page"
                && target["url"].as_str().unwrap().contains("other-site") == persons
        };
        targets["targetInfos"].as_array().unwrap().iter().filter(is_wanted).cloned().collect()
    }

    pub(crate) fn close_tabs(&mut self) {
        for tab in self.tabs(false) {
            self.call(None, "Target.closeTarget", json!({ "targetId": tab["targetId"] }));
            let is_open = |open: &Value| open["targetId"] == tab["targetId"];
            eventually("the tab to close", || {
                (!self.tabs(false).iter().any(is_open)).then_some(())
            });
        }
    }

    pub(crate) fn reload_tabs(&mut self) {
        for tab in self.tabs(false) {
            let params = json!({ "targetId": tab["targetId"], "flatten": true });
            let attached = self.call(None, "Target.attachToTarget", params);
            if let Some(session) = attached["sessionId"].as_str() {
                self.call(Some(session), "Page.reload", json!({}));
                self.call(None, "Target.detachFromTarget", json!({ "sessionId": session }));
            }
        }
    }
}

impl Drop for Browser {
    /// Its helper processes follow it by themselves.
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
