//! Finds the confinement that works on this system, by trying it.

use std::process::{Command, Stdio};

use probridge_config::Config;
use probridge_core::text::excerpt;

use crate::confiner::Confiner;
use crate::plan::Plan;
use crate::{Host, Unavailable, seatbelt};

/// Whether scripts can be confined here, found by confining one.
pub fn support(config: &Config) -> Result<(), Unavailable> {
    Host::current().confiner(config).map(drop)
}

impl Host {
    /// A failure is not remembered, so that installing bubblewrap needs no restart.
    pub(crate) fn confiner(&self, config: &Config) -> Result<&Confiner, Unavailable> {
        if let Some(confiner) = self.confiner.get() {
            return Ok(confiner);
        }
        let found = find(self, config)?;
        Ok(self.confiner.get_or_init(|| found))
    }
}

#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
fn find(host: &Host, config: &Config) -> Result<Confiner, Unavailable> {
    #[cfg(target_os = "linux")]
    if let Some(program) = host.trusted_program("bwrap", config) {
        return probe_bubblewrap(program, host);
    }
    match std::env::consts::OS {
        "linux" => Err(Unavailable::BubblewrapMissing),
        "macos" => probe(seatbelt::command(&Plan::default())).map(|()| Confiner::Seatbelt),
        _ => Err(Unavailable::UnsupportedSystem),
    }
}

#[cfg(target_os = "linux")]
fn probe_bubblewrap(program: std::path::PathBuf, host: &Host) -> Result<Confiner, Unavailable> {
    use crate::linux::Bubblewrap;
    use crate::plan::Permission;

    let works = |bubblewrap: &Bubblewrap, folder: &std::path::Path| {
        let plan = Plan { rules: [(folder.into(), Permission::Read)].into(), ..Plan::default() };
        probe(bubblewrap.command(&plan, "/".as_ref()).map_err(|error| Unavailable::Refused {
            program: "bubblewrap".into(),
            detail: error.to_string(),
        })?)
    };
    let cargo = crate::toolchains::cargo_home(host).and_then(|folder| folder.canonicalize().ok());
    let mut bubblewrap = Bubblewrap { program, overlaid: None };
    works(&bubblewrap, "/etc".as_ref())?;
    bubblewrap.overlaid = cargo.clone();
    bubblewrap.overlaid = cargo.filter(|cargo| works(&bubblewrap, cargo).is_ok());
    Ok(Confiner::Bubblewrap(bubblewrap))
}

/// Runs a program that does nothing inside `wrapper`.
fn probe(mut wrapper: Command) -> Result<(), Unavailable> {
    let detail =
        match wrapper.args(["/bin/sh", "-c", ":"]).env_clear().stdin(Stdio::null()).output() {
            Ok(output) if output.status.success() => return Ok(()),
            Ok(output) => excerpt(&String::from_utf8_lossy(&output.stderr), 200),
            Err(error) => error.to_string(),
        };
    Err(Unavailable::Refused { program: wrapper.get_program().display().to_string(), detail })
}
