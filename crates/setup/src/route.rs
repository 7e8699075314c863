use probridge_core::{Connector, Problem};
use serde::{Deserialize, Serialize};

use crate::{Machine, Record};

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
    /// Jobs, through another connector.
    External,
    /// Jobs, through the built-in connector.
    Builtin,
    /// Jobs, with no connector.
    None,
    /// The built-in connector, and no jobs.
    ConnectorOnly,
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
                "ProBridge's connector: only the projects that you grant, with undo; needs an OpenAI tunnel"
            }
            Self::None => {
                "No connector: files go in the message, and the answer is ChatGPT's reply"
            }
            Self::ConnectorOnly => {
                "ProBridge's connector alone: you chat in ChatGPT, and there are no jobs"
            }
        }
    }
}
