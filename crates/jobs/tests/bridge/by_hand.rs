//! The manual driver.

use std::fs;

use probridge_core::JobId;
use probridge_core::job::State;
use probridge_testkit::{Instructions, eventually};

use crate::rig::{Rig, code};

#[tokio::test]
async fn a_person_carries_each_message_in_a_fair_order() {
    let rig = Rig::by_hand();
    assert_eq!(code(rig.bridge.hand_over(None).await), "nothing_to_paste");
    let jobs =
        [rig.start("shop", "1").await, rig.start("shop", "2").await, rig.start("blog", "1").await];
    assert_eq!(rig.needs(&jobs[0], "paste_needed").await.state, State::Queued);
    assert_eq!(code(rig.bridge.hand_over(Some(jobs[1].clone())).await), "not_for_pasting");

    let first = rig.bridge.hand_over(None).await.unwrap();
    assert_eq!(rig.bridge.hand_over(Some(jobs[0].clone())).await.unwrap(), first);
    assert_eq!(rig.bridge.hand_over(None).await.unwrap().job_id, jobs[2]);
    assert_eq!(code(rig.bridge.hand_over(None).await), "nothing_to_paste");

    Instructions::read(&first.message).write_report("completed", "Done");
    assert_eq!(rig.reaches(&jobs[0], State::Completed).await.verified, None);
    assert_eq!(rig.bridge.hand_over(None).await.unwrap().job_id, jobs[1]);
    assert_eq!(rig.bridge.cancel(&jobs[1]).await.unwrap().chatgpt_may_be_working, Some(true));

    rig.follow(&jobs[0], "More").await.unwrap();
    assert!(rig.bridge.hand_over(None).await.unwrap().chat.contains(jobs[0].as_str()));
}

#[tokio::test]
async fn an_offer_is_not_news_after_a_restart_and_a_file_that_stays_invalid_is() {
    let mut rig = Rig::by_hand();
    let job = rig.start("shop", "Go").await;
    let offer = rig.needs(&job, "paste_needed").await;
    rig.pace.invalid_report = std::time::Duration::ZERO;
    rig.restart().await;
    assert!(!rig.needs(&job, "paste_needed").await.is_news(offer.attention.as_ref()));
    rig.bridge.hand_over(None).await.unwrap();
    fs::write(offer.control_file.unwrap(), "Done, all good.").unwrap();
    rig.needs(&job, "report_invalid").await;
}

#[tokio::test]
async fn with_no_connector_a_large_task_is_a_file_and_the_answer_comes_by_reply() {
    let rig = Rig::by_hand();
    rig.scratch.configure("connector = \"none\"");
    let prompt = "x".repeat(70_000);
    let job = rig.start("shop", &prompt).await;
    let handover = rig.bridge.hand_over(None).await.unwrap();
    assert!(
        handover.needs_reply
            && fs::read_to_string(handover.attach.unwrap()).unwrap().contains(&prompt)
    );

    assert_eq!(code(rig.bridge.reply(&job, "\r\n".into()).await), "empty_reply");
    rig.bridge.reply(&job, "\r\n    Indented\r\nanswer\r\n".into()).await.unwrap();
    assert_eq!(rig.reaches(&job, State::Completed).await.report.unwrap(), "    Indented\nanswer");
}

#[tokio::test]
async fn a_reply_that_is_a_control_file_is_read_as_one() {
    let rig = Rig::by_hand();
    let job = rig.start("shop", "Go").await;
    let message = Instructions::read(&rig.bridge.hand_over(None).await.unwrap().message);
    let (_, content) = message.control_file("blocked", "Which one?");
    let misplaced = content.replace(job.as_str(), JobId::random().as_str());
    assert_eq!(code(rig.bridge.reply(&job, misplaced).await), "reply_for_other_job");
    assert_eq!(
        code(rig.bridge.reply(&job, message.control_file("working", "Busy").1).await),
        "reply_not_final"
    );
    assert_eq!(
        code(rig.bridge.reply(&job, message.control_file("failed", "").1).await),
        "invalid_report"
    );
    let pasted = rig.bridge.hand_over(Some(job.clone())).await.unwrap().message;
    assert_eq!(code(rig.bridge.reply(&job, pasted).await), "reply_is_the_message");
    let behind = rig.start("shop", "Not yet offered").await;
    assert_eq!(code(rig.bridge.reply(&behind, "An answer".into()).await), "not_for_pasting");
    assert_eq!(rig.status(&behind).await.waiting_for.as_ref(), Some(&job));
    rig.bridge
        .reply(&job, format!("I cannot write files, so here it is:\n\n```\n{content}```"))
        .await
        .unwrap();
    assert_eq!(rig.reaches(&job, State::Blocked).await.report.unwrap(), "Which one?");
}

#[tokio::test]
async fn an_offer_that_can_no_longer_be_staged_makes_way_for_other_workspaces() {
    let rig = Rig::by_hand();
    let (stuck, other) = (rig.start("shop", "1").await, rig.start("blog", "1").await);
    let file = rig.needs(&stuck, "paste_needed").await.control_file.unwrap();
    let folder = file.parent().unwrap();
    let replace = || fs::remove_dir_all(folder).and_then(|()| fs::write(folder, "A file"));
    eventually("the folder to be replaced", async || replace().ok()).await;

    assert_eq!(code(rig.bridge.hand_over(None).await), "jobs_folder_unsafe");
    assert_eq!(rig.bridge.hand_over(None).await.unwrap().job_id, other);
    rig.needs(&stuck, "jobs_folder_unsafe").await;
    fs::remove_file(folder).unwrap();
    rig.needs(&stuck, "paste_needed").await;
}

#[tokio::test]
async fn images_and_pdfs_are_kept_as_they_were_for_a_sender_who_can_attach_them() {
    let rig = Rig::by_hand();
    let shop = rig.scratch.project("shop");
    fs::create_dir(shop.join("docs")).unwrap();
    let (picture, paper) = (&b"\x89PNG\0 a picture"[..], &b"%PDF-1.7 a paper"[..]);
    for (path, bytes) in
        [("docs/a b.png", picture), ("docs/spec.pdf", paper), ("docs/logo.png", picture)]
    {
        fs::write(shop.join(path), bytes).unwrap();
    }
    let task = rig.task("shop", "Look").files(["docs/a b.png", "**/*.{md,pdf}"]);
    let first = rig.bridge.start(task).await.unwrap().job_id;
    fs::remove_dir_all(shop.join("docs")).unwrap();
    rig.bridge.retry(&first).await.unwrap();

    let handover = rig.bridge.hand_over(None).await.unwrap();
    let read =
        |path: &std::path::PathBuf| (path.file_name().unwrap().to_owned(), fs::read(path).unwrap());
    let uploads: Vec<_> = handover.uploads.iter().map(read).collect();
    assert_eq!(
        uploads,
        [("1-a_b.png".into(), picture.into()), ("2-spec.pdf".into(), paper.into())]
    );
    assert!(Instructions::read(&handover.message).task.unwrap().contains("as 2-spec.pdf"));
}

#[tokio::test]
async fn an_upload_that_cannot_go_is_refused_at_the_start() {
    let rig = Rig::new(probridge_testkit::StandIn::slow());
    for number in 0..10 {
        fs::write(rig.scratch.project("shop").join(format!("{number}.pdf")), "%PDF-1.7").unwrap();
    }
    let start =
        async |pattern| code(rig.bridge.start(rig.task("shop", "Look").files([pattern])).await);
    assert_eq!(start("0.pdf").await, "cannot_upload");
    assert_eq!(start("*.pdf").await, "uploads_over_limit");
}
