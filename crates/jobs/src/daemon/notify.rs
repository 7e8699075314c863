//! Desktop notifications, for a job that needs a person or ends with no one waiting.

use std::process::Stdio;
use std::time::{Duration, Instant};

use probridge_config::ConfigFile;
use probridge_core::job::State;
use probridge_core::text::excerpt;
use tokio::process::Command;

use crate::{Bridge, JobEvent};

/// One cause, such as a usage limit, can hold many jobs at once, and is told once.
const SAME_CAUSE: Duration = Duration::from_secs(2);
const SHOW_LIMIT: Duration = Duration::from_secs(10);

pub(crate) async fn forward(bridge: Bridge) {
    let config = ConfigFile::new(bridge.state_dir());
    let Ok(mut events) = bridge.events().await else { return };
    let mut is_on = config.load().is_ok_and(|config| config.notifications);
    let mut last: Option<(String, Instant)> = None;
    while let Some(event) = events.recv().await {
        is_on = config.load().map_or(is_on, |config| config.notifications);
        let Some((title, body)) = wording(&event).filter(|_| is_on) else { continue };
        let is_repeat =
            last.as_ref().is_some_and(|(told, at)| *told == title && at.elapsed() < SAME_CAUSE);
        if is_repeat && !event.job.state.has_ended() {
            continue;
        }
        let mut command = command(&title, &body);
        let shown = command.stdin(Stdio::null()).stdout(Stdio::null()).kill_on_drop(true).status();
        match tokio::time::timeout(SHOW_LIMIT, shown).await {
            Ok(Ok(status)) if status.success() => {}
            failed => {
                log::warn!("no notification from {:?}: {failed:?}", command.as_std().get_program())
            }
        }
        last = Some((title, Instant::now()));
    }
}

fn wording(event: &JobEvent) -> Option<(String, String)> {
    let job = &event.job;
    match (&job.attention, job.state) {
        (Some(attention), _) => Some((
            format!("ProBridge needs you: {}", attention.code),
            excerpt(&attention.message, 300),
        )),
        (None, State::Completed | State::Blocked | State::Failed) if !event.awaited => Some((
            format!("ProBridge job {}", job.state),
            format!("{} ({})", job.summary, job.job_id),
        )),
        _ => None,
    }
}

/// The texts are only ever arguments or variables, never part of a script.
fn command(title: &str, body: &str) -> Command {
    if cfg!(target_os = "macos") {
        let mut command = Command::new("/usr/bin/osascript");
        let show = "display notification (item 2 of argv) with title (item 1 of argv)";
        command.args(["-e", "on run argv", "-e", show, "-e", "end run", "--", title, body]);
        command
    } else if cfg!(windows) {
        // A balloon needs no registered app id, and Windows shows it as a toast.
        let show = "Add-Type -AssemblyName System.Windows.Forms; $n = New-Object System.Windows.Forms.NotifyIcon; \
            $n.Icon = [System.Drawing.SystemIcons]::Information; $n.Visible = $true; \
            $n.ShowBalloonTip(5000, $env:TITLE, $env:BODY, 'Info'); Start-Sleep 5; $n.Dispose()";
        let mut command = Command::new("powershell");
        command
            .args(["-NoProfile", "-NonInteractive", "-Command", show])
            .env("TITLE", title)
            .env("BODY", body);
        command
    } else {
        // The body is markup, and `notify-send` reads backslash escapes in it.
        let body = body
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('\\', r"\\");
        let mut command = Command::new("notify-send");
        command.args(["--app-name=ProBridge", "--", title, &body]);
        // Some hosts strip this. With it, GLib finds the session's bus where systemd puts it.
        #[cfg(unix)]
        if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
            command.env(
                "XDG_RUNTIME_DIR",
                format!("/run/user/{}", rustix::process::getuid().as_raw()),
            );
        }
        command
    }
}
