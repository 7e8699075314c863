//! A model and an effort for one job.

use probridge_core::driver::DriverError;
use probridge_core::job::State;
use probridge_testkit::{Fault, StandIn};

use crate::rig::{Rig, code};

fn sent(rig: &Rig) -> Vec<String> {
    rig.app.messages().iter().map(|it| format!("{} {}", it.model, it.effort)).collect()
}

#[tokio::test]
async fn a_retry_keeps_the_choice_and_a_followup_keeps_the_model() {
    let rig = Rig::new(StandIn::prompt());
    let task = rig.task("shop", "One").model(" GPT-6 ").effort("High");
    let first = rig.bridge.start(task).await.unwrap().job_id;
    assert_eq!(rig.reaches(&first, State::Completed).await.verified.unwrap().model, "6");
    let again = rig.bridge.retry(&first).await.unwrap().job_id;
    rig.reaches(&again, State::Completed).await;
    rig.reaches(&rig.follow(&again, "Two").await.unwrap(), State::Completed).await;
    rig.reaches(&rig.start("shop", "Three").await, State::Completed).await;
    assert_eq!(sent(&rig), ["6 High", "6 High", "6 Pro", "6.2 Pro"]);
}

#[tokio::test]
async fn the_same_prompt_for_another_model_is_another_job() {
    let rig = Rig::new(StandIn::slow());
    let first = rig.running("Go").await;
    let other = rig.bridge.start(rig.task("shop", "Go").model("6")).await.unwrap();
    assert!(other.job_id != first && !other.duplicate);
    for name in ["", "6\nPro"] {
        let refused = rig.bridge.start(rig.task("shop", "Go").effort(name)).await;
        assert_eq!(code(refused), "invalid_model_name");
    }
}

#[tokio::test]
async fn a_limit_on_one_effort_holds_only_the_jobs_that_want_it() {
    let rig = Rig::new(StandIn::prompt());
    rig.app.script([Fault::Prepare(DriverError::UsageLimit { notice: "Pro: Sep 15".into() })]);
    let limited = rig.start("shop", "One").await;
    assert!(rig.needs(&limited, "usage_limit").await.attention.unwrap().message.contains("Sep 15"));
    let lower = rig.bridge.start(rig.task("shop", "Two").effort("High")).await.unwrap().job_id;
    rig.reaches(&lower, State::Completed).await;
    assert_eq!(sent(&rig), ["6.2 High"]);
    rig.bridge.resume().await.unwrap();
    rig.reaches(&limited, State::Completed).await;
}
