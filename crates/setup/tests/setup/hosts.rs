use std::path::PathBuf;

use probridge_config::StateDir;
use probridge_core::RootRules;
use probridge_setup::hosts::{Change, Entry, Host, MAX_WAIT_SECONDS, Registration};
use probridge_setup::{Action, System};
use proptest::prelude::*;
use serde_json::{Value, json};
use strum::VariantArray;

use crate::{Scratch, read};

impl Scratch {
    pub fn config(&self, host: Host) -> PathBuf {
        host.config_paths(&self.machine).remove(0)
    }

    fn register(&self, host: Host) -> (Action, Registration) {
        let change = Change::register(host, &self.machine, None).unwrap();
        change.apply().unwrap();
        (change.action(), change.registration())
    }
}

fn unregister(registration: &Registration) {
    Change::unregister(registration).unwrap().apply().unwrap();
}

/// Registers twice and unregisters. Gives the text with the entry, and the text after.
fn round_trip(host: Host, text: &str) -> (String, String) {
    let scratch = Scratch::new(System::Linux);
    let path = scratch.write(scratch.config(host), text);
    let (_, registration) = scratch.register(host);
    let registered = read(&path);
    assert_eq!(scratch.register(host).0, Action::Unchanged);
    assert_eq!(read(&path), registered);
    let entry = Entry::find(host, &scratch.machine).unwrap().unwrap();
    assert_eq!(entry.command()[..2], ["/opt/bin/probridge", "mcp"]);
    unregister(&registration);
    (registered, read(&path))
}

#[test]
fn each_host_gets_the_entry_that_it_reads() {
    let program = "/opt/bin/probridge";
    let args = json!(["mcp", "--max-wait", "1500"]);
    let in_project = json!(["mcp", "--workspace", "${workspaceFolder}"]);
    let all = json!([program, "mcp", "--max-wait", "1500"]);
    #[rustfmt::skip]
    let cases = [
        (Host::ClaudeCode, ".claude.json", "mcpServers", json!({"type": "stdio", "command": program, "args": args, "timeout": 1_560_000})),
        (Host::Opencode, ".config/opencode/opencode.jsonc", "mcp", json!({"type": "local", "command": all, "timeout": 1_560_000})),
        (Host::Gemini, ".gemini/settings.json", "mcpServers", json!({"command": program, "args": args, "timeout": 1_560_000})),
        (Host::Cursor, ".cursor/mcp.json", "mcpServers", json!({"type": "stdio", "command": program, "args": in_project})),
        (Host::Vscode, ".config/Code/User/mcp.json", "servers", json!({"type": "stdio", "command": program, "args": args})),
        (Host::ClaudeDesktop, ".config/Claude/claude_desktop_config.json", "mcpServers", json!({"command": program, "args": ["mcp"]})),
    ];
    let scratch = Scratch::new(System::Linux);
    for (host, path, section, entry) in cases {
        assert_eq!(scratch.register(host).0, Action::Added);
        let written: Value = serde_json::from_str(&read(scratch.machine.home.join(path))).unwrap();
        assert_eq!(written, json!({ section: { "probridge": entry } }), "{host}");
    }
    scratch.register(Host::Codex);
    assert_eq!(
        read(scratch.machine.home.join(".codex/config.toml")),
        "[mcp_servers.probridge]\ncommand = \"/opt/bin/probridge\"\n\
         args = [\"mcp\", \"--max-wait\", \"1500\"]\ntool_timeout_sec = 1560\n\
         omit_tools_from = [\"code_mode\", \"deferred\"]\n"
    );
    assert_eq!((30 * 60_u64).div_ceil(MAX_WAIT_SECONDS), 2);
}

#[test]
fn a_file_that_was_made_for_the_entry_goes_with_it_unless_it_has_been_used() {
    for &host in Host::VARIANTS {
        let scratch = Scratch::new(System::Linux);
        unregister(&scratch.register(host).1);
        assert!(!scratch.config(host).exists(), "{host}");
    }
    let scratch = Scratch::new(System::Linux);
    let (_, registration) = scratch.register(Host::Vscode);
    let path = scratch.config(Host::Vscode);
    scratch.write(&path, &read(&path).replace("\"servers\": {", "\"servers\": {\n    // mine"));
    unregister(&registration);
    assert!(read(&path).contains("// mine"), "{}", read(&path));
}

#[test]
fn hosts_are_found_where_each_system_keeps_them() {
    let packaged = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude";
    for (system, host, folder) in [
        (System::Linux, Host::Codex, ".codex"),
        (System::Linux, Host::Opencode, ".config/opencode"),
        (System::MacOs, Host::Opencode, ".config/opencode"),
        (System::MacOs, Host::Vscode, "Library/Application Support/Code/User"),
        (System::MacOs, Host::ClaudeDesktop, "Library/Application Support/Claude"),
        (System::Windows, Host::Vscode, "AppData/Roaming/Code/User"),
        (System::Windows, Host::ClaudeDesktop, "AppData/Roaming/Claude"),
        (System::Windows, Host::ClaudeDesktop, packaged),
    ] {
        let scratch = Scratch::new(system);
        let folder = scratch.machine.home.join(folder);
        std::fs::create_dir_all(&folder).unwrap();
        let found: Vec<_> =
            Host::VARIANTS.iter().filter(|h| h.is_installed(&scratch.machine)).collect();
        assert_eq!(found, [&host]);
        assert_eq!(scratch.config(host).parent().unwrap(), folder);
    }
}

#[test]
fn a_host_s_own_variable_moves_its_config() {
    for (host, variable, file) in [
        (Host::Codex, "CODEX_HOME", "config.toml"),
        (Host::ClaudeCode, "CLAUDE_CONFIG_DIR", ".claude.json"),
        (Host::Opencode, "XDG_CONFIG_HOME", "opencode/opencode.jsonc"),
        (Host::Gemini, "GEMINI_CLI_HOME", ".gemini/settings.json"),
    ] {
        let mut scratch = Scratch::new(System::Linux);
        let moved = scratch.machine.home.join("moved");
        scratch.set(variable, &moved);
        assert_eq!(scratch.register(host).1.path, moved.join(file));
    }
}

#[test]
fn opencode_s_existing_file_is_used() {
    let scratch = Scratch::new(System::Linux);
    let plain = scratch.write(".config/opencode/opencode.json", "{}");
    assert_eq!(scratch.register(Host::Opencode).1.path, plain);
    scratch.write(".config/opencode/opencode.jsonc", "{}");
    assert_eq!(scratch.register(Host::Opencode).0, Action::Unchanged);
}

#[test]
fn opencode_s_variables_stay_as_written_wherever_they_are() {
    let others = "{\n  \"autoupdate\": {env:X}, // {env:Y}\n  \"provider\": { \"a\": {file:./a b.json}, \"key\": \"{file:C:\\key}\" },\n  \
                  \"mcp\": {\n    \"other\": { \"enabled\": {env:ON} }\n  }\n}\n";
    assert_eq!(round_trip(Host::Opencode, others).1, others);

    let scratch = Scratch::new(System::Linux);
    let ours = r#"{"mcp": {"probridge": {"enabled": {env:ON}, "command": ["/old", "mcp", "--workspace", "{env:HOME}/app"]}}}"#;
    let path = scratch.write(scratch.config(Host::Opencode), ours);
    assert_eq!(scratch.register(Host::Opencode).0, Action::Updated);
    assert_eq!(scratch.register(Host::Opencode).0, Action::Unchanged);
    assert!(read(&path).contains(r#""enabled": {env:ON}"#), "{}", read(&path));
    let entry = Entry::find(Host::Opencode, &scratch.machine).unwrap().unwrap();
    assert_eq!(entry.option("--workspace"), Some("{env:HOME}/app"));
}

#[test]
fn half_an_emoji_survives_inside_and_outside_the_table_of_servers() {
    let cut = r#"["cut \ud83d", "\ude42", "\ud83d\ude42", "\\ud83d"]"#;
    let text = format!(
        "{{\n  \"a\": \"\\ud83d\",\n  \"b\": {cut},\n  \"mcpServers\": {{\n    \"c\": {cut}\n  }},\n  \"d\": {cut}\n}}\n"
    );
    assert_eq!(round_trip(Host::ClaudeCode, &text).1, text);
}

#[test]
fn text_that_looks_like_a_placeholder_is_left_alone() {
    let text = "{\n  \"a\": [1],\n  \"b\": \"9173526407100000000\"\n}\n";
    assert_eq!(round_trip(Host::Vscode, text).1, text);
}

#[test]
fn the_user_s_own_way_of_keeping_codex_out_of_code_mode_stays() {
    let scratch = Scratch::new(System::Linux);
    let own = "omit_tools_from = ['code_mode']\n";
    let path = scratch.write(".codex/config.toml", &format!("[mcp_servers.probridge]\n{own}"));
    scratch.register(Host::Codex);
    assert!(read(path).contains(own));
}

pub const CODEX: &str = r#"# My settings
model = "x"   # aligned comment

[mcp_servers.before]
command = 'a'

[projects."/src/[odd]"]
notes = """
[mcp_servers.probridge]
"""

[[hooks]]
on = 1_000

[mcp_servers.after.env]
KEY = "v"
# OTHER = "w"
"#;

pub const JSONC: &str = r#"// My settings
{
	"url": "https://example.com/*not a comment*/", /* why */
	"servers": {
		// first
		"z": { "command": "z", "args": [1.50, "\u00e9"] }, // trailing
		/* "old": {} */
	},
	"inputs": [],
}
"#;

#[test]
fn all_but_our_entry_keeps_its_bytes_however_the_file_was_saved() {
    for (host, clean) in [(Host::Codex, CODEX), (Host::Vscode, JSONC)] {
        let crlf = clean.replace('\n', "\r\n");
        let mixed = crlf.replacen("\r\n", "\n", 1);
        let marked = format!("\u{feff}{crlf}");
        let spaced = format!("\n\n{clean}\n\n");
        for text in [clean, clean.trim_end(), &crlf, &mixed, &marked, &spaced] {
            let (registered, restored) = round_trip(host, text);
            let mut lines = registered.lines();
            assert!(text.lines().all(|old| lines.any(|new| new == old)), "{registered}");
            assert_eq!(restored, text);
        }
        assert!(!round_trip(host, &crlf).0.replace("\r\n", "").contains('\n'));
    }
}

#[test]
fn every_way_of_writing_the_table_of_servers_works() {
    for text in [
        "",
        "[mcp_servers]\n",
        "[mcp_servers]\nother = { command = \"a\" }\n",
        "mcp_servers.other.command = \"a\"\nmodel = \"x\"\nmcp_servers.other.args = []\n",
        "mcp_servers = { other = { command = \"a\" } }\n",
    ] {
        let restored = round_trip(Host::Codex, text).1;
        assert_eq!(restored.replace(' ', ""), text.replace(' ', ""));
    }
    for text in ["{}", "{\n  \"servers\": {}\n}\n", "{\n    \"a\": 1\n}"] {
        assert_eq!(round_trip(Host::Vscode, text).1, text);
    }
    assert!(round_trip(Host::Vscode, "// only a comment\n").1.starts_with("// only a comment\n"));
}

#[test]
fn an_old_entry_is_brought_up_to_date_and_keeps_the_user_s_own_keys() {
    let scratch = Scratch::new(System::Linux);
    let old = "[mcp_servers.probridge]\ncommand = \"/old\" # mine\n# no cwd?\ncwd = \"/\"\n\
               args = [\"mcp\", \"--workspace=/src/app\"]\nenabled = false\n\n\
               [mcp_servers.probridge.env]\nPROBRIDGE_HOME = \"/gone\"\nA = \"b\"\n\n[next]\n";
    let path = scratch.write(".codex/config.toml", old);
    let change = Change::register(Host::Codex, &scratch.machine, None).unwrap();
    assert_eq!((change.action(), read(&path)), (Action::Updated, old.into()));
    assert_eq!(read(change.apply().unwrap().unwrap()), old);
    assert_eq!(
        read(&path),
        "[mcp_servers.probridge]\ncommand = \"/opt/bin/probridge\" # mine\n# no cwd?\n\
         args = [\"mcp\", \"--workspace\", \"/src/app\", \"--max-wait\", \"1500\"]\n\
         enabled = false\ntool_timeout_sec = 1560\nomit_tools_from = [\"code_mode\", \"deferred\"]\n\n\
         [mcp_servers.probridge.env]\nA = \"b\"\n\n[next]\n"
    );
}

#[test]
fn the_user_s_wait_stays_on_a_host_with_no_timeout_to_set() {
    let scratch = Scratch::new(System::Linux);
    let old =
        r#"{"servers": {"probridge": {"command": "/old", "args": ["mcp", "--max-wait=600"]}}}"#;
    scratch.write(scratch.config(Host::Vscode), old);
    scratch.register(Host::Vscode);
    let entry = Entry::find(Host::Vscode, &scratch.machine).unwrap().unwrap();
    assert_eq!(entry.command(), ["/opt/bin/probridge", "mcp", "--max-wait", "600"]);
}

#[test]
fn a_config_that_cannot_be_edited_safely_is_refused_with_the_reason() {
    for (host, text, code, detail) in [
        (Host::Codex, "a = 1\r\n\r\nb = \n", "host_config_invalid", "line 3"),
        (Host::Codex, "[a]\n[a]\n", "host_config_invalid", "line 2"),
        (Host::Codex, "mcp_servers = 3\n", "host_config_unexpected", "`mcp_servers`"),
        (Host::Codex, "[[mcp_servers]]\n", "host_config_unexpected", "`mcp_servers`"),
        (Host::Gemini, "{\n\"a\": 1\n\"b\": 2}", "host_config_invalid", "line 2"),
        (Host::ClaudeCode, "{\n// comment\n}", "host_config_invalid", "line 2"),
        (Host::ClaudeCode, "{\"a\": {\n\"b\": [1,\n2,]}}", "host_config_invalid", "line 3"),
        (Host::ClaudeCode, "{\"a\": [\"\\ud83d\",\n\"\\x\"]}", "host_config_invalid", "line 2"),
        (Host::Gemini, "{\n\"a\": {env:X}}", "host_config_invalid", "line 2"),
        (Host::Opencode, "{\"a\": {env:X},\n\"b\": {envy:X}}", "host_config_invalid", "line 2"),
        (Host::Cursor, "[]", "host_config_unexpected", "`mcpServers`"),
        (Host::Cursor, r#"{"mcpServers": []}"#, "host_config_unexpected", "`mcpServers`"),
        (Host::Opencode, r#"{"mcp": {}, "mcp": {}}"#, "host_config_unexpected", "`mcp`"),
        (
            Host::Opencode,
            r#"{"mcp": {"probridge": 1}}"#,
            "host_config_unexpected",
            "`mcp.probridge`",
        ),
    ] {
        let scratch = Scratch::new(System::Linux);
        scratch.write(scratch.config(host), text);
        let problem = Change::register(host, &scratch.machine, None).err().unwrap();
        assert_eq!(problem.code, code, "{text}");
        assert!(problem.message.contains(detail), "{problem}");
    }
}

#[test]
fn another_state_folder_and_a_workspace_reach_the_hosts_that_need_them() {
    let mut scratch = Scratch::new(System::MacOs);
    let state = scratch.machine.home.join("other state");
    scratch.machine.state = StateDir::at(&state);
    let project = scratch.write("src/app/README", "").parent().unwrap().to_owned();
    let root = RootRules::with_home(Some(&scratch.machine.home), &state).check(&project).unwrap();
    for &host in Host::VARIANTS {
        Change::register(host, &scratch.machine, Some(&root)).unwrap().apply().unwrap();
        let entry = Entry::find(host, &scratch.machine).unwrap().unwrap();
        assert_eq!(entry.state().unwrap(), state);
        assert_eq!(entry.option("--workspace") == Some(root.as_str()), host == Host::ClaudeDesktop);
        assert_eq!(scratch.register(host).0, Action::Unchanged);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_path_is_written_exactly_or_refused(
        name in r#"["'\\#/*%$ {}=é世\]\[a-c]{1,12}"#,
        host in proptest::sample::select(Host::VARIANTS),
    ) {
        let mut scratch = Scratch::new(System::Linux);
        let program = format!("/opt/{name}/probridge");
        scratch.machine.program = program.clone().into();
        match Change::register(host, &scratch.machine, None) {
            Ok(change) => {
                change.apply().unwrap();
                let entry = Entry::find(host, &scratch.machine).unwrap().unwrap();
                prop_assert_eq!(entry.command()[0], program);
            }
            Err(problem) => prop_assert!(problem.code == "path_unusable" && name.contains('$')),
        }
    }
}

#[test]
fn the_examples_in_the_docs_are_what_setup_writes() {
    let page = include_str!("../../../../docs/hosts.md").replace("\r\n", "\n");
    let examples: Vec<_> =
        page.split("```").skip(1).step_by(2).filter(|block| !block.starts_with("sh\n")).collect();
    assert_eq!(examples.len(), Host::VARIANTS.len());
    for (&host, example) in Host::VARIANTS.iter().zip(examples) {
        let mut scratch = Scratch::new(System::Linux);
        scratch.machine.program = "/usr/local/bin/probridge".into();
        scratch.write(scratch.config(host), example.split_once('\n').unwrap().1);
        assert_eq!(scratch.register(host).0, Action::Unchanged, "{host}");
    }
}
