//! Finding and starting the browser.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use probridge_config::Config;
use probridge_core::text::excerpt;
use probridge_devtools::{DevTools, Failure};
use probridge_sandbox::Host;
use probridge_sandbox::process::{Log, Marker, Mask, ProcessTree};

use crate::screenshot::loopback::RESOLVER_RULES;
use crate::screenshot::page::{Page, Stop};
use crate::screenshot::{LoopbackUrl, ScreenshotError, Shot, Viewport};

#[rustfmt::skip]
const ON_PATH: [&str; 8] = [
    "google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "microsoft-edge",
    "microsoft-edge-stable", "chrome", "msedge",
];
const MAC_APPS: [&str; 3] = ["Google Chrome", "Chromium", "Microsoft Edge"];
const WINDOWS_APPS: [&str; 3] = [
    r"Google\Chrome\Application\chrome.exe",
    r"Chromium\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
];
const FLAGS: [&str; 17] = [
    "--headless",
    "--disable-gpu",
    "--hide-scrollbars",
    "--mute-audio",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-extensions",
    "--disable-sync",
    "--disable-breakpad",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    // A proxy, or WebRTC's own sockets, would get past the resolver's rules.
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    // Development servers sign their own certificates.
    "--ignore-certificate-errors",
    // Otherwise the browser asks the user to unlock their keychain.
    "--use-mock-keychain",
    "--password-store=basic",
];

/// An installed Chrome, Chromium or Edge.
#[derive(Clone, Debug)]
pub struct Browser {
    program: PathBuf,
    variables: BTreeMap<String, OsString>,
}

impl Browser {
    /// The one that the config names, else the first that is installed.
    pub fn find(host: &Host, config: &Config) -> Result<Self, ScreenshotError> {
        let on_path = || ON_PATH.iter().find_map(|name| host.trusted_program(name, config));
        let program = (config.browser.clone())
            .or_else(|| usual_places(host).into_iter().find(|path| path.is_file()))
            .or_else(on_path)
            .ok_or(ScreenshotError::BrowserMissing)?;
        Ok(Self { program, variables: host.clean_variables() })
    }

    /// The browser's executable.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Loads a page and takes its picture, within `limit`. No process is left, whatever happens.
    pub fn capture(
        &self,
        url: &LoopbackUrl,
        viewport: Viewport,
        limit: Duration,
    ) -> Result<Shot, ScreenshotError> {
        let deadline = Instant::now() + limit;
        let failed = |detail: String| ScreenshotError::BrowserFailed {
            program: self.program.clone(),
            detail,
        };
        let scratch = tempfile::Builder::new().prefix("probridge-").tempdir();
        let scratch = scratch.map_err(|error| failed(error.to_string()))?;
        let log = Arc::new(Log::default());
        let (tree, tools, logging) =
            self.start(scratch.path(), log.clone()).map_err(|error| failed(error.to_string()))?;
        let mut page = Page::new(tools, deadline);
        let opened = page.open(viewport);
        let has_opened = opened.is_ok();
        let shot = opened.and_then(|()| page.capture(url));
        drop(tree);
        shot.map_err(|stop| match stop {
            Stop::Page(error) => error,
            Stop::Browser(Failure::TimedOut) if has_opened => {
                ScreenshotError::PageTimeout { seconds: limit.as_secs() }
            }
            Stop::Browser(Failure::TimedOut) => failed("it did not start in time".into()),
            Stop::Browser(Failure::Refused(reason)) => failed(reason),
            Stop::Browser(Failure::Gone) => {
                let _ = logging.join();
                failed(format!("it exited, saying \"{}\"", excerpt(&log.summary().text, 400)))
            }
        })
    }

    fn start(
        &self,
        scratch: &Path,
        log: Arc<Log>,
    ) -> io::Result<(ProcessTree, DevTools, JoinHandle<()>)> {
        let mut profile = OsString::from("--user-data-dir=");
        profile.push(scratch.join("profile"));
        let mut command = Command::new(&self.program);
        command.args(FLAGS).arg(profile).arg(format!("--host-resolver-rules={RESOLVER_RULES}"));
        // Chromium refuses to start its own sandbox as root.
        #[cfg(unix)]
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command
            .env_clear()
            .envs(&self.variables)
            .env("TMPDIR", scratch)
            .env("XDG_CONFIG_HOME", scratch);
        let (errors, writer) = io::pipe()?;
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(writer);
        let logging =
            std::thread::Builder::new().spawn(move || log.record(errors, &Mask::default()))?;
        let (tools, _until_started) = DevTools::over_pipes(&mut command)?;
        command.arg("about:blank");
        Ok((ProcessTree::spawn(command, Marker::random())?, tools, logging))
    }
}

/// Where installers put browsers that are not on PATH.
fn usual_places(host: &Host) -> Vec<PathBuf> {
    if cfg!(target_os = "macos") {
        let folders = [Some("/".into()), host.home()].into_iter().flatten();
        folders
            .flat_map(|top| {
                MAC_APPS.map(|app| top.join(format!("Applications/{app}.app/Contents/MacOS/{app}")))
            })
            .collect()
    } else if cfg!(windows) {
        let names = ["ProgramFiles", "ProgramFiles(x86)", "LocalAppData"];
        let folders = names.iter().filter_map(|name| host.path_variable(name));
        folders.flat_map(|folder| WINDOWS_APPS.map(|app| folder.join(app))).collect()
    } else {
        Vec::new()
    }
}
