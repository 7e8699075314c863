//! The window profile's limits, under a memory cap.

use std::fs::{self, File};
use std::process::Command;

use probridge_testkit::Scratch;
use serde_json::Value;

const BINARY: &str = env!("CARGO_BIN_EXE_probridge");
const MIB: usize = 1 << 20;

/// The error that a rehearsal ends with. The daemon inherits the cap, and a bus that is not there.
fn failure(scratch: &Scratch) -> Value {
    let mut command = Command::new("prlimit");
    command.arg(format!("--data={}", 256 * MIB)).args([BINARY, "doctor", "--ui", "--json"]);
    scratch.enclose(&mut command);
    command.env("AT_SPI_BUS_ADDRESS", format!("unix:path={}/no-bus", scratch.home().display()));
    let output = command.current_dir(scratch.project("shop")).output().unwrap();
    let rehearsal: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    rehearsal["failed"]["error"].clone()
}

#[test]
fn a_profile_is_read_up_to_its_limits_and_refused_past_them() {
    let scratch = Scratch::with_binary(BINARY);
    scratch.configure("driver = \"atspi\"");
    let path = scratch.state().path().join("window-profile.toml");
    let is_refused_for = |cause: &str| {
        let error = failure(&scratch);
        let message = error["message"].as_str().unwrap();
        assert_eq!(error["code"], "invalid_profile", "{message}");
        assert!(message.contains(cause) && message.len() < 4000, "{message}");
    };

    let wordings: String = (0..80_000).map(|number| format!("'Go {number}',")).collect();
    let mut largest = format!("wait_ms.step = 60000\nlabels.send.it = [{wordings}]\n");
    largest += &" ".repeat(MIB - largest.len());
    fs::write(&path, largest).unwrap();
    assert_eq!(failure(&scratch)["code"], "app_missing");

    for size in [MIB as u64 + 1, 8 << 30] {
        File::create(&path).unwrap().set_len(size).unwrap();
        is_refused_for("at most 1 MiB");
    }
    for (text, cause) in [
        ("wait_ms.step = 60001".into(), "at most 60000"),
        (format!("wait_ms.step = {}", i64::MAX), "at most 60000"),
        ("x".repeat(MIB), "line 1"),
        (format!("a = {}", "[".repeat(MIB - 4)), "line 1"),
    ] {
        fs::write(&path, text).unwrap();
        is_refused_for(cause);
    }
}
