//! The browser's own consent, with a person who answers its real dialog.

use probridge_e2e::{Browser, Case, Launch, Rig, cases, eventually};
use probridge_testkit::{Era, Instructions, McpClient};
use serde_json::json;

use crate::daemon::ProBridge;

pub const CASES: &[Case] = cases![
    off_closed_and_signed_out_are_each_an_attention,
    a_new_user_refuses_then_allows_once_for_a_job_and_its_followup,
];

fn off_closed_and_signed_out_are_each_an_attention(rig: &mut Rig) {
    let probridge = ProBridge::beside(rig, json!({ "signedOut": true, "outcome": "hold" }));
    let needs = |job: &str, code| {
        probridge.run(&["resume"]);
        probridge.until(job, "/attention/code", code);
    };
    rig.restart_browser(Launch::Off);
    let job = probridge.ask(&["Review this."]);
    needs(&job, "browser_off");
    rig.restart_browser(Launch::Open);
    needs(&job, "signed_out");
    rig.quit_browser();
    needs(&job, "browser_closed");

    rig.page("set", json!({ "signedOut": false }));
    rig.recover();
    probridge.run(&["resume"]);
    probridge.until(&job, "/state", "running");
    rig.quit_browser();
    needs(&job, "browser_closed");
    rig.recover();
    eventually("the attention to pass", || {
        probridge.run(&["show", &job]).get("attention").is_none().then_some(())
    });
    assert_eq!(rig.messages().len(), 1);
}

fn a_new_user_refuses_then_allows_once_for_a_job_and_its_followup(rig: &mut Rig) {
    let probridge = ProBridge::beside(rig, json!({}));
    rig.restart_browser(Launch::Asking);
    let (scratch, config) = (&probridge.scratch, probridge.scratch.home().join(".config"));
    std::fs::create_dir_all(&config).unwrap();
    std::os::unix::fs::symlink(rig.browser_profile(), config.join("chromium")).unwrap();
    std::fs::write(scratch.state().path().join("config.toml"), "notifications = false\n").unwrap();
    let set_up = probridge
        .run(&["setup", "--driver", "browser", "--route", "external", "--host", "codex", "--yes"]);
    assert!(set_up.get("error").is_none(), "{set_up}");

    let agent = rig.block_on(McpClient::start(scratch.command(&["mcp"]), Era::Discover, &[]));
    let call = |tool, arguments| rig.block_on(agent.call(tool, arguments));
    let job = call("gpt56_pro_start", json!({ "prompt": "Review this." }))["jobId"].take();
    let needs = |code| probridge.until(job.as_str().unwrap(), "/attention/code", code);
    needs("browser_consent_needed");
    Browser::answer_dialog(false, None);
    needs("browser_refused");
    eventually("the browser to ask again", || {
        probridge.run(&["resume"]);
        std::thread::sleep(std::time::Duration::from_secs(1));
        let status = call("gpt56_pro_status", json!({ "jobId": job }));
        (status["attention"]["code"] == "browser_consent_needed").then_some(())
    });
    Browser::answer_dialog(true, None);

    let report_of = |job: &serde_json::Value, count: usize, report: &str| {
        let sent = eventually("the message", || rig.messages().into_iter().nth(count));
        Instructions::read(&sent.text).write_report("completed", report);
        let status = call("gpt56_pro_status", json!({ "jobId": job, "waitSeconds": 40 }));
        assert_eq!((&status["report"], sent.chat), (&json!(report), 1), "{status}");
    };
    report_of(&job, 0, "Looks fine.");
    let followup = call("gpt56_pro_followup", json!({ "jobId": job, "prompt": "And the tests?" }));
    report_of(&followup["jobId"], 1, "They pass.");
    rig.block_on(agent.close());
}
