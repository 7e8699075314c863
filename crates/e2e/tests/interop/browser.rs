//! The whole way: a real host, the binary as `setup` leaves it, and a real Chromium that asks for
//! consent. Only the host's model and ChatGPT's page are stand-ins.

use std::process::Stdio;

use probridge_core::JobId;
use probridge_e2e::{Browser, Launch, Site};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::apis::serve;
use crate::hosts::claude_code_session;
use crate::model::{Model, Script};
use crate::user::{User, output_of};

#[tokio::test]
#[ignore = "needs Claude Code, Chromium, Xvfb and xdotool; run by cargo xtask interop"]
async fn a_job_and_its_followup_go_from_a_host_through_the_users_browser() {
    let (user, site) = (User::new().await, Site::serve());
    let mut xvfb = user.command("Xvfb");
    xvfb.args(["-displayfd", "1", "-nolisten", "tcp", "-nolisten", "unix"]).stdout(Stdio::piped());
    let mut xvfb = xvfb.spawn().unwrap();
    let number = BufReader::new(xvfb.stdout.take().unwrap()).lines().next_line().await;
    let display = format!(":{}", number.unwrap().unwrap());
    let profile = user.home.join(".config/chromium");
    std::fs::create_dir_all(&profile).unwrap();
    let page = site.url("other-site.html");
    let _browser = Browser::open(Launch::Asking, &profile, &page, Some(&display));

    user.probridge(&["setup", "--driver", "browser", "--read-reply", "--yes"]).await;
    let address = format!("app.url = '{}'", site.url(""));
    user.write(".chatgpt-pro-subagent/window-profile.toml", &address);
    let session = async |script| {
        output_of(&mut claude_code_session(&user, &serve(&Model::new(script)).await)).await
    };

    let job = JobId::first_in(&session(Script::Start).await).unwrap();
    let needs = async || user.probridge(&["show", job.as_str()]).await["attention"]["code"].take();
    probridge_testkit::eventually("the browser to ask", async || {
        (needs().await == "browser_consent_needed").then_some(())
    })
    .await;
    Browser::answer_dialog(true, Some(&display));
    assert!(session(Script::Wait(job.clone())).await.contains("Done."));

    let followup = JobId::first_in(&session(Script::FollowUp(job.clone())).await).unwrap();
    assert!(session(Script::Wait(followup.clone())).await.contains("Done."));
    let sent = site.messages().into_iter().map(|message| {
        (JobId::first_in(&message.text), message.chat, message.model, message.effort)
    });
    let expected =
        [job, followup].map(|job| (Some(job), 1, Some("6.2".into()), Some("Pro".into())));
    assert_eq!(sent.collect::<Vec<_>>(), expected);
    user.probridge(&["uninstall", "--yes"]).await;
}
