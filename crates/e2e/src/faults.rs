//! A tree that goes wrong on cue, around a real one.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use probridge_chat_ui::{App, Facts, Key, Presence, Result, Tabs, Tree, unresponsive};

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
    CloseTabs,
    ReloadTabs,
}

/// Another app's window hides ours, whose tree then stands still until it is brought forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cover {
    /// The platform says so.
    Reported,
    /// It does not.
    Unreported,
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
    pub cover: Option<Cover>,
    /// The person is typing in another app.
    pub typing_elsewhere: bool,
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

pub(crate) struct Faulty<T: Tree, const BACKGROUND: bool> {
    inner: T,
    stage: SharedStage,
    came_forward: bool,
    /// Each answer as it was first given since the window was covered.
    frozen_facts: HashMap<T::Element, Option<Facts>>,
    frozen_children: HashMap<Slice<T>, Vec<T::Element>>,
}

type Slice<T> = (<T as Tree>::Element, Range<usize>);

/// Replaces each fresh answer with the first that was given for its key.
fn freeze<K: Clone + Eq + std::hash::Hash, V: Clone>(
    first: &mut HashMap<K, V>,
    keys: &[K],
    fresh: Vec<V>,
) -> Vec<V> {
    keys.iter().zip(fresh).map(|(key, it)| first.entry(key.clone()).or_insert(it).clone()).collect()
}

impl<T: Tree, const BACKGROUND: bool> Faulty<T, BACKGROUND> {
    pub fn new(inner: T, stage: SharedStage) -> Self {
        let (frozen_facts, frozen_children) = Default::default();
        Self { inner, stage, came_forward: false, frozen_facts, frozen_children }
    }

    fn is_behind(&self) -> bool {
        self.stage.get().in_background && !self.came_forward
    }

    fn cover(&self) -> Option<Cover> {
        self.stage.get().cover.filter(|_| !self.came_forward)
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
            Some((_, Fault::CloseTabs)) => stage.browser.as_mut().unwrap().close_tabs(),
            Some((_, Fault::ReloadTabs)) => stage.browser.as_mut().unwrap().reload_tabs(),
            Some((_, lasting)) => stage.active = Some(lasting),
            None => {}
        }
        done
    }
}

impl<T: Tree, const BACKGROUND: bool> Tree for Faulty<T, BACKGROUND> {
    type Element = T::Element;

    const WORKS_IN_BACKGROUND: bool = BACKGROUND || T::WORKS_IN_BACKGROUND;
    const CAN_UPLOAD: bool = T::CAN_UPLOAD;

    fn attach(&mut self, app: &App) -> Result<bool> {
        let is_ours = app.pid.is_some() && app.url.starts_with("http://127.0.0.1:");
        assert!(is_ours, "the suite drives only the browser that it started");
        self.inner.attach(app)
    }

    fn launch(&mut self, _: &App) -> Result<()> {
        panic!("nothing is launched while the profile names a process")
    }

    fn presence(&mut self) -> Result<Presence> {
        let mut real = self.inner.presence()?;
        real.in_front &= !self.is_behind() && self.cover().is_none();
        real.covered |= self.cover() == Some(Cover::Reported);
        if self.stage.get().typing_elsewhere {
            (real.in_front, real.idle) = (false, Duration::ZERO);
        }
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
        let fresh = self.inner.read(elements)?;
        Ok(match self.cover() {
            Some(_) => freeze(&mut self.frozen_facts, elements, fresh),
            None => fresh,
        })
    }

    fn children(
        &mut self,
        parents: &[(Self::Element, Range<usize>)],
    ) -> Result<Vec<Vec<Self::Element>>> {
        let fresh = self.inner.children(parents)?;
        Ok(match self.cover() {
            Some(_) => freeze(&mut self.frozen_children, parents, fresh),
            None => fresh,
        })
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

    fn hover(&mut self, element: &Self::Element) -> Result<bool> {
        self.inner.hover(element)
    }

    fn upload(&mut self, editor: &Self::Element, files: &[PathBuf]) -> Result<()> {
        self.act(|tree| tree.upload(editor, files))
    }

    fn tabs(&mut self) -> Option<&mut dyn Tabs> {
        self.inner.tabs()
    }

    fn key(&mut self, key: Key) -> Result<()> {
        if self.is_behind() { Ok(()) } else { self.act(|tree| tree.key(key)) }
    }

    fn bring_forward(&mut self) -> Result<()> {
        self.came_forward = true;
        (self.frozen_facts, self.frozen_children) = Default::default();
        self.inner.bring_forward()
    }

    fn give_back(&mut self) {
        self.came_forward = false;
        self.inner.give_back();
    }
}
