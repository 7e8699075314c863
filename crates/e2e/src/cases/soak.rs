//! Many jobs through the real queue, with faults mixed in.

use std::collections::BTreeMap;
use std::time::Duration;

use probridge::{Bridge, JobId, Pace, State, Task};
use probridge_testkit::{Instructions, Scratch};
use serde_json::{Value, json};

use crate::faults::Fault;
use crate::{Case, Rig, cases, eventually};

/// In parts, which can run side by side.
pub const CASES: &[Case] = cases![mixed_faults_1, mixed_faults_2, mixed_faults_3];

/// In all the parts, unless `PROBRIDGE_E2E_JOBS` says otherwise.
const JOBS: usize = 15;
const FAULTS: [Fault; 5] =
    [Fault::Quit, Fault::OffScreen, Fault::Lock, Fault::Person, Fault::Timeout];
const SENDS: [&str; 5] = ["draftStays", "ignored", "late", "error", "limit"];

fn mixed_faults_1(rig: &mut Rig) {
    no_message_goes_twice_or_astray(rig, 0);
}

fn mixed_faults_2(rig: &mut Rig) {
    no_message_goes_twice_or_astray(rig, 1);
}

fn mixed_faults_3(rig: &mut Rig) {
    no_message_goes_twice_or_astray(rig, 2);
}

fn no_message_goes_twice_or_astray(rig: &mut Rig, part: usize) {
    let all = std::env::var("PROBRIDGE_E2E_JOBS").map_or(JOBS, |count| count.parse().unwrap());
    let count = (part..all).step_by(CASES.len()).count();
    let mut random = fastrand::Rng::with_seed(7 + part as u64);
    rig.begin(json!({}));
    let scratch = Scratch::new();
    let mut pace = Pace::default();
    (pace.look, pace.usage_limit) = (Duration::from_millis(500), Duration::from_secs(1));
    let builder = Bridge::builder(scratch.state(), rig.driver.clone()).pace(pace);
    let bridge = builder.window_lock(scratch.home().join("window.lock")).open().unwrap();

    // Each job with its parent, and the last job of each chat.
    let (mut jobs, mut latest) = (Vec::new(), Vec::<JobId>::new());
    let mut tally = BTreeMap::<String, usize>::new();
    for number in 0..count {
        let mut note = |what: &str| *tally.entry(what.into()).or_default() += 1;
        rig.page("relaunch", any_window(&mut random));
        match random.u8(..10) {
            0..4 => {
                let fault = random.choice(FAULTS).unwrap();
                let mut stage = rig.stage.get();
                stage.cue = Some((stage.actions + random.usize(1..22), fault));
                note(&format!("{fault:?}"));
            }
            4..7 => {
                let send = random.choice(SENDS).unwrap();
                rig.page("set", json!({ "send": send }));
                note(send);
            }
            7 => {
                rig.page("type", json!({ "text": "half a thought" }));
                note("draft");
            }
            _ => {}
        }

        let mut task =
            Task::new(scratch.project("shop"), format!("Task {number}\n\n    你好 🙂\n"));
        let follows = !latest.is_empty() && random.u8(..3) == 0;
        let parent = follows
            .then(|| latest.remove(random.usize(latest.len().saturating_sub(4)..latest.len())));
        if let Some(parent) = &parent {
            task = task.after(parent);
            note("follow-up");
        }
        let job = rig.block_on(bridge.start(task)).unwrap().job_id;
        see_through(rig, &bridge, &job);
        latest.push(job.clone());
        jobs.push((job, parent));
    }
    rig.block_on(bridge.shutdown());

    let messages = rig.state().messages;
    assert_eq!(messages.len(), count);
    let mut chats = BTreeMap::new();
    for ((job, parent), message) in jobs.iter().zip(&messages) {
        assert_eq!(JobId::first_in(&message.text).as_ref(), Some(job));
        assert_eq!(
            (message.model.as_deref(), message.effort.as_deref()),
            (Some("6.2"), Some("Pro"))
        );
        assert!(message.chat > 0 && message.surface == "chat", "{message:?}");
        assert_eq!(chats.insert(message.chat, job), parent.as_ref(), "{message:?}");
    }
    println!(
        "\n{count} jobs, {count} messages in {} chats, none twice or astray: {tally:?}",
        chats.len()
    );
}

fn any_window(random: &mut fastrand::Rng) -> Value {
    json!({
        "locale": random.choice(["en", "en", "es", "zh"]),
        "newChatOpens": random.choice(["chat", "work"]),
        "announces": random.choice(["version", "effort"]),
        "mode": random.choice(["ChatGPT", "Codex"]),
        "title": random.choice(["", "Review"]),
        "writingBlock": random.bool(),
        "ownExchanges": random.usize(..3),
        "send": "normal",
    })
}

/// Plays the person, who ends each fault, and ChatGPT, which reports.
fn see_through(rig: &mut Rig, bridge: &Bridge, job: &JobId) {
    let arrived = |rig: &Rig| {
        rig.messages().into_iter().find(|it| JobId::first_in(&it.text).as_ref() == Some(job))
    };
    let mut answered = None;
    eventually("the job to end", || {
        let status = rig.block_on(bridge.status(job)).unwrap();
        let is_due = status.state == State::Running
            || (status.attention.is_some() && status.attention != answered);
        let struck = {
            let mut stage = rig.stage.get();
            // The browser must not be killed while the page is being asked something.
            stage.cue.take_if(|_| is_due);
            stage.active.is_some() || stage.browser.is_none()
        };
        if struck {
            std::thread::sleep(Duration::from_millis(400));
            rig.recover();
            return None;
        }
        match (status.state, &status.attention) {
            (State::Completed, _) => return Some(()),
            (State::Running, _) => {
                Instructions::read(&arrived(rig).unwrap().text).write_report("completed", "Done.")
            }
            (state, _) if state.has_ended() => panic!("{status:?}"),
            (_, Some(attention)) if is_due => {
                if attention.code == "send_unconfirmed" {
                    std::thread::sleep(Duration::from_secs(2));
                }
                if ["send_unconfirmed", "usage_limit", "draft_present"]
                    .contains(&attention.code.as_str())
                {
                    rig.page("relaunch", json!({ "send": "normal" }));
                }
                if attention.code == "send_unconfirmed" {
                    // Refused if the engine has found the message meanwhile.
                    let _ = rig.block_on(bridge.resolve(job, arrived(rig).is_some()));
                }
                answered = status.attention;
            }
            _ => {}
        }
        None
    });
}
