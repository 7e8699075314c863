use std::path::PathBuf;

use probridge_core::Problem;

use crate::guide::PIN_COMMAND;
use crate::hosts::Host;
use crate::service::Service;

/// What the doctor can find wrong, beyond the errors of the parts that it tries.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Finding {
    #[error(
        "Other users can reach {path}, or it is not yours. Run `chmod go= {path}` as its owner."
    )]
    PermissionsTooOpen { path: String },
    #[error(
        "The {service} is not set to start at login with this binary. Run `probridge autostart on`."
    )]
    AutostartStale { service: Service },
    #[error("No MCP host has ProBridge's entry. Run `probridge setup`.")]
    NoHostEntry,
    #[error(
        "{host} is installed, but has no entry for ProBridge. Run `probridge setup --host {host}`."
    )]
    HostNotRegistered { host: Host },
    #[error("The entry in {} {fault}. Run `probridge setup --host {host}`.", path.display())]
    HostEntryStale { host: Host, path: PathBuf, fault: &'static str },
    #[error("The entry in {} is switched off. Switch it on there, or in {host}.", path.display())]
    HostEntryDisabled { host: Host, path: PathBuf },
    #[error(
        "Claude Desktop has no project of its own, so each job would be refused. Run `{PIN_COMMAND}`."
    )]
    HostHasNoWorkspace,
    #[error("No project is granted. Run `probridge allow DIR`.")]
    NoProjects,
    #[error("git is not on PATH, so the connector's git tools cannot work. Install git.")]
    GitNotOnPath,
    #[error("A project has the run grant, but its scripts would be refused. {0}")]
    ScriptsCannotRun(probridge_sandbox::Unavailable),
    #[error(
        "ProBridge cannot see another connector. `probridge doctor --live` proves that it works."
    )]
    ConnectorUnproven,
    #[error(
        "The test job was not sent, since it would spend a message in vain. Fix the failures above."
    )]
    LiveTestSkipped,
    #[error(
        "The test job {job} {outcome}. Look at its chat in ChatGPT: the connector must be switched on \
         there, and allowed to write. `probridge show {job}` has the details."
    )]
    LiveTestFailed { job: String, outcome: String },
}

impl From<Finding> for Problem {
    fn from(finding: Finding) -> Self {
        Self::of(&finding)
    }
}
