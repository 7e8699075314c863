//! The confinement backends behind one type.

use std::path::Path;
use std::process::Command;

use crate::plan::Plan;
use crate::{SandboxError, seatbelt};

/// A confinement that has been seen to work.
pub(crate) enum Confiner {
    #[cfg(target_os = "linux")]
    Bubblewrap(crate::linux::Bubblewrap),
    Seatbelt,
}

impl Confiner {
    /// Whether it works by mounting, which guards only files that exist, and ends whole trees.
    pub(crate) fn mounts(&self) -> bool {
        !matches!(self, Self::Seatbelt)
    }

    /// A command that runs its further arguments in `folder` under the plan.
    pub(crate) fn command(&self, plan: &Plan, folder: &Path) -> Result<Command, SandboxError> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Bubblewrap(bubblewrap) => bubblewrap.command(plan, folder),
            Self::Seatbelt => {
                let mut command = seatbelt::command(plan);
                command.current_dir(folder);
                Ok(command)
            }
        }
    }
}
