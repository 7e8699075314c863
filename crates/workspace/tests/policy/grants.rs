use std::path::Path;

use probridge_workspace::policy::{Access, Grant, Kind};

use crate::{World, code};

#[test]
fn only_what_the_config_grants_now_is_reachable() {
    let world = World::new();
    world.write("app-two/a", "");
    let id = world.open("app").unwrap().id();
    assert_eq!(world.gate.resolve(&id).unwrap().grants(), [Grant::Read, Grant::Write]);
    for outside in ["app-two", "app/../app-two", "", "missing"] {
        assert_eq!(world.open(outside).unwrap_err(), "workspace_not_allowed");
    }
    world.configure("");
    assert_eq!(code(world.gate.resolve(&id).unwrap_err()), "workspace_not_allowed");
    world.configure("[[projects]");
    assert_eq!(world.open("app").unwrap_err(), "invalid_config");
}

#[test]
fn a_missing_grant_names_a_command_that_keeps_the_others() {
    let world = World::new();
    world.configure("[[projects]]\npath = '$/app'\nread_only = true\npush = true");
    let message = world.open("app").unwrap().require(Grant::Run).unwrap_err().to_string();
    assert!(message.ends_with(" --read-only --run --push`."), "{message}");
}

#[test]
fn a_project_listed_twice_gets_only_what_both_tables_grant() {
    let world = World::new();
    let table = "[[projects]]\npath = '$/app'\n";
    world.configure(&format!(
        "{table}push = true\n{table}read_only = true\nrun = true\npush = true"
    ));
    assert_eq!(world.open("app").unwrap().grants(), [Grant::Read, Grant::Push]);
}

#[test]
fn deny_roots_win_over_any_grant() {
    let world = World::new();
    world.write("app/inner/a", "");
    world.configure(
        "deny_roots = ['$/app']\n[[projects]]\npath = '$/app'\n[[projects]]\npath = '$/app/inner'",
    );
    assert_eq!(world.open("app/inner").unwrap_err(), "workspace_denied");
    let listing = world.gate.list().unwrap();
    assert_eq!((listing.workspaces.len(), listing.unusable.len()), (0, 2));
}

#[test]
fn the_state_folder_is_denied_inside_a_project_and_refused_as_one() {
    let world = World::new();
    world.configure("[[projects]]\npath = '$'");
    let workspace = world.open("").unwrap();
    assert_eq!(
        workspace.policy().access(Path::new("state/config.toml"), Kind::File),
        Access::Denied
    );
    assert_eq!(world.open("state").unwrap_err(), "workspace_denied");
    world.configure("[[projects]]\npath = '$/state'");
    assert_eq!(world.open("state").unwrap_err(), "workspace_too_broad");
}

#[test]
fn a_subfolder_as_workspace_loosens_nothing() {
    let world = World::new();
    for file in ["app/.ssh/a", "app/.claude/worktrees/a", "app/secrets/a", "app/vendor/a"] {
        world.write(file, "");
    }
    world.configure(
        "[[projects]]\npath = '$/app'\n[[projects]]\npath = '$/app/vendor'\nread_only = true",
    );
    let access =
        |folder, path| world.open(folder).unwrap().policy().access(Path::new(path), Kind::File);
    assert_eq!(world.open("app/.ssh").unwrap_err(), "workspace_denied");
    assert_eq!(access("app/.claude", "settings.json"), Access::ReadOnly);
    assert_eq!(access("app/.claude/worktrees", "a"), Access::ReadOnly);
    assert_eq!(access("app/secrets", "db.yaml"), Access::Denied);
    assert_eq!(access("app", "vendor/a"), Access::ReadOnly);
    assert_eq!(world.open("app/vendor").unwrap().grants(), [Grant::Read]);
}

#[test]
fn worktrees_come_and_go_and_inherit_denied_folders() {
    let world = World::new();
    world.write("app/private/plan.md", "");
    world.repository("app");
    world.configure("deny_roots = ['$/app/private']\n[[projects]]\npath = '$/app'");
    world.git("app", "worktree add -q ../topic");
    world.git("app", "worktree add -q .claude/worktrees/agent");
    for folder in ["topic", "app/.claude/worktrees/agent"] {
        let worktree = world.gate.resolve(&world.open(folder).unwrap().id()).unwrap();
        assert!(worktree.is_worktree());
        assert_eq!(worktree.policy().access(Path::new("README.md"), Kind::File), Access::Open);
        assert_eq!(
            worktree.policy().access(Path::new("private/plan.md"), Kind::File),
            Access::Denied
        );
    }
    assert_eq!(world.gate.list().unwrap().workspaces.len(), 3);
    let from_main = Path::new(".claude/worktrees/agent/private/plan.md");
    assert_eq!(world.open("app").unwrap().policy().access(from_main, Kind::File), Access::Denied);

    std::fs::remove_dir_all(world.top.join("topic")).unwrap();
    world.write("topic/unrelated.md", "");
    assert_eq!(world.open("topic").unwrap_err(), "workspace_not_allowed");
}

#[test]
fn a_subfolder_project_gets_only_that_subfolder_of_a_worktree() {
    let world = World::new();
    world.write("app/web/index.html", "");
    world.repository("app");
    world.git("app", "worktree add -q ../topic");
    world.configure("[[projects]]\npath = '$/app/web'");
    assert!(world.open("topic/web").unwrap().is_worktree());
    assert_eq!(world.open("topic").unwrap_err(), "workspace_not_allowed");
}

#[test]
fn a_worktree_of_a_denied_repository_is_denied_whatever_it_is_granted() {
    let world = World::new();
    world.write("clients/bank/a", "");
    world.repository("clients/bank");
    world.git("clients/bank", "worktree add -q ../../topic");
    world.configure("deny_roots = ['$/clients']\n[[projects]]\npath = '$/topic'");
    assert_eq!(world.open("topic").unwrap_err(), "workspace_denied");
}

#[test]
fn a_worktree_inside_its_bare_repository_can_be_granted() {
    let world = World::new();
    world.repository("app");
    world.git("", "clone -q --bare app shop.git");
    world.git("shop.git", "worktree add -q topic");
    world.configure("[[projects]]\npath = '$/shop.git/topic'");
    assert_eq!(
        world.open("shop.git/topic").unwrap().policy().access(Path::new("README.md"), Kind::File),
        Access::Open
    );
}
