//! `cargo xtask faults`: the daemon dies at random moments while clients start, wait, follow up
//! and cancel. The stand-in ChatGPT lives in this process, so it works on while the daemon is down.

mod chatgpt;
mod client;
pub mod daemon;

use std::collections::HashSet;

use anyhow::ensure;
use probridge::daemon::{Client, Launcher};
use probridge::{JobId, ListQuery, State};
use probridge_testkit::{Scratch, eventually};
use tokio::task::JoinSet;

use chatgpt::{Transcript, report_for};
use daemon::Plan;

const CLIENTS: u64 = 20;
const WORKSPACES: u64 = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Kill the daemon 1,000 times, in place of 60
    #[arg(long)]
    long: bool,
    /// Decides the moments of the kills and what the clients do
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[tokio::main]
pub async fn run(args: Args) -> anyhow::Result<()> {
    let scratch = Scratch::new();
    scratch.configure("max_running = 8\nmax_running_per_workspace = 2");
    let plan = Plan { kills: if args.long { 1000 } else { 60 }, seed: args.seed };
    plan.save(&scratch.state())?;
    let connect =
        || anyhow::Ok(Client::new(scratch.state(), Launcher::program(std::env::current_exe()?)));
    let transcript = Transcript::of(&scratch.state());
    tokio::spawn(chatgpt::answer_everything(transcript.clone(), args.seed));

    let mut clients = JoinSet::new();
    for number in 0..CLIENTS {
        let agent = client::Agent {
            daemon: connect()?,
            state: scratch.state(),
            workspace: scratch.project(&format!("project {}", number % WORKSPACES)),
            number,
            plan,
        };
        clients.spawn(agent.work());
    }
    let outcomes: anyhow::Result<Vec<Vec<JobId>>> = clients.join_all().await.into_iter().collect();
    let daemon = connect()?;
    let checked = match outcomes {
        Ok(jobs) => check(&daemon, &transcript, &jobs.concat(), plan).await,
        Err(error) => Err(error),
    };
    daemon.stop().await?;
    checked
}

async fn check(
    daemon: &Client,
    transcript: &Transcript,
    acknowledged: &[JobId],
    plan: Plan,
) -> anyhow::Result<()> {
    let messages = transcript.read();
    let sent: HashSet<&JobId> = messages.iter().map(|message| &message.job).collect();
    ensure!(
        sent.len() == messages.len(),
        "{} messages were sent twice",
        messages.len() - sent.len()
    );

    let (mut listing, mut stored) = (ListQuery::default(), HashSet::new());
    loop {
        let page = daemon.list(listing.clone()).await?;
        stored.extend(page.jobs.into_iter().map(|job| job.job_id));
        let Some(cursor) = page.next_cursor else { break };
        listing.cursor = Some(cursor);
    }
    ensure!(
        stored == acknowledged.iter().cloned().collect(),
        "the store differs from what was acknowledged"
    );

    let mut cancelled = 0;
    for job in acknowledged {
        let Some(message) = messages.iter().find(|message| message.job == *job) else {
            ensure!(daemon.status(job).await?.state == State::Cancelled, "{job} was never sent");
            cancelled += 1;
            continue;
        };
        // A cancelled job's report comes late, and is kept too.
        let is_whole =
            |report: &Option<String>| report.as_deref() == Some(report_for(job).as_str());
        let status = eventually("a report", async || {
            daemon
                .status(job)
                .await
                .ok()
                .filter(|status| is_whole(&status.report) || is_whole(&status.late_report))
        })
        .await;
        ensure!(status.parent_job_id == message.parent, "{job} went to the wrong chat");
        ensure!(
            status.state == State::Cancelled || is_whole(&status.report),
            "{job} accepted part of a report"
        );
        cancelled += usize::from(status.state == State::Cancelled);
    }
    let followups = messages.iter().filter(|message| message.parent.is_some()).count();
    ensure!(followups > 0 && cancelled > 0, "the run was too short to show anything");
    println!(
        "{} kills, seed {}: {} jobs acknowledged, {cancelled} cancelled, {} messages sent ({followups} follow-ups). \
         None lost, none sent twice.",
        plan.kills,
        plan.seed,
        acknowledged.len(),
        messages.len(),
    );
    Ok(())
}
