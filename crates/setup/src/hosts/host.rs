//! What differs between the hosts.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::format::Format;
use super::jsonc::Dialect;
use crate::{Machine, System};

/// The name that the server is registered under.
pub(crate) const SERVER_NAME: &str = "probridge";

/// A program that runs MCP servers for a model.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[allow(missing_docs, reason = "each is a product's name")]
pub enum Host {
    Codex,
    ClaudeCode,
    Opencode,
    Gemini,
    Cursor,
    Vscode,
    ClaudeDesktop,
}

/// How long a host lets one tool call take.
#[derive(PartialEq)]
pub(super) enum CallLimit {
    /// A key of the entry sets the timeout.
    Setting {
        key: &'static str,
        units_per_second: u64,
        default_seconds: u64,
    },
    Unlimited,
    /// The host has a limit or may have one, and no setting for it.
    Unknown,
}

impl Host {
    /// Whether the host's command is on PATH, or it has left its settings here.
    pub fn is_installed(self, machine: &Machine) -> bool {
        let command = match self {
            Self::ClaudeCode => "claude",
            Self::Vscode => "code",
            other => other.into(),
        };
        let has_run = |config: &PathBuf| match self {
            Self::ClaudeCode => {
                config.exists() || machine.folder("CLAUDE_CONFIG_DIR", ".claude").is_dir()
            }
            _ => config.parent().is_some_and(|folder| folder.is_dir()),
        };
        machine.find(command).is_some() || self.config_paths(machine).iter().any(has_run)
    }

    /// The user-level files that the host reads, the one that wins first.
    pub fn config_paths(self, machine: &Machine) -> Vec<PathBuf> {
        let (folder, names): (_, &[&str]) = match self {
            Self::Codex => (machine.folder("CODEX_HOME", ".codex"), &["config.toml"]),
            Self::ClaudeCode => (machine.folder("CLAUDE_CONFIG_DIR", ""), &[".claude.json"]),
            Self::Opencode => (
                machine.xdg_config().join("opencode"),
                &["opencode.jsonc", "opencode.json", "config.json"],
            ),
            Self::Gemini => {
                (machine.folder("GEMINI_CLI_HOME", "").join(".gemini"), &["settings.json"])
            }
            Self::Cursor => (machine.home.join(".cursor"), &["mcp.json"]),
            Self::Vscode => (machine.app_config().join("Code").join("User"), &["mcp.json"]),
            Self::ClaudeDesktop => {
                (claude_desktop_folder(machine), &["claude_desktop_config.json"])
            }
        };
        names.iter().map(|name| folder.join(name)).collect()
    }

    pub(super) fn format(self) -> Format {
        match self {
            Self::Codex => Format::Toml,
            _ => Format::Json(Dialect {
                comments: !matches!(self, Self::ClaudeCode | Self::ClaudeDesktop),
                // Other hosts expand variables after parsing, and so only inside strings.
                variables: if self == Self::Opencode { self.variable_markers() } else { &[] },
            }),
        }
    }

    /// The top-level key that holds the servers.
    pub(super) fn section(self) -> &'static str {
        match self {
            Self::Codex => "mcp_servers",
            Self::Opencode => "mcp",
            Self::Vscode => "servers",
            _ => "mcpServers",
        }
    }

    /// The entry's `type`, where the host wants one.
    pub(super) fn transport(self) -> Option<&'static str> {
        match self {
            Self::ClaudeCode | Self::Cursor | Self::Vscode => Some("stdio"),
            Self::Opencode => Some("local"),
            _ => None,
        }
    }

    pub(super) fn environment_key(self) -> &'static str {
        if self == Self::Opencode { "environment" } else { "env" }
    }

    pub(super) fn call_limit(self) -> CallLimit {
        let (key, units_per_second, default_seconds) = match self {
            Self::Codex => ("tool_timeout_sec", 1, 300),
            Self::ClaudeCode => ("timeout", 1000, 1800),
            Self::Opencode => ("timeout", 1000, 60),
            Self::Gemini => ("timeout", 1000, 600),
            Self::Vscode => return CallLimit::Unlimited,
            Self::Cursor | Self::ClaudeDesktop => return CallLimit::Unknown,
        };
        CallLimit::Setting { key, units_per_second, default_seconds }
    }

    /// What starts a variable that the host expands inside a string.
    pub(super) fn variable_markers(self) -> &'static [&'static str] {
        match self {
            Self::Codex | Self::ClaudeDesktop => &[],
            Self::Opencode => &["{env:", "{file:"],
            Self::Gemini => &["$"],
            Self::ClaudeCode | Self::Cursor | Self::Vscode => &["${"],
        }
    }
}

/// The packaged Windows app reads a private copy of the roaming folder, not the documented one.
fn claude_desktop_folder(machine: &Machine) -> PathBuf {
    let mut packaged = machine.folder("LOCALAPPDATA", "AppData/Local");
    packaged.extend(["Packages", "Claude_pzs8sxrjxfjjc", "LocalCache", "Roaming", "Claude"]);
    let documented = machine.app_config().join("Claude");
    // Until the private copy exists, the packaged app reads the documented file.
    let has_config = |folder: &PathBuf| folder.join("claude_desktop_config.json").exists();
    let is_packaged = has_config(&packaged) || (packaged.is_dir() && !has_config(&documented));
    if machine.system == System::Windows && is_packaged { packaged } else { documented }
}
