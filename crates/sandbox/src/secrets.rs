//! The secret files that a user has exposed to scripts, and the values to mask for them.

use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use probridge_core::text::decode;
use probridge_workspace::policy::Workspace;
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::env::Variables;
use crate::process::Mask;
use crate::{Host, SandboxError};

const MAX_BYTES: u64 = 1 << 20;
/// Masking anything shorter would garble ordinary output and hide next to nothing.
const MIN_VALUE_BYTES: usize = 4;

/// What the project's `expose` names: absolute, but with links as they are, since a script could
/// have planted one.
pub(crate) fn exposed(host: &Host, workspace: &Workspace) -> Vec<PathBuf> {
    let project = workspace.project();
    let main = dunce::canonicalize(&project.path).ok();
    let worktree = workspace.is_worktree().then(|| workspace.granted_folder().to_owned());
    let mut paths = Vec::new();
    for entry in project.expose.iter().map(Path::new) {
        match entry.strip_prefix("~") {
            Ok(rest) => paths.extend(host.home().map(|home| join(&home, rest))),
            Err(_) => paths.extend(main.iter().chain(&worktree).map(|base| join(base, entry))),
        }
    }
    paths
}

fn join(base: &Path, path: &Path) -> PathBuf {
    let mut joined = base.to_owned();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(joined.pop()),
            part => joined.push(part),
        }
    }
    joined
}

/// The files at or below a secret path. A link that a script could have planted is not followed.
pub(crate) fn files_in(secret: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(secret).follow_root_links(false).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}

/// The mask for what these files and variables hold.
pub(crate) fn mask(files: &[PathBuf], variables: &Variables) -> Result<Mask, SandboxError> {
    let too_much = || SandboxError::ExposedTooMuch { limit: MAX_BYTES };
    let mut values = Vec::new();
    let mut room = MAX_BYTES;
    // Opening a FIFO would block. A file that we cannot read, the script cannot read either.
    for file in files.iter().filter(|path| path.is_file()).filter_map(|path| File::open(path).ok())
    {
        let mut bytes = Vec::new();
        let _ = file.take(room + 1).read_to_end(&mut bytes);
        room = room.checked_sub(bytes.len() as u64).ok_or_else(too_much)?;
        values.extend(values_in(&decode(&bytes)));
    }
    for (name, value) in variables {
        let value = value.to_string_lossy();
        values.extend(value.lines().flat_map(|line| forms(name, line)));
    }
    Mask::new(values).map_err(|_| too_much())
}

/// The values in a `.env`, JSON, YAML or PEM file. Loaders differ on quotes and comments, so this
/// gives each reading.
fn values_in(text: &str) -> Vec<String> {
    let mut values = Vec::new();
    // Line by line, the names in JSON that is all on one would pass for values.
    if let Ok(json @ Value::Object(_)) = serde_json::from_str(text) {
        add_json_values("", &json, &mut values);
        return values;
    }
    for line in text.split(['\r', '\n']).map(|line| line.trim().trim_start_matches(['#', ' '])) {
        let assignment = line.split_once(['=', ':']);
        // A line of base64 ends in `=`, but is no assignment.
        let is_padding =
            |name: &str, rest: &str| name.len() > 32 && rest.trim_matches('=').is_empty();
        let (name, value) =
            assignment.filter(|(name, rest)| !is_padding(name, rest)).unwrap_or(("", line));
        let value = value.trim();
        let before_comments = value.match_indices('#').take(4).map(|(at, _)| &value[..at]);
        let quoted =
            ['"', '\'', '`'].into_iter().flat_map(|quote| value.split(quote).skip(1).step_by(2));
        for reading in [value].into_iter().chain(before_comments).chain(quoted) {
            let reading = reading.trim_matches([' ', '\t', '"', '\'', '`', ',']);
            values.extend(forms(name, reading));
            // Output is masked line by line, so the lines of a value count too.
            values.extend(reading.split("\\n").flat_map(|part| forms(name, part)));
        }
    }
    values
}

fn add_json_values(name: &str, json: &Value, values: &mut Vec<String>) {
    match json {
        Value::Object(all) => all.iter().for_each(|(name, it)| add_json_values(name, it, values)),
        Value::Array(all) => all.iter().for_each(|item| add_json_values(name, item, values)),
        Value::String(text) => values.extend(text.lines().flat_map(|line| forms(name, line))),
        Value::Number(number) => values.extend(forms(name, &number.to_string())),
        Value::Bool(_) | Value::Null => {}
    }
}

/// The ways in which one value is likely to be printed.
fn forms(name: &str, value: &str) -> Vec<String> {
    let is_port = name.trim().to_uppercase().ends_with("PORT") && value.parse::<u16>().is_ok();
    if is_port || ["true", "false"].contains(&value) {
        return Vec::new();
    }
    let as_json = Value::from(value).to_string();
    let mut forms =
        vec![value.into(), as_json[1..as_json.len() - 1].into(), value.replace('\\', "")];
    forms.extend(url::Url::parse(value).ok().and_then(|url| url.password().map(String::from)));
    forms.retain(|form: &String| form.len() >= MIN_VALUE_BYTES);
    forms
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_value_is_masked_whatever_surrounds_it(
            value in "[0-9][a-zé好=:#/+_.-]{3,20}[0-9]",
            form in prop::sample::select(&["K=$", "export K='$' # why", "K: \"$\"", "# K = `$`"][..]),
            noise: [String; 2],
        ) {
            let lines = format!("{}\n{}\r\n{}", noise[0], form.replace('$', &value), noise[1]);
            let json = serde_json::json!({ "unmasked": [{ "K": value }] }).to_string();
            prop_assert_eq!(Mask::new(values_in(&lines)).unwrap().apply(&value), "[masked]");
            let shown = Mask::new(values_in(&json)).unwrap().apply(&format!("unmasked {value}")).to_string();
            prop_assert_eq!(shown, "unmasked [masked]");
        }
    }

    #[test]
    fn masks_each_value_however_it_is_written() {
        let file = "export A=plain-one\r\nB = 'single two' # why\r\n\r\nC=\"dou\\\"ble\"\n\
            D=three#3 # note\nE=postgres://me:hunter2@db/app\nF=\"line-one\nline-two\"\n\
            G=\"esc-one\\nesc-two\"\n  \"key\": \"in-json\",\nPIN=4821\nPORT=3000\nDEBUG=true\nN=1\n";
        let mask = Mask::new(values_in(file)).unwrap();
        #[rustfmt::skip]
        let secrets = [
            "plain-one", "single two", "dou\"ble", "three#3", "three", "hunter2", "line-one",
            "line-two", "esc-two", "in-json", "4821", "postgres://me:hunter2@db/app",
        ];
        for secret in secrets {
            assert_eq!(mask.apply(&format!("<{secret}>")), "<[masked]>", "{secret}");
        }
        let ordinary = "PORT 3000, DEBUG true, 1 passed";
        assert_eq!(mask.apply(ordinary), ordinary);
    }
}
