//! Noting where the person was, and putting them back there.

use probridge_core::JobId;
use probridge_core::driver::DriverError;

use super::reopen::{Search, Verdict};
use super::{Session, remember};
use crate::node::{Id, Node};
use crate::profile::{Label, same};
use crate::screen::{Pane, View};
use crate::{Result, Role, Tree};

/// What has been disturbed since the window was last released.
#[derive(Default)]
pub(super) struct Place {
    pub came_forward: bool,
    pub opened_panel: bool,
    /// The mode that was switched from.
    pub mode: Option<String>,
    /// A menu may be open over this composer.
    pub menu_over: Option<Id>,
    /// The pane whose composer a message was put in.
    pub filled: Option<Pane>,
    /// The job whose message landed.
    pub sent: Option<(Pane, JobId)>,
    /// The job whose chat was looked for.
    pub visited: Option<(Pane, JobId)>,
    /// For each pane that was borrowed, the person's own chat in it, if any.
    threads: [Option<Option<Thread>>; 2],
    /// The text area that had the focus, by name, since going back to a chat redraws it.
    focus: Option<String>,
}

/// A chat that the person had open.
#[derive(Clone)]
struct Thread {
    title: String,
    /// Tells it from others of the same title.
    last_prompt: Option<String>,
}

impl Thread {
    fn is_in(&self, view: &View) -> bool {
        match &self.last_prompt {
            Some(prompt) => view.last_prompt().as_ref() == Some(prompt),
            None => view.listed_as().is_some_and(|title| same(&title, &self.title)),
        }
    }
}

impl Place {
    pub fn note_focus(&mut self, frame: &Node) {
        let focused = frame.with_role(Role::TextArea).find(|editor| editor.focused);
        self.focus = self.focus.take().or(focused.map(|editor| editor.name.clone()));
    }
}

impl<T: Tree> Session<T> {
    /// Called before navigating or typing in a pane. Refuses if the person has a draft there, and
    /// the first time, notes what they had open.
    pub(super) fn borrow(&mut self, view: &View) -> Result<()> {
        if view.has_persons_draft(|text| self.filled.is_ours(text)) {
            return Err(DriverError::DraftPresent);
        }
        let slot = &mut self.place.threads[view.pane as usize];
        if slot.is_none() {
            let is_ours = self.left_showing.as_ref().is_some_and(|job| view.ends_with(job));
            let title = view.listed_as().filter(|_| !is_ours);
            *slot = Some(title.map(|title| Thread { title, last_prompt: view.last_prompt() }));
        }
        Ok(())
    }

    pub fn release(&mut self) -> Result<()> {
        self.prepared = None;
        let restored = self.put_back();
        if self.undisturbed.is_some() && restored.is_err() && self.attach() == Ok(false) {
            // The app quit with the message in it.
            self.account_for_message();
        }
        self.undisturbed = None;
        if std::mem::take(&mut self.place.came_forward) {
            self.reader.tree.give_back();
        }
        // What the screen kept us from doing is done at the next release. Once the person has taken
        // over, though, where they were before no longer matters.
        if !matches!(restored, Err(DriverError::ScreenLocked | DriverError::WindowHidden)) {
            // A message that could not be taken back is tried again, too.
            self.place = Place { filled: self.place.filled, ..Place::default() };
        }
        self.place.sent = None;
        restored
            .or_else(|error| if error == DriverError::PersonActive { Ok(()) } else { Err(error) })
    }

    fn put_back(&mut self) -> Result<()> {
        if let Some((pane, job)) = self.place.sent.as_ref().or(self.place.visited.as_ref())
            && matches!(self.place.threads[*pane as usize], Some(None))
        {
            self.left_showing = Some(job.clone());
        }
        if let Some(pane) = self.place.filled {
            if let Some(view) = self.look(pane)?.filter(|view| view.drafts().next().is_some()) {
                // On a later try, the focus is wherever they have put it since.
                if self.place.focus.is_none() {
                    let frame = self.frame()?;
                    self.place.note_focus(&frame);
                }
                self.take_back_message(&view)?;
            } else {
                self.account_for_message();
            }
            self.place.filled = None;
        }
        if let Some(editor) = self.place.menu_over
            && self.reader.node(editor)?.is_some()
        {
            self.focus(editor)?;
        }

        let sent_in = self.place.sent.as_ref().map(|(pane, _)| *pane);
        let [in_panel, in_main] = self.place.threads.clone().map(Option::flatten);
        if sent_in == Some(Pane::Panel) && in_panel.is_some()
            || sent_in == Some(Pane::Main) && (in_main.is_some() || self.place.mode.is_some())
        {
            self.await_title()?;
        }
        if let Some(mode) = self.place.mode.clone() {
            self.return_to_mode(&mode)?;
        }
        for (pane, thread) in [(Pane::Panel, in_panel), (Pane::Main, in_main)] {
            if let Some(thread) = thread {
                self.return_to(pane, &thread)?;
            }
        }
        // Quick Chat stays open on a job that was just sent, where it can be watched for free.
        if self.place.opened_panel && sent_in != Some(Pane::Panel) {
            self.close_panel()?;
        }

        if let Some(name) = self.place.focus.clone() {
            let frame = self.frame()?;
            let editor = frame.with_role(Role::TextArea).find(|editor| editor.name == name);
            if let Some(editor) = editor.filter(|editor| !editor.focused) {
                self.focus(editor.id)?;
            }
        }
        Ok(())
    }

    /// Notes that this attempt's message is gone, if the person cannot have been the cause.
    fn account_for_message(&mut self) {
        if let Some(job) = self.undisturbed.take() {
            remember(&mut self.accounted_for, job);
        }
    }

    /// Empties a composer that holds a message just as we filled it, whether or not that was sent:
    /// left there, it is one Enter away from going twice. Like any input this waits for the person,
    /// since it takes the focus and their next keys would follow.
    pub(super) fn take_back_message(&mut self, view: &View) -> Result<()> {
        let is_ours = |text: &str| !text.is_empty() && self.filled.is_ours(text);
        let Some(composer) = view.composer().filter(|it| is_ours(it.text)) else { return Ok(()) };
        let (pane, editor, job) = (view.pane, composer.editor.id, JobId::first_in(composer.text));
        let is_empty = |view: &View| view.drafts().next().is_none();
        let emptied = self.insist(
            |this| {
                // They may have edited it while the app was coming forward.
                let now = this.reader.node(editor)?;
                match now.is_some_and(|now| this.filled.is_ours(&now.value)) {
                    true => this.set_text(editor, ""),
                    false => Ok(()),
                }
            },
            |this| Ok(this.look(pane)?.filter(is_empty)),
        )?;
        if let Some((view, job)) = emptied.zip(job)
            && !view.shows_sent(&job)
            && self.check_person().is_ok()
        {
            self.filled.settle(&job);
        }
        Ok(())
    }

    /// Gives a new chat a moment to get its title before it is left, which spares a search later.
    fn await_title(&mut self) -> Result<()> {
        let Some((pane, job)) = self.place.sent.clone() else { return Ok(()) };
        let title = self.wait(self.waits().title, |this| {
            Ok(this.look(pane)?.filter(|view| view.ends_with(&job)).and_then(|view| view.title()))
        })?;
        if let Some(title) = title {
            remember(&mut self.late_titles, (job, title));
        }
        Ok(())
    }

    fn return_to(&mut self, pane: Pane, thread: &Thread) -> Result<()> {
        let Some(view) = self.look(pane)?.filter(|view| !thread.is_in(view)) else { return Ok(()) };
        self.borrow(&view)?;
        let titled = |title: &str| same(title, &thread.title);
        let judge = |view: &View| if thread.is_in(view) { Verdict::Found } else { Verdict::Other };
        self.search(view, &Search { titled: &titled, recent: 0, judge: &judge }, true).map(drop)
    }

    fn close_panel(&mut self) -> Result<()> {
        let panel = self.look(Pane::Panel)?;
        let panel = panel.filter(|it| !it.has_persons_draft(|text| self.filled.is_ours(text)));
        if let Some(close) = panel.as_ref().and_then(|panel| panel.button(Label::CloseChat)) {
            self.press(close.id)?;
            self.until(self.waits().step, |this| {
                Ok(this.look(Pane::Panel)?.is_none().then_some(()))
            })?;
        }
        Ok(())
    }
}
