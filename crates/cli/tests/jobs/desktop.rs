//! The terminal, the clipboard and notifications, on Linux.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use probridge_testkit::{Scratch, eventually};

use crate::{BINARY, ask, paste, scratch};

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = Command::new("sh").args(["-c", &format!("kill {}", self.0.id())]).status();
        let _ = self.0.wait();
    }
}

fn on_a_terminal(scratch: &Scratch, arguments: &str) -> Command {
    let mut command = Command::new("script");
    command.args(["-qec", &format!("stty cols 120; exec \"$BINARY\" {arguments}"), "/dev/null"]);
    scratch.enclose(
        command
            .env("BINARY", BINARY)
            .env("TERM", "xterm")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped()),
    );
    command
}

#[test]
#[ignore = "needs Xvfb, xclip and script; run by cargo xtask e2e"]
fn on_a_terminal_next_copies_the_message_and_reply_takes_the_clipboard() {
    let mut screen = Running(
        Command::new("Xvfb")
            .args(["-displayfd", "1", "-nolisten", "tcp"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let display = format!(
        ":{}",
        BufReader::new(screen.0.stdout.take().unwrap()).lines().next().unwrap().unwrap()
    );
    let clipboard = || {
        Command::new("xclip")
            .args(["-o", "-selection", "clipboard", "-display", &display])
            .output()
            .unwrap()
            .stdout
    };
    let scratch = scratch();
    let job = ask(&scratch, "复制 this");
    let piped = scratch.command(&["next"]).env("DISPLAY", &display).output().unwrap().stdout;
    assert_eq!(clipboard(), b"");
    let shown =
        on_a_terminal(&scratch, &format!("next {job}")).env("DISPLAY", &display).output().unwrap();
    assert!(String::from_utf8_lossy(&shown.stdout).contains("on your clipboard"), "{shown:?}");
    assert_eq!(clipboard(), piped.trim_ascii_end());

    let reply = || {
        let mut reply = on_a_terminal(&scratch, &format!("reply {job}"));
        String::from_utf8(reply.env("DISPLAY", &display).output().unwrap().stdout).unwrap()
    };
    assert!(reply().contains("reply_is_the_message"));
    let answer = scratch.home().join("answer");
    fs::write(&answer, "It is 四十二.").unwrap();
    let mut copy = Command::new("xclip");
    copy.args(["-quiet", "-selection", "clipboard", "-display", &display]).arg(answer);
    let _owner = Running(copy.stderr(Stdio::null()).spawn().unwrap());
    (0..1000).find(|_| clipboard().starts_with(b"It is")).expect("xclip takes the clipboard");
    reply();
    assert_eq!(scratch.json(&["show", &job])["report"], "It is 四十二.");
}

#[test]
#[ignore = "needs script; run by cargo xtask e2e"]
fn a_wait_on_a_terminal_shows_the_state_and_the_time() {
    let scratch = scratch();
    let job = ask(&scratch, "Go");
    let mut waiting =
        Running(on_a_terminal(&scratch, &format!("show {job} --wait")).spawn().unwrap());
    let mut screen = BufReader::new(waiting.0.stdout.take().unwrap()).bytes();
    let mut read_until = |wanted: &str| {
        let mut shown = Vec::new();
        while !shown.ends_with(wanted.as_bytes()) {
            shown.push(
                screen
                    .next()
                    .unwrap_or_else(|| {
                        panic!("no {wanted:?} in {}", String::from_utf8_lossy(&shown))
                    })
                    .unwrap(),
            );
        }
    };
    read_until("queued (paste_needed)");
    let message = paste(&scratch);
    read_until("00:00:");
    read_until(&format!("{job} running"));
    message.write_report("completed", "The answer");
    read_until("The answer");
}

#[tokio::test]
async fn notifications_come_from_a_stripped_environment_and_can_be_turned_off() {
    let scratch = scratch();
    let (tools, record) = (scratch.project("bin"), scratch.home().join("shown"));
    fs::write(
        tools.join("notify-send"),
        "#!/bin/sh\necho \"$XDG_RUNTIME_DIR $3 | $4\" >> \"$HOME/shown\"\n",
    )
    .unwrap();
    fs::set_permissions(tools.join("notify-send"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut codex = scratch.command(&["jobs"]);
    assert!(
        codex
            .env_clear()
            .env("HOME", scratch.home())
            .env("PATH", &tools)
            .output()
            .unwrap()
            .status
            .success()
    );
    let shown = async |count| {
        let lines = || {
            fs::read_to_string(&record)
                .unwrap_or_default()
                .lines()
                .map(String::from)
                .collect::<Vec<_>>()
        };
        eventually("a notification", async || Some(lines()).filter(|lines| lines.len() >= count))
            .await
    };

    let unannounced = ask(&scratch, "While they are off");
    scratch.json(&["cancel", &unannounced]);
    scratch.configure("driver = \"manual\"\nnotifications = true");
    let job = ask(&scratch, "Fix <b> & $(this)");
    shown(1).await;
    paste(&scratch).write_report("completed", "Done");
    let lines = shown(2).await;
    assert!(
        lines[0].starts_with("/run/user/")
            && lines[0].contains("paste_needed")
            && lines[0].contains(&job),
        "{lines:?}"
    );
    assert!(
        lines[1].ends_with(&format!("job completed | Fix &lt;b&gt; &amp; $(this) ({job})")),
        "{lines:?}"
    );
}
