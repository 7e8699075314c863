//! Embeds the connector: allows a scratch project, edits a file, and is refused a secret.
//!
//! Run it with `cargo run -p probridge-connector --example embed_connector`.
#![allow(clippy::print_stdout, reason = "an example shows its results")]

use std::error::Error;
use std::fs;

use probridge_connector::{Connector, ListWorkspaces, ReadFile, ReplaceText, SearchText, StateDir};

fn main() -> Result<(), Box<dyn Error>> {
    println!("{}", run()?.join("\n"));
    Ok(())
}

fn run() -> Result<Vec<String>, Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let project = scratch.path().join("shop");
    fs::create_dir(&project)?;
    fs::write(project.join("tax.py"), "RATE = 0.19\n")?;
    fs::write(project.join(".env"), "RATE_API_KEY=secret\n")?;

    // Grants come only from the config. `StateDir::from_env()` would use the user's own.
    let state = StateDir::at(scratch.path().join("state"));
    state.create()?;
    fs::write(state.config_path(), format!("[[projects]]\npath = {project:?}\n"))?;

    let connector = Connector::new(state);
    let list = connector.call(None, ListWorkspaces::default())?;
    let shop = list.workspaces[0].id.as_str();

    let edit = ReplaceText { path: "tax.py".into(), old_text: "19".into(), new_text: "21".into() };
    let changed = &connector.call(shop, edit)?.files[0];
    let mut lines = vec![format!("{} {}", changed.kind, changed.path)];

    let search = SearchText { query: "RATE".into(), ..SearchText::default() };
    for found in connector.call(shop, search)?.matches {
        lines.push(format!("{}:{}: {}", found.path, found.line, found.text));
    }

    let secret = connector.call(shop, ReadFile { path: ".env".into(), ..ReadFile::default() });
    lines.extend(secret.err().map(|problem| format!(".env: {}", problem.code)));
    Ok(lines)
}

#[test]
fn the_example_edits_searches_and_is_refused() {
    assert_eq!(run().unwrap(), ["modified tax.py", "tax.py:1: RATE = 0.21", ".env: path_denied"]);
}
