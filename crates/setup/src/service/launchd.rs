use std::path::PathBuf;
use std::time::{Duration, Instant};

use probridge_core::Problem;

use super::{Manager, Service, Unit, xml_text};
use crate::error::file_problem;
use crate::machine::literal_path;
use crate::{SetupError, state_file};

const TOOL: &str = "launchctl";

/// launchd gives a process 20 s to exit before it kills it.
const UNLOAD_PATIENCE: Duration = Duration::from_secs(25);

pub struct Launchd;

impl Manager for Launchd {
    fn definition_path(&self, unit: &Unit) -> PathBuf {
        unit.machine.home.join(format!("Library/LaunchAgents/{}.plist", label(unit)))
    }

    fn definition(&self, unit: &Unit) -> Result<String, SetupError> {
        let (label, service) = (label(unit), unit.service);
        let program = xml_text(literal_path(&unit.machine.program, "launchd", &[])?);
        let log = xml_text(literal_path(&unit.log_path(), "launchd", &[])?);
        let environment: String = (unit.environment("launchd")?.iter())
            .map(|(name, value)| {
                format!("    <key>{name}</key><string>{}</string>\n", xml_text(value))
            })
            .collect();
        // No shell or wrapper comes between: the Accessibility grant goes to the first program.
        Ok(format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{label}</string>
  <key>ProgramArguments</key>
  <array><string>{program}</string><string>{service}</string><string>run</string></array>
  <key>EnvironmentVariables</key>
  <dict>
{environment}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ProcessType</key><string>Interactive</string>
  <key>LimitLoadToSessionType</key><string>Aqua</string>
  <key>StandardErrorPath</key><string>{log}</string>
</dict>
</plist>
"#
        ))
    }

    fn is_loaded(&self, unit: &Unit) -> Result<bool, Problem> {
        unit.succeeds(TOOL, &["print", &target(unit)])
    }

    fn load(&self, unit: &Unit) -> Result<(), Problem> {
        self.unload(unit)?;
        // launchd would make the log readable by all.
        let log = unit.log_path();
        probridge_core::files::private()
            .append(true)
            .create(true)
            .open(&log)
            .map_err(file_problem("write", &log))?;
        // A service that was once disabled refuses to load, with only "Input/output error".
        unit.run(TOOL, &["enable", &target(unit)])?;
        Ok(unit.run(TOOL, &["bootstrap", &domain(), &unit.path().to_string_lossy()])?)
    }

    fn start(&self, unit: &Unit) -> Result<(), Problem> {
        if let Some(path) = target_file(unit) {
            state_file::write(&path, &target(unit))?;
        }
        Ok(unit.run(TOOL, &["kickstart", &target(unit)])?)
    }

    fn unload(&self, unit: &Unit) -> Result<(), Problem> {
        if let Some(path) = target_file(unit) {
            state_file::remove(&path)?;
        }
        if !self.is_loaded(unit)? {
            return Ok(());
        }
        // `bootout` can return, even with an error, before the process has exited.
        let outcome = unit.run(TOOL, &["bootout", &target(unit)]);
        let deadline = Instant::now() + UNLOAD_PATIENCE;
        while self.is_loaded(unit)? {
            if Instant::now() > deadline {
                outcome?;
                let command = format!("{TOOL} bootout {}", target(unit));
                let detail = "the service is still loaded".into();
                return Err(SetupError::ServiceManagerFailed { command, detail }.into());
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}

fn label(unit: &Unit) -> String {
    format!("dev.probridge.{}", unit.name())
}

fn domain() -> String {
    #[cfg(unix)]
    let user = rustix::process::getuid().as_raw();
    #[cfg(not(unix))]
    let user = 0;
    format!("gui/{user}")
}

fn target(unit: &Unit) -> String {
    format!("{}/{}", domain(), label(unit))
}

/// Tells the daemon's clients to have launchd start it, rather than start it themselves.
fn target_file(unit: &Unit) -> Option<PathBuf> {
    (unit.service == Service::Daemon).then(|| unit.machine.state.path().join("launchd-target"))
}
