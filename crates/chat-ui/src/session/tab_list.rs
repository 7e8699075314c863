//! The tabs that we opened and the addresses of jobs' chats, kept on disk since both outlive the daemon.
//!
//! Losing the file costs only a search of the sidebar, and leaves some tabs open.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use probridge_core::JobId;
use serde::{Deserialize, Serialize};

use super::filled::save_json;

const FILE: &str = "window-tabs.json";
const MAX_ADDRESSES: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tab {
    pub id: String,
    /// The job whose chat it shows. A tab with none is spare, and is closed as soon as it can be.
    pub job: Option<JobId>,
    #[serde(skip)]
    pub usage: Usage,
}

/// What this piece of work has done with a tab.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Usage {
    /// Nothing, so the person may have made it their own.
    #[default]
    Idle,
    /// Opened it and put nothing in it, so a draft there is a copy that the site restored.
    Opened,
    /// Worked in it.
    Used,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    /// Oldest first.
    tabs: Vec<Tab>,
    /// Newest first.
    addresses: VecDeque<(JobId, String)>,
}

/// While no tab is current, as always in the app, every change is ignored.
pub(super) struct TabList {
    path: PathBuf,
    stored: Stored,
    current: Option<String>,
}

impl TabList {
    pub fn in_folder(state_dir: &Path) -> Self {
        let path = state_dir.join(FILE);
        let stored =
            std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { path, stored: stored.unwrap_or_default(), current: None }
    }

    pub fn all(&self) -> Vec<Tab> {
        self.stored.tabs.clone()
    }

    pub fn current(&self) -> Option<String> {
        self.current.clone()
    }

    pub fn set_current(&mut self, id: &str) {
        self.current = Some(id.into());
    }

    pub fn is_current_fresh(&self) -> bool {
        self.stored
            .tabs
            .iter()
            .any(|tab| Some(&tab.id) == self.current.as_ref() && tab.usage == Usage::Opened)
    }

    pub fn tab_of(&self, job: &JobId) -> Option<String> {
        let tab = self.stored.tabs.iter().find(|tab| tab.job.as_ref() == Some(job))?;
        Some(tab.id.clone())
    }

    pub fn address_of(&self, job: &JobId) -> Option<String> {
        self.stored.addresses.iter().find(|(of, _)| of == job).map(|(_, address)| address.clone())
    }

    /// Adds a spare tab that was just opened, and makes it the current one.
    pub fn add(&mut self, id: String) {
        self.set_current(&id);
        self.stored.tabs.push(Tab { id, job: None, usage: Usage::Opened });
        self.save();
    }

    pub fn remove(&mut self, id: &str) {
        self.stored.tabs.retain(|tab| tab.id != id);
        self.save();
    }

    /// Notes that the current tab shows this job's chat, and no other does.
    pub fn claim(&mut self, job: &JobId, address: Option<&str>) {
        let Some(current) = self.current() else { return };
        if self.tab_of(job) != Some(current) {
            for tab in &mut self.stored.tabs {
                tab.job.take_if(|owner| owner == job);
            }
            self.update_current(Some(job.clone()));
        }
        self.note_address(job, address);
    }

    /// Makes the current tab a spare one that this piece of work has used.
    pub fn unclaim(&mut self) {
        if !self.is_current_fresh() {
            self.update_current(None);
        }
    }

    /// Notes that a message is going into the current tab, which is spare until that is sent.
    /// `address` is where to look for the message if the outcome is lost.
    pub fn begin_draft(&mut self, job: &JobId, address: Option<&str>) {
        self.update_current(None);
        self.note_address(job, address);
    }

    /// From now on the person may have come to any of the tabs.
    pub fn end_work(&mut self) {
        self.stored.tabs.iter_mut().for_each(|tab| tab.usage = Usage::Idle);
    }

    fn update_current(&mut self, job: Option<JobId>) {
        if let Some(id) = self.current() {
            self.stored.tabs.retain(|tab| tab.id != id);
            self.stored.tabs.push(Tab { id, job, usage: Usage::Used });
            self.save();
        }
    }

    pub fn note_address(&mut self, job: &JobId, address: Option<&str>) {
        if let Some(address) = address
            && self.current.is_some()
            && self.address_of(job).as_deref() != Some(address)
        {
            self.stored.addresses.retain(|(of, _)| of != job);
            self.stored.addresses.push_front((job.clone(), address.into()));
            self.stored.addresses.truncate(MAX_ADDRESSES);
            self.save();
        }
    }

    fn save(&self) {
        if let Err(cause) = save_json(&self.path, &self.stored) {
            log::warn!("Cannot write {}: {cause}", self.path.display());
        }
    }
}
