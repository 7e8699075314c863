//! Starting at login: a launchd agent, a systemd user unit or a Windows logon task.

mod launchd;
mod logon_task;
mod systemd;
mod tool;

use std::path::PathBuf;

use probridge_config::StateDir;
use probridge_core::Problem;
use sha2::{Digest, Sha256};

use crate::error::problem;
use crate::machine::literal_path;
use crate::{Action, Machine, SetupError, System, state_file, tunnel};

/// Something that can run in the background.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
pub enum Service {
    /// `probridge daemon run`
    Daemon,
    /// `probridge tunnel run`
    Tunnel,
}

/// One system's way of running a service.
trait Manager {
    fn definition_path(&self, unit: &Unit) -> PathBuf;
    fn definition(&self, unit: &Unit) -> Result<String, SetupError>;
    /// Whether the manager knows the service and would start it at login.
    fn is_loaded(&self, unit: &Unit) -> Result<bool, Problem>;
    /// Loads the definition on disk, in place of any earlier one.
    fn load(&self, unit: &Unit) -> Result<(), Problem>;
    /// Starts the service unless it runs.
    fn start(&self, unit: &Unit) -> Result<(), Problem>;
    /// Stops the service and forgets it.
    fn unload(&self, unit: &Unit) -> Result<(), Problem>;
}

/// A service on a machine.
pub struct Unit<'a> {
    service: Service,
    machine: &'a Machine,
}

impl Service {
    /// This service on that machine.
    pub fn on(self, machine: &Machine) -> Unit<'_> {
        Unit { service: self, machine }
    }
}

impl Unit<'_> {
    /// The file that defines the service.
    pub fn path(&self) -> PathBuf {
        self.manager().definition_path(self)
    }

    /// Whether [`enable`](Self::enable) has been done, and not undone.
    pub fn is_installed(&self) -> bool {
        self.path().exists()
    }

    /// What [`enable`](Self::enable) would do.
    pub fn plan(&self) -> Result<Action, Problem> {
        let manager = self.manager();
        let wanted = manager.definition(self)?;
        let Ok(present) = std::fs::read(self.path()) else {
            return Ok(Action::Added);
        };
        let is_current = probridge_core::text::decode(&present) == wanted;
        Ok(if is_current && manager.is_loaded(self)? { Action::Unchanged } else { Action::Updated })
    }

    /// Whether the service would run this binary at login, whatever PATH or proxy it was given.
    pub fn is_healthy(&self) -> Result<bool, Problem> {
        let mut bare = self.machine.clone();
        bare.variables.retain(|name, _| !tunnel_variables().contains(&name.as_str()));
        let needed = self.manager().definition(&self.service.on(&bare))?;
        let present = std::fs::read(self.path()).unwrap_or_default();
        let present = probridge_core::text::decode(&present);
        Ok(needed.lines().all(|line| present.contains(line)) && self.manager().is_loaded(self)?)
    }

    /// Has the service start now and at each login. A first attempt that fails leaves nothing.
    pub fn enable(&self) -> Result<Action, Problem> {
        let manager = self.manager();
        let action = self.plan()?;
        self.machine.state.create().map_err(problem)?;
        if action != Action::Unchanged {
            state_file::write(&self.path(), &manager.definition(self)?)?;
            if let Err(failure) = manager.load(self) {
                if action == Action::Added {
                    state_file::remove(&self.path())?;
                }
                return Err(failure);
            }
        }
        manager.start(self).map(|()| action)
    }

    /// Stops the service, and removes it from login.
    pub fn disable(&self) -> Result<Action, Problem> {
        if !self.is_installed() {
            return Ok(Action::Unchanged);
        }
        self.manager().unload(self)?;
        state_file::remove(&self.path()).map(|_| Action::Removed)
    }

    /// Where the service's own output goes, on systems with no journal.
    pub(crate) fn log_path(&self) -> PathBuf {
        self.machine.state.path().join(format!("{}-service.log", self.service))
    }

    fn manager(&self) -> &'static dyn Manager {
        match self.machine.system {
            System::MacOs => &launchd::Launchd,
            System::Linux => &systemd::Systemd,
            System::Windows => &logon_task::LogonTask,
        }
    }

    /// `daemon`, or `daemon-1a2b3c4d` for another state folder, whose service must not replace it.
    fn name(&self) -> String {
        let Some(state) = self.machine.custom_state() else {
            return self.service.to_string();
        };
        let digest = Sha256::digest(state.as_os_str().as_encoded_bytes());
        let suffix = hex::encode(&digest[..4]);
        format!("{}-{suffix}", self.service)
    }

    fn environment(&self, reader: &str) -> Result<Vec<(&'static str, String)>, SetupError> {
        let state = literal_path(self.machine.state.path(), reader, &[])?;
        let mut variables = vec![(StateDir::VARIABLE, state.to_owned())];
        if self.service == Service::Tunnel {
            variables.extend(self.machine.variables_named(&tunnel_variables()));
        }
        variables.retain(|(_, value)| !value.contains(char::is_control));
        Ok(variables)
    }
}

/// A service starts with a bare environment, but the connector needs the user's tools and the
/// tunnel their proxy.
fn tunnel_variables() -> Vec<&'static str> {
    [&["PATH", "LANG"], tunnel::NETWORK_VARIABLES].concat()
}

fn xml_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
