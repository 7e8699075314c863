//! Running the service manager's command.

use std::process::{Command, Stdio};

use probridge_core::Problem;
use probridge_core::text::excerpt;

use super::Unit;
use crate::SetupError;

impl Unit<'_> {
    pub(super) fn run(&self, program: &'static str, args: &[&str]) -> Result<(), SetupError> {
        let path = self.machine.find(program).ok_or_else(|| SetupError::ServiceManagerMissing {
            program,
            command: format!("{} run", self.service),
        })?;
        let mut command = Command::new(path);
        command.args(args).envs(&self.machine.variables).stdin(Stdio::null());
        let detail = match command.output() {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => {
                let said = excerpt(&String::from_utf8_lossy(&output.stderr), 300);
                format!("{said} ({})", output.status)
            }
            Err(cause) => cause.to_string(),
        };
        let command = format!("{program} {}", args.join(" "));
        Err(SetupError::ServiceManagerFailed { command, detail })
    }

    /// Runs a command whose exit status is a yes or a no.
    pub(super) fn succeeds(&self, program: &'static str, args: &[&str]) -> Result<bool, Problem> {
        match self.run(program, args) {
            Err(SetupError::ServiceManagerFailed { .. }) => Ok(false),
            answer => Ok(answer.map(|()| true)?),
        }
    }
}
