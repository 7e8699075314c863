//! A daemon that needs consent for Documents, as on macOS. `consent.c` makes its system calls block.

use std::fs;
use std::process::{Child, Command, Stdio};

use probridge_testkit::{Instructions, Scratch, eventually};
use serde_json::Value;

use crate::text;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn scratch() -> Scratch {
    Scratch::with_binary(env!("CARGO_BIN_EXE_probridge"))
}

async fn daemon_that_needs_consent(scratch: &Scratch) -> Running {
    let library = scratch.home().join("consent.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/jobs/consent.c");
    let flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", source, "-ldl", "-o"];
    assert!(Command::new("cc").args(flags).arg(&library).status().unwrap().success());
    let mut command = scratch.command(&["daemon", "run"]);
    command.env("LD_PRELOAD", library).env("CONSENT", scratch.home());
    let daemon = Running(command.stderr(Stdio::null()).spawn().unwrap());
    let is_up = || scratch.json(&["daemon", "status"])["running"] == true;
    eventually("the daemon", async || is_up().then_some(())).await;
    daemon
}

fn start(scratch: &Scratch, project: &str) -> (String, Instructions) {
    let folder = scratch.project(project);
    let job = scratch.json(&["ask", "--no-wait", "--workspace", folder.to_str().unwrap(), "Go"]);
    let id = text(&job["jobId"]);
    (id.into(), Instructions::read(text(&scratch.json(&["next", id])["message"])))
}

fn run_a_job_elsewhere(scratch: &Scratch) {
    let (job, message) = start(scratch, "shop");
    message.write_report("completed", "Done");
    assert_eq!(scratch.json(&["show", &job])["state"], "completed");
}

#[tokio::test]
async fn a_new_job_that_waits_for_consent_holds_up_no_other() {
    let scratch = scratch();
    let _daemon = daemon_that_needs_consent(&scratch).await;
    let folder = scratch.project("Documents/thesis");
    let mut ask = scratch.command(&["ask", "--no-wait", "--json", "Go"]);
    let ask = ask.current_dir(folder).stdout(Stdio::piped()).spawn().unwrap();
    eventually("the question", async || scratch.home().join("asked").exists().then_some(())).await;
    run_a_job_elsewhere(&scratch);

    let refusal: Value = serde_json::from_slice(&ask.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(refusal["error"]["code"], "workspace_blocked");
    fs::write(scratch.home().join("allowed"), "").unwrap();
    start(&scratch, "Documents/thesis");
}

#[tokio::test]
async fn a_stored_job_that_waits_for_consent_holds_up_no_other_and_keeps_its_report() {
    let scratch = scratch();
    let (job, message) = start(&scratch, "Documents/thesis");
    scratch.json(&["daemon", "stop"]);
    message.write_report("completed", "Written meanwhile");

    let _daemon = daemon_that_needs_consent(&scratch).await;
    run_a_job_elsewhere(&scratch);
    assert_eq!(scratch.json(&["show", &job])["attention"]["code"], "workspace_blocked");
    fs::write(scratch.home().join("allowed"), "").unwrap();
    assert_eq!(scratch.json(&["show", &job, "--wait"])["report"], "Written meanwhile");
}

#[tokio::test]
async fn doctor_asks_the_daemon_whether_it_can_read_the_project() {
    let scratch = scratch();
    fs::write(scratch.home().join("denied"), "").unwrap();
    let _daemon = daemon_that_needs_consent(&scratch).await;
    let check = |project| {
        let mut doctor = scratch.command(&["doctor", "--json"]);
        let output = doctor.current_dir(scratch.project(project)).output().unwrap();
        let found: Value = serde_json::from_slice(&output.stdout).unwrap();
        let mut checks = found["checks"].as_array().unwrap().iter();
        checks.find(|check| check["name"] == "workspace").unwrap().clone()
    };
    assert_eq!(check("Documents/thesis")["code"], "workspace_unreadable");
    assert_eq!(check("shop")["code"], Value::Null);
}
