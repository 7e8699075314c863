//! The connector beside other MCP servers, and beside `rg` and `git` themselves.
//!
//! The contenders take turns, so that noise falls on all alike, and each answer is checked.

use std::io::Write;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::ensure;
use probridge_testkit::Scratch;
use serde_json::{Value, json};

use super::table::{Samples, heading, row};
use super::trees::{CHANGED, Tree, small_and_large};
use super::{Bench, peers};
use crate::client::{Server, resident_mib};

const MOST_RUNS: usize = 500;
const FEWEST_RUNS: usize = 5;
/// A contender drops out of the turns once it has had this long, or five times it if it has had few.
const TIME_EACH: Duration = Duration::from_secs(4);
const CALLS: usize = 100_000;

/// A file of 26 KB, and words from its end.
const FILE: (&str, &str) = ("kernel/torture.c", "EXPORT_SYMBOL_GPL(_torture_stop_kthread)");
/// Taken in turn. Each is rare enough that all must search the whole tree, and has a file that holds it.
const QUERIES: [(&str, &str); 7] = [
    ("kthread_create_on_cpu", "smpboot.c"),
    ("sysctl_max_threads", "fork.c"),
    ("pidfd_poll", "fork.c"),
    ("acct_on(", "acct.c"),
    ("tick_nohz_idle_enter", "tick-sched.c"),
    ("static void umh_complete", "umh.c"),
    ("MAX_LOCKDEP_CHAINS too low", "lockdep.c"),
];

#[derive(Clone, Copy)]
enum Task {
    Read,
    Search,
    Status,
}

enum Contender {
    Mcp {
        name: &'static str,
        command: Command,
        /// With none, each call is the first of a new server.
        server: Option<Server>,
        calls: [Option<(&'static str, Value)>; 3],
    },
    Programs([Option<Command>; 3]),
}

const UNPREPARED: &str = "ProBridge's first search";

pub fn run(bench: &Bench<'_>) -> anyhow::Result<()> {
    let scratch = Scratch::with_binary(&bench.binary);
    let trees = small_and_large(bench.sh)?;
    let projects: String =
        trees.iter().map(|tree| format!("[[projects]]\npath = {:?}\n", tree.root)).collect();
    scratch.configure(&projects);
    for tree in &trees {
        compare(contenders(bench, &scratch, tree)?, tree)?;
    }
    memory(&scratch, &trees[0])
}

fn contenders(bench: &Bench<'_>, scratch: &Scratch, tree: &Tree) -> anyhow::Result<Vec<Contender>> {
    let (sh, root, file, query) = (bench.sh, &tree.root, tree.root.join(FILE.0), "each in turn");
    let enclosed = |mut command: Command, arguments: &[&str]| {
        scratch.enclose(command.args(arguments).current_dir(root).env("DO_NOT_TRACK", "1"));
        command
    };
    let mcp = |name, command, arguments, calls| Contender::Mcp {
        name,
        command: enclosed(command, arguments),
        server: None,
        calls,
    };
    let folder = root.to_string_lossy();
    let (folder_only, coding, repository) =
        ([&*folder], ["--stdio", "--workspace", &*folder], ["--repository", &*folder]);
    Ok(vec![
        mcp(
            "ProBridge",
            Command::new(&bench.binary),
            &["connector"][..],
            [
                Some(("read_file", json!({ "workspace": root, "path": FILE.0 }))),
                Some(("search_text", json!({ "workspace": root, "query": query }))),
                Some(("git_status", json!({ "workspace": root }))),
            ],
        ),
        mcp(
            UNPREPARED,
            Command::new(&bench.binary),
            &["connector"],
            [None, Some(("search_text", json!({ "workspace": root, "query": query }))), None],
        ),
        mcp(
            "rust-mcp-filesystem",
            peers::cargo(sh, "rust-mcp-filesystem@0.4.5", "rust-mcp-filesystem")?,
            &folder_only,
            [
                Some(("read_text_file", json!({ "path": file }))),
                Some((
                    "search_files_content",
                    json!({ "path": root, "pattern": "*", "query": query, "excludePatterns": [".git"] }),
                )),
                None,
            ],
        ),
        mcp(
            "server-filesystem",
            peers::npm(
                sh,
                "@modelcontextprotocol/server-filesystem@2026.8.31",
                "mcp-server-filesystem",
            )?,
            &folder_only,
            [Some(("read_text_file", json!({ "path": file }))), None, None],
        ),
        mcp(
            "coding-tools-mcp",
            peers::pypi(sh, "coding-tools-mcp==0.5.0", "coding-tools-mcp")?,
            &coding,
            [
                Some(("read_file", json!({ "path": FILE.0 }))),
                Some(("search_text", json!({ "query": query, "case_sensitive": true }))),
                Some(("git_status", json!({}))),
            ],
        ),
        mcp(
            "mcp-server-git",
            peers::pypi(sh, "mcp-server-git==2026.10.19", "mcp-server-git")?,
            &repository,
            [None, None, Some(("git_status", json!({ "repo_path": root })))],
        ),
        Contender::Programs([
            None,
            Some(enclosed(
                Command::new("rg"),
                &["--line-number", "--fixed-strings", "--file=-", "."],
            )),
            Some(enclosed(Command::new("git"), &["status"])),
        ]),
    ])
}

impl Contender {
    /// Times the task once, if the contender can do it.
    fn time(&mut self, task: Task, turn: usize) -> anyhow::Result<Option<Duration>> {
        let (query, found_in) = QUERIES[turn % QUERIES.len()];
        let (took, answer) = match self {
            Self::Mcp { command, server, calls, .. } => {
                let Some((tool, mut arguments)) = calls[task as usize].clone() else {
                    return Ok(None);
                };
                arguments.get_mut("query").into_iter().for_each(|place| *place = query.into());
                let server = match server {
                    Some(server) => server,
                    None => &mut Server::start(command)?,
                };
                let started = Instant::now();
                let answer = server.call(tool, arguments)?;
                (started.elapsed(), answer.to_string())
            }
            Self::Programs(commands) => {
                let Some(command) = &mut commands[task as usize] else { return Ok(None) };
                let (input, mut feed) = std::io::pipe()?;
                feed.write_all(query.as_bytes())?;
                drop(feed);
                let started = Instant::now();
                let output = command.stdin(input).output()?;
                (started.elapsed(), String::from_utf8(output.stdout)?)
            }
        };
        let expected = [FILE.1, found_in, CHANGED][task as usize];
        ensure!(
            answer.contains(expected) && !answer.contains("nextCursor"),
            "a wrong answer: {answer:.500}"
        );
        Ok(Some(took))
    }
}

/// Each contender's timings. A peer's failure is its result, but one of ours ends the run.
fn take_turns(
    contenders: &mut [Contender],
    task: Task,
) -> anyhow::Result<Vec<Result<Vec<Duration>, String>>> {
    let mut results = vec![Ok(Vec::new()); contenders.len()];
    for turn in 0..MOST_RUNS {
        for (index, (contender, result)) in contenders.iter_mut().zip(&mut results).enumerate() {
            let Ok(timings) = result else { continue };
            let allowed = if timings.len() < FEWEST_RUNS { 5 * TIME_EACH } else { TIME_EACH };
            if timings.iter().sum::<Duration>() < allowed {
                match contender.time(task, turn) {
                    Ok(took) => timings.extend(took),
                    Err(error) if index < 2 => return Err(error),
                    Err(error) => *result = Err(error.to_string()),
                }
            }
        }
    }
    Ok(results)
}

fn compare(mut contenders: Vec<Contender>, tree: &Tree) -> anyhow::Result<()> {
    let ms = |samples: &Samples| format!("{:.2} ms", samples.median_ms());
    let mut rows = Vec::new();
    for contender in &mut contenders {
        rows.push(match contender {
            Contender::Programs(_) => {
                vec!["rg, git status".into(), String::new(), String::new(), String::new()]
            }
            Contender::Mcp { name: UNPREPARED, .. } => {
                vec![UNPREPARED.into(), String::new(), String::new(), String::new()]
            }
            Contender::Mcp { name, command, server, .. } => {
                let first = Instant::now();
                let server = server.insert(Server::start(command)?);
                let runs =
                    if first.elapsed() < Duration::from_millis(100) { 50 } else { FEWEST_RUNS };
                let start = ms(&Samples::of(runs, || Server::start(command))?);
                let memory = format!("{:.1} MiB", resident_mib(server.pid())?);
                vec![
                    name.to_string(),
                    start,
                    memory,
                    format!("{:.1} KB", server.tools.to_string().len() as f64 / 1e3),
                ]
            }
        });
    }
    for task in [Task::Read, Task::Search, Task::Status] {
        for (cells, timings) in rows.iter_mut().zip(take_turns(&mut contenders, task)?) {
            cells.push(match timings {
                Err(refusal) => format!("failed: {refusal:.200}"),
                Ok(timings) if timings.is_empty() => String::new(),
                Ok(timings) => {
                    let mut samples = Samples::default();
                    timings.into_iter().for_each(|took| samples.push(took));
                    ms(&samples)
                }
            });
        }
    }
    let Contender::Mcp { server: Some(ours), .. } = &contenders[0] else { unreachable!() };
    rows[0][2] += &format!(", then {:.1}", resident_mib(ours.pid())?);
    let read = format!("Read {} KB", tree.root.join(FILE.0).metadata()?.len() / 1000);
    let columns = ["", "Start to tool list", "Memory", "Tool list", &read, "Search", "Git status"];
    heading(&format!("The connector, on {} files", tree.files), &columns);
    rows.iter().for_each(|cells| row(&cells.iter().map(String::as_str).collect::<Vec<_>>()));
    Ok(())
}

/// Mostly reads, with a listing, a search, a status and an edit among each 500 calls.
fn memory(scratch: &Scratch, tree: &Tree) -> anyhow::Result<()> {
    let project = scratch.project("edited");
    scratch.json(&["allow", &project.to_string_lossy()]);
    let mut server = Server::start(&mut scratch.command(&["connector"]))?;
    heading("The connector's memory", &["Calls", "Resident"]);
    for call in 1..=CALLS {
        let (tool, arguments) = match call % 500 {
            1 => ("list_files", json!({ "workspace": tree.root })),
            2 => ("search_text", json!({ "workspace": tree.root, "query": QUERIES[call % 7].0 })),
            3 => ("git_status", json!({ "workspace": tree.root })),
            4 => (
                "write_file",
                json!({ "workspace": project, "path": call.to_string(), "content": "new" }),
            ),
            _ => ("read_file", json!({ "workspace": tree.root, "path": FILE.0 })),
        };
        server.call(tool, arguments)?;
        if [1_000, 10_000, 50_000, CALLS].contains(&call) {
            row(&[&call.to_string(), &format!("{:.1} MiB", resident_mib(server.pid())?)]);
        }
    }
    Ok(())
}
