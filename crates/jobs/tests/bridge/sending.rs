//! A message is sent at most once, and only when verified.

use std::sync::Arc;
use std::time::Duration;

use probridge_config::Settings;
use probridge_core::Target;
use probridge_core::driver::{DriverError, Outgoing, Reply, SendOutcome, UiDriver, Verified};
use probridge_core::job::State;
use probridge_jobs::{ListQuery, Query, Task};
use probridge_testkit::{Fault, PATIENCE, Scratch, StandIn, eventually};
use tokio::sync::Notify;

use crate::rig::{Rig, builder, code, quick};

fn flaky() -> DriverError {
    DriverError::AppError { notice: "Oops".into() }
}

#[tokio::test]
async fn a_job_goes_from_start_to_report_with_an_event_for_each_step() {
    let rig = Rig::new(StandIn::slow());
    let mut events = rig.bridge.events().await.unwrap();
    let job = rig.running("Find the bug").await;
    rig.app.finish(&job, "completed", "Found it").await;
    let status = rig.bridge.status(Query::waiting(&job, PATIENCE, None)).await.unwrap();
    assert_eq!((status.state, status.report.as_deref()), (State::Completed, Some("Found it")));
    assert_eq!(status.verified.unwrap().model, "6.2");
    rig.until(&job, "the title", |status| status.chat_title.as_deref() == Some("Chat 1")).await;

    rig.bridge.shutdown().await;
    let mut states = Vec::new();
    while let Some(event) = events.recv().await {
        states.push(event.job.state);
    }
    assert_eq!(states, [State::Queued, State::Sending, State::Running, State::Completed]);
    assert_eq!(code(rig.bridge.status(&job).await), "shut_down");
}

#[tokio::test]
async fn settings_in_code_replace_the_config_file() {
    let (scratch, app) = (Scratch::new(), StandIn::prompt());
    scratch.configure("this is broken");
    let settings = Settings {
        target: Target { model: "GPT-6".into(), ..Target::default() },
        ..Settings::default()
    };
    let bridge = builder(&scratch, Arc::new(app.clone())).settings(settings).open().unwrap();
    let job = bridge.start(Task::new(scratch.project("shop"), "Hello")).await.unwrap().job_id;
    assert_eq!(
        bridge.status(Query::waiting(&job, Duration::MAX, None)).await.unwrap().report.unwrap(),
        "Done: Hello"
    );
    assert_eq!(app.messages()[0].model, "6");
}

#[tokio::test]
async fn a_job_keeps_the_model_that_it_was_accepted_with() {
    let rig = Rig::new(StandIn::slow());
    let first = rig.running("One").await;
    let second = rig.start("shop", "Two").await;
    rig.scratch.configure("model = \"GPT-6\"");
    let third = rig.start("shop", "Three").await;
    for job in [&first, &second, &third] {
        rig.app.finish(job, "completed", "Done").await;
    }
    let models: Vec<_> = rig.app.messages().into_iter().map(|message| message.model).collect();
    assert_eq!(models, ["6.2", "6.2", "6"]);
}

#[tokio::test]
async fn nothing_goes_to_another_model() {
    let rig = Rig::new(StandIn::prompt());
    rig.app.script(vec![Fault::WrongModel("6.2".into()); 100]);
    for (project, model, code) in
        [("shop", "GPT-6", "not_verified"), ("blog", "GPT-4", "model_unavailable")]
    {
        let job = rig.bridge.start(rig.task(project, "Go").model(model)).await.unwrap().job_id;
        assert_eq!(rig.needs(&job, code).await.state, State::Queued);
    }
    assert_eq!(rig.app.messages(), []);
}

#[tokio::test]
async fn faults_that_leave_no_doubt_end_in_one_message() {
    let scripts = [
        vec![Fault::Prepare(flaky()), Fault::NotLanded(flaky())],
        vec![Fault::PreparePanics],
        vec![Fault::Unknown { landed: true }],
        vec![Fault::SendPanics],
        vec![Fault::Prepare(DriverError::PersonActive); 10],
    ];
    for script in scripts {
        let rig = Rig::new(StandIn::slow());
        rig.app.script(script);
        let job = rig.running("Go").await;
        rig.let_driver_work().await;
        assert_eq!((rig.app.jobs(), rig.app.faults_left()), (vec![job], 0));
    }
}

#[tokio::test]
async fn a_driver_that_hangs_is_given_up_on() {
    let mut pace = quick();
    pace.driver_call = Duration::from_millis(200);
    let rig = Rig::paced(StandIn::slow(), pace);
    rig.app.script([Fault::PrepareWaits(Arc::default()), Fault::SendWaits(Arc::default())]);
    let job = rig.running("Go").await;
    assert_eq!(rig.app.jobs(), [job]);
}

#[tokio::test]
async fn a_driver_that_goes_on_hanging_or_panicking_says_which() {
    let mut pace = quick();
    pace.driver_call = Duration::from_millis(50);
    for (fault, cause) in
        [(Fault::PrepareWaits(Arc::default()), "no answer"), (Fault::PreparePanics, "panicked")]
    {
        let rig = Rig::paced(StandIn::prompt(), pace);
        rig.app.script(vec![fault; 3]);
        let mut events = rig.bridge.events().await.unwrap();
        let job = rig.start("shop", "Go").await;
        let attention = loop {
            if let Some(attention) = events.recv().await.unwrap().job.attention {
                break attention;
            }
        };
        assert!(attention.code == "app_unresponsive" && attention.message.contains(cause));
        assert_eq!(rig.reaches(&job, State::Completed).await.report.unwrap(), "Done: Go");
    }
}

#[tokio::test]
async fn a_driver_that_panics_when_asked_whether_it_can_work_holds_its_jobs() {
    struct Broken;

    #[async_trait::async_trait]
    impl UiDriver for Broken {
        fn name(&self) -> &str {
            "broken"
        }

        fn available(&self) -> Result<(), DriverError> {
            // Unlike `panic!`, this prints nothing, however often it is asked.
            std::panic::resume_unwind(Box::new(()))
        }

        async fn prepare(&self, _: &Outgoing) -> Result<Verified, DriverError> {
            Err(DriverError::ChatNotFound)
        }

        async fn send(&self, _: &Outgoing) -> SendOutcome {
            SendOutcome::NotLanded(DriverError::ChatNotFound)
        }
    }

    let mut rig = Rig::by_hand();
    let job = rig.start("shop", "Go").await;
    rig.driver = Arc::new(Broken);
    rig.restart().await;
    assert_eq!(rig.needs(&job, "app_unresponsive").await.state, State::Queued);
    assert_eq!(code(rig.bridge.start(rig.task("shop", "More")).await), "app_unresponsive");
    assert!(
        rig.bridge.driver_status().await.unwrap().problem.unwrap().message.contains("panicked")
    );
}

#[tokio::test]
async fn a_send_in_doubt_waits_for_a_person() {
    for landed in [true, false] {
        let rig = Rig::new(StandIn::slow());
        rig.app.script([Fault::Unknown { landed }, Fault::NotFound]);
        let job = rig.start("shop", "Go").await;
        assert_eq!(rig.needs(&job, "send_unconfirmed").await.state, State::Sending);
        assert_eq!(rig.app.messages().len(), usize::from(landed));
        rig.bridge.resolve(&job, landed).await.unwrap();
        rig.reaches(&job, State::Running).await;
        assert_eq!(code(rig.bridge.resolve(&job, false).await), "nothing_to_resolve");
        assert_eq!(rig.app.jobs(), [job]);
    }
}

#[tokio::test]
async fn a_report_proves_the_send_against_a_mistaken_person() {
    let rig = Rig::new(StandIn::slow());
    rig.app.script([Fault::Unknown { landed: true }, Fault::NotFound]);
    let job = rig.start("shop", "Go").await;
    rig.needs(&job, "send_unconfirmed").await;
    rig.app.message_of(&job).await.write_report("working", "Reading the code");
    assert_eq!(code(rig.bridge.resolve(&job, false).await), "nothing_to_resolve");
    let status = rig.status(&job).await;
    assert_eq!(
        (status.state, status.attention, status.report.as_deref()),
        (State::Running, None, Some("Reading the code"))
    );
}

#[tokio::test]
async fn a_cancel_while_preparing_sends_nothing() {
    let (rig, gate) = (Rig::new(StandIn::prompt()), Arc::new(Notify::new()));
    rig.app.script([Fault::PrepareWaits(gate.clone())]);
    let job = rig.start("shop", "Go").await;
    eventually("prepare", async || (rig.app.faults_left() == 0).then_some(())).await;
    assert_eq!(rig.bridge.cancel(&job).await.unwrap().chatgpt_may_be_working, Some(false));
    gate.notify_one();
    let next = rig.start("shop", "Next").await;
    rig.reaches(&next, State::Completed).await;
    assert_eq!(rig.app.jobs(), [next]);
}

#[tokio::test]
async fn a_cancel_while_sending_presses_stop_afterwards() {
    let (rig, gate) = (Rig::new(StandIn::slow()), Arc::new(Notify::new()));
    rig.app.script([Fault::SendWaits(gate.clone())]);
    let job = rig.start("shop", "Go").await;
    rig.app.message_of(&job).await;
    let (cancelled, ()) = tokio::join!(rig.bridge.cancel(&job), async {
        assert_eq!(rig.reaches(&job, State::Cancelled).await.chatgpt_may_be_working, Some(true));
        gate.notify_one();
    });
    assert_eq!(cancelled.unwrap().chatgpt_may_be_working, Some(false));
}

#[tokio::test]
async fn a_cancel_says_so_when_stop_cannot_be_pressed() {
    let rig = Rig::new(StandIn::slow());
    rig.app.hide_chats();
    let job = rig.running("Go").await;
    assert_eq!(rig.bridge.cancel(&job).await.unwrap().chatgpt_may_be_working, Some(true));
}

#[tokio::test]
async fn a_repeated_request_is_one_job_even_with_a_broken_config() {
    let rig = Rig::new(StandIn::slow());
    let task = rig.task("shop", "Go");
    let job = rig.bridge.start(task.clone()).await.unwrap().job_id;
    rig.reaches(&job, State::Running).await;
    rig.scratch.configure("model =");
    let again = rig.bridge.start(rig.task("shop", "Go")).await.unwrap();
    assert_eq!((&again.job_id, again.duplicate), (&job, true));
    assert_eq!(code(rig.bridge.start(rig.task("shop", "Other")).await), "invalid_config");

    rig.scratch.configure("");
    rig.app.finish(&job, "completed", "Done").await;
    rig.reaches(&job, State::Completed).await;
    assert_eq!(rig.bridge.start(task).await.unwrap().job_id, job);
    assert_ne!(rig.start("shop", "Go").await, job);
    assert_eq!(rig.bridge.list(ListQuery::default()).await.unwrap().jobs.len(), 2);
}

#[tokio::test]
async fn a_hidden_chat_is_revisited_only_after_silence() {
    for (revisit, is_found) in [(Duration::from_hours(1), false), (Duration::from_millis(30), true)]
    {
        let mut pace = quick();
        pace.revisit = revisit;
        let rig = Rig::paced(StandIn::responding(|_| Reply::AwaitingApproval), pace);
        rig.app.hide_chats();
        let job = rig.running("Go").await;
        if is_found {
            rig.needs(&job, "approval_needed").await;
        }
        rig.let_driver_work().await;
        assert_eq!(rig.status(&job).await.attention.is_some(), is_found);
    }
}

#[tokio::test]
async fn bridges_take_turns_at_the_window() {
    let (rig, gate) = (Rig::new(StandIn::prompt()), Arc::new(Notify::new()));
    rig.app.script([Fault::PrepareWaits(gate.clone())]);
    rig.start("shop", "First").await;
    eventually("prepare", async || (rig.app.faults_left() == 0).then_some(())).await;

    let (other, app) = (Scratch::new(), StandIn::prompt());
    let bridge = builder(&other, Arc::new(app.clone()))
        .window_lock(rig.scratch.home().join("window.lock"))
        .open()
        .unwrap();
    let job = bridge.start(Task::new(other.project("blog"), "Second")).await.unwrap().job_id;
    let waited =
        bridge.status(Query::waiting(&job, Duration::from_millis(200), None)).await.unwrap();
    assert_eq!((waited.state, app.calls()), (State::Queued, 0));
    gate.notify_one();
    assert_eq!(
        bridge.status(Query::waiting(&job, PATIENCE, None)).await.unwrap().state,
        State::Completed
    );
}

#[tokio::test]
async fn a_rehearsal_sends_nothing_and_an_idle_bridge_leaves_the_app_alone() {
    let rig = Rig::new(StandIn::prompt());
    assert_eq!(rig.bridge.rehearse().await.unwrap().failed, None);
    rig.app.script([Fault::Prepare(DriverError::SignedOut)]);
    assert_eq!(rig.bridge.rehearse().await.unwrap().failed.unwrap().1.code, "signed_out");
    assert_eq!(rig.app.messages(), []);

    let job = rig.start("shop", "Go").await;
    rig.until(&job, "the title", |status| status.chat_title.is_some()).await;
    eventually("the calls to cease", async || {
        let calls = rig.app.calls();
        tokio::time::sleep(quick().rescan * 10).await;
        (rig.app.calls() == calls).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_message_that_the_person_sent_is_not_sent_again() {
    let rig = Rig::new(StandIn::slow());
    rig.app.script([Fault::Prepare(DriverError::AlreadySent { title: None })]);
    let job = rig.running("Go").await;
    rig.let_driver_work().await;
    let status = rig.bridge.status(&job).await.unwrap();
    assert_eq!((status.state, status.verified), (State::Running, None));
    assert_eq!(rig.app.messages(), []);
}

#[tokio::test]
async fn a_message_that_the_person_may_have_sent_is_put_to_them_with_no_verified_model() {
    for sent in [true, false] {
        let rig = Rig::new(StandIn::slow());
        rig.app.script([Fault::Prepare(DriverError::MaybeSent)]);
        let job = rig.start("shop", "Go").await;
        assert_eq!(rig.needs(&job, "send_unconfirmed").await.verified, None);
        assert_eq!(rig.app.messages(), []);
        rig.bridge.resolve(&job, sent).await.unwrap();
        assert_eq!(rig.reaches(&job, State::Running).await.verified.is_none(), sent);
        assert_eq!(rig.app.messages().len(), usize::from(!sent));
    }
}
