use super::*;

const GIT: &str = "git -c user.name=Test -c user.email=test@example.invalid";

fn hook(world: &World, folder: &Path, script: &str) -> Ran {
    let scratch = world.gate.state().subfolder("scratch").unwrap();
    world.run_in(folder, script, Purpose::Hook { scratch })
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn a_script_can_read_git_but_change_none_of_it() {
    let world = World::with_repo();
    git(&world.project, &["config", "core.hooksPath", "tools/hooks"]);
    assert_eq!(world.output_of("git status --porcelain; git log --format=%s"), "First\n");
    world.refuses("git config core.fsmonitor evil");
    world.refuses("echo x >.git/hooks/pre-commit");
    world.refuses("mkdir -p tools/hooks; echo x >tools/hooks/pre-commit");
    world.refuses("git worktree add -q --detach inner");
    world.refuses("mv .git old");
    assert_eq!(names_in(&world.project), [".git", "a.txt"]);
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn a_hook_can_stash_and_stage_but_not_change_what_git_runs() {
    let world = World::with_repo();
    let linked = world.home.join("linked");
    git(&world.project, &["worktree", "add", "-q", "--detach", linked.to_str().unwrap()]);
    for folder in [&world.project, &linked] {
        let ran = hook(
            &world,
            folder,
            &format!(
                "echo b >a.txt; {GIT} stash -q; git stash pop -q; git add a.txt; touch $TOP/state/scratch/note"
            ),
        );
        assert!(ran.passed && ran.set_aside.is_empty(), "{}", ran.output);
        assert_eq!(git(folder, &["status", "--porcelain"]), "M  a.txt\n");
        #[rustfmt::skip]
        let settings = [
            "$common/config", "$common/hooks/post-commit", "$common/commondir", "$own/commondir",
            "$own/config.worktree", "$common/objects/info/alternates", "$common/worktrees/linked/gitdir",
            "$(mkdir -p $common/remotes; echo $common)/remotes/origin",
        ];
        for path in settings {
            let find = "common=$(git rev-parse --git-common-dir); own=$(git rev-parse --git-dir)";
            let ran = hook(&world, folder, &format!(r#"{find}; echo started; echo x >"{path}""#));
            assert!(ran.output.starts_with("started") && !ran.passed, "{path}: {}", ran.output);
        }
    }
    assert!(!world.project.join(".git/commondir").exists());
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn links_and_to_do_lists_that_a_hook_leaves_in_git_are_removed() {
    let world = World::with_repo();
    let ran =
        hook(&world, &world.project, "ln -sf ~/.profile .git/logs/HEAD; mkdir .git/sequencer");
    let planted = [".git/logs/HEAD", ".git/sequencer"].map(|path| world.project.join(path));
    assert_eq!(ran.set_aside, planted);
    assert!(planted.iter().all(|path| path.symlink_metadata().is_err()));
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn a_worktree_or_subfolder_sees_the_rest_of_its_project_but_not_its_secrets() {
    let world = World::with_repo();
    write(world.project.join("api/.env"), "SECRET");
    let (linked, subfolder) =
        (world.project.join(".claude/worktrees/x"), world.project.join("web"));
    git(&world.project, &["worktree", "add", "-q", "--detach", linked.to_str().unwrap()]);
    fs::create_dir(&subfolder).unwrap();
    for folder in [&linked, &subfolder] {
        let script = r#"touch own; git log --format=%s; cd "$HOME/我的 project"; cat a.txt
            cat api/.env 2>/dev/null || echo hidden; touch new 2>/dev/null || echo closed"#;
        assert_eq!(
            world.run_in(folder, script, Purpose::Script).output,
            "First\na\nhidden\nclosed\n"
        );
    }
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn what_the_user_checks_out_during_a_run_is_left_alone() {
    let world = World::with_repo();
    git(&world.project, &["switch", "-qc", "other"]);
    write(world.project.join("web/.vscode/settings.json"), "{}");
    git(&world.project, &["add", "."]);
    git(&world.project, &["commit", "-qm", "Settings"]);
    git(&world.project, &["switch", "-q", "-"]);
    let running = world.start("echo up; sleep 600");
    git(&world.project, &["switch", "-q", "other"]);
    git(&world.project, &["worktree", "add", "-q", "--detach", "trees/one"]);
    assert_eq!(running.finish(), [] as [PathBuf; 0]);
}

#[test]
#[ignore = "needs bubblewrap; run by cargo xtask e2e"]
fn a_repository_that_a_script_made_opens_nothing_as_a_workspace() {
    let world = World::with_repo();
    let other = world.home.join("other");
    write(other.join("notes"), "SECRET");
    write(world.project.join(".env"), "SECRET");
    git(&other, &["init", "-q"]);
    // Nothing in node_modules is set aside.
    world.output_of(
        "mkdir -p node_modules/pointer; cd node_modules; echo gitdir: ~/other/.git >pointer/.git
         git init -q hooks; git -C hooks config core.hooksPath ~/other
         git init -q common; echo ~/other/.git >common/.git/commondir",
    );
    for made in ["pointer", "hooks", "common"] {
        let folder = world.project.join("node_modules").join(made);
        let script = "for file in ~/other/notes ~/other/.git/HEAD ../../.env; do cat $file 2>/dev/null || echo no; done";
        assert_eq!(hook(&world, &folder, script).output, "no\nno\nno\n", "{made}");
    }
}
