use std::path::PathBuf;

use probridge_core::Problem;

use super::{Manager, Unit};
use crate::machine::literal_path;
use crate::{SetupError, state_file};

const TOOL: &str = "systemctl";

pub struct Systemd;

impl Manager for Systemd {
    fn definition_path(&self, unit: &Unit) -> PathBuf {
        unit.machine.xdg_config().join("systemd/user").join(name(unit))
    }

    fn definition(&self, unit: &Unit) -> Result<String, SetupError> {
        let service = unit.service;
        // systemd refuses these in a program's path, however they are escaped.
        let program = quoted(literal_path(&unit.machine.program, "systemd", &["\"", "'", "\\"])?);
        let environment: String = (unit.environment("systemd")?.iter())
            .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
            .collect();
        Ok(format!(
            "[Unit]\nDescription=ProBridge {service}\n\n\
             [Service]\nExecStart={program} {service} run\n{environment}\
             Restart=on-failure\nRestartSec=10\nKillMode=mixed\n\n\
             [Install]\nWantedBy=default.target\n"
        ))
    }

    fn is_loaded(&self, unit: &Unit) -> Result<bool, Problem> {
        unit.succeeds(TOOL, &["--user", "is-enabled", &name(unit)])
    }

    fn load(&self, unit: &Unit) -> Result<(), Problem> {
        unit.run(TOOL, &["--user", "daemon-reload"])?;
        unit.run(TOOL, &["--user", "enable", &name(unit)])?;
        Ok(unit.run(TOOL, &["--user", "try-restart", &name(unit)])?)
    }

    fn start(&self, unit: &Unit) -> Result<(), Problem> {
        Ok(unit.run(TOOL, &["--user", "start", &name(unit)])?)
    }

    fn unload(&self, unit: &Unit) -> Result<(), Problem> {
        unit.run(TOOL, &["--user", "disable", "--now", &name(unit)])?;
        state_file::remove(&unit.path())?;
        Ok(unit.run(TOOL, &["--user", "daemon-reload"])?)
    }
}

fn name(unit: &Unit) -> String {
    format!("probridge-{}.service", unit.name())
}

/// One word of a unit file, in which `%` would start a specifier.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%"))
}
