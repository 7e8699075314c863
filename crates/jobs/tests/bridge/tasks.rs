//! When two tasks are one job, and waiting for one.

use probridge_core::job::{AttentionCode, Need};

use crate::rig::Rig;

#[tokio::test]
async fn a_clone_is_the_same_job_until_it_is_changed() {
    let rig = Rig::by_hand();
    std::fs::write(rig.scratch.project("shop").join("cart.rs"), "fn total() {}").unwrap();
    let parent = rig.start("shop", "Before").await;
    rig.bridge.hand_over(None).await.unwrap();
    rig.bridge.reply(&parent, "Done".into()).await.unwrap();

    let task = rig.task("shop", "Go");
    let first = rig.bridge.start(task.clone()).await.unwrap().job_id;
    for changed in [
        task.clone().files(["cart.rs"]),
        task.clone().model("6"),
        task.clone().effort("High"),
        task.clone().after(&parent),
    ] {
        assert_ne!(rig.bridge.start(changed.clone()).await.unwrap().job_id, first, "{changed:?}");
    }
    rig.bridge.cancel(&first).await.unwrap();
    assert_eq!(rig.bridge.start(task).await.unwrap().job_id, first);
}

#[tokio::test]
async fn a_wait_outlasts_an_attention() {
    let rig = Rig::by_hand();
    let job = rig.start("shop", "Go").await;
    let attention = rig.needs(&job, "paste_needed").await.attention.unwrap();
    assert_eq!(attention.code, AttentionCode::Need(Need::PasteNeeded));
    let (ended, ()) = tokio::join!(biased; rig.bridge.wait(&job), async {
        rig.bridge.hand_over(None).await.unwrap();
        rig.bridge.reply(&job, "Done".into()).await.unwrap();
    });
    assert_eq!(ended.unwrap().report.unwrap(), "Done");
}
