use std::path::Path;

use probridge_workspace::policy::{Kind, RelPath};

use crate::{World, code};

fn write_refusal(world: &World, path: &str) -> Option<String> {
    let path = RelPath::new(Path::new(path)).unwrap();
    world.open("app").unwrap().policy().check_writes([(&path, Kind::File)]).err().map(code)
}

#[test]
fn what_git_is_set_to_run_is_never_writable_from_the_next_call() {
    let world = World::new();
    world.write("app/tools/clean.sh", "");
    world.write("app/nested/a", "");
    world.repository("app/nested");
    world.git("app", "init -q");
    let paths = ["tools/hooks/pre-commit", "shared.cfg", "tools/clean.sh", "nested/hooks/pre-push"];
    for path in paths {
        assert_eq!(write_refusal(&world, path), None, "{path}");
    }
    world.git("app", "config core.hooksPath tools/hooks");
    world.git("app", "config include.path ../shared.cfg");
    world.git("app", "config filter.tidy.clean tools/clean.sh");
    world.git("app/nested", "config core.hooksPath hooks");
    for path in paths {
        assert_eq!(write_refusal(&world, path).as_deref(), Some("path_never_writable"), "{path}");
    }
    assert_eq!(write_refusal(&world, "tools/hooks.md"), None);

    world.write("app/shared.cfg", "[core]\nhooksPath = elsewhere\n");
    assert!(write_refusal(&world, "elsewhere/pre-commit").is_some());
}

#[cfg(unix)]
#[test]
fn the_target_of_a_guarded_link_is_never_writable() {
    let world = World::new();
    world.git("app", "init -q");
    world.write("app/.claude/keep", "");
    world.write("app/.git/hooks/keep", "");
    let links = [
        (".mcp.json", "config/mcp.json", "config/mcp.json"),
        (".claude/settings.json", "../agent.json", "agent.json"),
        (".git/hooks/pre-commit", "../../check.sh", "check.sh"),
    ];
    for (link, target, path) in links {
        assert_eq!(write_refusal(&world, path), None);
        std::os::unix::fs::symlink(target, world.top.join("app").join(link)).unwrap();
        assert_eq!(write_refusal(&world, path).as_deref(), Some("path_never_writable"), "{link}");
    }
}

#[test]
fn hooks_are_never_writable_at_the_top_or_as_a_workspace_of_their_own() {
    let world = World::new();
    world.write("app/ci/hooks/deep/a", "");
    world.git("app", "init -q");
    world.git("app", "config core.hooksPath ci/hooks");
    let path = RelPath::new(Path::new("pre-commit")).unwrap();
    for (folder, is_writable) in
        [("app/ci", true), ("app/ci/hooks", false), ("app/ci/hooks/deep", false)]
    {
        let outcome = world.open(folder).unwrap().policy().check_writes([(&path, Kind::File)]);
        assert_eq!(outcome.is_ok(), is_writable, "{folder}");
    }
    world.git("app", "config core.hooksPath .");
    assert!(
        write_refusal(&world, "pre-commit").is_some()
            && write_refusal(&world, "README.md").is_none()
    );
}
