//! Getting to Chat, and to a new chat in it.

use super::Session;
use crate::node::{Id, Node};
use crate::profile::{Label, after, same};
use crate::screen::{self, View, trouble};
use crate::snapshot::Reach;
use crate::{Result, Role, Tree};

impl<T: Tree> Session<T> {
    /// Leaves Codex for ChatGPT, and makes sure that navigating loses nothing of the person's.
    pub(super) fn enter_chat_mode(&mut self) -> Result<View> {
        let (profile, frame) = (self.profile(), self.frame()?);
        let view = self.view_in(&frame)?.ok_or_else(|| self.unknown_layout("the main content"))?;
        self.note_focus(&frame);
        self.borrow(&view)?;
        let is_chat_mode = |mode: &str| profile.is(Label::ChatMode, mode);
        let Some((_, mode)) = screen::mode(&frame, &profile).filter(|it| !is_chat_mode(&it.1))
        else {
            return Ok(view);
        };
        self.changes.mode.get_or_insert(mode);
        self.switch_mode(|row| profile.opens(Label::ChatMode, row).is_some(), is_chat_mode)?;
        let view = self.view()?;
        self.borrow(&view)?;
        Ok(view)
    }

    /// Switches between ChatGPT and Codex, by the menu row that `is_row` picks.
    fn switch_mode(
        &mut self,
        is_row: impl Fn(&str) -> bool,
        is_mode: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let (profile, step) = (self.profile(), self.waits().step);
        let sought = profile.describe(Label::SwitchMode);
        let frame = self.frame()?;
        let (button, _) =
            screen::mode(&frame, &profile).ok_or_else(|| self.unknown_layout(&sought))?;
        let row_in = |tree: &Node| {
            tree.with_role(Role::MenuItem).find(|it| is_row(&it.name)).map(|it| it.id)
        };
        self.changes.menu_over = frame.with_role(Role::TextArea).last().map(|editor| editor.id);
        // An attempt that was cut short may have left the menu open.
        if row_in(&frame).is_none() {
            self.press(button.id)?;
        }
        let row = self.until(step, |this| Ok(row_in(&this.overlays()?)))?;
        let row =
            row.ok_or_else(|| self.unknown_layout(&format!("a mode in the menu of {sought}")))?;
        self.press(row)?;
        let switched = self.until(step, |this| {
            Ok(screen::mode(&this.frame()?, &profile).filter(|(_, mode)| is_mode(mode)).map(drop))
        })?;
        switched.ok_or_else(|| self.unknown_layout(&format!("{sought} to change")))?;
        self.changes.menu_over = None;
        Ok(())
    }

    /// Goes back to a mode by the name that it was read with.
    pub(super) fn return_to_mode(&mut self, mode: &str) -> Result<()> {
        if screen::mode(&self.frame()?, &self.profile()).is_some_and(|(_, now)| same(&now, mode)) {
            return Ok(());
        }
        self.switch_mode(|row| after(row, mode).is_some(), |now| same(now, mode))
    }

    /// Presses "New chat", and then "Chat" if that opens on Work. Each is pressed at most once.
    pub(super) fn new_chat(&mut self, view: View) -> Result<View> {
        if view.is_new_chat() {
            return Ok(view);
        }
        let profile = self.profile();
        let (mut pressed_new, mut pressed_chat) = (false, false);
        let chat = self.until(self.waits().step, |this| {
            let frame = this.frame()?;
            let Some(view) = this.view_in(&frame)? else { return Ok(None) };
            if view.is_new_chat() {
                return Ok(Some(view));
            }
            // Only a new chat has the toggles.
            if let Some(toggle) = screen::chat_toggle(&frame, &profile) {
                if !toggle.checked && !std::mem::replace(&mut pressed_chat, true) {
                    this.borrow(&view)?;
                    this.press(toggle.id)?;
                }
            } else if !std::mem::replace(&mut pressed_new, true)
                && let Some(button) = this.new_chat_button(&frame)?
            {
                this.press(button)?;
            }
            Ok(None)
        })?;
        if let Some(chat) = chat {
            return Ok(chat);
        }

        let [new_chat, composer, picker] = [Label::NewChat, Label::MainComposer, Label::Picker]
            .map(|label| profile.describe(label));
        let now = self.view()?;
        self.check_notices(&now)?;
        Err(self.unknown_layout(&format!("{new_chat} to give an empty {composer} beside {picker}")))
    }

    fn new_chat_button(&mut self, frame: &Node) -> Result<Option<Id>> {
        let profile = self.profile();
        let scope = screen::sidebar(frame, &profile).unwrap_or(frame);
        if let Some(button) = screen::new_chat(scope, &profile) {
            return Ok(Some(button.id));
        }
        // The menu bar's item works with the sidebar hidden and the menu closed.
        let Some(bar) = self.reader.tree.menu_bar() else { return Ok(None) };
        let bar = self.reader.id_of(bar);
        let menus = Node::holding(self.reader.snapshot(&[bar], Reach::FRAME)?);
        let mut items = menus.with_role(Role::MenuItem);
        Ok(items.find(|item| profile.is(Label::NewChat, &item.name)).map(|item| item.id))
    }

    /// Closes any open menu by focusing the composer. Pressing its button again does nothing, and
    /// Escape may offer to stop a reply.
    pub(super) fn close_menu(&mut self, editor: Id, rows: &[Id]) -> Result<()> {
        let closed = self.retry_in_foreground(
            |this| this.focus(editor),
            |this| Ok(this.overlays()?.all().all(|node| !rows.contains(&node.id)).then_some(())),
        )?;
        closed.ok_or_else(|| self.unknown_layout("the menu to close"))?;
        self.changes.menu_over = None;
        Ok(())
    }

    /// Refuses while the app shows a limit or an error beside the chat or over it.
    pub(super) fn check_notices(&mut self, view: &View) -> Result<()> {
        let floating = trouble::over_window(&self.overlays()?, &view.profile);
        trouble::beside_chat(view).or(floating).map_or(Ok(()), Err)
    }

    /// The id of a control that has to be there.
    pub(super) fn require(&mut self, control: Option<&Node>, label: Label) -> Result<Id> {
        let sought = self.profile().describe(label);
        control.map(|node| node.id).ok_or_else(|| self.unknown_layout(&sought))
    }
}
