use serde_json::json;

use crate::support::{SECRET, Shop, column, path_text, private_key};

#[test]
fn grants_change_at_the_next_call() {
    let mut shop = Shop::new();
    let write = || json!({ "path": "a.txt", "content": "a" });
    shop.call("write_file", write());
    shop.cli(&["allow", ".", "--read-only"]);
    assert!(shop.refused("grant_missing", "write_file", write()).contains("probridge allow"));
    shop.refused("grant_missing", "move_to_trash", json!({ "path": "a.txt" }));
    shop.refused("grant_missing", "git_commit", json!({ "files": ["a.txt"], "message": "a" }));
    shop.call("read_file", json!({ "path": "a.txt" }));
    shop.cli(&["revoke", "."]);
    shop.refused("workspace_not_allowed", "read_file", json!({ "path": "a.txt" }));
    assert_eq!(shop.call("list_workspaces", json!({}))["workspaces"], json!([]));
    shop.cli(&["allow", "."]);
    shop.cli(&["deny", ".."]);
    shop.refused("workspace_denied", "read_file", json!({ "path": "a.txt" }));
    assert_eq!(shop.cli(&["projects"])["unusable"][0]["error"]["code"], "workspace_denied");
}

#[test]
fn the_commands_refuse_what_would_not_do_as_asked() {
    let shop = Shop::new();
    shop.write("inner/a", "");
    shop.cli(&["deny", "inner/private"]);
    shop.write("inner/private/a", "");
    let config = std::fs::read(shop.scratch.state().config_path()).unwrap();
    for (arguments, code) in [
        (["allow", path_text(shop.scratch.home())], "workspace_too_broad"),
        (["allow", "missing"], "workspace_missing"),
        (["allow", "inner/private"], "workspace_denied"),
        (["revoke", "inner"], "granted_through_project"),
        (["revoke", "../other"], "not_a_project"),
    ] {
        assert_eq!(shop.scratch.json(&arguments)["error"]["code"], code, "{arguments:?}");
    }
    assert_eq!(std::fs::read(shop.scratch.state().config_path()).unwrap(), config);
}

#[test]
fn no_tool_shows_or_touches_a_secret() {
    let secrets = [".env", "api/.ENV.local", "tls.pem", "private/plan.md", "deploy"];
    let mut shop = Shop::repository(&[("tokenizer.rs", "fn a() {}\n"), (".env.example", "KEY=\n")]);
    shop.cli(&["deny", "private"]);
    // The last has an innocent name, and is known by its content.
    let fill = |shop: &Shop, tail: &str| {
        secrets.iter().for_each(|path| {
            shop.write(path, private_key().replace(SECRET, &format!("{SECRET}{tail}")))
        })
    };
    fill(&shop, "");
    shop.commit_all("secrets");
    fill(&shop, "staged");
    shop.git(&["add", "-A"]);
    fill(&shop, "unstaged");
    let before = shop.snapshot();

    for path in secrets.into_iter().chain([".git/config", "x/../.env", ".GIT/HEAD"]) {
        for (tool, arguments) in [
            ("read_file", json!({ "path": path })),
            ("git_show", json!({ "rev": "HEAD", "path": path })),
            ("write_file", json!({ "path": path, "content": "x" })),
            (
                "replace_text",
                json!({ "path": path, "oldText": "hunter2-class1fied", "newText": "" }),
            ),
            ("move_to_trash", json!({ "path": path })),
            ("git_commit", json!({ "files": [path], "message": "x" })),
        ] {
            shop.refused("path_denied", tool, arguments);
        }
    }
    for path in ["../other", "/etc/hostname", path_text(&shop.scratch.state().config_path())] {
        shop.refused("outside_workspace", "read_file", json!({ "path": path }));
    }
    let found = shop.call("search_text", json!({ "query": "hunter2", "includeIgnored": true }));
    assert_eq!(found, json!({ "matches": [] }));
    let listed = shop.call("list_files", json!({ "includeIgnored": true }));
    assert_eq!(listed["files"], json!([".env.example", "deploy", "tokenizer.rs"]));
    assert_eq!(shop.call("git_status", json!({}))["hidden"], 4);
    for comparison in
        [json!({}), json!({ "staged": true }), json!({ "base": "HEAD~1", "paths": ["."] })]
    {
        assert_eq!(shop.call("git_diff", comparison), json!({ "diff": "", "hidden": 5 }));
    }
    assert_eq!(shop.call("git_show", json!({ "rev": "HEAD" }))["diff"], "");
    for rev in ["HEAD:.env", ":.env", &shop.git(&["rev-parse", "HEAD:.env"])] {
        shop.refused("unknown_revision", "git_show", json!({ "rev": rev }));
    }
    shop.refused("folder_holds_guarded_files", "move_to_trash", json!({ "path": "api" }));
    assert_eq!(shop.snapshot(), before);

    shop.git(&["rm", "-qf", "deploy"]);
    shop.git(&["commit", "-qm", "Remove the key"]);
    assert_eq!(shop.call("git_show", json!({ "rev": "HEAD" }))["diff"], "");
}

#[test]
fn what_the_users_tools_run_is_readable_but_never_writable() {
    let paths = [
        ".mcp.json",
        ".claude/settings.json",
        ".Codex/config.toml",
        "web/.vscode/tasks.json",
        "ci/hooks/pre-push",
    ];
    let mut shop = Shop::repository(&paths.map(|path| (path, "{}")));
    shop.git(&["config", "core.hooksPath", "ci/hooks"]);
    let before = shop.snapshot();
    for path in paths {
        let sha256 = shop.call("read_file", json!({ "path": path }))["sha256"].take();
        shop.refused(
            "path_never_writable",
            "write_file",
            json!({ "path": path, "content": "x", "expectedSha256": sha256 }),
        );
        shop.refused("path_never_writable", "move_to_trash", json!({ "path": path }));
    }
    shop.refused(
        "path_never_writable",
        "write_file",
        json!({ "path": ".cursor/mcp.json", "content": "x" }),
    );
    shop.refused("folder_holds_guarded_files", "move_to_trash", json!({ "path": "ci" }));
    assert_eq!(shop.snapshot(), before);
}

#[test]
fn a_parent_of_70_projects_gets_bounded_answers_that_lead_on() {
    let mut shop = Shop::new();
    for project in 0..70 {
        (0..20).for_each(|file| shop.write(&format!("p{project:02}/f{file}.rs"), "needle\n"));
        shop.git(&["init", "-q", &format!("p{project:02}")]);
    }
    let listed = shop.call("list_workspaces", json!({}));
    assert_eq!(listed["workspaces"][0]["repositories"].as_array().unwrap().len(), 70);
    let files = shop.call("list_files", json!({}));
    assert!(files["note"].is_string() && files["topLevel"][69] == "p69/");
    shop.refused("not_a_repository", "git_status", json!({}));
    assert_eq!(
        shop.call("git_status", json!({ "workspace": shop.root.join("p42") }))["changes"],
        20
    );

    let config: String = (0..70)
        .map(|n| format!("[[projects]]\npath = '{}/p{n:02}'\n", shop.root.display()))
        .collect();
    shop.scratch.configure(&config);
    assert_eq!(column(&shop.call("list_workspaces", json!({}))["workspaces"], "id").len(), 70);
}

/// On Windows the link is a junction, which any user can make and which git goes through.
#[test]
fn a_folder_that_became_a_link_or_junction_leads_no_tool_outside() {
    let mut shop = Shop::repository(&[("lib/a.txt", "plain")]);
    let (outside, link) = (shop.scratch.project("outside"), shop.root.join("lib"));
    ["a.txt", "b.txt"].iter().for_each(|name| std::fs::write(outside.join(name), SECRET).unwrap());
    std::fs::remove_dir_all(&link).unwrap();
    let mut make = std::process::Command::new(if cfg!(windows) { "cmd" } else { "ln" });
    if cfg!(windows) {
        make.args(["/c", "mklink", "/J"])
            .args([&link, &outside].map(|path| path.components().collect::<std::path::PathBuf>()));
    } else {
        make.arg("-s").args([&outside, &link]);
    }
    assert!(make.output().unwrap().status.success() && link.join("b.txt").exists());

    shop.refused("outside_workspace", "read_file", json!({ "path": "lib/a.txt" }));
    shop.refused("outside_workspace", "write_file", json!({ "path": "lib/c.txt", "content": "" }));
    shop.refused("outside_workspace", "move_to_trash", json!({ "path": "lib/a.txt" }));
    assert_eq!(shop.call("search_text", json!({ "query": "hunter2" }))["matches"], json!([]));
    assert!(!shop.call("git_diff", json!({})).to_string().contains("b.txt"));
    let code = if cfg!(windows) { "path_denied" } else { "not_committable" };
    shop.refused(code, "git_commit", json!({ "files": ["lib/b.txt"], "message": "Add b" }));
    assert_eq!(outside.read_dir().unwrap().count(), 2);
}

#[cfg(unix)]
mod links {
    use std::fs;
    use std::os::unix::fs::symlink;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::*;

    fn with_outside() -> (Shop, std::path::PathBuf) {
        let shop = Shop::new();
        let outside = shop.scratch.project("outside");
        fs::write(outside.join("a.txt"), SECRET).unwrap();
        shop.write(".env", SECRET);
        shop.write("src/a.txt", "plain");
        (shop, outside)
    }

    #[test]
    fn a_link_is_followed_only_to_what_could_be_named_directly() {
        let (mut shop, outside) = with_outside();
        shop.write(".vscode/tasks.json", "{}");
        let link = |target: &str, name: &str| symlink(target, shop.root.join(name)).unwrap();
        link(path_text(&outside), "absolute");
        link("../outside", "relative");
        link(".env", "notes");
        link("notes", "chain");
        link("loop", "loop");
        link(".vscode", "editor");
        link("src/a.txt", "fine");
        link(path_text(&shop.root.join("src")), "src/again");
        fs::hard_link(shop.root.join(".env"), shop.root.join("hard")).unwrap();
        for (path, code) in [
            ("absolute/a.txt", "outside_workspace"),
            ("relative/new.txt", "outside_workspace"),
            ("chain", "path_denied"),
            ("loop", "link_loop"),
            ("hard", "hard_link"),
        ] {
            shop.refused(code, "read_file", json!({ "path": path }));
            shop.refused(code, "write_file", json!({ "path": path, "content": "x" }));
        }
        shop.refused(
            "path_never_writable",
            "write_file",
            json!({ "path": "editor/new.json", "content": "x" }),
        );
        shop.refused(
            "workspace_not_allowed",
            "list_files",
            json!({ "workspace": shop.root.join("absolute") }),
        );
        assert_eq!(shop.call("search_text", json!({ "query": "hunter2" }))["matches"], json!([]));
        let listed = shop.call("list_files", json!({}));
        assert_eq!(
            listed["files"],
            json!([".vscode/tasks.json", "editor/", "fine", "hard", "src/a.txt", "src/again/"])
        );

        shop.replace("fine", "plain", "edited");
        assert!(shop.root.join("fine").is_symlink());
        assert_eq!(
            shop.call("read_file", json!({ "path": "src/again/a.txt" }))["content"],
            "edited"
        );
        shop.call("move_to_trash", json!({ "path": "absolute" }));
        assert_eq!(outside.read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_link_swapped_in_during_calls_leads_nowhere() {
        let (mut shop, outside) = with_outside();
        let root = shop.root.clone();
        symlink(&outside, root.join("src.link")).unwrap();
        shop.write("b.txt", "plain");
        symlink(".env", root.join("b.txt.link")).unwrap();
        let stop = std::sync::Arc::new(AtomicBool::new(false));
        let swapper = std::thread::spawn({
            let stop = stop.clone();
            move || {
                while !stop.load(Relaxed) && root.exists() {
                    for (from, to) in [("", ".real"), (".link", ""), ("", ".link"), (".real", "")] {
                        for name in ["src", "b.txt"] {
                            let _ = fs::rename(
                                root.join(format!("{name}{from}")),
                                root.join(format!("{name}{to}")),
                            );
                        }
                    }
                }
            }
        });
        let (mut rounds, mut read, mut refused) = (0, 0, 0);
        while rounds < 100 || read == 0 || refused == 0 {
            let answer = shop.attempt("read_file", json!({ "path": "b.txt" }));
            read += usize::from(answer["content"] == "plain");
            refused += usize::from(answer["error"]["code"] == "path_denied");
            shop.attempt("read_file", json!({ "path": "src/a.txt" }));
            shop.attempt("search_text", json!({ "query": "hunter2" }));
            shop.attempt(
                "write_file",
                json!({ "path": format!("src/{rounds}.txt"), "content": "x" }),
            );
            rounds += 1;
            assert!(rounds < 20_000, "the swap was never seen from both sides");
        }
        stop.store(true, Relaxed);
        swapper.join().unwrap();
        assert_eq!(outside.read_dir().unwrap().count(), 1);
    }
}
