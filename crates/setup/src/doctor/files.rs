//! The state folder and the services' definitions.

use probridge_core::Problem;

use super::Finding;
use crate::Machine;
use crate::error::file_problem;
use crate::service::Service;

pub fn permissions(machine: &Machine) -> Result<String, Problem> {
    let folder = machine.state.path();
    if !folder.try_exists().map_err(file_problem("read", folder))? {
        return Ok(format!("{} will be made private", folder.display()));
    }
    folder.read_dir().map_err(file_problem("read", folder))?;
    #[cfg(unix)]
    for path in [folder, &crate::tunnel::key_file(&machine.state)] {
        use std::os::unix::fs::MetadataExt;
        let user = rustix::process::geteuid().as_raw();
        if path.metadata().is_ok_and(|file| file.mode() & 0o077 != 0 || file.uid() != user) {
            let path = probridge_core::text::shell_word(&path.to_string_lossy()).into();
            return Err(Finding::PermissionsTooOpen { path }.into());
        }
    }
    let guard = if cfg!(unix) { "private" } else { "guarded by the folder that holds it" };
    Ok(format!("{} is {guard}", folder.display()))
}

pub fn service(machine: &Machine, service: Service) -> Result<String, Problem> {
    match service.on(machine).is_healthy()? {
        true => Ok(format!("the {service} starts at login")),
        false => Err(Finding::AutostartStale { service }.into()),
    }
}
