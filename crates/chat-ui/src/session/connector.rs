//! Adding the connector's chip to a message, where the composer's menu offers it.

use probridge_core::driver::DriverError;

use super::Session;
use crate::node::{Id, Node};
use crate::profile::{Label, after, same};
use crate::screen::View;
use crate::{Result, Role, Tree};

impl<T: Tree> Session<T> {
    /// Says whether the chip is now with `message`, which is in the composer already: the chip goes
    /// inside the editor, and filling that would remove it. A connector that the menu does not list
    /// may well be on for every chat, so that is no error.
    pub(super) fn add_chip(&mut self, message: &str, name: &str) -> Result<bool> {
        let view = self.view()?;
        if !view.profile.has(Label::AddMenu) {
            return Ok(false);
        }
        let editor = self.require(view.composer().map(|it| it.editor), Label::MainComposer)?;
        let button = self.require(view.button(Label::AddMenu), Label::AddMenu)?;
        self.changes.menu_over = Some(editor);
        let mut controls = self.controls_behind(button)?;
        if row_for(&controls, name).is_none() {
            let further = self.look_further(&controls, name)?;
            controls.extend(further);
        }
        let row = row_for(&controls, name);
        if let Some(row) = row {
            self.press(row.id)?;
            let has_chip =
                |it: &View| it.composer().is_some_and(|it| it.holds(message, Some(name)));
            if self.until_view(has_chip)?.is_none() {
                self.note_altered_message()?;
                let (what, wanted, read) = (format!("connector {name}"), "on".into(), "off".into());
                return Err(self.keep_failure(DriverError::NotVerified { what, wanted, read }));
            }
        }
        let ids: Vec<_> = controls.iter().map(|control| control.id).collect();
        self.close_menu(editor, &ids)?;
        Ok(row.is_some())
    }

    /// The rows that the menu's search finds, or else those behind its "More".
    fn look_further(&mut self, controls: &[Node], name: &str) -> Result<Vec<Node>> {
        let profile = self.profile();
        if let Some(search) = controls.iter().find(|it| it.role == Role::TextArea) {
            let before = self.overlay_ids()?;
            self.set_text(search.id, name)?;
            let found = self.wait(self.waits().step, |this| {
                Ok(Some(this.new_controls(&before)?).filter(|it| row_for(it, name).is_some()))
            })?;
            return Ok(found.unwrap_or_default());
        }
        match controls.iter().find(|row| profile.is(Label::More, &row.name)) {
            Some(more) => self.controls_behind(more.id),
            None => Ok(Vec::new()),
        }
    }

    /// Presses a button and gives the controls that appear. They are plain buttons in no menu, so
    /// only being new tells them from the rest of the window.
    fn controls_behind(&mut self, button: Id) -> Result<Vec<Node>> {
        let before = self.overlay_ids()?;
        self.press(button)?;
        let controls = self.until(self.waits().step, |this| {
            let has_row = |it: &Vec<Node>| it.iter().any(|it| it.role != Role::TextArea);
            Ok(Some(this.new_controls(&before)?).filter(has_row))
        })?;
        let sought = format!("the menu of {}", self.profile().describe(Label::AddMenu));
        controls.ok_or_else(|| self.unknown_layout(&sought))
    }

    fn overlay_ids(&mut self) -> Result<Vec<Id>> {
        Ok(self.overlays()?.all().map(|node| node.id).collect())
    }

    fn new_controls(&mut self, before: &[Id]) -> Result<Vec<Node>> {
        let overlays = self.overlays()?;
        Ok(overlays
            .all()
            .filter(|it| it.is_control() && !before.contains(&it.id))
            .cloned()
            .collect())
    }
}

/// A row's name runs on into its subtitle. Where no child divides the two, the start of a name
/// counts if only one row has it.
fn row_for<'a>(controls: &'a [Node], name: &str) -> Option<&'a Node> {
    let title = |row: &'a Node| row.children.iter().flat_map(Node::texts).next();
    let rows = || controls.iter().filter(|control| control.role != Role::TextArea);
    let is_exact =
        |row: &&'a Node| same(&row.name, name) || title(row).is_some_and(|it| same(it, name));
    let starts_so = |row: &&'a Node| {
        title(row).is_none_or(|title| same(title, &row.name))
            && after(&row.name, name).is_some_and(|rest| rest.starts_with(' '))
    };
    let mut starting = rows().filter(starts_so);
    rows().find(is_exact).or_else(|| starting.next().filter(|_| starting.next().is_none()))
}
