//! Detects a lost mount. Linux drops one when the file under it is replaced, as some
//! editors do to save.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::placeholder::identity;
use crate::plan::{Permission, Plan};

/// The guarded paths that would be open without their mounts, each with its device and inode.
#[derive(Clone, Default)]
pub(crate) struct Guards(Arc<[(PathBuf, (u64, u64))]>);

impl Guards {
    pub(crate) fn of(plan: &Plan) -> Self {
        let guarded = plan.rules.iter().filter(|(path, permission)| {
            let around = plan.permission_around(path);
            **permission > around && around != Permission::Temp && !path.is_symlink()
        });
        Self(guarded.filter_map(|(path, _)| Some((path.clone(), identity_at(path)?))).collect())
    }

    /// A path that has lost its mount.
    pub(crate) fn lost(&self) -> Option<&Path> {
        let lost = self.0.iter().find(|(path, then)| identity_at(path) != Some(*then));
        lost.map(|(path, _)| path.as_path())
    }

    /// Output that ends once a guard is lost, since what follows may quote the secret.
    pub(crate) fn while_held<R: Read>(&self, output: R) -> WhileHeld<R> {
        WhileHeld { output, guards: self.clone() }
    }
}

pub(crate) struct WhileHeld<R> {
    output: R,
    guards: Guards,
}

impl<R: Read> Read for WhileHeld<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.output.read(buffer)?;
        Ok(if self.guards.lost().is_some() { 0 } else { count })
    }
}

fn identity_at(path: &Path) -> Option<(u64, u64)> {
    identity(&path.symlink_metadata().ok()?)
}
