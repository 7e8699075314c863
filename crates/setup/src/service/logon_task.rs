use std::path::PathBuf;

use probridge_core::Problem;

use super::{Manager, Unit, xml_text};
use crate::SetupError;
use crate::error::file_problem;
use crate::machine::literal_path;

const TOOL: &str = "schtasks";

pub struct LogonTask;

impl Manager for LogonTask {
    fn definition_path(&self, unit: &Unit) -> PathBuf {
        unit.machine.state.path().join(format!("{}-task.xml", unit.service))
    }

    fn definition(&self, unit: &Unit) -> Result<String, SetupError> {
        let literal = |path| literal_path(path, "Task Scheduler", &["%", "\""]).map(xml_text);
        let (program, state) =
            (literal(&unit.machine.program)?, literal(unit.machine.state.path())?);
        // A backslash before the closing quote would escape it.
        let state = state.trim_end_matches('\\');
        let (service, user) = (unit.service, xml_text(&user(unit)));
        // A trigger for one user needs no administrator. `conhost --headless` gives a console with
        // no window. A task has no environment and no restart after a crash: `autostart keep` adds them.
        Ok(format!(
            r#"<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>ProBridge {service}</Description></RegistrationInfo>
  <Triggers>
    <LogonTrigger><Enabled>true</Enabled><UserId>{user}</UserId></LogonTrigger>
  </Triggers>
  <Principals>
    <Principal id="User">
      <UserId>{user}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <IdleSettings><StopOnIdleEnd>false</StopOnIdleEnd></IdleSettings>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="User">
    <Exec>
      <Command>%SystemRoot%\System32\conhost.exe</Command>
      <Arguments>--headless "{program}" autostart keep {service} --state "{state}"</Arguments>
    </Exec>
  </Actions>
</Task>
"#
        ))
    }

    fn is_loaded(&self, unit: &Unit) -> Result<bool, Problem> {
        unit.succeeds(TOOL, &["/Query", "/TN", &name(unit)])
    }

    fn load(&self, unit: &Unit) -> Result<(), Problem> {
        self.unload(unit)?;
        // schtasks reads its XML as UTF-16.
        let (path, text) = (unit.path(), format!("\u{feff}{}", self.definition(unit)?));
        let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        std::fs::write(&path, bytes).map_err(file_problem("write", &path))?;
        Ok(unit
            .run(TOOL, &["/Create", "/TN", &name(unit), "/XML", &path.to_string_lossy(), "/F"])?)
    }

    fn start(&self, unit: &Unit) -> Result<(), Problem> {
        Ok(unit.run(TOOL, &["/Run", "/TN", &name(unit)])?)
    }

    fn unload(&self, unit: &Unit) -> Result<(), Problem> {
        if self.is_loaded(unit)? {
            // Ending a task that is not running may fail, which is harmless.
            unit.succeeds(TOOL, &["/End", "/TN", &name(unit)])?;
            unit.run(TOOL, &["/Delete", "/TN", &name(unit), "/F"])?;
        }
        Ok(())
    }
}

/// Task names are shared by all of a computer's users.
fn name(unit: &Unit) -> String {
    format!("ProBridge {} ({})", unit.name(), unit.machine.variable("USERNAME").unwrap_or_default())
}

fn user(unit: &Unit) -> String {
    let parts = ["USERDOMAIN", "USERNAME"].map(|name| unit.machine.variable(name));
    parts.into_iter().flatten().collect::<Vec<_>>().join("\\")
}
