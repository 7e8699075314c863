//! The connector inside another program, which here is the test itself.

use std::time::Duration;

use probridge_connector::{Connector, GetJob, GitCommit, GitPush, ReadFile};
use probridge_testkit::PATIENCE;

use crate::push::{remote_refs, with_remote};
use crate::support::{Shop, path_text};

/// Git runs with this process's home, so the repository overrides what matters there.
fn embed(shop: &Shop) -> Connector {
    let settings = "[user]\nname = Test\nemail = test@example.com\n[commit]\ngpgSign = false\n\
        [core]\nhooksPath = .git/hooks\n";
    shop.write(".git/config", shop.text(".git/config") + settings);
    Connector::new(shop.scratch.state().clone())
}

#[test]
fn without_a_job_client_the_users_daemon_is_left_alone() {
    let shop = Shop::repository(&[("a", "1")]);
    shop.cli(&["jobs"]);
    let daemon = shop.cli(&["daemon", "status"]);
    let connector = embed(&shop);
    assert_eq!(connector.call(None, GetJob::default()).unwrap_err().code, "no_job_queue");
    let refusal = connector.call("pro_00000000000000000000", ReadFile::default()).unwrap_err();
    assert_eq!(refusal.code, "no_job_queue");
    assert_eq!(shop.cli(&["daemon", "status"])["pid"], daemon["pid"]);
}

#[test]
fn a_push_that_outlasted_its_call_does_not_answer_for_a_newer_commit() {
    let shop = with_remote();
    shop.cli(&["allow", ".", "--push"]);
    let connector = embed(&shop);
    let push = |timeout| {
        let request = GitPush { confirm: "push main".into() };
        connector.clone().with_write_timeout(timeout).call(path_text(&shop.root), request)
    };
    // On a busy machine even a push can end before its caller looks.
    while push(Duration::ZERO).is_ok() {
        shop.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    }
    let (began, head) = (std::time::Instant::now(), shop.git(&["rev-parse", "HEAD"]));
    while !shop.cli(&["changes"]).to_string().contains(&head) {
        assert!(began.elapsed() < PATIENCE);
    }
    shop.git(&["commit", "-q", "--allow-empty", "-m", "second"]);
    assert_eq!(push(PATIENCE).unwrap().commit, shop.git(&["rev-parse", "HEAD"]));
    assert_eq!(remote_refs(&shop), "refs/heads/main second");
}

#[test]
fn a_slow_commit_answers_its_repeat_but_not_a_commit_of_newer_text() {
    let shop = Shop::repository(&[("a", "1")]);
    let connector = embed(&shop);
    let commit = |timeout| {
        let request = GitCommit { files: vec!["a".into()], message: "Edit".into() };
        connector.clone().with_write_timeout(timeout).call(path_text(&shop.root), request)
    };
    let commit_slowly = |text: &str| {
        while {
            shop.write("a", format!("{text} {}", shop.git(&["rev-parse", "HEAD"])));
            commit(Duration::ZERO).is_ok()
        } {}
        let began = std::time::Instant::now();
        while !(shop.git(&["show", "HEAD:a"]) == shop.text("a")
            && shop.cli(&["changes"]).to_string().contains(&shop.git(&["rev-parse", "HEAD"])))
        {
            assert!(began.elapsed() < PATIENCE);
        }
    };
    commit_slowly("2");
    assert!(!commit(PATIENCE).unwrap().repeated);
    commit_slowly("3");
    shop.write("a", "4");
    commit(PATIENCE).unwrap();
    assert_eq!(shop.git(&["show", "HEAD:a"]), "4");
}
