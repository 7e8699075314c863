//! Acting on the window. Each action is made once and then has its effect read back.

mod choose;
mod connector;
#[cfg(test)]
mod fake_app;
mod fill;
mod filled;
mod input;
mod inspect;
mod look;
mod navigate;
mod picker;
mod prepare;
mod restore;
mod search;
mod send;
mod tab_list;
mod tabs;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::VecDeque;
use std::path::Path;
use std::rc::Rc;
use std::sync::Weak;
use std::time::Instant;

use probridge_core::JobId;
use probridge_core::driver::DriverError;

use crate::node::Id;
use crate::profile::{Profile, ProfileFile, Waits};
use crate::report::Capture;
use crate::snapshot::Reader;
use crate::{Result, Tree, unresponsive};

/// How many jobs' titles and failed searches are kept in memory.
const REMEMBERED_JOBS: usize = 64;

/// The window, and what is kept between calls. Only `filled` and `tabs` outlive the process.
pub(crate) struct Session<T: Tree> {
    /// Lives for as long as someone waits for the present piece of work.
    pub caller: Option<Weak<()>>,
    reader: Reader<T>,
    profile_file: ProfileFile,
    anchors: look::Anchors,
    changes: restore::Changes,
    prepared: Option<prepare::Prepared>,
    /// The window was off screen or covered when last asked, so its tree is stale.
    was_hidden: bool,
    /// This piece of work may bring a covered window forward. A passing look may not.
    may_uncover: bool,
    /// The job whose chat we left showing, which is therefore not the person's choice.
    left_showing: Option<JobId>,
    filled: filled::Filled,
    tabs: tab_list::TabList,
    /// The job whose message this attempt filled in, while the person has not been seen in the app.
    undisturbed: Option<JobId>,
    /// Jobs whose messages are gone from the composer for a known reason, or that the person is
    /// asked about anyway. Forgetting one only costs a question.
    accounted_for: VecDeque<JobId>,
    /// The model picker's menus, as we last opened them. No other menu's words go in a report.
    picker_menus: Vec<Id>,
    /// Titles that arrived just before their chats were left.
    late_titles: VecDeque<(JobId, String)>,
    /// Jobs whose chats a search of the recent ones did not find.
    lost: VecDeque<JobId>,
    /// Jobs whose replies have neither Stop nor an answer, with when to stop waiting for one.
    unanswered: VecDeque<(JobId, Instant)>,
    /// The window as it was when something was last not found or not verified.
    last_failure: Option<Capture>,
}

impl<T: Tree> Session<T> {
    pub fn new(tree: T, state_dir: &Path) -> Self {
        Self {
            caller: None,
            reader: Reader::new(tree),
            profile_file: ProfileFile::in_folder(state_dir),
            anchors: look::Anchors::default(),
            changes: restore::Changes::default(),
            prepared: None,
            was_hidden: false,
            may_uncover: false,
            left_showing: None,
            filled: filled::Filled::in_folder(state_dir),
            tabs: tab_list::TabList::in_folder(state_dir),
            undisturbed: None,
            accounted_for: VecDeque::new(),
            picker_menus: Vec::new(),
            late_titles: VecDeque::new(),
            lost: VecDeque::new(),
            unanswered: VecDeque::new(),
            last_failure: None,
        }
    }

    fn profile(&self) -> Rc<Profile> {
        self.profile_file.profile.clone()
    }

    fn waits(&self) -> Waits {
        self.profile_file.profile.waits
    }

    fn in_browser(&mut self) -> bool {
        self.reader.tree.tabs().is_some()
    }

    /// Starts a piece of work that disturbs nothing. Says whether the app is running.
    fn attach(&mut self) -> Result<bool> {
        self.profile_file.refresh()?;
        self.reader.trim();
        self.may_uncover = false;
        let profile = self.profile();
        self.reader.tree.attach(&profile.app)
    }

    /// Starts a piece of work that needs the app running, on screen and showing its page. In a
    /// browser it only connects, since each piece of work has a tab of its own.
    fn ensure_app_ready(&mut self) -> Result<()> {
        let running = self.attach()?;
        if self.in_browser() {
            return Ok(());
        }
        if !running {
            self.launch()?;
        }
        self.may_uncover = true;
        if self.check_screen() == Err(DriverError::WindowHidden) {
            self.come_forward()?;
        }
        self.check_person()?;
        let waits = self.waits();
        let loaded = self.wait(if running { waits.step } else { waits.launch }, |this| {
            Ok(this.has_loaded()?.then_some(()))
        })?;
        loaded.ok_or_else(|| self.unknown_layout("a page with controls in it"))
    }

    fn launch(&mut self) -> Result<()> {
        let profile = self.profile();
        if let Some(pid) = profile.app.pid {
            return Err(DriverError::AppMissing { detail: format!("no process {pid}") });
        }
        self.reader.tree.launch(&profile.app)?;
        let started = self.wait(self.waits().launch, |this| {
            let tree = &mut this.reader.tree;
            let attached = tree.attach(&profile.app);
            match attached.and_then(|up| up.then(|| tree.presence()).transpose()) {
                Ok(Some(presence)) if presence.locked => Err(DriverError::ScreenLocked),
                Ok(presence) => Ok(presence.filter(|it| it.on_screen)),
                // An app that is still starting answers nothing yet.
                Err(DriverError::AppUnresponsive { .. }) => Ok(None),
                Err(error) => Err(error),
            }
        })?;
        started.map(drop).ok_or_else(|| unresponsive("start", "no window appeared"))
    }
}

/// Adds to a list that keeps only its newest entries.
fn remember<V: PartialEq>(list: &mut VecDeque<V>, value: V) {
    list.retain(|it| *it != value);
    list.push_front(value);
    list.truncate(REMEMBERED_JOBS);
}
