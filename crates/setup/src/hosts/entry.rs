//! Reading an existing entry.

use std::path::{Path, PathBuf};

use probridge_config::StateDir;
use serde_json::Value;

use super::host::{CallLimit, Host};
use crate::Machine;

/// The `probridge` entry in a host's config.
#[derive(Clone, Debug)]
pub struct Entry {
    host: Host,
    path: PathBuf,
    value: Value,
}

impl Entry {
    pub(super) fn new(host: Host, path: &Path, value: Value) -> Self {
        Self { host, path: path.into(), value }
    }

    /// The file that holds it.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The program, then its arguments.
    pub fn command(&self) -> Vec<&str> {
        fn words(value: &Value) -> impl Iterator<Item = &str> {
            let listed = value.as_array().into_iter().flatten().filter_map(Value::as_str);
            value.as_str().into_iter().chain(listed)
        }
        words(&self.value["command"]).chain(words(&self.value["args"])).collect()
    }

    /// The value that the command gives an option such as `--workspace`.
    pub fn option(&self, name: &str) -> Option<&str> {
        let command = self.command();
        command.iter().enumerate().find_map(|(index, word)| match word.strip_prefix(name)? {
            "" => command.get(index + 1).copied(),
            rest => rest.strip_prefix('='),
        })
    }

    /// The state folder, if the entry names one.
    pub fn state(&self) -> Option<PathBuf> {
        self.value[self.host.environment_key()][StateDir::VARIABLE].as_str().map(PathBuf::from)
    }

    /// Whether the server would use this machine's state folder.
    pub(crate) fn serves(&self, machine: &Machine) -> bool {
        self.state().map_or_else(|| StateDir::in_home(&machine.home), StateDir::at) == machine.state
    }

    /// The host's timeout for a call, in seconds, if it is known to have one.
    pub(crate) fn call_limit_seconds(&self) -> Option<f64> {
        let CallLimit::Setting { key, units_per_second, default_seconds } = self.host.call_limit()
        else {
            return None;
        };
        let set = self.value[key].as_f64().map(|units| units / units_per_second as f64);
        Some(set.unwrap_or(default_seconds as f64))
    }

    /// The entry's `--max-wait`, unless it lacks a longer timeout on a host that needs one.
    pub(super) fn usable_max_wait(&self) -> Option<u64> {
        let wait: u64 = self.option("--max-wait")?.parse().ok()?;
        let CallLimit::Setting { key, .. } = self.host.call_limit() else { return Some(wait) };
        (self.value[key].is_number() && (wait as f64) < self.call_limit_seconds()?).then_some(wait)
    }

    /// Whether Codex would call the tools from its code mode. There, a call that waits costs a model
    /// request after 30 s, and another every 10 s.
    pub(crate) fn uses_code_mode(&self) -> bool {
        let omitted = self.value["omit_tools_from"].as_array();
        self.host == Host::Codex && !omitted.is_some_and(|list| list.contains(&"code_mode".into()))
    }

    /// Whether the user has said when Codex should ask before it calls a tool.
    pub(crate) fn sets_approval_mode(&self) -> bool {
        self.value["default_tools_approval_mode"].is_string()
    }

    /// Whether the user has switched the server off.
    pub(crate) fn is_disabled(&self) -> bool {
        self.value["enabled"] == false || self.value["disabled"] == true
    }
}
