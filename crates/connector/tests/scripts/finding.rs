use proptest::prelude::*;

use super::*;

const PACKAGE: &str = r#"{"scripts": {"test": "jest"}}"#;

/// Each script as `name = command`, having checked that it can be had by that name.
fn listed(project: &Project) -> Vec<String> {
    let found = Finder::new(project.runner.host(), &project.workspace()).unwrap().all();
    let line = |script: &Script| {
        assert_eq!(project.get(script.name.as_str(), script.kind).as_ref(), Ok(script));
        format!(
            "{} = {}",
            script.name.as_str(),
            script.command.as_deref().unwrap_or("?").replace('\\', "/")
        )
    };
    found.scripts.iter().map(line).collect()
}

#[test]
fn every_kind_of_project_is_found_in_subfolders_too() {
    let python = if cfg!(windows) { "ml/.venv/Scripts/python.exe" } else { "ml/.venv/bin/python" };
    let project = Project::with(&[
        ("package.json", r#"{"scripts": {"dev": "vite", "deploy": "x", "test:unit": "vitest"}}"#),
        ("Makefile", "include tasks/more.mk\nbuild:\n\tcc\nclean:\n"),
        ("tasks/more.mk", "verify: build\n"),
        ("justfile", "build:\n  cc\n"),
        ("api/go.mod", "module api"),
        ("core 核心/Cargo.toml", "[workspace]"),
        ("ml/pyproject.toml", "[tool.pytest.ini_options]\n[tool.ruff]"),
        (python, ""),
        (".gitignore", "generated/"),
        ("generated/package.json", PACKAGE),
        ("node_modules/left-pad/package.json", PACKAGE),
    ]);
    project.write(".git/HEAD", "ref: refs/heads/main");
    let python = python.strip_prefix("ml/").unwrap();
    let expected = [
        "dev = npm run dev: vite",
        "test:unit = npm run test:unit: vitest",
        "build = just build",
        "make:build = make build",
        "verify = make verify",
        "api/test = go test ./...",
        "api/lint = go vet ./...",
        "api/build = go build ./...",
        "core 核心/check = cargo check --all-targets --workspace",
        "core 核心/test = cargo test --workspace",
        "core 核心/lint = cargo clippy --all-targets --workspace",
        "core 核心/build = cargo build --workspace",
        &format!("ml/test = {python} -m pytest"),
        &format!("ml/lint = {python} -m ruff check"),
    ];
    assert_eq!(listed(&project), expected);
}

#[test]
fn the_package_manager_is_the_one_that_the_nearest_folder_names() {
    let cases: [(&[(&str, &str)], &str); 6] = [
        (&[], "npm"),
        (&[("pnpm-lock.yaml", "")], "pnpm"),
        (&[("bun.lock", ""), ("package-lock.json", "")], "bun"),
        (&[("pnpm-lock.yaml", ""), ("web/yarn.lock", "")], "yarn"),
        (&[("package.json", r#"{"packageManager": "yarn@4.1.0"}"#), ("bun.lock", "")], "yarn"),
        (&[("package.json", r#"{"packageManager": "./evil@1"}"#)], "npm"),
    ];
    for (files, manager) in cases {
        let project = Project::with(&[files, &[("web/package.json", PACKAGE)]].concat());
        assert_eq!(listed(&project), [format!("web/test = {manager} run test: jest")]);
    }
}

#[test]
fn files_as_windows_saves_them_and_very_long_ones_give_the_same_scripts() {
    let project = Project::with(&[
        ("package.json", "\u{feff}{\r\n\"scripts\": {\"test\": \"jest\"}}\r\n"),
        (
            "Makefile",
            &format!("\u{feff}lint \\\r\n check:\r\n{}verify:", "\r\n# more\r\n".repeat(20_000)),
        ),
    ]);
    let expected = [
        "test = npm run test: jest",
        "lint = make lint",
        "check = make check",
        "verify = make verify",
    ];
    assert_eq!(listed(&project), expected);
}

#[test]
fn nothing_but_a_listed_name_is_taken() {
    let project = Project::with(&[
        ("package.json", r#"{"scripts": {"test": "a", "dev": "b", "deploy": "c"}}"#),
        ("broken/package.json", "{"),
        ("private/package.json", PACKAGE),
    ]);
    let denied = format!("deny_roots = [{:?}]", project.root.join("private"));
    project.configure(&denied, "checks = { smoke = ['./smoke', '--key=abc'] }");
    assert_eq!(listed(&project), ["smoke = ?", "dev = npm run dev: b", "test = npm run test: a"]);
    let refusals = [
        ("deploy", "unknown_script"),
        ("test; id", "unknown_script"),
        ("test -- --flag", "unknown_script"),
        ("missing/test", "unknown_script"),
        ("dev", "wrong_kind_of_script"),
        ("../test", "outside_workspace"),
        ("private/test", "path_denied"),
        ("broken/test", "invalid_manifest"),
    ];
    for (name, code) in refusals {
        assert_eq!(project.get(name, ScriptKind::Check).unwrap_err().code, code, "{name}");
    }
    assert_eq!(project.get("./test", ScriptKind::Check).unwrap().name.as_str(), "test");
}

#[test]
fn a_damaged_file_offers_only_plain_names_and_hides_no_other_files_scripts() {
    let valid = [
        ("package.json", r#"{"packageManager": "yarn@4", "scripts": {"test:a": "x", "dev": "y"}}"#),
        ("Makefile", "include Makefile ../a\ndefine X\nendef\ntest-a lint: \\\n a\n\tcc\n"),
        ("justfile", "[private]\nlint:\n@test-a mode='x' *rest: lint\n  cc\n"),
        ("pyproject.toml", "[tool.pytest.ini_options]\n[tool.ruff]\n[tool.mypy]"),
        ("Cargo.toml", "[workspace]\nmembers = []"),
    ];
    let project = Project::with(&[("go.mod", "module a")]);
    proptest!(ProptestConfig::with_cases(64), |(
        (name, text) in prop::sample::select(valid.to_vec()),
        at: prop::sample::Index,
        cut in prop_oneof![0..4_usize, Just(999)],
        noise in prop::string::bytes_regex(r"(?s-u)([ ;&$:=\n-]|test|.){0,12}").unwrap(),
    )| {
        let (before, after) = text.as_bytes().split_at(at.index(text.len()));
        project.write(name, [before, &noise, after.get(cut..).unwrap_or_default()].concat());
        let scripts = listed(&project);
        fs::remove_file(project.root.join(name)).unwrap();
        prop_assert!(scripts.iter().any(|script| script.ends_with("= go vet ./...")));
        for script in scripts {
            let name = script.split(" = ").next().unwrap();
            let is_plain = name.chars().all(|c| c.is_alphanumeric() || ":-_.".contains(c));
            prop_assert!(is_plain && !name.starts_with('-'), "{script}");
        }
    });
}
