//! What each released format stored opens whole.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use probridge_core::JobId;
use probridge_testkit::{Scratch, StandIn};
use serde_json::{Value, json};

use crate::rig::builder;

#[tokio::test]
async fn format_1() {
    opens_whole("format-1").await;
}

#[tokio::test]
async fn format_2() {
    opens_whole("format-2").await;
}

async fn opens_whole(format: &str) {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/store").join(format);
    let expected: Vec<Value> =
        serde_json::from_slice(&fs::read(fixture.join("jobs.json")).unwrap()).unwrap();
    let scratch = Scratch::new();
    scratch.configure("max_running = 1\nretention_days = 1000000\njob_timeout_minutes = 1000000");
    let store = scratch.state().path().join("jobs.db");
    fs::write(&store, fs::read(fixture.join("jobs.db")).unwrap()).unwrap();
    // An open job fails when its workspace is gone, so they are all moved to one that is there.
    let move_jobs =
        "UPDATE jobs SET workspace = ?1, record = json_set(record, '$.order.workspace', ?1)";
    rusqlite::Connection::open(&store)
        .unwrap()
        .execute(move_jobs, [scratch.project("shop").to_str()])
        .unwrap();

    let app = StandIn::slow();
    let bridge = builder(&scratch, Arc::new(app.clone())).open().unwrap();
    let id = |job: &Value| job["jobId"].as_str().unwrap().parse::<JobId>().unwrap();
    for job in &expected {
        let found = json!(bridge.status(&id(job)).await.unwrap());
        for (field, value) in job.as_object().unwrap() {
            if !["workspace", "controlFile", "next"].contains(&field.as_str()) {
                assert_eq!(&found[field], value, "{field} of {job}");
            }
        }
    }

    scratch.configure("max_running = 9\nmax_running_per_workspace = 9\nretention_days = 1000000");
    let queued = id(expected.iter().find(|job| job["state"] == "queued").unwrap());
    assert!(app.message_of(&queued).await.task.unwrap().contains("1| fn total() {}"));
    assert_eq!(app.jobs(), [queued]);
}
