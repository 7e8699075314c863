//! Restarts, the store, and retention.

use std::fs;
use std::sync::Arc;

use probridge_core::Problem;
use probridge_core::job::State;
use probridge_jobs::Error;
use probridge_testkit::{Fault, Scratch, StandIn, eventually};
use tokio::sync::Notify;

use crate::rig::{Rig, builder};

fn refusal_to_open(scratch: &Scratch) -> String {
    Problem::from(builder(scratch, Arc::new(StandIn::slow())).open().err().unwrap()).code
}

#[tokio::test]
async fn a_report_written_while_down_beats_the_timeout() {
    let mut rig = Rig::new(StandIn::slow());
    let (running, queued) = (rig.running("1").await, rig.start("shop", "2").await);
    rig.bridge.shutdown().await;
    rig.app.finish(&running, "completed", "Done meanwhile").await;
    rig.scratch.configure("job_timeout_minutes = 0.00001");
    rig.restart().await;
    assert_eq!(rig.reaches(&running, State::Completed).await.report.unwrap(), "Done meanwhile");
    rig.app.message_of(&queued).await;
    assert_eq!(rig.app.jobs(), [running, queued]);
}

#[tokio::test]
async fn a_shutdown_lets_a_send_finish_and_cuts_a_prepare_short() {
    let (mut rig, gate) = (Rig::new(StandIn::slow()), Arc::new(Notify::new()));
    rig.app.script([
        Fault::PrepareWaits(Arc::default()),
        Fault::SendWaits(gate.clone()),
        Fault::NotFound,
    ]);
    let job = rig.start("shop", "Go").await;
    eventually("prepare", async || (rig.app.faults_left() == 2).then_some(())).await;
    rig.restart().await;
    rig.app.message_of(&job).await;
    tokio::join!(rig.bridge.shutdown(), async { gate.notify_one() });
    rig.restart().await;
    assert_eq!(rig.status(&job).await.state, State::Running);
    assert_eq!(rig.app.jobs(), [job]);
}

#[tokio::test]
async fn a_state_folder_has_one_bridge_until_it_is_dropped() {
    let Rig { bridge, scratch, .. } = Rig::by_hand();
    assert_eq!(refusal_to_open(&scratch), "state_folder_busy");
    drop(bridge);
    eventually("the lock", async || builder(&scratch, Arc::new(StandIn::slow())).open().ok()).await;
}

#[tokio::test]
async fn a_newer_or_damaged_store_is_refused_and_left_as_it_is() {
    let rig = Rig::by_hand();
    rig.start("shop", "Go").await;
    rig.bridge.shutdown().await;
    let path = rig.scratch.state().path().join("jobs.db");
    let sound = fs::read(&path).unwrap();
    let changed_by = |sql: &str| {
        fs::write(&path, &sound).unwrap();
        rusqlite::Connection::open(&path).unwrap().execute_batch(sql).unwrap();
        fs::read(&path).unwrap()
    };
    let cases = [
        (changed_by("PRAGMA user_version = 999"), "store_too_new"),
        (changed_by("UPDATE jobs SET record = '{'"), "store_damaged"),
        (b"not a database, but long enough to be taken for one".repeat(100), "store_damaged"),
        (Vec::new(), "store_damaged"),
        (sound[..sound.len() / 2].to_vec(), "store_damaged"),
    ];
    for (bytes, code) in cases {
        fs::write(&path, &bytes).unwrap();
        assert_eq!(refusal_to_open(&rig.scratch), code);
        assert!(fs::read(&path).unwrap() == bytes, "{code}: the store was changed");
    }
}

#[tokio::test]
async fn a_large_prompt_leaves_the_log_without_waiting_for_another_commit() {
    let mut rig = Rig::by_hand();
    let prompt = "A long line.\n".repeat(100_000);
    let job = rig.start("shop", &prompt).await;
    let store = rig.scratch.state().path().join("jobs.db");
    let is_moved = async || (store.metadata().unwrap().len() > prompt.len() as u64).then_some(());
    eventually("the main file to grow", is_moved).await;
    rig.driver = Arc::new(rig.app.clone());
    rig.restart().await;
    assert!(rig.app.message_of(&job).await.task.unwrap().contains(&prompt));
}

#[cfg(unix)]
#[tokio::test]
async fn nothing_is_acknowledged_into_a_store_that_was_removed() {
    let rig = Rig::by_hand();
    fs::remove_file(rig.scratch.state().path().join("jobs.db")).unwrap();
    assert_eq!(crate::rig::code(rig.bridge.start(rig.task("shop", "Go")).await), "store_unusable");
}

#[tokio::test]
async fn old_jobs_are_pruned_with_their_files_but_nothing_in_flight_is() {
    let rig = Rig::new(StandIn::slow());
    let (old, parent) = (rig.start("blog", "Old").await, rig.running("Parent").await);
    for job in [&old, &parent] {
        rig.app.finish(job, "completed", "Done").await;
    }
    let file = rig.reaches(&old, State::Completed).await.control_file.unwrap();
    let open = rig.follow(&parent, "Open").await.unwrap();
    rig.reaches(&open, State::Running).await;
    fs::write(file.with_file_name("notes.md"), "Not ours").unwrap();

    rig.scratch.configure("retention_days = 0.00000001");
    eventually("pruning", async || {
        matches!(rig.bridge.status(&old).await, Err(Error::UnknownJob(_))).then_some(())
    })
    .await;
    assert!(!file.exists() && file.with_file_name("notes.md").exists());
    assert_eq!(
        (rig.status(&parent).await.state, rig.status(&open).await.state),
        (State::Completed, State::Running)
    );
}
