use probridge_workspace::policy::SurveyDepth;

use super::*;

#[test]
fn a_survey_finds_what_a_sandbox_must_guard() {
    let world = World::new();
    world.git("app", "init -q");
    world.git("app", "config core.hooksPath hooks");
    let files = [
        ".env",
        "api/CACHEDIR.TAG",
        "api/certs/tls.key",
        ".ssh/config",
        ".vscode/tasks.json",
        ".codex/auth.json",
        "node_modules/pkg/test.pem",
    ];
    for file in files {
        world.write(&format!("app/{file}"), "");
    }
    let survey = world.open("app").unwrap().policy().survey(SurveyDepth::Names).unwrap();
    assert_eq!(
        world.relative(&survey.secrets),
        [".codex/auth.json", ".env", ".ssh", "api/certs/tls.key"]
    );
    assert_eq!(world.relative(&survey.read_only), [".codex", ".vscode"]);
    assert_eq!(world.relative(&survey.reserved), ["hooks"]);
    assert_eq!(world.relative(&survey.git), [".git"]);
}

#[cfg(unix)]
#[test]
fn a_later_survey_sees_each_change_even_with_its_time_put_back() {
    sees_each_change(&World::new());
}

#[cfg(unix)]
#[test]
fn so_does_that_of_a_workspace_large_enough_to_be_watched() {
    let world = World::new();
    (0..1000).for_each(|number| world.write(&format!("app/data/{number}.json"), ""));
    sees_each_change(&world);

    fs::hard_link(world.top.join("app/data/0.json"), world.top.join("outside")).unwrap();
    world.write("app/data/1.json", "{}");
    assert!(!secrets_of(&world).contains(&"data/0.json".into()));
    world.write("outside", &key());
    assert!(secrets_of(&world).contains(&"data/0.json".into()));

    // More changes than the kernel queues.
    for _ in 0..10 {
        (0..1000).for_each(|number| world.write(&format!("app/data/{number}.json"), "{}"));
    }
    world.write("app/h/i/j/late.pem", "");
    assert_eq!(secrets_of(&world).last().unwrap(), "h/i/j/late.pem");
}

#[test]
fn a_key_is_found_under_any_name_but_that_of_code_or_a_committed_fixture() {
    let world = World::new();
    for name in ["deploy", "fixture.json", "edited.json"] {
        world.write(&format!("app/{name}"), &key());
    }
    world.repository("app");
    for name in ["10.0.0.1", "edited.json", "example.org", "license", "shop.json", "tls_test.go"] {
        world.write(&format!("app/{name}"), &(key() + name));
    }
    let hidden = ["10.0.0.1", "deploy", "edited.json", "example.org", "license", "shop.json"];
    assert_eq!(secrets_of(&world), hidden);
}

fn key() -> String {
    format!("-----BEGIN {}-----\n{}\n", "PRIVATE KEY", "A".repeat(64))
}

fn secrets_of(world: &World) -> Vec<String> {
    world.relative(
        &world.open("app").unwrap().policy().survey(SurveyDepth::Contents).unwrap().secrets,
    )
}

#[cfg(unix)]
fn sees_each_change(world: &World) {
    world.write("app/h/i/j/plain.rs", "");
    world.write("other/i/j/.netrc", "");
    for file in ["a/b/.env", "c/d/readme.md", "e/f/tls.key", "g/settings.json", "g/z.txt"] {
        world.write(&format!("app/{file}"), "");
    }
    let at = |path: &str| world.top.join("app").join(path);
    let root = cap_std::fs::Dir::open_ambient_dir(at(""), cap_std::ambient_authority()).unwrap();
    // Until then nothing would be kept from one survey to the next.
    while probridge_workspace::policy::Stamp::at(&root, "g/z.txt".as_ref()).is_none() {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    for _ in 0..3 {
        assert_eq!(secrets_of(world), ["a/b/.env", "e/f/tls.key"]);
    }

    let unseen = |changed: &str, change: &dyn Fn()| {
        let before = at(changed).metadata().unwrap().modified().unwrap();
        change();
        fs::File::open(at(changed)).unwrap().set_modified(before).unwrap();
    };
    unseen("g/settings.json", &|| world.write("app/g/settings.json", &key()));
    unseen("c/d", &|| world.write("app/c/d/new/.npmrc", ""));
    unseen("a", &|| fs::rename(at("a/b"), at("a/moved")).unwrap());
    fs::rename(at("e"), world.top.join("e")).unwrap();
    std::os::unix::fs::symlink(world.top.join("e"), at("e")).unwrap();
    fs::rename(at("h"), world.top.join("h")).unwrap();
    fs::rename(world.top.join("other"), at("h")).unwrap();
    let now = ["a/moved/.env", "c/d/new/.npmrc", "g/settings.json", "h/i/j/.netrc"];
    assert_eq!(secrets_of(world), now);

    world.write("app/a/moved/.env.local", "");
    world.write("app/g/settings.json", "{}");
    assert_eq!(secrets_of(world), [now[0], "a/moved/.env.local", now[1], now[3]]);
}
