use serde_json::{Value, json};

use crate::support::{SECRET, Shop, column};

#[test]
fn a_repository_with_no_commits_works_in_every_tool() {
    let mut shop = Shop::new();
    shop.git(&["init", "-q", "-b", "main"]);
    shop.write("a", "one\n");
    let status = shop.call("git_status", json!({}));
    assert_eq!((&status["branch"], &status["head"]), (&json!("main"), &json!(null)));
    assert_eq!(shop.call("git_log", json!({})), json!({ "commits": [] }));
    assert_eq!(
        shop.call("git_diff", json!({ "base": "HEAD" })),
        json!({ "diff": "", "untracked": ["a"] })
    );
    shop.refused("unknown_revision", "git_show", json!({ "rev": "HEAD" }));
    shop.call("git_commit", json!({ "files": ["a"], "message": "First\n\n# Why\nBecause." }));
    let shown = shop.call("git_show", json!({ "rev": "HEAD" }));
    assert_eq!((&shown["subject"], &shown["body"]), (&json!("First"), &json!("# Why\nBecause.")));
    assert_eq!(shown["files"], json!([{ "path": "a", "added": 1, "removed": 0 }]));
    assert_eq!(shop.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_merge_in_progress_is_shown_and_never_concluded() {
    let mut shop = Shop::repository(&[("a", "base\n"), (".env", "base\n")]);
    for (branch, start) in [("topic", "main"), ("ours", "main")] {
        shop.git(&["switch", "-qc", branch, start]);
        shop.write("a", format!("{branch}\n"));
        shop.write(".env", format!("{SECRET} {branch}\n"));
        shop.commit_all(branch);
    }
    let mut merge = std::process::Command::new("git");
    shop.scratch.enclose(merge.args(["merge", "topic"]).current_dir(&shop.root));
    assert!(!merge.output().unwrap().status.success());

    let status = shop.call("git_status", json!({}));
    assert_eq!(
        (&status["inProgress"], &status["files"]),
        (&json!("merge"), &json!([{ "path": "a", "unstaged": "conflicted" }]))
    );
    for comparison in [json!({}), json!({ "base": "HEAD" })] {
        let diff = shop.call("git_diff", comparison);
        assert!(diff["diff"].as_str().unwrap().contains("+>>>>>>> topic"), "{diff}");
        assert_eq!(column(&diff["files"], "path"), ["a"]);
    }
    shop.refused(
        "operation_in_progress",
        "git_commit",
        json!({ "files": ["a", ], "message": "x" }),
    );
    shop.commit_all("Merge");
    assert_eq!(column(&shop.call("git_show", json!({ "rev": "HEAD" }))["files"], "path"), ["a"]);
}

#[test]
fn a_conflict_in_a_subfolder_project_shows_its_own_paths_and_no_denied_file() {
    let mut shop = Shop::repository(&[("web/a", "base\n"), ("web/private/b", "base\n")]);
    for branch in ["topic", "ours"] {
        shop.git(&["switch", "-qc", branch, "main"]);
        shop.write("web/a", format!("{branch}\n"));
        shop.write("web/private/b", format!("{SECRET} {branch}\n"));
        shop.commit_all(branch);
    }
    let mut merge = std::process::Command::new("git");
    shop.scratch.enclose(merge.args(["merge", "topic"]).current_dir(&shop.root));
    assert!(!merge.output().unwrap().status.success());
    shop.cli(&["deny", "web/private"]);
    shop.root.push("web");

    for comparison in [json!({}), json!({ "base": "HEAD" })] {
        let diff = shop.call("git_diff", comparison);
        let patch = diff["diff"].as_str().unwrap();
        assert!(patch.starts_with("diff --git a/a b/a\n") && patch.ends_with("+>>>>>>> topic\n"));
        assert_eq!(diff["files"], json!([{ "path": "a", "added": 4, "removed": 0 }]));
        assert_eq!(diff["hidden"], 1);
    }
    let staged = shop.call("git_diff", json!({ "staged": true }));
    assert_eq!((column(&staged["files"], "path"), &staged["hidden"]), (vec!["a"], &json!(1)));
}

#[test]
fn a_subfolder_project_sees_and_commits_only_its_own_part() {
    let mut shop = Shop::repository(&[("web/a", "one\n"), ("web2/b", SECRET)]);
    shop.write("web2/b", format!("{SECRET}2"));
    shop.commit_all("Elsewhere");
    shop.cli(&["revoke", "."]);
    shop.cli(&["allow", "web"]);
    shop.write("web/a", "two\n");
    shop.write("web2/b", format!("{SECRET}3"));
    shop.git(&["add", "web2"]);
    shop.root.push("web");

    assert_eq!(
        shop.call("git_status", json!({}))["files"],
        json!([{ "path": "a", "unstaged": "modified" }])
    );
    assert!(
        shop.call("git_diff", json!({ "base": "HEAD~1" }))["diff"]
            .as_str()
            .unwrap()
            .starts_with("diff --git a/a b/a\n")
    );
    assert_eq!(column(&shop.call("git_log", json!({}))["commits"], "subject"), ["first"]);
    assert_eq!(shop.call("git_show", json!({ "rev": "HEAD" }))["diff"], "");
    assert_eq!(shop.call("git_show", json!({ "rev": "HEAD", "path": "a" }))["content"], "one\n");
    shop.refused("outside_workspace", "git_show", json!({ "rev": "HEAD", "path": "../web2/b" }));
    let commit = || json!({ "files": ["a"], "message": "Two" });
    assert!(!shop.refused("others_staged", "git_commit", commit()).contains("web2"));
    shop.git(&["reset", "-q"]);
    assert_eq!(shop.call("git_commit", commit())["files"], json!(["a"]));
}

#[test]
fn no_argument_is_an_option_or_a_pattern() {
    let mut shop = Shop::repository(&[("a", "one\n")]);
    shop.write("a", "two\n");
    for rev in [
        "--output=made",
        "-p",
        "HEAD..HEAD",
        "^HEAD",
        ":/first",
        "HEAD^{/first}",
        "HEAD^{tree}",
        "HEAD@{9}",
        "@{u}",
        "none",
    ] {
        shop.refused("unknown_revision", "git_show", json!({ "rev": rev }));
        shop.refused("unknown_revision", "git_diff", json!({ "base": rev }));
    }
    for path in ["--output=made", "[a]"]
        .into_iter()
        .chain(["*", ":(glob)*", ":!b"].into_iter().filter(|_| cfg!(unix)))
    {
        assert_eq!(shop.call("git_diff", json!({ "paths": [path] })), json!({ "diff": "" }));
        assert_eq!(shop.call("git_log", json!({ "path": path }))["commits"], json!([]));
        shop.refused("not_committable", "git_commit", json!({ "files": [path], "message": "x" }));
    }
    assert!(!shop.root.join("made").exists());
}

#[test]
fn long_diffs_statuses_and_logs_are_paged() {
    let mut shop = Shop::repository(&[("a", ""), ("b", "")]);
    shop.write("a", "diff --git a/.env b/.env\n".repeat(6_000));
    shop.write("b", "b\n");
    let pages = Value::from(shop.pages("git_diff", json!({})));
    assert!(
        pages[2].is_object() && column(&pages, "diff").concat().trim_end() == shop.git(&["diff"])
    );
    shop.write("a", "x".repeat(1 << 20));
    assert!(shop.call("git_diff", json!({}))["diff"].as_str().unwrap().contains("x… [line cut]\n"));

    (0..600).for_each(|number| shop.write(&format!("new/{number}"), ""));
    let pages = shop.pages("git_status", json!({}));
    assert_eq!(
        pages.iter().map(|page| column(&page["files"], "path").len()).collect::<Vec<_>>(),
        [500, 102]
    );
    shop.commit_all("second");
    let pages = shop.pages("git_log", json!({ "limit": 1 }));
    assert_eq!(
        pages.iter().flat_map(|page| column(&page["commits"], "subject")).collect::<Vec<_>>(),
        ["second", "first"]
    );
}

#[test]
fn reading_runs_no_program_and_leaves_the_index_alone() {
    let mut shop = Shop::repository(&[
        ("a", "one\n"),
        ("touched", "same\n"),
        (".gitattributes", "* diff=x filter=y=z\n"),
    ]);
    let marker = shop.scratch.home().join("ran");
    let program = format!("touch '{}'; cat", marker.display());
    for key in [
        "core.fsmonitor",
        "diff.external",
        "diff.x.textconv",
        "diff.x.command",
        "filter.y=z.clean",
        "core.pager",
    ] {
        shop.git(&["config", key, &program]);
    }
    shop.git(&["config", "filter.y=z.required", "true"]);
    shop.git(&["config", "diff.noprefix", "true"]);
    shop.git(&["config", "color.ui", "always"]);
    shop.write("a", "two\n");
    let touched = std::fs::File::options().write(true).open(shop.root.join("touched")).unwrap();
    touched.set_modified(std::time::UNIX_EPOCH).unwrap();
    let before = shop.snapshot();

    assert_eq!(column(&shop.call("git_status", json!({}))["files"], "path"), ["a"]);
    let diff = shop.call("git_diff", json!({}));
    assert!(
        diff["diff"].as_str().unwrap().ends_with("-one\n+two\n")
            && column(&diff["files"], "path") == ["a"],
        "{diff}"
    );
    shop.call("git_show", json!({ "rev": "HEAD" }));
    shop.call("git_log", json!({ "path": "a" }));
    shop.refused("hooks_need_run_grant", "git_commit", json!({ "files": ["a"], "message": "x" }));
    assert!(!marker.exists());
    assert_eq!(shop.snapshot(), before);
}
