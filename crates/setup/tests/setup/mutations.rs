//! Damaged and oddly written input, through each of set-up's parsers.

use std::fs;

use probridge_core::text::decode;
use probridge_setup::hosts::{Change, Entry, Host};
use probridge_setup::tunnel::{TunnelId, TunnelKey};
use probridge_setup::{Action, System};
use probridge_testkit::mutations;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::Scratch;
use crate::hosts::{CODEX, JSONC};

const DOTTED: &str = "mcp_servers.other.command = 'a'\n# mine\nmodel = 'x'\n\
    mcp_servers.probridge.cwd = '/'\neffort = 'y'\nmcp_servers.probridge.args = [\n  'old',\n]\n";

const STRICT: &str = r#"{
  "history": ["a\\b", "\ud83d\ude42", 1e3],
  "mcpServers": {"probridge": {"command": "old", "cwd": "/", "env": {"A": "b"}}, "z": {}}
}"#;

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "", " ", "\t", "\n", "\r\n", "\r", "#", "//", "/* c */", "'", "\"", "\"\"\"", "\\", "\\ud83d",
    "[", "]", "{", "}", ",", ".", ":", "=", "é", "\u{feff}", "\u{fdd0}", "\u{2028}", "\n# more\n",
    "\n// more\n",
];

/// The file's data without our entry, by a reader that is not the editor's. That one cannot read
/// half a surrogate pair.
fn others(host: Host, bytes: &[u8]) -> Option<Value> {
    let text = decode(bytes);
    let mut data = match host {
        Host::Codex => json!(text.parse::<toml::Table>().ok()?),
        Host::ClaudeCode => serde_json::from_str(&text).ok()?,
        _ => jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default())
            .ok()?
            .value?
            .into(),
    };
    data.as_object_mut()?.retain(|key, value| {
        let is_section = ["mcp_servers", "mcpServers", "servers"].contains(&key.as_str());
        let servers = value.as_object_mut().filter(|_| is_section);
        servers.is_none_or(|servers| {
            servers.remove("probridge");
            !servers.is_empty()
        })
    });
    Some(data)
}

fn configs() -> impl Strategy<Value = (Host, Vec<u8>)> {
    let samples = [
        (Host::Codex, CODEX),
        (Host::Codex, DOTTED),
        (Host::Vscode, JSONC),
        (Host::ClaudeCode, STRICT),
    ];
    select(samples.to_vec()).prop_flat_map(|(host, sample)| (Just(host), mutations(sample, WORDS)))
}

proptest! {
    #[test]
    fn a_host_s_config_gains_and_loses_our_entry_alone_or_is_refused((host, bytes) in configs()) {
        let scratch = Scratch::new(System::Linux);
        let path = scratch.write(scratch.config(host), "");
        fs::write(&path, &bytes).unwrap();
        let register = || Change::register(host, &scratch.machine, None);
        let before = others(host, &bytes);
        let change = match register() {
            Ok(change) => change,
            Err(problem) => {
                let codes = ["host_config_invalid", "host_config_unexpected", "file_not_unicode"];
                prop_assert!(codes.contains(&problem.code.as_str()) && problem.message.len() < 1024, "{}", problem);
                prop_assert!(problem.code != "host_config_unexpected" || before.is_none(), "{:?}", decode(&bytes));
                return Ok(());
            }
        };
        let check_the_rest = || {
            let now = fs::read(&path).unwrap();
            let (old, new) = (decode(&bytes), decode(&now));
            assert!(before.is_none() || others(host, &now) == before, "{old:?} became {new:?}");
            for kept in ["# mine", "My settings", "# OTHER", "/* why */", "// first", "// trailing", "/* \"old\""] {
                assert_eq!(new.contains(kept), old.contains(kept), "{old:?} became {new:?}");
            }
        };
        let registration = change.registration();
        change.apply().unwrap();
        let entry = Entry::find(host, &scratch.machine).unwrap().unwrap();
        prop_assert_eq!(&entry.command()[..2], ["/opt/bin/probridge", "mcp"]);
        prop_assert_eq!(register().unwrap().action(), Action::Unchanged);
        check_the_rest();

        Change::unregister(&registration).unwrap().apply().unwrap();
        prop_assert!(Entry::find(host, &scratch.machine).unwrap().is_none());
        check_the_rest();
    }

    #[test]
    fn a_tunnel_id_or_key_that_is_accepted_is_one_plain_word(
        id in mutations("tunnel_0123456789abcdef0123456789ABCDEF", WORDS),
        key in mutations("sk-test_Key\n", WORDS),
    ) {
        let is_plain = |text: &str| text.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c));
        if let Ok(id) = decode(&id).parse::<TunnelId>() {
            prop_assert!(id.as_str().len() >= 39 && is_plain(id.as_str()));
            prop_assert_eq!(id.as_str().parse::<TunnelId>().unwrap(), id);
        }
        let key = decode(&key);
        match TunnelKey::parse(&key) {
            Ok(_) => prop_assert!(is_plain(key.trim())),
            Err(refusal) => prop_assert!(!refusal.to_string().contains("test_K")),
        }
    }
}
