//! Each limit just below and far above, in a process that may have only 64 MiB.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::tunnel_client::GOOD_KEY;
use crate::user::{TUNNEL_ID, User, on_path};

const CONFIG: &str = ".chatgpt-pro-subagent/config.toml";

fn capped(user: &User, args: &[&str]) -> Command {
    capped_at(64, user, args)
}

fn capped_at(mebibytes: u64, user: &User, args: &[&str]) -> Command {
    let cap = format!("--data={}", mebibytes << 20);
    let start = [&cap, env!("CARGO_BIN_EXE_probridge"), "--json"];
    user.command_of(on_path("prlimit"), &[&start, args].concat())
}

/// The command's first error as `code: message`, which must be short, or nothing if it succeeded.
fn refusal(command: &mut Command) -> Option<String> {
    let output = command.output().unwrap();
    let data: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let steps = data["changes"].as_array().into_iter().flatten();
    let error = steps.chain([&data]).find_map(|step| step.get("error"));
    assert_eq!(output.status.code(), Some(error.is_some().into()), "{data}");
    assert!(output.stdout.len() < 4096, "{} bytes", output.stdout.len());
    error.map(|error| format!("{}: {}", error["code"].as_str().unwrap(), error["message"]))
}

#[track_caller]
fn assert_refused(command: &mut Command, code: &str, limit: &str) {
    let said = refusal(command).expect("it was accepted");
    assert!(said.starts_with(code) && said.contains(limit), "{said}");
}

#[test]
fn a_name_has_at_most_100_characters() {
    let user = User::new();
    let setup =
        |length| capped(&user, &["setup", "--yes", "--connector-name", &"名".repeat(length)]);
    assert_eq!(refusal(&mut setup(100)), None);
    assert!(user.read(CONFIG).contains(&"名".repeat(100)));
    for length in [101, 40_000] {
        assert_refused(&mut setup(length), "connector_name_invalid", "100 characters");
    }
    for length in [101, 1 << 20] {
        user.write(CONFIG, &format!("model = '{}'", "m".repeat(length)));
        assert_refused(&mut capped(&user, &["projects"]), "invalid_config", "100 characters");
    }
}

#[test]
fn a_time_is_at_most_a_million_units() {
    let user = User::new();
    let keys = [
        "job_timeout_minutes",
        "retention_days",
        "check_timeout_minutes",
        "preview_timeout_minutes",
    ];
    for key in keys {
        for count in ["1000001", "1e308", "inf"] {
            user.write(CONFIG, &format!("{key} = {count}"));
            assert_refused(&mut capped(&user, &["projects"]), "invalid_config", "at most 1000000");
        }
    }
    let longest = keys.map(|key| format!("{key} = 1000000\n")).concat();
    user.write(CONFIG, &format!("driver = 'manual'\n{longest}"));
    assert_eq!(refusal(&mut capped(&user, &["projects"])), None);
    let job = user.ok(&["ask", "Take your time.", "--no-wait"]);
    user.ok(&["next"]);
    let id = job["jobId"].as_str().unwrap();
    assert_eq!(user.json(&["show", id]).1["state"], "running");
    assert_eq!(user.ok(&["cancel", id])["state"], "cancelled");
}

#[test]
fn a_key_is_at_most_1_kib() {
    let user = User::new();
    let setup = |input: &std::path::Path| {
        let mut command = capped(&user, &["tunnel", "setup", "--id", TUNNEL_ID]);
        command.stdin(Stdio::from(File::open(input).unwrap()));
        command
    };
    let longest = "k".repeat(1024);
    assert_eq!(refusal(&mut setup(&user.write("input", &longest))), None);
    let cut_by_the_reader = format!("{}{GOOD_KEY}", " ".repeat(2045));
    for text in [format!("{longest}k"), cut_by_the_reader] {
        assert_refused(&mut setup(&user.write("input", &text)), "tunnel_key_invalid", "1 KiB");
    }
    assert_refused(&mut setup("/dev/zero".as_ref()), "tunnel_key_invalid", "1 KiB");
    assert_eq!(user.read(user.state.join("tunnel/key")), longest);
}

#[test]
fn the_client_s_log_is_bounded_whatever_it_prints() {
    let user = User::with_tunnel();
    let script = format!(
        "#!/bin/sh\nPATH=/usr/bin:/bin\nline() {{ head -c $1 /dev/zero | tr '\\0' $2; echo $3; }}\n\
         for i in $(seq 60); do line 65536 a; done\n\
         line 65530 b {GOOD_KEY}\nhead -c 200000000 /dev/zero; echo; echo last words\n"
    );
    let client = user.write("bin/noisy", &script);
    std::fs::set_permissions(&client, PermissionsExt::from_mode(0o755)).unwrap();
    let mut run = capped(&user, &["tunnel", "run", "--client", client.to_str().unwrap()]);
    assert_refused(&mut run, "tunnel_client_failed", "last words");

    let [old, new] =
        ["client.log.1", "client.log"].map(|name| user.read(user.state.join("tunnel").join(name)));
    assert!(old.len().max(new.len()) <= (1 << 20) + 65537);
    let log = old + &new;
    let left_out = "[a line of more than 64 KiB is left out]\n";
    assert!(log.ends_with(&format!("\n{}\n{left_out}{left_out}last words\n", "a".repeat(65536))));
}

#[test]
fn a_31_mb_claude_config_is_edited_in_128_mib() {
    let user = User::new();
    let prompt = "      { \"display\": \"Fix the cut \\ud83d\", \"pastedContents\": {}, \"tokens\": [1, 2] },\n";
    let history = prompt.repeat(31_000_000 / prompt.len());
    let text = format!(
        "{{\n  \"projects\": {{\n    \"history\": [\n{history}      {{}}\n    ]\n  }}\n}}\n"
    );
    user.write(".claude.json", &text);
    assert_eq!(refusal(&mut capped_at(128, &user, &["setup", "--yes"])), None);
    assert!(user.read(".claude.json").contains("\"probridge\": {"));
    assert_eq!(refusal(&mut capped_at(128, &user, &["uninstall", "--yes"])), None);
    assert!(user.read(".claude.json") == text);
}

#[test]
fn a_deep_or_huge_file_is_refused_and_left_as_it_is() {
    let user = User::new();
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for (host, file, [start, end]) in [
        ("codex", ".codex/config.toml", ["a = ", "\n"]),
        ("gemini", ".gemini/settings.json", ["{\"a\": ", "}"]),
    ] {
        let setup = || capped(&user, &["setup", "--yes", "--host", host]);
        user.write(file, &format!("{start}{}{end}", nested(50)));
        assert_eq!(refusal(&mut setup()), None);

        let deep = format!("{start}{}{end}", nested(100_000));
        let path = user.write(file, &deep);
        assert_refused(&mut setup(), "host_config_invalid", "line 1");
        assert!(user.read(file) == deep);

        File::create(&path).unwrap().set_len(1 << 30).unwrap();
        assert_refused(&mut setup(), "file_unusable", "out of memory");
        assert_eq!(path.metadata().unwrap().len(), 1 << 30);
    }
    let path = user.write(CONFIG, &format!("deny_roots = {}", nested(100_000)));
    assert_refused(&mut capped(&user, &["projects"]), "invalid_config", "line 1");
    File::create(path).unwrap().set_len(1 << 30).unwrap();
    assert_refused(&mut capped(&user, &["projects"]), "state_folder_unusable", "out of memory");
}
