//! The jobs folder is hidden from git, wherever the workspace is in a repository.

use std::fs;

use probridge_core::driver::Reply;
use probridge_core::job::State;
use probridge_testkit::{StandIn, eventually, git};

use crate::rig::Rig;

#[tokio::test]
async fn git_never_sees_the_jobs_folder() {
    let rig = Rig::by_hand();
    let [plain, library] = ["plain", "library"].map(|name| rig.scratch.project(name));
    for repository in [&plain, &library] {
        git(repository, &["init"]);
        git(repository, &["commit", "--allow-empty", "-m", "Start"]);
    }
    git(&plain, &["worktree", "add", "../linked"]);
    git(&plain, &["submodule", "add", "../library", "module"]);
    git(&plain, &["commit", "-m", "Add a module"]);
    let exclude = plain.join(".git/info/exclude");
    fs::write(&exclude, "*.log\r\nno-final-newline").unwrap();

    for name in ["plain/sub folder", "plain", "linked", "plain/module"] {
        let file =
            rig.needs(&rig.start(name, "Go").await, "paste_needed").await.control_file.unwrap();
        let workspace = rig.scratch.project(name);
        assert!(file.is_file());
        assert_eq!(git(&workspace, &["status", "--porcelain"]), "", "{name}");
        assert!(
            git(&workspace, &["check-ignore", "-v", ".chatgpt-pro-jobs"]).contains("info/exclude"),
            "{name}"
        );
    }
    assert_eq!(
        fs::read_to_string(exclude).unwrap(),
        "*.log\r\nno-final-newline\n.chatgpt-pro-jobs/\n"
    );

    rig.needs(&rig.start("no git yet", "Go").await, "paste_needed").await;
    let later = rig.scratch.project("no git yet");
    git(&later, &["init"]);
    assert_eq!(git(&later, &["status", "--porcelain"]), "");
}

#[tokio::test]
async fn a_stash_of_everything_can_be_popped_whatever_happens_meanwhile() {
    let rig = Rig::new(StandIn::slow());
    let shop = rig.scratch.project("shop");
    git(&shop, &["init"]);
    git(&shop, &["commit", "--allow-empty", "-m", "Start"]);
    fs::write(shop.join("draft.txt"), "Mine").unwrap();
    let job = rig.running(&"A task that needs a brief.\n".repeat(500)).await;
    let message = rig.app.message_of(&job).await;
    message.write_report("working", "Halfway");
    let folder = shop.join(".chatgpt-pro-jobs");

    for is_reported_meanwhile in [false, true] {
        git(&shop, &["stash", "--all"]);
        eventually("the folder", async || folder.exists().then_some(())).await;
        rig.let_driver_work().await;
        assert_eq!(rig.status(&job).await.report_problem, None);
        if is_reported_meanwhile {
            message.write_report("completed", "Done");
            rig.app.show(&job, Reply::Ended { text: None }).await;
            rig.reaches(&job, State::Completed).await;
            rig.running("Another").await;
        }
        git(&shop, &["stash", "pop"]);
        assert_eq!(fs::read_to_string(shop.join("draft.txt")).unwrap(), "Mine");
    }
    let status = rig.status(&job).await;
    assert_eq!((status.report.as_deref(), status.late_report), (Some("Done"), None));
}
