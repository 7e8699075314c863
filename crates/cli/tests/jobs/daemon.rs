//! The daemon sorts itself out.

use std::collections::HashSet;
use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use probridge_testkit::{Scratch, eventually};
use serde_json::Value;

use crate::{BINARY, ask, scratch};

fn pid(scratch: &Scratch) -> Value {
    scratch.json(&["daemon", "status"])["pid"].clone()
}

fn log(scratch: &Scratch) -> String {
    fs::read_to_string(scratch.state().path().join("daemon.log")).unwrap()
}

#[test]
fn twenty_clients_at_once_start_one_daemon() {
    let scratch = scratch();
    let jobs: HashSet<String> = std::thread::scope(|scope| {
        let scratch = &scratch;
        let clients: Vec<_> = (0..20)
            .map(|number| scope.spawn(move || ask(scratch, &(number % 10).to_string())))
            .collect();
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });
    let log = log(&scratch);
    // On Windows, Cargo runs tests in a job object.
    let lines = log.lines().filter(|line| !line.contains("job object"));
    assert_eq!((jobs.len(), lines.count()), (10, 1), "{log}");
}

#[test]
fn a_second_daemon_steps_aside_and_stop_keeps_the_jobs() {
    let scratch = scratch();
    let job = ask(&scratch, "Go");
    let first = pid(&scratch);
    assert!(
        String::from_utf8(scratch.run(&["daemon", "run"], b"").stderr)
            .unwrap()
            .contains("Another ProBridge")
    );
    assert_eq!(scratch.json(&["daemon", "stop"])["pid"], first);
    assert_eq!(scratch.json(&["daemon", "stop"])["stopped"], false);
    assert_eq!(scratch.json(&["show", &job])["state"], "queued");
}

#[test]
fn a_newer_build_takes_over_and_an_older_one_does_not() {
    let scratch = scratch();
    let old = scratch.home().join(format!("old{}", std::env::consts::EXE_SUFFIX));
    fs::copy(BINARY, &old).unwrap();
    File::options()
        .write(true)
        .open(&old)
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH + Duration::from_hours(24))
        .unwrap();
    let run_old = || {
        let mut command = std::process::Command::new(&old);
        scratch
            .enclose(command.args(["ask", "--no-wait", "Go"]).current_dir(scratch.project("shop")));
        // A child of another test may hold the new file open for a moment.
        assert!(
            std::iter::repeat_with(|| command.output())
                .take(10_000)
                .find_map(Result::ok)
                .unwrap()
                .status
                .success()
        );
        pid(&scratch)
    };
    let old_pid = run_old();
    assert_eq!(scratch.json(&["jobs"])["jobs"].as_array().unwrap().len(), 1);
    let new_pid = pid(&scratch);
    assert_ne!(new_pid, old_pid);
    assert_eq!(run_old(), new_pid);
}

#[test]
fn a_daemon_that_cannot_start_says_why() {
    let scratch = scratch();
    fs::write(scratch.state().path().join("jobs.db"), "not a database".repeat(100)).unwrap();
    assert_eq!(scratch.json(&["jobs"])["error"]["code"], "store_damaged");
}

#[test]
fn a_store_from_a_newer_version_is_named_and_left_as_it_is() {
    let scratch = scratch();
    ask(&scratch, "Go");
    scratch.json(&["daemon", "stop"]);
    let path = scratch.state().path().join("jobs.db");
    let mut store = fs::read(&path).unwrap();
    // SQLite's header has the format's number here.
    store[60..64].copy_from_slice(&999u32.to_be_bytes());
    fs::write(&path, &store).unwrap();
    assert_eq!(scratch.json(&["ask", "--no-wait", "More"])["error"]["code"], "store_too_new");
    assert!(fs::read(&path).unwrap() == store);
}

#[tokio::test]
async fn a_daemon_that_no_one_can_reach_exits() {
    let scratch = scratch();
    let mut daemon = tokio::process::Command::from(scratch.command(&["daemon", "run"]))
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    eventually("the daemon", async || pid(&scratch).as_u64()).await;
    fs::remove_file(scratch.state().path().join(if cfg!(windows) {
        "daemon.pipe"
    } else {
        "daemon.sock"
    }))
    .unwrap();
    assert!(eventually("its exit", async || daemon.try_wait().unwrap()).await.success());
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::PermissionsExt;
    use std::process::Command;

    use serde_json::json;

    use super::*;
    use crate::{agent, paste};

    fn signal(scratch: &Scratch, name: &str) {
        let pid = pid(scratch).as_u64().unwrap();
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {pid}")])
                .status()
                .unwrap()
                .success()
        );
    }

    #[tokio::test]
    async fn a_wait_carries_on_through_kills_and_stale_sockets() {
        let scratch = scratch();
        let job = ask(&scratch, "Go");
        let message = paste(&scratch);
        let client = agent(&scratch).await;
        let wait = client.call("gpt56_pro_status", json!({ "jobId": job, "waitSeconds": 45 }));
        let (status, ()) = tokio::join!(wait, async {
            for name in ["KILL", "TERM", "KILL"] {
                let before = pid(&scratch);
                signal(&scratch, name);
                eventually("another daemon", async || {
                    Some(pid(&scratch)).filter(|pid| pid.is_u64() && *pid != before)
                })
                .await;
            }
            signal(&scratch, "KILL");
            message.write_report("completed", "Written while it was down");
        });
        assert_eq!(status["report"], "Written while it was down");
    }

    #[test]
    fn state_is_private_even_under_a_very_long_home() {
        let scratch =
            Scratch::with_home(&vec!["long folder name"; 20].join("/"), Some(BINARY.into()));
        let state = scratch.state();
        fs::set_permissions(state.path(), PermissionsExt::from_mode(0o755)).unwrap();
        ask(&scratch, "Go");
        assert!(state.path().join("daemon.sock").exists());
        for path in fs::read_dir(state.path())
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .chain([state.path().into()])
        {
            let expected = if path.is_dir() { 0o700 } else { 0o600 };
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, expected, "{path:?}");
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn the_daemon_holds_nothing_of_its_host() {
        let scratch = scratch();
        let mut host = Command::new("sh");
        host.args(["-c", "exec 7>held; exec \"$0\" jobs", BINARY])
            .current_dir(scratch.home())
            .env("ANTHROPIC_API_KEY", "secret");
        scratch.enclose(&mut host);
        assert!(host.output().unwrap().status.success());

        let pid = pid(&scratch).to_string();
        let process = std::path::Path::new("/proc").join(&pid);
        assert!(!fs::read_to_string(process.join("environ")).unwrap().contains("secret"));
        assert!(
            fs::read_dir(process.join("fd"))
                .unwrap()
                .filter_map(|fd| fd.ok()?.path().read_link().ok())
                .all(|file| !file.ends_with("held"))
        );
        assert_eq!(process.join("cwd").read_link().unwrap().as_os_str(), "/");
        let stat = fs::read_to_string(process.join("stat")).unwrap();
        let [_state, _parent, group, session] =
            stat.rsplit_once(") ").unwrap().1.split(' ').collect::<Vec<_>>()[..4]
        else {
            panic!()
        };
        assert_eq!([group, session], [&pid, &pid]);
    }
}

#[cfg(windows)]
#[allow(unsafe_code, reason = "the test plays a host, which needs Win32 calls")]
mod windows {
    use std::io::Write;
    use std::os::windows::io::{AsRawHandle, RawHandle as Handle};
    use std::process::Stdio;
    use std::ptr::null_mut;

    use super::*;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn CreateJobObjectW(security: Handle, name: Handle) -> Handle;
        fn AssignProcessToJobObject(job: Handle, process: Handle) -> i32;
        fn TerminateJobObject(job: Handle, code: u32) -> i32;
    }

    #[link(name = "user32")]
    unsafe extern "system" {
        fn GetShellWindow() -> Handle;
        fn SetShellWindow(window: Handle) -> i32;
        fn CreateWindowExA(
            extended_style: u32,
            class: *const std::ffi::c_char,
            title: Handle,
            style: u32,
            x: i32,
            y: i32,
            width: i32,
            height: i32,
            parent: isize,
            menu: Handle,
            instance: Handle,
            data: Handle,
        ) -> Handle;
    }

    /// Where there is no Explorer, as under Wine, this process stands in for it until the thread ends.
    fn ensure_desktop_shell() {
        const HWND_MESSAGE: isize = -3;
        let (class, none) = (c"STATIC".as_ptr(), null_mut());
        // SAFETY: the class name ends in NUL, and each other pointer may be null.
        unsafe {
            if GetShellWindow().is_null() {
                let window =
                    CreateWindowExA(0, class, none, 0, 0, 0, 0, 0, HWND_MESSAGE, none, none, none);
                assert_ne!(SetShellWindow(window), 0);
            }
        }
    }

    /// Queues a job from a job object that forbids breakaway, as Codex's does, then ends all that
    /// is in that object. Gives the command's answer and the daemon's pid before that end.
    fn ask_from_a_host_that_exits(scratch: &Scratch) -> (Value, Value) {
        let mut client = scratch.command(&["--json", "ask", "--no-wait", "-"]);
        let mut client = client.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        // SAFETY: both pointers may be null, and the client's handle is open.
        let job = unsafe {
            let job = CreateJobObjectW(null_mut(), null_mut());
            assert_ne!(AssignProcessToJobObject(job, client.as_raw_handle()), 0);
            job
        };
        client.stdin.take().unwrap().write_all(b"Go").unwrap();
        let answer = serde_json::from_slice(&client.wait_with_output().unwrap().stdout).unwrap();
        let daemon = pid(scratch);
        // SAFETY: the job's handle is open.
        assert_ne!(unsafe { TerminateJobObject(job, 1) }, 0);
        (answer, daemon)
    }

    #[test]
    fn the_daemon_outlives_a_job_object_that_forbids_breakaway() {
        ensure_desktop_shell();
        let (working, damaged) = (scratch(), scratch());
        let (answer, daemon) = ask_from_a_host_that_exits(&working);
        assert!(answer["jobId"].is_string() && daemon.is_u64(), "{answer}");
        assert_eq!(pid(&working), daemon);
        assert!(log(&working).contains("is listening"));

        fs::write(damaged.state().path().join("jobs.db"), "not a database".repeat(100)).unwrap();
        assert_eq!(ask_from_a_host_that_exits(&damaged).0["error"]["code"], "store_damaged");
    }
}
