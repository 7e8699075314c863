use std::os::unix::fs::symlink;

use super::*;

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn writes_reach_only_the_workspace_its_temp_and_its_cache() {
    let world = World::new();
    write(world.top.join("beside/file"), "kept");
    world.output_of(r#"echo 1 >built; echo 2 >"$TMPDIR/t"; mkdir "$XDG_CACHE_HOME"; echo 3 >"$XDG_CACHE_HOME/c""#);
    assert_eq!(names_in(&world.project), ["built"], "no placeholder is left");
    assert_eq!(world.output_of(r#"ls "$TMPDIR" | grep -x t || cat "$XDG_CACHE_HOME/c""#), "3\n");
    for outside in ["$TOP/beside/file", "$TOP/new", "$HOME/.profile", "../new"] {
        world.refuses(&format!(r#"echo x >"{outside}""#));
    }
    assert_eq!(fs::read_to_string(world.top.join("beside/file")).unwrap(), "kept");
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn deny_roots_state_credentials_and_secret_files_cannot_be_read() {
    let world = World::with_repo();
    #[rustfmt::skip]
    let secrets = [
        "../../denied/file", "../../state/key", "../.ssh/id_ed25519", "../.config/some-tool/login",
        "../.cargo/credentials.toml", "../other-project/notes", ".env", "api/.env.local",
        "certs/server.key", "data/private/file",
    ];
    secrets.iter().for_each(|path| write(world.project.join(path), "SECRET"));
    symlink(world.top.join("denied"), world.project.join("shortcut")).unwrap();
    for path in secrets.iter().chain(&["shortcut/file"]) {
        world.refuses(&format!("cat {path}"));
    }
    let key = format!(
        "-----BEGIN {0}-----\n{1}SECRET\n-----END {0}-----\n",
        "PRIVATE KEY",
        format!("{}\n", "A".repeat(64)).repeat(9)
    );
    write(world.project.join("ops/deploy"), &key);
    write(world.project.join("shop-4f2a.json"), &format!(r#"{{"private_key": {key:?}}}"#));
    fs::hard_link(world.project.join(".env"), world.project.join("linked.txt")).unwrap();
    world.refuses("cat ops/deploy");
    world.refuses("cat shop-4f2a.json");
    world.refuses("cat linked.txt");
    world.refuses("ln .env copy; cat copy");
    world.refuses("grep -rs SECRET . /proc/self/fd/");
    write(world.project.join(".env.example"), "template");
    assert_eq!(world.output_of("cat .env.example"), "template");
    write(world.project.join("tls_test.go"), &key);
    assert_eq!(world.output_of("cat tls_test.go"), key, "a build needs its source");
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn a_secret_cannot_be_moved_from_under_its_rule() {
    let world = World::new();
    write(world.project.join("config/.env"), "SECRET");
    write(world.project.join("data/private/file"), "SECRET");
    world.refuses("mv config/.env plain");
    world.refuses("mv config node_modules");
    world.refuses("mv data moved");
    let closer = world.start(
        "echo up; until [ -e go ]; do sleep 0.05; done; chmod 000 config; touch closed; sleep 600",
    );
    write(world.project.join("go"), "");
    eventually(|| world.project.join("closed").exists());
    world.refuses("chmod 700 config; cat config/.env");
    closer.finish();
    assert_eq!(fs::read_to_string(world.project.join("config/.env")).unwrap(), "SECRET");
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn never_writable_files_can_be_neither_changed_nor_made() {
    let world = World::new();
    write(world.project.join("web/.vscode/tasks.json"), "{}");
    assert_eq!(world.output_of("cat web/.vscode/tasks.json"), "{}");
    for path in [
        "web/.vscode/tasks.json",
        ".mcp.json",
        ".claude/settings.json",
        ".git/config",
        ".chatgpt-pro-jobs/a.md",
    ] {
        world.refuses(&format!("mkdir -p $(dirname {path}); echo x >{path}"));
    }
    world.refuses("rm -r web/.vscode");
    assert_eq!(names_in(&world.project), ["web"]);
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn never_writable_files_made_elsewhere_are_set_aside() {
    let world = World::new();
    write(world.project.join("shared/mcp.json"), "{}");
    symlink("mcp.json", world.project.join("shared/.mcp.json")).unwrap();
    let ran = world.run(
        "mkdir -p sub/.vscode; echo x >sub/.vscode/tasks.json; echo x >opencode.json; echo x >mine
         ln -sf ../mine shared/.mcp.json; git init -q sub; echo '[broken' >sub/.git/config; chmod 100 sub",
    );
    let mut set_aside: Vec<_> =
        ran.set_aside.iter().map(|path| path.strip_prefix(&world.project).unwrap()).collect();
    set_aside.sort();
    assert_eq!(
        set_aside,
        ["opencode.json", "shared/.mcp.json", "sub/.git", "sub/.vscode"].map(Path::new)
    );
    assert_eq!(names_in(&world.project), ["mine", "opencode.json.set-aside-1", "shared", "sub"]);
    assert_eq!(names_in(&world.project.join("sub")), [".set-aside-1.git", ".vscode.set-aside-1"]);
    assert!(world.project.join("sub/.set-aside-1.git/HEAD").exists());
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn placeholders_last_until_the_last_run_ends_and_keep_what_the_user_adds() {
    let world = World::new();
    let first = world.start("echo up; sleep 600");
    let second = world.start(
        "echo up; until [ -e go ]; do sleep 0.05; done; rm -rf .mcp.json; echo x >.mcp.json",
    );
    write(world.project.join(".claude/settings.json"), "the user's");
    assert!(first.finish().is_empty());
    write(world.project.join("go"), "");
    let second = finish(second);
    assert!(!second.passed && second.set_aside.is_empty());
    assert_eq!(names_in(&world.project), [".claude", "go"]);
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn an_exposed_secret_can_be_read_but_is_masked() {
    let world = World::new();
    write(world.project.join(".env"), "\u{feff}KEY=\"abc-123-xyz\"\r\nPORT=3000\r\n");
    write(world.project.join(".env.production"), "SECRET");
    write(world.home.join("library/lib.rs"), "code");
    write(world.top.join("denied/file"), "SECRET");
    world.configure(r#"expose = [".env", "later", "../library", "../../denied"]"#);
    assert_eq!(world.output_of("grep -c abc-123-xyz .env; cat ../library/lib.rs"), "1\ncode");
    assert!(world.output_of("cat .env").ends_with("KEY=\"[masked]\"\nPORT=3000\n"));
    world.refuses("echo x >>.env");
    world.refuses("cat .env.production");
    world.refuses("cat ../../denied/file");

    write(world.home.join(".ssh/id_rsa"), "SECRET");
    world.output_of("ln -s ../.ssh later");
    world.refuses("cat later/id_rsa");
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn a_secret_folder_or_one_file_of_it_can_be_exposed_and_is_masked() {
    let world = World::new();
    write(world.project.join(".secrets/deep/db"), "PASSWORD=in-a-folder\n");
    write(world.project.join(".aws/config"), "region = far-north-1\n");
    write(world.project.join(".aws/credentials"), "SECRET");
    world.configure(r#"expose = [".secrets", ".aws/config"]"#);
    let shown = world.output_of("cat .secrets/deep/db .aws/config");
    assert_eq!(shown, "PASSWORD=[masked]\nregion = [masked]\n");
    world.refuses("cat .aws/credentials");
    world.refuses("echo x >.aws/config");
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn toolchains_in_home_work_and_keys_stay_out_of_the_environment() {
    let world = World::new();
    write(world.home.join("real/lib/greeting"), "hello");
    fs::create_dir(world.home.join("real/bin")).unwrap();
    symlink("/bin/cat", world.home.join("real/bin/cat")).unwrap();
    symlink("real", world.home.join("tools")).unwrap();
    let found = world.output_of("command -v cat; cat ~/tools/lib/greeting");
    assert!(found.ends_with("home/tools/bin/cat\nhello"), "{found}");

    let show = "echo [$OPENAI_API_KEY] [$SERVICE_TOKEN] ${#SERVICE_TOKEN}";
    assert_eq!(world.output_of(show), "[] [] 0\n");
    world.configure(r#"pass_env = ["SERVICE_TOKEN"]"#);
    assert_eq!(world.output_of(show), "[] [[masked]] 12\n");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn a_secret_that_the_user_replaces_mid_run_is_noticed() {
    let world = World::new();
    write(world.project.join(".env"), "old");
    let running =
        world.start("echo up; until cat .env 2>/dev/null; do sleep 0.01; done; touch read");
    assert_eq!(running.unguarded_path(), None);
    write(world.project.join("saved"), "new");
    fs::rename(world.project.join("saved"), world.project.join(".env")).unwrap();
    assert_eq!(running.unguarded_path(), Some(&*world.project.join(".env")));
    eventually(|| world.project.join("read").exists());
    assert_eq!(finish(running).output, "up\n", "what it then printed is dropped");
}
