use std::path::Path;

use probridge_workspace::policy::{Access, Kind, RelPath};
use proptest::prelude::*;
use unicode_normalization::UnicodeNormalization;

use crate::World;

const DENIED: &str =
    ".git/config sub/.git/HEAD .git mirror.git/hooks/x .env .env.local .env.production
    .env.example.local .env.bak .env~ .env-prod prod.env .envrc .ssh/config id_rsa id_ed25519_sk
    certs/server.pem tls.key tls.key.bak site.crt store.p12 AuthKey.p8 .npmrc .netrc .aws/config
    .docker/config.json .codex/auth.json .cargo/credentials.toml credentials credentials.json
    config/credentials.yml.enc secrets.yaml secrets.prod.yaml token.json token tokens.json
    github_token.txt .vault-token api_key.txt client_secret_12.json my-service-account.json
    secrets/db_password secrets/prod/db.yaml terraform.tfstate terraform.tfstate.backup prod.tfvars
    .chatgpt-pro-subagent/config.toml .config/gh/hosts.yml credentials_prod.json secrets-prod.yaml
    token_github.txt password.txt secrets.yml.1 terraform.tfstate.1712.backup prod.env.local
    env.local .flaskenv secring.gpg api/auth.json";
const READ_ONLY: &str = ".mcp.json sub/.mcp.json .claude/settings.json .claude/settings.local.json
    .codex/config.toml .vscode/tasks.json .cursor/mcp.json .husky/pre-commit .githooks/pre-push
    .pre-commit-config.yaml opencode.json app.code-workspace .cargo/config.toml fake/HEAD
    lefthook.toml .lefthook-local.yml .huskyrc .config/mise/config.toml mise/config.toml
    .kiro/settings/mcp.json .roo/mcp.json .github/hooks/a.json";
const OPEN: &str = "tokenizer.rs src/token.rs src/token/mod.rs tokenizer.json design-tokens.json
    credentials.py credentials/oauth.go src/secrets/mod.rs secret_santa.ts keyboard.rs keys.ts
    .env.example .env.sample .env.local.example .env.template example.env env.d.ts environment.yml
    secrets.example.yaml id_rsa.pub .gitignore .gitattributes .github/workflows/ci.yml
    locales/en/auth.json docs/secrets.md components/Head/index.tsx CLAUDE.md AGENTS.md Makefile
    crates/secrets/Cargo.toml docs/lefthook.md token_ids.json libz.so.1";

#[test]
fn each_name_gets_its_access() {
    let workspace = World::new().open("app").unwrap();
    let table = [(DENIED, Access::Denied), (READ_ONLY, Access::ReadOnly), (OPEN, Access::Open)];
    for (paths, expected) in table {
        for path in paths.split_whitespace() {
            assert_eq!(workspace.policy().access(Path::new(path), Kind::File), expected, "{path}");
        }
    }
}

#[test]
fn aliases_of_guarded_names_are_guarded() {
    let workspace = World::new().open("app").unwrap();
    let aliases = [
        "GIT~1/config",
        "ENV~1",
        "ENV~1.LOC",
        "MCP~1.JSO",
        ".env::$DATA",
        "credentials (1).json",
        "token copy.json",
        "certs/localhost:8443.key",
        ".git::$INDEX_ALLOCATION/config",
        ".git. ./config",
        ".g\u{200c}it/config",
        ".\u{df}h/config",
        ".g\u{131}t/config",
        "tls.\u{212a}ey",
    ];
    for alias in aliases {
        assert_eq!(
            workspace.policy().access(Path::new(alias), Kind::File),
            Access::Denied,
            "{alias}"
        );
    }
}

#[test]
fn a_denied_folder_is_matched_in_either_unicode_form_and_only_whole() {
    let world = World::new();
    world.configure("deny_roots = ['$/app/priv\u{e9}']\n[[projects]]\npath = '$/app'");
    let workspace = world.open("app").unwrap();
    let access = |path| workspace.policy().access(Path::new(path), Kind::File);
    assert_eq!(access("PRIVE\u{301}/a.md"), Access::Denied);
    assert_eq!(access("priv\u{e9}e/a.md"), Access::Open);
    assert_eq!(access("docs/priv\u{e9}/a.md"), Access::Open);
}

/// A name as another file system might take it: other case, full-width, or padded.
fn respell(name: &str, choices: &[u8]) -> String {
    let letters = name.chars().zip(choices.iter().cycle()).map(|(c, choice)| match choice % 5 {
        0 => c.to_uppercase().to_string(),
        1 => format!("{c}\u{200d}"),
        2 if c.is_ascii_alphabetic() => char::from_u32(c as u32 + 0xfee0).unwrap().to_string(),
        _ => c.to_string(),
    });
    letters.collect::<String>().nfd().collect::<String>()
        + ["", ".", " ", ". .", ":stream", "::$DATA"][usize::from(choices[0]) % 6]
}

#[test]
fn no_spelling_or_depth_loosens_a_name() {
    let workspace = World::new().open("app").unwrap();
    let guarded: Vec<_> = DENIED.split_whitespace().chain(READ_ONLY.split_whitespace()).collect();
    proptest!(|(
        path in prop::sample::select(guarded),
        above in "([a-z]{1,6}/){0,3}",
        choices in prop::collection::vec(any::<u8>(), 1..12),
    )| {
        let respelt: Vec<_> = path.split('/').map(|name| respell(name, &choices)).collect();
        let access = |path: &str| workspace.policy().access(Path::new(path), Kind::File);
        prop_assert!(access(&(above + &respelt.join("/"))) >= access(path));
    });
}

proptest! {
    #[test]
    fn a_parsed_path_stays_below_the_root(given in r"(\.\.|\.|/|\\|a|C:|\\x2F|\\x5C| ){0,10}") {
        if let Ok(path) = RelPath::parse(&given, Path::new("/a")) {
            let is_name = |part| matches!(part, std::path::Component::Normal(_));
            prop_assert!(path.as_path().components().all(is_name));
        }
    }

    #[cfg(unix)]
    #[test]
    fn any_name_that_is_shown_parses_back(
        name in prop::collection::vec(prop::sample::select(&b"\\x5CE9a \n\xe9\xc3\xa9\xff"[..]), 1..12),
    ) {
        let path = RelPath::from_bytes(&name).unwrap();
        prop_assert_eq!(RelPath::parse(&path.to_string(), Path::new("/a")).unwrap().to_bytes(), name);
    }
}
