//! What running a check through the connector costs, in time and in memory.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};
use probridge_testkit::Scratch;
use serde_json::{Value, json};

use super::Bench;
use super::table::{Samples, heading, row};
use super::trees::small_and_large;
use crate::client::{Server, resident_mib};

const RUNS: usize = 41;
const FLOOD_BYTES: u64 = 600_000_000;

pub fn run(bench: &Bench<'_>) -> anyhow::Result<()> {
    let scratch = Scratch::with_binary(&bench.binary);
    let mut connector = Server::start(&mut scratch.command(&["connector"]))?;

    heading(
        "A check that does nothing, median",
        &["Files in the project", "Run directly", "`run_check`", "Added", "The first run"],
    );
    for tree in small_and_large(bench.sh)? {
        let project = &tree.root;
        scratch.configure(&format!(
            "[[projects]]\npath = {project:?}\nrun = true\nchecks.nothing = ['echo', 'ok']"
        ));
        let (mut direct, mut confined) = (Samples::default(), Samples::default());
        let mut first = None;
        // In turns, so that a change in the machine's load reaches both.
        for _ in 0..RUNS {
            let start = Instant::now();
            ensure!(Command::new("echo").arg("ok").current_dir(project).output()?.status.success());
            direct.push(start.elapsed());
            let start = Instant::now();
            let call = json!({ "workspace": project, "script": "nothing" });
            let run = json_of(connector.call("run_check", call)?)?;
            confined.push(start.elapsed());
            first.get_or_insert(start.elapsed().as_secs_f64() * 1e3);
            ensure!(
                run["exitCode"] == 0 && run["output"] == "ok\n" && run["unconfined"].is_null(),
                "{run}"
            );
        }
        let (direct, confined) = (direct.median_ms(), confined.median_ms());
        let [direct, confined, added, first] =
            [direct, confined, confined - direct, first.unwrap_or_default()]
                .map(|ms| format!("{ms:.1} ms"));
        row(&[&tree.files.to_string(), &direct, &confined, &added, &first]);
    }

    heading("A check that prints 600 MB on one line", &["Time", "The connector's peak memory"]);
    let (seconds, peak) = flood(&mut connector, &flooding_project(&scratch)?)?;
    row(&[&format!("{seconds:.1} s"), &format!("{peak:.1} MiB")]);
    Ok(())
}

fn flooding_project(scratch: &Scratch) -> anyhow::Result<PathBuf> {
    let project = scratch.project("flood");
    let recipe = format!("head -c {FLOOD_BYTES} /dev/zero | tr '\\0' x; echo END");
    std::fs::write(project.join("Makefile"), format!("test-flood:\n\t@{recipe}\n"))?;
    scratch.configure(&format!("[[projects]]\npath = {project:?}\nrun = true"));
    Ok(project)
}

fn flood(connector: &mut Server, project: &Path) -> anyhow::Result<(f64, f64)> {
    let (start, mut peak) = (Instant::now(), 0.0_f64);
    let begin = json!({ "workspace": project, "script": "test-flood", "waitSeconds": 0 });
    let mut run = json_of(connector.call("run_check", begin)?)?;
    while run["state"] == "running" {
        let wait =
            json!({ "workspace": project, "processId": run["processId"], "waitSeconds": 0.05 });
        run = json_of(connector.call("read_process_log", wait)?)?;
        peak = peak.max(resident_mib(connector.pid())?);
    }
    let output = run["output"].as_str().context("no output")?;
    let left_out =
        output.split(['[', ' ']).nth(1).context("nothing was left out")?.parse::<u64>()?;
    ensure!(
        output.ends_with("xEND\n") && left_out > FLOOD_BYTES - 65_536,
        "the flood was cut short"
    );
    Ok((start.elapsed().as_secs_f64(), peak))
}

fn json_of(result: Value) -> anyhow::Result<Value> {
    Ok(serde_json::from_str(result["content"][0]["text"].as_str().context("no text")?)?)
}
