//! A tree that goes wrong on cue, around a real one.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use probridge_chat_ui::{App, Facts, Key, Presence, Result, Tree, unresponsive};

use crate::browser::Browser;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Quit,
    OffScreen,
    Lock,
    /// The person starts typing in the app.
    Person,
    /// The action lands, and reports a timeout.
    Timeout,
}

/// What the cases and the driver's thread share.
#[derive(Default)]
pub(crate) struct Stage {
    pub browser: Option<Browser>,
    /// How many actions the driver has made.
    pub actions: usize,
    /// A fault that starts once there have been that many.
    pub cue: Option<(usize, Fault)>,
    pub active: Option<Fault>,
    /// Actions made while the screen was locked or the window hidden.
    pub blind_actions: usize,
    /// The app takes keys only while in front, and is not there until it is brought forward.
    pub in_background: bool,
    /// While this is set, presses report success and do nothing, and it counts them.
    pub dead_presses: Option<usize>,
    /// How many nodes the driver has read.
    pub nodes_read: usize,
}

#[derive(Clone, Default)]
pub(crate) struct SharedStage(Arc<Mutex<Stage>>);

impl SharedStage {
    pub fn get(&self) -> MutexGuard<'_, Stage> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

pub(crate) struct Faulty<T, const BACKGROUND: bool> {
    pub inner: T,
    pub stage: SharedStage,
    pub came_forward: bool,
}

impl<T: Tree, const BACKGROUND: bool> Faulty<T, BACKGROUND> {
    fn is_behind(&self) -> bool {
        self.stage.get().in_background && !self.came_forward
    }

    fn act(&mut self, action: impl FnOnce(&mut T) -> Result<()>) -> Result<()> {
        let done = action(&mut self.inner);
        let mut stage = self.stage.get();
        stage.blind_actions +=
            usize::from(matches!(stage.active, Some(Fault::Lock | Fault::OffScreen)));
        stage.actions += 1;
        let actions = stage.actions;
        match stage.cue.take_if(|(after, _)| *after == actions) {
            Some((_, Fault::Timeout)) => return Err(unresponsive("answer", "timed out")),
            Some((_, Fault::Quit)) => stage.browser = None,
            Some((_, lasting)) => stage.active = Some(lasting),
            None => {}
        }
        done
    }
}

impl<T: Tree, const BACKGROUND: bool> Tree for Faulty<T, BACKGROUND> {
    type Element = T::Element;

    const WORKS_IN_BACKGROUND: bool = BACKGROUND || T::WORKS_IN_BACKGROUND;

    fn attach(&mut self, app: &App) -> Result<bool> {
        assert!(app.pid.is_some(), "the suite drives only the browser that it started");
        self.inner.attach(app)
    }

    fn launch(&mut self, _: &App) -> Result<()> {
        panic!("nothing is launched while the profile names a process")
    }

    fn presence(&mut self) -> Result<Presence> {
        let mut real = self.inner.presence()?;
        real.in_front &= !self.is_behind();
        Ok(match self.stage.get().active {
            Some(Fault::Lock) => Presence { locked: true, ..real },
            Some(Fault::OffScreen) => Presence { on_screen: false, ..real },
            Some(Fault::Person) => Presence { in_front: true, idle: Duration::ZERO, ..real },
            _ => real,
        })
    }

    fn windows(&mut self) -> Result<Vec<Self::Element>> {
        self.inner.windows()
    }

    fn read(&mut self, elements: &[Self::Element]) -> Result<Vec<Option<Facts>>> {
        self.stage.get().nodes_read += elements.len();
        self.inner.read(elements)
    }

    fn children(
        &mut self,
        parents: &[(Self::Element, Range<usize>)],
    ) -> Result<Vec<Vec<Self::Element>>> {
        self.inner.children(parents)
    }

    fn press(&mut self, element: &Self::Element) -> Result<()> {
        if let Some(count) = &mut self.stage.get().dead_presses {
            *count += 1;
            return Ok(());
        }
        self.act(|tree| tree.press(element))
    }

    fn focus(&mut self, element: &Self::Element) -> Result<()> {
        self.act(|tree| tree.focus(element))
    }

    fn set_text(&mut self, element: &Self::Element, text: &str) -> Result<()> {
        self.act(|tree| tree.set_text(element, text))
    }

    fn key(&mut self, key: Key) -> Result<()> {
        if self.is_behind() { Ok(()) } else { self.act(|tree| tree.key(key)) }
    }

    fn bring_forward(&mut self) -> Result<()> {
        self.came_forward = true;
        self.inner.bring_forward()
    }

    fn give_back(&mut self) {
        self.came_forward = false;
        self.inner.give_back();
    }
}
