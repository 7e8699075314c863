//! Working the model picker: opening it, turning it between its views, and moving its slider.

use std::time::{Duration, Instant};

use super::Session;
use crate::node::{Id, Node};
use crate::profile::Label;
use crate::screen::picker::{Picker, Row, Rows, Stop};
use crate::{Key, Result, Role, Tree};

/// More stops than any slider has, so that a misread total cannot become a flood of keys.
const MAX_STOPS: usize = 16;

/// What the picker shows once a row has been chosen.
pub(super) enum AfterRow {
    /// The slider, with what it announces.
    Slider(Option<Stop>),
    /// A limit has left no effort to choose, so it stays on its rows, of which these are locked.
    Locked(Rows),
}

/// What came of walking the slider.
pub(super) enum Walk {
    /// It rests on the stop that was sought.
    Found,
    /// These are all of its efforts, lowest first, and none is the one.
    Exhausted(Vec<String>),
    /// It would not move from this effort, or announced none.
    Stuck(Option<String>),
}

impl<T: Tree> Session<T> {
    /// Opens the picker afresh, and gives the overlays with it in them.
    pub(super) fn open_picker(&mut self) -> Result<Node> {
        let view = self.view()?;
        let [sought, editor] =
            [Label::Picker, Label::MainComposer].map(|it| view.profile.describe(it));
        let composer = view
            .composer()
            .ok_or_else(|| self.unknown_layout(&format!("{editor} beside {sought}")))?;
        // A menu that is open already may be another one, or show a choice from before the new chat.
        self.changes.menu_over = Some(composer.editor.id);
        self.close_picker()?;
        self.changes.menu_over = Some(composer.editor.id);
        self.press(composer.picker.id)?;
        if let Some(overlays) = self.until_picker(self.waits().step, |it| it.is_open())? {
            return Ok(overlays);
        }
        let now = self.view()?;
        self.check_notices(&now)?;
        Err(self.unknown_layout(&format!("the menu of {sought}")))
    }

    pub(super) fn close_picker(&mut self) -> Result<()> {
        let items: Vec<_> = self.overlays()?.with_role(Role::MenuItem).map(|it| it.id).collect();
        match self.changes.menu_over {
            Some(editor) if !items.is_empty() => self.close_menu(editor, &items),
            _ => {
                self.changes.menu_over = None;
                Ok(())
            }
        }
    }

    fn until_picker(
        &mut self,
        limit: Duration,
        test: impl Fn(&Picker) -> bool,
    ) -> Result<Option<Node>> {
        let profile = self.profile();
        self.until(limit, |this| {
            let overlays = this.overlays()?;
            this.picker_menus = menus_in(&overlays);
            Ok(test(&Picker { overlays: &overlays, profile: &profile }).then_some(overlays))
        })
    }

    /// Turns the open picker to its rows, and reads them.
    pub(super) fn show_rows(&mut self) -> Result<Rows> {
        let (profile, step) = (self.profile(), self.waits().step);
        let is_known = |it: &Picker| it.rows().is_some() || it.select_model().is_some();
        let mut overlays = self.until_picker(self.waits().nudge, is_known)?.unwrap_or_default();
        let picker = Picker { overlays: &overlays, profile: &profile };
        if let (None, Some(item)) = (picker.rows(), picker.select_model()) {
            self.press(item.id)?;
            overlays = self.until_picker(step, |it| it.rows().is_some())?.unwrap_or_default();
        }
        let sought = format!("the models behind {}", profile.describe(Label::SelectModel));
        let rows = Picker { overlays: &overlays, profile: &profile }.rows();
        rows.ok_or_else(|| self.unknown_layout(&sought))
    }

    /// Chooses a row, which as a rule turns the picker back to its slider.
    pub(super) fn press_row(&mut self, row: &Row) -> Result<AfterRow> {
        let (profile, waits) = (self.profile(), self.waits());
        self.press(row.id)?;
        let pressed = Instant::now();
        let turned = self.until_picker(waits.step, |it| {
            let stays = pressed.elapsed() > waits.nudge && it.locked_rows().is_some();
            it.slider().is_some() || !it.is_open() || stays
        })?;
        let overlays = match turned {
            Some(overlays) if overlays.with_role(Role::MenuItem).next().is_none() => {
                self.open_picker()?
            }
            turned => turned.unwrap_or_default(),
        };
        let picker = Picker { overlays: &overlays, profile: &profile };
        if let (None, Some(rows)) = (picker.slider(), picker.locked_rows()) {
            return Ok(AfterRow::Locked(rows));
        }
        self.require(picker.slider(), Label::Power)?;
        Ok(AfterRow::Slider(picker.stop()))
    }

    /// Moves the slider of `model` until `is_sought` accepts the effort that it announces. Its last
    /// stop is not always Pro, so a stop's position never stands in for its name.
    pub(super) fn walk_slider(
        &mut self,
        model: &str,
        mut start: Option<Stop>,
        is_sought: impl Fn(&str) -> bool,
    ) -> Result<Walk> {
        let profile = self.profile();
        let effort = |stop: &Stop| stop.effort_of(model, &profile);
        // Some sliders say nothing until they move, and one at its end cannot move right.
        for key in [Key::Right, Key::Left] {
            if start.is_none() {
                start = self.nudge_slider(key, 1, |_| true)?;
            }
        }
        let Some(mut at) = start else { return Ok(Walk::Stuck(None)) };

        // The effort wanted is most often the highest, so go there at once and work down.
        if !is_sought(&effort(&at)) && at.position < at.total {
            let distance = (at.total - at.position).min(MAX_STOPS);
            match self.nudge_slider(Key::Right, distance, |stop| stop.position == stop.total)? {
                Some(top) => at = top,
                None => return Ok(Walk::Stuck(Some(effort(&at)))),
            }
        }
        let mut seen = vec![effort(&at)];
        while !is_sought(&seen[0]) {
            if at.position <= 1 || seen.len() == MAX_STOPS {
                return Ok(Walk::Exhausted(seen));
            }
            let from = at.position;
            match self.nudge_slider(Key::Left, 1, |stop| stop.position < from)? {
                Some(lower) => at = lower,
                None => return Ok(Walk::Stuck(Some(effort(&at)))),
            }
            seen.insert(0, effort(&at));
        }
        Ok(Walk::Found)
    }

    /// Presses a key on the slider, and gives the first stop announced that `arrived` accepts.
    fn nudge_slider(
        &mut self,
        key: Key,
        times: usize,
        arrived: impl Fn(&Stop) -> bool,
    ) -> Result<Option<Stop>> {
        let (profile, overlays) = (self.profile(), self.overlays()?);
        let slider = Picker { overlays: &overlays, profile: &profile }.slider();
        let slider = self.require(slider, Label::Power)?;
        let act = |this: &mut Self| {
            this.focus(slider)?;
            (0..times).try_for_each(|_| this.key(key))
        };
        self.retry_in_foreground(act, |this| {
            Ok(Picker { overlays: &this.overlays()?, profile: &profile }.stop().filter(&arrived))
        })
    }

    /// What a disabled row says of its limit. The date shows only under the pointer.
    pub(super) fn note_of(&mut self, row: &Row) -> Result<Option<String>> {
        if !row.note.is_empty() {
            return Ok(Some(row.note.clone()));
        }
        let element = self.reader.element(row.id)?;
        if !self.reader.tree.hover(&element)? {
            return Ok(None);
        }
        self.wait(self.waits().nudge * 2, |this| {
            let note = this.reader.node(row.id)?.map(|row| row.facts.description);
            Ok(note.filter(|note| !note.is_empty()))
        })
    }
}

fn menus_in(overlays: &Node) -> Vec<Id> {
    let is_menu = |node: &&Node| node.children.iter().any(|row| row.role == Role::MenuItem);
    overlays.all().filter(is_menu).map(|menu| menu.id).collect()
}
