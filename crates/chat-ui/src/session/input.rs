//! Pressing, typing and waiting, with the person and the screen checked before each action.

use std::thread::sleep;
use std::time::{Duration, Instant};

use probridge_core::driver::DriverError;

use super::Session;
use crate::node::Id;
use crate::{Key, Presence, Result, Tree};

const FIRST_POLL: Duration = Duration::from_millis(5);
/// How long a command that a person typed waits for them to leave the keyboard.
const MAX_PAUSE_WAIT: Duration = Duration::from_secs(30);
const SLOWEST_POLL: Duration = Duration::from_millis(200);

impl<T: Tree> Session<T> {
    /// Refuses when the tree cannot be believed: locked, it misleads, and off screen or covered it
    /// goes stale. A covered window is brought forward if this piece of work may do that.
    pub(super) fn check_screen(&mut self) -> Result<Presence> {
        self.check_caller()?;
        let presence = self.reader.tree.presence()?;
        if self.is_in_use(presence) {
            self.undisturbed = None;
        }
        if presence.locked || !presence.on_screen {
            self.was_hidden = true;
            let locked = presence.locked;
            return Err(if locked { DriverError::ScreenLocked } else { DriverError::WindowHidden });
        }
        if presence.covered {
            self.was_hidden = true;
            if !self.may_uncover {
                return Err(DriverError::WindowHidden);
            }
            self.come_forward()?;
        }
        if std::mem::take(&mut self.was_hidden) {
            sleep(self.waits().catch_up);
            return self.check_screen();
        }
        Ok(presence)
    }

    fn check_caller(&self) -> Result<()> {
        let has_left = self.caller.as_ref().is_some_and(|caller| caller.strong_count() == 0);
        if has_left { Err(DriverError::Interrupted) } else { Ok(()) }
    }

    /// Also refuses while the person is using the app.
    pub(super) fn check_person(&mut self) -> Result<Presence> {
        let presence = self.check_screen()?;
        if self.is_in_use(presence) { Err(DriverError::PersonActive) } else { Ok(presence) }
    }

    fn is_in_use(&self, presence: Presence) -> bool {
        presence.in_front && presence.idle < self.waits().person
    }

    /// Brings the app in front until the window is released. It waits for a pause in the person's
    /// typing, wherever that is, or their next keys would land in ChatGPT.
    pub(super) fn come_forward(&mut self) -> Result<()> {
        if self.reader.tree.presence()?.idle < self.waits().person {
            return Err(DriverError::PersonActive);
        }
        self.changes.came_forward = true;
        self.reader.tree.bring_forward()?;
        let shown = self.wait(self.waits().step, |this| {
            let presence = this.reader.tree.presence()?;
            Ok((presence.in_front && presence.on_screen && !presence.covered).then_some(()))
        })?;
        shown.ok_or(DriverError::WindowHidden)
    }

    /// The Enter that started a command counts as typing, so its work starts a moment later.
    pub(super) fn await_pause(&mut self) {
        if self.attach() == Ok(true) && !self.in_browser() {
            let is_paused = |this: &mut Self| {
                Ok((this.reader.tree.presence()?.idle >= this.waits().person).then_some(()))
            };
            // The work itself reports whatever is wrong.
            let _ = self.wait(MAX_PAUSE_WAIT, is_paused);
        }
    }

    /// The checks before focus, text or a key.
    fn check_input(&mut self) -> Result<()> {
        if !self.check_person()?.in_front && !T::WORKS_IN_BACKGROUND {
            self.come_forward()?;
        }
        Ok(())
    }

    pub(super) fn press(&mut self, id: Id) -> Result<()> {
        self.check_person()?;
        let element = self.reader.element(id)?;
        self.reader.tree.press(&element)
    }

    pub(super) fn focus(&mut self, id: Id) -> Result<()> {
        self.check_input()?;
        let element = self.reader.element(id)?;
        self.reader.tree.focus(&element)
    }

    pub(super) fn set_text(&mut self, id: Id, text: &str) -> Result<()> {
        self.check_input()?;
        let element = self.reader.element(id)?;
        self.reader.tree.set_text(&element, text)
    }

    pub(super) fn key(&mut self, key: Key) -> Result<()> {
        self.check_input()?;
        self.reader.tree.key(key)
    }

    /// Polls until `probe` finds something, or the time is up.
    pub fn wait<R>(
        &mut self,
        limit: Duration,
        mut probe: impl FnMut(&mut Self) -> Result<Option<R>>,
    ) -> Result<Option<R>> {
        let start = Instant::now();
        loop {
            self.check_caller()?;
            // Taken first, so that the last look starts after the time is up however slow it is.
            let waited = start.elapsed();
            let found = probe(self)?;
            if found.is_some() || waited >= limit {
                return Ok(found);
            }
            sleep((waited / 8).clamp(FIRST_POLL, SLOWEST_POLL));
        }
    }

    /// Waits for the effect of a press. A covered window may stop updating its tree, so the app is
    /// brought forward if the effect is slow to show. If the person's typing prevents that, the
    /// missing effect is no fault of the app's.
    pub(super) fn until<R>(
        &mut self,
        limit: Duration,
        mut probe: impl FnMut(&mut Self) -> Result<Option<R>>,
    ) -> Result<Option<R>> {
        let mut nudge_at = Some(Instant::now() + self.waits().nudge);
        let mut was_prevented = false;
        let found = self.wait(limit, |this| {
            let found = probe(this)?;
            if found.is_none() && nudge_at.is_some_and(|at| Instant::now() >= at) {
                let presence = this.check_screen()?;
                was_prevented = !presence.in_front && presence.idle < this.waits().person;
                if !presence.in_front && !was_prevented {
                    nudge_at = None;
                    this.come_forward()?;
                    return this.wait(this.waits().catch_up, &mut probe);
                }
            }
            Ok(found)
        })?;
        if found.is_none() && was_prevented { Err(DriverError::PersonActive) } else { Ok(found) }
    }

    /// Does something that an app in the background may ignore, and waits for its effect. If there
    /// is none, does it once more with the app in front.
    pub(super) fn retry_in_foreground<R>(
        &mut self,
        mut act: impl FnMut(&mut Self) -> Result<()>,
        mut probe: impl FnMut(&mut Self) -> Result<Option<R>>,
    ) -> Result<Option<R>> {
        let waits = self.waits();
        act(self)?;
        if !self.check_screen()?.in_front {
            if let Some(found) = self.wait(waits.nudge, &mut probe)? {
                return Ok(Some(found));
            }
            self.come_forward()?;
            // It may have worked after all, with only the tree behind.
            if let Some(found) = self.wait(waits.catch_up, &mut probe)? {
                return Ok(Some(found));
            }
            act(self)?;
        }
        self.wait(waits.step, probe)
    }
}
