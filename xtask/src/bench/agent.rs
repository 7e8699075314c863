//! The job half: the agent server, the daemon, the job commands and the library.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io::Write};

use anyhow::{Context, ensure};
use probridge::driver::ManualDriver;
use probridge::{Bridge, Task};
use probridge_testkit::Scratch;
use serde_json::{Value, json};

use super::Bench;
use super::table::{Samples, heading, row};
use crate::client::{Server, resident_mib};

const RUNS: usize = 200;
const STARTS: usize = 30;
const WAITERS: usize = 200;
const IDLE: Duration = Duration::from_secs(30);

pub fn run(bench: &Bench<'_>) -> anyhow::Result<()> {
    start_and_size(bench)?;
    calls(bench)?;
    wake_ups(bench)?;
    stored_jobs(bench)?;
    super::packing::run(bench)
}

fn ms(samples: &Samples) -> String {
    format!("{:.2} ms", samples.median_ms())
}

fn start(server: &mut Server, prompt: &str) -> anyhow::Result<Value> {
    Ok(server.call("gpt56_pro_start", json!({ "prompt": prompt }))?["structuredContent"].take())
}

fn daemon_pid(scratch: &Scratch) -> anyhow::Result<u32> {
    Ok(scratch.json(&["daemon", "status"])["pid"].as_u64().context("no daemon")?.try_into()?)
}

fn succeed(mut command: Command) -> anyhow::Result<()> {
    let output = command.output()?;
    ensure!(output.status.success(), "{output:?}");
    Ok(())
}

fn start_and_size(bench: &Bench<'_>) -> anyhow::Result<()> {
    let scratch = Scratch::with_binary(&bench.binary);
    let peer = || super::packing::oracle(bench, &scratch, "oracle-mcp");
    let mut peer_command = peer()?;
    let theirs = Samples::of(STARTS / 3, || Server::start(&mut peer_command))?;
    let ours = Samples::of(STARTS, || Server::start(&mut scratch.command(&["mcp"])))?;
    let (oracle, mut server) =
        (Server::start(&mut peer_command)?, Server::start(&mut scratch.command(&["mcp"]))?);
    let job = start(&mut server, "A task")?;
    report(&job)?;
    server.call("gpt56_pro_status", json!({ "jobId": job["jobId"] }))?;
    let daemon = daemon_pid(&scratch)?;
    let (our_mib, their_mib) =
        (resident_mib(server.pid())? + resident_mib(daemon)?, resident_mib(oracle.pid())?);

    heading("The agent server", &["", "ProBridge", "oracle-mcp", "Ratio"]);
    row(&[
        "Start to tool list",
        &ms(&ours),
        &ms(&theirs),
        &format!("{:.0}", theirs.median_ms() / ours.median_ms()),
    ]);
    let memory = [our_mib, their_mib].map(|mib| format!("{mib:.1} MiB"));
    row(&[
        "Resident memory after a job; ours is the server's plus the daemon's",
        &memory[0],
        &memory[1],
        &format!("{:.1}", their_mib / our_mib),
    ]);
    let [our_list, their_list] = [&server, &oracle].map(|server| server.tools.to_string().len());
    row(&[
        "Tool list",
        &format!("{our_list} B"),
        &format!("{their_list} B"),
        &format!("{:.1}", their_list as f64 / our_list as f64),
    ]);
    if cfg!(target_os = "linux") {
        let ours = proportional_mib(server.pid())? + proportional_mib(daemon)?;
        let theirs = proportional_mib(oracle.pid())?;
        let memory = [ours, theirs].map(|mib| format!("{mib:.1} MiB"));
        row(&[
            "The same, with shared pages counted once (PSS)",
            &memory[0],
            &memory[1],
            &format!("{:.1}", theirs / ours),
        ]);
        let before = time_on_cpu(daemon)?;
        std::thread::sleep(IDLE);
        let share = (time_on_cpu(daemon)? - before).div_duration_f64(IDLE) * 100.0;
        row(&["Idle daemon, share of a core", &format!("{share:.3}%"), "", ""]);
    }
    Ok(())
}

/// The server and the daemon map the same code, which a sum of resident sizes counts twice.
fn proportional_mib(pid: u32) -> anyhow::Result<f64> {
    let totals = fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))?;
    let line = totals.lines().find_map(|line| line.strip_prefix("Pss:")).context("no Pss")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

fn time_on_cpu(pid: u32) -> anyhow::Result<Duration> {
    let of_thread = |thread: std::io::Result<fs::DirEntry>| {
        let stat = fs::read_to_string(thread?.path().join("schedstat"))?;
        Ok(Duration::from_nanos(stat.split(' ').next().unwrap_or_default().parse()?))
    };
    fs::read_dir(format!("/proc/{pid}/task"))?.map(of_thread).sum()
}

/// Writes a job's report, and gives the moment just before the write.
fn report(job: &Value) -> anyhow::Result<Instant> {
    let path = PathBuf::from(job["controlFile"].as_str().context("no control file")?);
    while !path.exists() {
        std::thread::sleep(Duration::from_millis(1));
    }
    let id = job["jobId"].as_str().context("no id")?.parse()?;
    let content = probridge_core::control::render(
        &id,
        probridge::ReportStatus::Completed,
        &"A finding.\n".repeat(400),
    );
    let written = Instant::now();
    fs::write(path, content)?;
    Ok(written)
}

fn calls(bench: &Bench<'_>) -> anyhow::Result<()> {
    heading(
        "A start, acknowledged durably",
        &["Prompt", "MCP", "Command line", "Library", "Write and sync of those bytes"],
    );
    for (name, bytes, runs) in
        [("1 KB", 1_000, RUNS), ("100 KB", 100_000, RUNS / 4), ("2 MB", 2_000_000, RUNS / 10)]
    {
        let scratch = Scratch::with_binary(&bench.binary);
        let line = "Why does \"this\" fail?\n";
        let (body, mut count) = (line.repeat(bytes / line.len()), 0);
        let mut prompt = || {
            count += 1;
            format!("{count} {body}")
        };
        let mut server = Server::start(&mut scratch.command(&["mcp"]))?;
        start(&mut server, "Start the daemon")?;
        let by_mcp = Samples::of(runs, || start(&mut server, &prompt()))?;
        let by_command = Samples::of(runs, || {
            ensure!(scratch.run(&["ask", "--no-wait", "-"], prompt().as_bytes()).status.success());
            Ok(())
        })?;

        let own = Scratch::new();
        let (runtime, workspace) = (tokio::runtime::Runtime::new()?, own.project("shop"));
        let bridge = Bridge::builder(own.state(), Arc::new(ManualDriver)).open()?;
        let by_library = Samples::of(runs, || {
            Ok(runtime.block_on(bridge.start(Task::new(&workspace, prompt())))?)
        })?;
        runtime.block_on(bridge.shutdown());

        let mut file = fs::File::create(own.home().join("floor"))?;
        let floor = Samples::of(runs, || {
            Ok(file.write_all(body.as_bytes()).and_then(|()| file.sync_all())?)
        })?;
        row(&[name, &ms(&by_mcp), &ms(&by_command), &ms(&by_library), &ms(&floor)]);
    }
    Ok(())
}

fn wake_ups(bench: &Bench<'_>) -> anyhow::Result<()> {
    heading(
        "From the report's write to the waiting agent",
        &["Agents waiting", "Median", "99th percentile"],
    );
    for count in [1, WAITERS] {
        let scratch = Scratch::with_binary(&bench.binary);
        scratch.configure(&format!(
            "driver = \"manual\"\nmax_running = {WAITERS}\nmax_running_per_workspace = {WAITERS}"
        ));
        let begin_waiting = |server: &mut Server, number: usize| {
            let job = start(server, &format!("Task {number}"))?;
            succeed(scratch.command(&["next"]))?;
            server
                .begin_call(
                    "gpt56_pro_status",
                    json!({ "jobId": job["jobId"], "waitSeconds": 600 }),
                )
                .map(|()| job)
        };
        let mut agents = Vec::new();
        for number in 0..count {
            let mut server = Server::start(&mut scratch.command(&["mcp", "--max-wait", "600"]))?;
            agents.push((begin_waiting(&mut server, number)?, server));
        }
        let mut samples = Samples::default();
        for run in 0..2 * RUNS {
            let (job, server) = &mut agents[run % count];
            // Lets the last wait reach the daemon, so that it is a wake-up that is timed.
            std::thread::sleep(Duration::from_millis(5));
            let written = report(job)?;
            let result = server.finish_call()?;
            samples.push(written.elapsed());
            ensure!(result["structuredContent"]["state"] == "completed", "{result}");
            *job = begin_waiting(server, count + run)?;
        }
        row(&[&count.to_string(), &ms(&samples), &format!("{:.2} ms", samples.percentile_ms(99))]);
    }
    Ok(())
}

fn stored_jobs(bench: &Bench<'_>) -> anyhow::Result<()> {
    heading(
        "With many jobs stored",
        &["Jobs", "Status", "List", "Start", "Daemon start-up and `jobs`"],
    );
    for count in [100, 100_000] {
        let scratch = Scratch::with_binary(&bench.binary);
        let mut server = Server::start(&mut scratch.command(&["mcp"]))?;
        let original = start(&mut server, &"A task. ".repeat(100))?;
        report(&original)?;
        server.call("gpt56_pro_status", json!({ "jobId": original["jobId"] }))?;
        succeed(scratch.command(&["daemon", "stop"]))?;
        copy_the_job(&scratch, count)?;

        let mut start_up = Samples::default();
        for _ in 0..STARTS {
            succeed(scratch.command(&["daemon", "stop"]))?;
            let began = Instant::now();
            succeed(scratch.command(&["jobs"]))?;
            start_up.push(began.elapsed());
        }
        let mut random = fastrand::Rng::with_seed(1);
        let status = Samples::of(RUNS, || {
            server.call(
                "gpt56_pro_status",
                json!({ "jobId": format!("pro_{:020}", random.usize(1..count)) }),
            )
        })?;
        let list = Samples::of(RUNS, || server.call("gpt56_pro_list", json!({})))?;
        let started = Samples::of(RUNS, || start(&mut server, &random.u64(..).to_string()))?;
        row(&[&count.to_string(), &ms(&status), &ms(&list), &ms(&started), &ms(&start_up)]);
    }
    Ok(())
}

/// Fills the store with copies of its one job and that job's texts.
fn copy_the_job(scratch: &Scratch, count: usize) -> anyhow::Result<()> {
    let store = rusqlite::Connection::open(scratch.state().path().join("jobs.db"))?;
    Ok(store.execute_batch(&format!(
        "BEGIN;
        WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < {count})
        INSERT INTO jobs (id, workspace, ended_at, record)
        SELECT printf('pro_%020d', n), workspace, ended_at, replace(record, id, printf('pro_%020d', n)) FROM copies, jobs;
        INSERT INTO texts SELECT id, kind, body FROM jobs, texts WHERE seq > 1;
        COMMIT;"
    ))?)
}
