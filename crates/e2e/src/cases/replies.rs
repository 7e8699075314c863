//! Seeing how a reply stands, reading it, and stopping it.

use probridge_core::driver::{Reply, Stopped};
use serde_json::json;

use super::chat_of;
use crate::{Case, Rig, cases, eventually, followup, new_job};

pub const CASES: &[Case] = cases![
    a_reply_is_rebuilt_as_markdown,
    a_stale_response_complete_ends_nothing,
    a_footer_before_the_text_settles_ends_nothing,
    limits_errors_and_approvals_are_seen,
    a_title_is_captured_when_it_arrives,
    stop_is_pressed_only_in_the_jobs_chat,
];

const RENDERED: &str = "<h4>Findings</h4>\
    <p>A <strong>bold</strong>, <em>odd</em> <a href='https://example.com/a'>link</a> to <code>a_b</code>: 你好 🎉</p>\
    <ol start='3'><li>three<ul><li>inner</li></ul></li><li><p>four</p><p>more</p></li></ol>\
    <blockquote><p>Too many requests</p></blockquote>\
    <pre data-language='Rust'><code>fn <span style='color: red'>a</span>() {\n\n    b\n}\n</code></pre>\
    <pre><code>ls *</code></pre><hr>\
    <table><tr><th>k</th><th>v</th></tr><tr><td>a|b</td><td><code>2</code></td></tr></table>";

const MARKDOWN: &str = "#### Findings\n\n\
    A **bold**, *odd* [link](https://example.com/a) to `a_b`: 你好 🎉\n\n\
    3. three\n   - inner\n4. four\n\n   more\n\n\
    > Too many requests\n\n\
    ```rust\nfn a() {\n\n    b\n}\n```\n\n```\nls *\n```\n\n---\n\n\
    | k | v |\n| --- | --- |\n| a\\|b | `2` |";

fn ended(text: &str) -> Reply {
    Reply::Ended { text: Some(text.into()) }
}

fn a_reply_is_rebuilt_as_markdown(rig: &mut Rig) {
    let (more, more_markdown) = ("<p>More.</p>".repeat(60), "\n\nMore.".repeat(60));
    for (locale, thoughts) in [("en", 0), ("en", 200), ("zh", 2)] {
        let reply = format!("{RENDERED}{more}");
        rig.begin(json!({ "reply": reply, "locale": locale, "thoughts": thoughts }));
        let outgoing = new_job("Review.");
        rig.deliver(&outgoing);
        assert_eq!(rig.outcome(&outgoing.job), ended(&format!("{MARKDOWN}{more_markdown}")));
    }
}

fn a_stale_response_complete_ends_nothing(rig: &mut Rig) {
    rig.begin(json!({}));
    let parent = new_job("First.");
    rig.deliver(&parent);
    rig.page("set", json!({ "outcome": "hold" }));
    let next = followup(&parent, None);
    let chat = rig.deliver(&next).chat;
    assert_eq!(rig.observe(&next.job, false).reply, Reply::Responding);
    // Nor does a lost connection, or Stop going before the answer comes.
    rig.page("set", json!({ "thoughts": 3 }));
    for state in ["interrupted", "silent"] {
        rig.page("reply", json!({ "id": chat, "state": state }));
        assert_eq!(rig.observe(&next.job, false).reply, Reply::Responding, "{state}");
    }
    rig.page("reply", json!({ "id": chat, "state": "done", "reply": "<p>Second.</p>" }));
    assert_eq!(rig.outcome(&next.job), ended("Second."));
}

fn a_footer_before_the_text_settles_ends_nothing(rig: &mut Rig) {
    rig.begin(json!({ "outcome": "footerEarly", "reply": "<p>All of it.</p>" }));
    let outgoing = new_job("Slowly.");
    rig.deliver(&outgoing);
    assert_eq!(rig.outcome(&outgoing.job), ended("All of it."));
}

fn limits_errors_and_approvals_are_seen(rig: &mut Rig) {
    let failed: fn(String) -> Reply = |notice| Reply::Failed { notice };
    rig.begin(json!({ "locale": "zh" }));
    for (outcome, text, expected) in [
        ("fail", "无法发送此 ChatGPT 消息", failed),
        ("fail", "Thinking failed", failed),
        ("fail", "Something went wrong", failed),
        ("fail", "You've reached your Thinking limit", |notice| Reply::UsageLimit { notice }),
        ("fail", "Suspicious activity detected", |notice| Reply::SuspiciousActivity { notice }),
        ("approval", "", |_| Reply::AwaitingApproval),
        ("finish", "Done.", |text| ended(&text)),
    ] {
        rig.page("set", json!({ "outcome": outcome, "reply": text }));
        let outgoing = new_job("Too many requests");
        rig.deliver(&outgoing);
        assert_eq!(rig.outcome(&outgoing.job), expected(text.into()));
    }
    assert_eq!(rig.state().presses, ["send"; 7]);
}

fn a_title_is_captured_when_it_arrives(rig: &mut Rig) {
    rig.begin(json!({ "outcome": "hold", "titleAfterMs": 600_000 }));
    let outgoing = new_job("Name this.");
    let chat = rig.deliver(&outgoing).chat;
    assert_eq!(rig.observe(&outgoing.job, false).title, None);
    rig.page("rename", json!({ "id": chat, "title": "计划: {a}" }));
    assert_eq!(eventually("a title", || rig.observe(&outgoing.job, false).title), "计划: {a}");
}

fn stop_is_pressed_only_in_the_jobs_chat(rig: &mut Rig) {
    rig.begin(json!({ "outcome": "hold", "title": "Same" }));
    let (first, second) = (new_job("One."), new_job("Two."));
    let chat = rig.deliver(&first).chat;
    rig.deliver(&second);
    let stop = |outgoing| rig.block_on(rig.driver.stop(&chat_of(outgoing, Some("Same"))));
    assert_eq!(stop(&first), Ok(Stopped::Yes));
    assert_eq!(stop(&first), Ok(Stopped::Yes));
    let never_sent = new_job("Three.");
    assert_eq!(stop(&never_sent), Ok(Stopped::Unreachable));
    assert_eq!(rig.state().presses, ["send".into(), "send".into(), format!("stop {chat}")]);
}
