//! The keys of `config.toml` that set-up chooses.

use probridge_config::{Config, ConfigFile, DriverChoice};
use probridge_core::Problem;
use serde_json::json;

use crate::error::problem;
use crate::{Action, Machine, Mode, Step};

impl Machine {
    /// The config as it is now.
    pub fn config(&self) -> Result<Config, Problem> {
        ConfigFile::new(&self.state).load().map(|config| Config::clone(&config)).map_err(problem)
    }
}

/// Whether the daemon would drive the desktop app.
pub fn drives_app(machine: &Machine, config: &Config) -> bool {
    match config.driver {
        DriverChoice::Auto => machine.system.has_native_driver(),
        DriverChoice::Manual | DriverChoice::Browser => false,
        DriverChoice::Atspi => true,
    }
}

/// Writes the keys in which `wanted` differs from the file, all or none.
pub fn save(machine: &Machine, wanted: &Config, mode: Mode) -> Result<Vec<Step>, Problem> {
    let keys = |config: &Config| {
        let target = &config.settings.target;
        [
            ("driver", json!(config.driver)),
            ("connector", json!(target.connector)),
            ("connector_name", json!(target.connector_name)),
            ("read_reply", json!(target.read_reply)),
        ]
    };
    let present = keys(&machine.config()?);
    let changed: Vec<_> = (keys(wanted).into_iter().filter(|key| !present.contains(key)))
        .map(|(key, value)| (key, crate::hosts::toml_value(&value)))
        .collect();
    if mode == Mode::Apply && !changed.is_empty() {
        probridge_config::edit::set(&machine.state, &changed)?;
    }
    let lines = changed.iter().map(|(key, value)| match value {
        Some(value) => format!("{key} = {value}"),
        None => format!("{key} is removed, since it named the old connector"),
    });
    Ok(lines.map(|line| Step::new("config", Action::Updated, line)).collect())
}
