//! What our entry should say, and what an existing one does say.

use std::path::{Path, PathBuf};

use probridge_config::StateDir;
use probridge_core::{Problem, WorkspaceRoot};
use probridge_user_file::UserFile;
use serde_json::{Value, json};

use super::{Host, SERVER_NAME};
use crate::error::problem;
use crate::machine::literal_path;
use crate::{Machine, SetupError};

/// The longest status wait on a host that allows long calls. Two of them cover a 30-minute job,
/// and one stays under the 30 minutes after which Claude Code gives up on a silent call.
pub const MAX_WAIT_SECONDS: u64 = 1500;

/// The host's limit is this much longer, so that our answer always comes first.
const MARGIN_SECONDS: u64 = 60;

/// A host's config file, parsed.
pub(super) struct HostConfig {
    pub host: Host,
    pub file: UserFile,
    pub data: Value,
}

impl HostConfig {
    pub fn read(host: Host, path: &Path) -> Result<Self, Problem> {
        let file = UserFile::read(path).map_err(problem)?;
        let data =
            host.format().parse(file.text()).map_err(|error| SetupError::HostConfigInvalid {
                path: path.into(),
                line: error.line,
                detail: error.detail,
            })?;
        Ok(Self { host, file, data })
    }

    /// The file that holds our entry, else the one that the host would write to.
    pub fn locate(host: Host, machine: &Machine) -> Result<Self, Problem> {
        let configs = host.config_paths(machine).into_iter().map(|path| Self::read(host, &path));
        let best = configs
            .collect::<Result<Vec<_>, _>>()?
            .into_iter()
            .min_by_key(|config| (config.entry().is_none(), !config.file.exists()));
        Ok(best.expect("every host has a config path"))
    }

    pub fn entry(&self) -> Option<Entry> {
        let value = self.data.get(self.host.section())?.get(SERVER_NAME)?;
        Some(Entry { host: self.host, path: self.file.path().into(), value: value.clone() })
    }
}

/// The `probridge` entry in a host's config.
#[derive(Clone, Debug)]
pub struct Entry {
    host: Host,
    path: PathBuf,
    value: Value,
}

impl Entry {
    /// The entry that the host would use, if it has one.
    pub fn find(host: Host, machine: &Machine) -> Result<Option<Self>, Problem> {
        HostConfig::locate(host, machine).map(|config| config.entry())
    }

    /// The entry in one particular file.
    pub(crate) fn in_file(host: Host, path: &Path) -> Result<Option<Self>, Problem> {
        HostConfig::read(host, path).map(|config| config.entry())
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

    /// How many seconds the host gives a call, where that is known.
    pub(crate) fn call_limit_seconds(&self) -> Option<f64> {
        let limit = self.host.call_limit()?;
        let set = self.value[limit.key].as_f64().map(|units| units / limit.units_per_second as f64);
        Some(set.unwrap_or(limit.default_seconds as f64))
    }

    /// The entry's wait, if it also sets a timeout that allows it, or the host has none to set.
    fn own_wait(&self) -> Option<u64> {
        let wait: u64 = self.option("--max-wait")?.parse().ok()?;
        let Some(limit) = self.host.call_limit() else { return Some(wait) };
        let sets_timeout = self.value[limit.key].is_number();
        (sets_timeout && (wait as f64) < self.call_limit_seconds()?).then_some(wait)
    }

    /// Whether the user has switched the server off.
    pub(crate) fn is_disabled(&self) -> bool {
        self.value["enabled"] == false || self.value["disabled"] == true
    }
}

/// A key path inside the entry, and its value. No value means that the key must be absent.
pub(super) type Field = (Vec<&'static str>, Option<Value>);

/// The keys that set-up owns. The user's others, a workspace that they pinned, and a wait
/// and timeout that work together, are kept.
pub(super) fn wanted_fields(
    host: Host,
    machine: &Machine,
    existing: Option<&Entry>,
    workspace: Option<&WorkspaceRoot>,
) -> Result<Vec<Field>, SetupError> {
    let literal = |path| literal_path(path, host.into(), host.variable_markers());
    let pinned = existing.and_then(|entry| entry.option("--workspace"));
    let workspace = match (host, workspace) {
        // Neither of these starts its servers in the project.
        (Host::ClaudeDesktop, Some(root)) => Some(literal(root.path())?),
        (Host::Cursor, _) => pinned.or(Some("${workspaceFolder}")),
        _ => pinned,
    };
    let own_wait = existing.and_then(Entry::own_wait);
    let max_wait =
        own_wait.or(host.call_limit().map(|_| MAX_WAIT_SECONDS)).map(|wait| wait.to_string());
    let mut command = vec![literal(&machine.program)?, "mcp"];
    command.extend(workspace.into_iter().flat_map(|folder| ["--workspace", folder]));
    command.extend(max_wait.iter().flat_map(|wait| ["--max-wait", wait]));

    let mut fields = Vec::new();
    let mut set = |key, value| fields.push((vec![key], Some(value)));
    if let Some(transport) = host.transport() {
        set("type", json!(transport));
    }
    if host == Host::Opencode {
        set("command", json!(command));
    } else {
        set("command", json!(command[0]));
        set("args", json!(command[1..]));
    }
    if let Some(limit) = host.call_limit().filter(|_| own_wait.is_none()) {
        set(limit.key, json!((MAX_WAIT_SECONDS + MARGIN_SECONDS) * limit.units_per_second));
    }
    let state = machine.custom_state().map(literal).transpose()?;
    fields.push((vec![host.environment_key(), StateDir::VARIABLE], state.map(Value::from)));
    fields.extend(["cwd", "url"].map(|key| (vec![key], None)));
    Ok(fields)
}
