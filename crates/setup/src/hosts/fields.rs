//! What set-up writes in our entry.

use probridge_config::StateDir;
use probridge_core::WorkspaceRoot;
use serde_json::{Value, json};

use super::entry::Entry;
use super::host::{CallLimit, Host};
use crate::machine::literal_path;
use crate::{Machine, SetupError};

/// The longest status wait on a host that allows long calls. Two of them cover a 30-minute job,
/// and one stays under the 30 minutes after which Claude Code gives up on a silent call.
pub const MAX_WAIT_SECONDS: u64 = 1500;

/// The host's timeout is this much longer, so that our answer always comes first.
const MARGIN_SECONDS: u64 = 60;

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
    let own_wait = existing.and_then(Entry::usable_max_wait);
    let long_wait = (host.call_limit() != CallLimit::Unknown).then_some(MAX_WAIT_SECONDS);
    let max_wait = own_wait.or(long_wait).map(|wait| wait.to_string());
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
    if let (CallLimit::Setting { key, units_per_second, .. }, None) = (host.call_limit(), own_wait)
    {
        set(key, json!((MAX_WAIT_SECONDS + MARGIN_SECONDS) * units_per_second));
    }
    if existing.map_or(host == Host::Codex, Entry::uses_code_mode) {
        // With `deferred` left in, the model would spend a request on searching for the tools.
        set("omit_tools_from", json!(["code_mode", "deferred"]));
    }
    let state = machine.custom_state().map(literal).transpose()?;
    fields.push((vec![host.environment_key(), StateDir::VARIABLE], state.map(Value::from)));
    fields.extend(["cwd", "url"].map(|key| (vec![key], None)));
    Ok(fields)
}
