//! Many jobs through the real daemon, while tabs close, pages reload, and the browser and the
//! daemon are killed.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use probridge::JobId;
use probridge_e2e::{Case, Launch, Rig, cases, eventually};
use probridge_testkit::Instructions;
use serde_json::json;

use crate::daemon::ProBridge;

/// In parts, which can run side by side.
pub const CASES: &[Case] = cases![mixed_faults_1, mixed_faults_2, mixed_faults_3];

/// In all the parts, unless `PROBRIDGE_E2E_JOBS` says otherwise.
const JOBS: usize = 15;
const FAULTS: [&str; 5] =
    ["none", "tabs closed", "pages reloaded", "browser killed", "daemon killed"];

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
    let mut random = fastrand::Rng::with_seed(11 + part as u64);
    let probridge = ProBridge::beside(rig, json!({ "oldChats": 0 }));
    let connector = (part != 0).then_some("ProBridge");
    probridge
        .configure(&connector.map_or(String::new(), |name| format!("connector_name = '{name}'")));

    // Each job with its parent and model, and the last job of each chat.
    let (mut jobs, mut latest) = (Vec::new(), Vec::<(String, &str)>::new());
    let mut tally = BTreeMap::<&str, usize>::new();
    let mut usual = Duration::ZERO;
    for number in 0..count {
        let follows = !latest.is_empty() && random.u8(..3) == 0;
        let parent = follows.then(|| latest.remove(random.usize(..latest.len())));
        let prompt = format!("Task {number}\n\n    你好 🙂\n");
        let (job, model) = match &parent {
            Some((parent, model)) => (probridge.ask(&["--after", parent, &prompt]), *model),
            None if random.bool() => (probridge.ask(&["--model", "GPT-6", &prompt]), "6"),
            None => (probridge.ask(&[&prompt]), "6.2"),
        };
        let (fault, start) = (FAULTS[number % FAULTS.len()], Instant::now());
        if fault == "none" {
            eventually("the message", || (rig.messages().len() > number).then_some(()));
            usual = start.elapsed();
        } else {
            // Anywhere from before its tab opens to just after its send.
            sleep(usual.mul_f64(1.2 * random.f64()));
        }
        let was_sent = rig.messages().len() > number;
        strike(rig, &probridge, fault);
        let was_asked = see_through(rig, &probridge, &job);
        for (what, happened) in [
            (fault, true),
            ("struck before the send", !was_sent),
            ("follow-up", follows),
            ("send_unconfirmed", was_asked),
        ] {
            *tally.entry(what).or_default() += usize::from(happened);
        }
        latest.push((job.clone(), model));
        jobs.push((job, parent.map(|(parent, _)| parent), model));
    }

    let messages = rig.messages();
    assert_eq!(messages.len(), count);
    let mut chats = BTreeMap::new();
    for ((job, parent, model), message) in jobs.iter().zip(&messages) {
        assert_eq!(JobId::first_in(&message.text).unwrap().as_str(), job);
        let got = [&message.model, &message.effort, &message.connector].map(Option::as_deref);
        assert_eq!((got, &*message.surface), ([Some(*model), Some("Pro"), connector], "chat"));
        assert_eq!(chats.insert(message.chat, job), parent.as_ref(), "{message:?}");
    }
    println!(
        "\n{count} jobs, {count} messages in {} chats, none twice or astray: {tally:?}",
        chats.len()
    );
}

fn strike(rig: &mut Rig, probridge: &ProBridge, fault: &str) {
    match fault {
        "tabs closed" => rig.close_tabs(),
        "pages reloaded" => rig.reload_tabs(),
        "browser killed" => rig.restart_browser(Launch::Open),
        "daemon killed" => {
            let pid = probridge.run(&["daemon", "status"])["pid"].to_string();
            assert!(
                std::process::Command::new("kill").args(["-9", &pid]).status().unwrap().success()
            );
        }
        _ => {}
    }
}

/// Plays the person, who answers truthfully, and ChatGPT, which reports. Says whether the person was asked.
fn see_through(rig: &Rig, probridge: &ProBridge, job: &str) -> bool {
    let arrived = || {
        rig.messages().into_iter().find(|it| it.text.starts_with(&format!("ProBridge job {job}")))
    };
    let mut was_asked = false;
    loop {
        let status = eventually("the job to be sent, or to ask", || {
            sleep(Duration::from_millis(200));
            let status = probridge.run(&["show", job]);
            let passing = [
                json!(null),
                json!("send_unconfirmed"),
                json!("browser_closed"),
                json!("browser_off"),
                // The reply can end before this loop has written the report.
                json!("no_report"),
            ];
            assert!(passing.contains(&status["attention"]["code"]), "{status} {:?}", rig.state());
            let asks = status["attention"]["code"] == "send_unconfirmed";
            (asks || !matches!(status["state"].as_str(), Some("queued" | "sending")))
                .then_some(status)
        });
        match status["state"].as_str() {
            Some("completed") => return was_asked,
            Some("running") => {
                Instructions::read(&arrived().unwrap().text).write_report("completed", "Done.")
            }
            Some("sending") => {
                was_asked = true;
                probridge.run(&[
                    "resolve",
                    job,
                    if arrived().is_some() { "--sent" } else { "--not-sent" },
                ]);
            }
            _ => panic!("{status}"),
        }
    }
}
