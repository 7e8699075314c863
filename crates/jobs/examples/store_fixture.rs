//! Writes a store with a job of every kind, and what this version reads from it, into a new folder
//! under `fixtures/store`. Run it once for each new format; a released folder never changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use probridge_core::JobId;
use probridge_core::driver::{DriverError, Reply};
use probridge_jobs::{Bridge, Error, JobStatus, Pace, Task};
use probridge_testkit::{Fault, Scratch, StandIn, eventually};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = PathBuf::from(std::env::args().nth(1).ok_or("usage: store_fixture FOLDER")?);
    let (scratch, app) = (Scratch::with_home("me", None), StandIn::slow());
    scratch
        .configure("max_running = 9\nmax_running_per_workspace = 4\nconnector_name = \"My Files\"");
    let shop = scratch.project("shop");
    std::fs::write(shop.join("cart.rs"), "fn total() {}\n")?;
    let mut pace = Pace::default();
    pace.look = Duration::from_millis(5);
    let builder = Bridge::builder(scratch.state(), Arc::new(app.clone()));
    let bridge = builder.pace(pace).window_lock(scratch.home().join("lock")).open()?;

    let mut jobs = Vec::new();
    let mut start = async |task: Task| {
        jobs.push(bridge.start(task).await?.job_id);
        Ok::<JobId, Error>(jobs[jobs.len() - 1].clone())
    };
    let until = async |job: &JobId, test: fn(&JobStatus) -> bool| {
        eventually("the job", async || bridge.status(job).await.ok().filter(test)).await
    };

    let blocked = start(Task::new(&shop, "Review 购物车").files(["cart.rs"])).await?;
    app.finish(&blocked, "blocked", "Which currency?").await;
    let completed = start(Task::new(&shop, "Euros").after(&blocked)).await?;
    app.finish(&completed, "completed", "# Findings\n\nNone.").await;
    until(&completed, |job| job.state.has_ended() && job.chat_title.is_some()).await;
    app.finish(&completed, "completed", "One more thing.").await;
    app.script([Fault::Prepare(DriverError::MessageTooLong)]);
    let failed = start(Task::new(&shop, "Fail")).await?;
    until(&failed, |job| job.state.has_ended()).await;
    let cancelled = bridge.retry(&failed).await?.job_id;
    until(&cancelled, |job| job.chat_title.is_some()).await;
    bridge.cancel(&cancelled).await?;

    let working = start(Task::new(&shop, "Work")).await?;
    app.message_of(&working).await.write_report("working", "Halfway");
    for reply in [Reply::AwaitingApproval, Reply::Ended { text: None }] {
        let waiting = start(Task::new(&shop, format!("{reply:?}"))).await?;
        app.show(&waiting, reply).await;
        until(&waiting, |job| job.attention.is_some()).await;
    }
    app.script([Fault::Unknown { landed: false }]);
    until(&start(Task::new(&shop, "In doubt")).await?, |job| job.attention.is_some()).await;
    scratch.configure("max_running = 1");
    start(Task::new(&shop, "Queued").files(["cart.rs"]).model("6").effort("High")).await?;

    let mut statuses = Vec::new();
    for job in jobs.iter().chain([&cancelled]) {
        statuses.push(bridge.status(job).await?);
    }
    bridge.shutdown().await;
    std::fs::create_dir_all(&folder)?;
    std::fs::copy(scratch.state().path().join("jobs.db"), folder.join("jobs.db"))?;
    Ok(std::fs::write(folder.join("jobs.json"), serde_json::to_string_pretty(&statuses)? + "\n")?)
}
