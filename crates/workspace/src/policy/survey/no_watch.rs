//! Here the system tells of changes late, so a survey cannot rely on it and checks every stamp.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub(super) enum Watch {}

impl Watch {
    pub(super) fn over<'a>(_: &Path, _: impl Iterator<Item = &'a Path>) -> Option<Self> {
        None
    }

    pub(super) fn add(&mut self, _: &Path) -> bool {
        match *self {}
    }

    pub(super) fn changes(&mut self) -> Option<BTreeSet<PathBuf>> {
        match *self {}
    }
}
