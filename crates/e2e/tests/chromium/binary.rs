//! The real `probridge` binary and its daemon, driving the page.

use probridge_e2e::{Case, Message, Rig, cases, eventually};
use probridge_testkit::Instructions;
use serde_json::{Value, json};

use crate::daemon::ProBridge;

pub const CASES: &[Case] = cases![
    a_job_and_its_followup_go_through_the_window,
    a_reply_with_no_report_is_raised_or_read,
    an_approval_is_raised_and_cancel_presses_stop,
    a_usage_limit_keeps_the_job_queued,
    an_unknown_layout_costs_one_paste_and_the_followup_goes_by_itself,
    suspicious_activity_stops_the_queue_until_resume,
    doctor_and_inspect_go_through_the_daemon,
];

fn last_message(rig: &Rig) -> Message {
    rig.messages().pop().unwrap()
}

fn a_job_and_its_followup_go_through_the_window(rig: &mut Rig) {
    let probridge = ProBridge::beside(rig, json!({ "mode": "Codex" }));
    probridge.configure("connector_name = \"ProBridge\"");
    let job = probridge.ask(&["Review this.\n\n    价格 🙂\n"]);
    let status = probridge.until(&job, "/chatTitle", "Task 1");
    assert_eq!(status["verified"], json!({ "model": "6.2", "effort": "Pro" }));
    let first = last_message(rig);
    assert_eq!(
        (first.effort.as_deref(), first.connector.as_deref()),
        (Some("Pro"), Some("ProBridge"))
    );
    Instructions::read(&first.text).write_report("completed", "Looks fine.");
    assert_eq!(probridge.until(&job, "/state", "completed")["report"], "Looks fine.");

    probridge.run(&["daemon", "stop"]);
    rig.page("relaunch", json!({}));
    let followup = probridge.ask(&["--after", &job, "--effort", "high", "And the tests?"]);
    let status = probridge.until(&followup, "/state", "running");
    assert_eq!(status["verified"], json!({ "model": "6.2", "effort": "High" }));
    assert_eq!((last_message(rig).chat, rig.state().messages.len()), (first.chat, 2));
}

fn a_reply_with_no_report_is_raised_or_read(rig: &mut Rig) {
    let probridge = ProBridge::beside(rig, json!({ "reply": "<p>It is <strong>42</strong>.</p>" }));
    let job = probridge.ask(&["What is it?"]);
    probridge.until(&job, "/attention/code", "no_report");

    probridge.configure("connector = \"none\"");
    let job = probridge.ask(&["--model", "GPT-6", "What is it now?"]);
    assert_eq!(probridge.until(&job, "/attention/code", "reply_needed")["verified"]["model"], "6");
    assert!(probridge.scratch.run(&["reply", &job], b"It is 42.").status.success());

    probridge.configure("read_reply = true\nconnector = \"none\"");
    let job = probridge.ask(&["What is it, again?"]);
    assert_eq!(probridge.until(&job, "/state", "completed")["report"], "It is **42**.");
}

fn an_approval_is_raised_and_cancel_presses_stop(rig: &mut Rig) {
    let probridge = ProBridge::beside(rig, json!({ "outcome": "approval" }));
    let job = probridge.ask(&["Edit a file."]);
    probridge.until(&job, "/attention/code", "approval_needed");
    rig.page("reply", json!({ "id": 1, "state": "streaming" }));
    assert_eq!(probridge.run(&["cancel", &job])["state"], "cancelled");
    eventually("Stop", || (rig.state().presses == ["send", "stop 1"]).then_some(()));
}

fn a_usage_limit_keeps_the_job_queued(rig: &mut Rig) {
    let probridge = ProBridge::beside(rig, json!({ "limited": { "6.2": ["Pro"] } }));
    let job = probridge.ask(&["Later."]);
    assert_eq!(probridge.until(&job, "/attention/code", "usage_limit")["state"], "queued");
    assert!(rig.state().presses.is_empty());
}

fn an_unknown_layout_costs_one_paste_and_the_followup_goes_by_itself(rig: &mut Rig) {
    let probridge = ProBridge::beside(rig, json!({ "picker": "unknown" }));
    let job = probridge.ask(&["Review this."]);
    let status = probridge.until(&job, "/attention/code", "unknown_layout");
    assert!(status["attention"]["message"].as_str().unwrap().contains("Brain size"), "{status}");
    let text = probridge.run(&["next"])["message"].as_str().unwrap().to_owned();
    rig.page("message", json!({ "text": text, "surface": "person" }));
    Instructions::read(&text).write_report("completed", "Looks fine.");
    probridge.until(&job, "/state", "completed");

    rig.page("set", json!({ "picker": "power" }));
    probridge.until(&probridge.ask(&["--after", &job, "And the tests?"]), "/state", "running");
    assert_eq!(rig.messages().iter().map(|it| it.chat).collect::<Vec<_>>(), [1, 1]);
}

fn suspicious_activity_stops_the_queue_until_resume(rig: &mut Rig) {
    let probridge = ProBridge::beside(rig, json!({ "banner": "Suspicious activity detected" }));
    let job = probridge.ask(&["Later."]);
    probridge.until(&job, "/attention/code", "suspicious_activity");
    rig.page("set", json!({ "banner": "" }));
    probridge.run(&["daemon", "stop"]);
    probridge.until(&job, "/attention/code", "suspicious_activity");
    assert!(rig.messages().is_empty());
    probridge.run(&["resume"]);
    probridge.until(&job, "/state", "running");
}

fn doctor_and_inspect_go_through_the_daemon(rig: &mut Rig) {
    let probridge =
        ProBridge::beside(rig, json!({ "ownExchanges": 1, "efforts": ["High", "Pro"] }));
    let rehearsal = probridge.run(&["doctor", "--ui"]);
    assert_eq!(
        (&rehearsal["failed"], rehearsal["passed"].is_array()),
        (&Value::Null, true),
        "{rehearsal}"
    );
    assert_eq!(
        rehearsal["offered"][2],
        json!({ "model": "GPT-5.6 Sol", "efforts": ["High", "Pro"], "disabled": [] })
    );
    probridge.configure("effort = \"Ultra\"");
    assert_eq!(probridge.run(&["doctor", "--ui"])["failed"]["error"]["code"], "model_unavailable");

    let saved = probridge.run(&["inspect"]);
    let path = probridge.scratch.project("shop").join(saved["path"].as_str().unwrap());
    let report = std::fs::read_to_string(path).unwrap();
    assert!(
        report.contains("at the last failure: model_unavailable") && !report.contains("Private")
    );
    assert!(rig.state().presses.is_empty());
    if let Some(copy) = std::env::var_os("PROBRIDGE_E2E_SAVE_REPORT") {
        std::fs::write(copy, report).unwrap();
    }
}
