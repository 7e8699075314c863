use probridge_config::user_file::UserFile;
use probridge_core::{Connector, Problem};
use serde::{Deserialize, Serialize};

use crate::error::problem;
use crate::{Machine, Record};

/// Keys that a new user's config may hold before any set-up, for example after `probridge allow`.
const KEYS_BEFORE_SETUP: [&str; 3] = ["projects", "deny_roots", "browser_profile"];

/// How the user means to connect ChatGPT to their projects.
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
pub enum Route {
    /// Jobs, with no connector.
    None,
    /// Jobs, through the built-in connector.
    Builtin,
    /// The built-in connector, and no jobs.
    ConnectorOnly,
    /// Jobs, through another connector.
    External,
}

impl Route {
    /// The route that the config's `connector` stands for, given the one last chosen in set-up.
    pub fn current(machine: &Machine) -> Result<Self, Problem> {
        let chosen = Record::load(&machine.state)?.route;
        Ok(match machine.config()?.settings.target.connector {
            Connector::External => Self::External,
            Connector::None => Self::None,
            Connector::Builtin if chosen == Some(Self::ConnectorOnly) => Self::ConnectorOnly,
            Connector::Builtin => Self::Builtin,
        })
    }

    /// The route for a `setup` that names none: the current one, or on a first run the one that needs
    /// nothing else. A config with no `connector` key means `external`, so that is never changed unasked.
    pub fn default_for_setup(machine: &Machine) -> Result<Self, Problem> {
        let current = Self::current(machine)?;
        let config = UserFile::read(&machine.state.config_path()).map_err(problem)?;
        let is_unrelated =
            |key: &String| KEYS_BEFORE_SETUP.iter().any(|name| key.eq_ignore_ascii_case(name));
        let is_first_run = Record::load(&machine.state)?.route.is_none()
            && config
                .text()
                .parse::<toml::Table>()
                .is_ok_and(|table| table.keys().all(is_unrelated));
        Ok(if is_first_run { Self::None } else { current })
    }

    /// The `connector` that this route needs.
    pub(crate) fn connector(self) -> Connector {
        match self {
            Self::External => Connector::External,
            Self::Builtin | Self::ConnectorOnly => Connector::Builtin,
            Self::None => Connector::None,
        }
    }

    /// Whether agents hand jobs to ChatGPT.
    pub fn has_jobs(self) -> bool {
        self != Self::ConnectorOnly
    }

    /// Whether ChatGPT comes in through the tunnel.
    pub(crate) fn has_tunnel(self) -> bool {
        self.connector() == Connector::Builtin
    }

    /// One line for someone who is choosing.
    pub fn summary(self) -> &'static str {
        match self {
            Self::External => {
                "Another connector (LocalAnt, DevSpace): it runs commands as you, with no sandbox or undo of ours"
            }
            Self::Builtin => {
                "ProBridge's connector (recommended for edits): granted projects only, with undo; needs an OpenAI tunnel"
            }
            Self::None => {
                "No connector (needs nothing else): files go in the message, and the answer is ChatGPT's reply"
            }
            Self::ConnectorOnly => {
                "ProBridge's connector alone: you chat in ChatGPT, and there are no jobs"
            }
        }
    }
}
