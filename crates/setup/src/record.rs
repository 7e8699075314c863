use std::path::PathBuf;

use probridge_config::StateDir;
use probridge_core::Problem;
use serde::{Deserialize, Serialize};

use crate::error::problem;
use crate::hosts::Registration;
use crate::{Route, state_file};

/// What set-up has done, so that `doctor` checks that and `uninstall` takes back no more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The route last chosen.
    pub route: Option<Route>,
    /// The host configs that were given an entry.
    pub hosts: Vec<Registration>,
}

impl Record {
    /// The record of this state folder, which is empty before the first set-up.
    pub fn load(state: &StateDir) -> Result<Self, Problem> {
        state_file::load(&Self::path(state)).map(Option::unwrap_or_default)
    }

    /// Stores the record. An empty one leaves no file.
    pub fn save(&self, state: &StateDir) -> Result<(), Problem> {
        if *self == Self::default() {
            return state_file::remove(&Self::path(state)).map(drop);
        }
        state.create().map_err(problem)?;
        state_file::save(&Self::path(state), self)
    }

    fn path(state: &StateDir) -> PathBuf {
        state.path().join("setup.json")
    }
}
