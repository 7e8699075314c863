//! Putting a message and its files in the composer, and taking it out again.

use std::path::PathBuf;

use probridge_core::JobId;
use probridge_core::driver::DriverError;
use probridge_core::text::excerpt;

use super::Session;
use crate::profile::{Label, same};
use crate::screen::{View, same_text};
use crate::{Result, Tree};

impl<T: Tree> Session<T> {
    /// `chip` is the connector that is to be added afterwards.
    pub(super) fn fill(&mut self, job: &JobId, text: &str, chip: Option<&str>) -> Result<()> {
        let view = self.view()?;
        self.borrow(&view)?;
        let editor = self.require(view.composer().map(|it| it.editor), Label::MainComposer)?;
        self.check_person()?;
        self.filled.note(job, text, chip)?;
        self.tabs.begin_draft(job, view.address());
        self.accounted_for.retain(|it| it != job);
        self.undisturbed = Some(job.clone());
        self.changes.filled = true;
        let holds_it = |view: &View| view.composer().is_some_and(|it| it.holds(text, None));
        let mut tried = false;
        let filled = self.retry_in_foreground(
            |this| {
                // A second try comes after a wait, in which they may have typed.
                if std::mem::replace(&mut tried, true) {
                    let view = this.view()?;
                    this.check_unsent(&view, job)?;
                    this.borrow(&view)?;
                }
                this.set_text(editor, text)
            },
            |this| Ok(this.look()?.filter(holds_it)),
        )?;
        if filled.is_some() {
            return Ok(());
        }
        let view = self.view()?;
        self.check_notices(&view)?;
        Err(self.not_filled(&view, text))
    }

    /// Attaches files to the message in the composer, and waits until each has finished uploading.
    pub(super) fn upload(&mut self, files: &[PathBuf]) -> Result<()> {
        let view = self.view()?;
        let editor = self.require(view.composer().map(|it| it.editor), Label::MainComposer)?;
        // This takes long enough for the person to come to the tab, which we would not see.
        self.undisturbed = None;
        let editor = self.reader.element(editor)?;
        self.reader.tree.upload(&editor, files)?;
        let uploaded = self.wait(self.waits().upload, |this| {
            let view = this.view()?;
            this.check_notices(&view)?;
            let is_ready = view.composer().is_some_and(|it| it.can_send());
            Ok((is_ready && has_exactly(&view, files)).then_some(()))
        })?;
        if uploaded.is_some() {
            return Ok(());
        }
        let view = self.view()?;
        Err(self.not_uploaded(&view, files))
    }

    pub(super) fn not_uploaded(&mut self, view: &View, files: &[PathBuf]) -> DriverError {
        self.keep_failure(DriverError::NotVerified {
            what: format!("list of uploads, by {}", view.profile.describe(Label::RemoveFile)),
            wanted: file_names(files).join(", "),
            read: view.uploaded_files().map_or("still uploading".into(), |it| it.join(", ")),
        })
    }

    /// The error for a composer that is not ready to send `text`.
    pub(super) fn not_filled(&mut self, view: &View, text: &str) -> DriverError {
        let read = view.composer().map_or("", |composer| composer.text);
        let (what, wanted, read) = if same_text(read, text) {
            let state = if view.button(Label::Send).is_some() { "disabled" } else { "missing" };
            let send = view.profile.describe(Label::Send);
            (format!("button {send}"), "enabled".into(), state.into())
        } else {
            let alike = text.chars().zip(read.chars()).take_while(|(a, b)| a == b).count();
            let from_there =
                |text: &str| excerpt(&text.chars().skip(alike).collect::<String>(), 30);
            let what = format!("composer's text from character {}", alike + 1);
            (what, from_there(text), from_there(read))
        };
        self.keep_failure(DriverError::NotVerified { what, wanted, read })
    }

    /// Empties a composer that holds a message just as we filled it, whether or not that was sent:
    /// left there, it is one Enter away from going twice. Like any input this waits for the person,
    /// since it takes the focus and their next keys would follow.
    pub(super) fn take_back_message(&mut self, view: &View) -> Result<()> {
        // A page that reloads can put it back in Work's editor.
        let ours = view.filled_editors().find(|editor| self.filled.is_ours(&editor.value));
        let Some((editor, job)) = ours.map(|it| (it.id, JobId::first_in(&it.value))) else {
            return Ok(());
        };
        let is_empty = |view: &View| view.drafts().next().is_none();
        let emptied = self.retry_in_foreground(
            |this| {
                // They may have edited it while the app was coming forward.
                let now = this.reader.node(editor)?;
                match now.is_some_and(|now| this.filled.is_ours(&now.value)) {
                    true => this.set_text(editor, ""),
                    false => Ok(()),
                }
            },
            |this| Ok(this.look()?.filter(is_empty)),
        )?;
        if let Some((view, job)) = emptied.zip(job)
            && !view.shows_sent(&job)
            && self.check_person().is_ok()
        {
            self.filled.settle(&job);
        }
        Ok(())
    }
}

/// Whether those files have finished uploading, and no other is attached.
pub(super) fn has_exactly(view: &View, files: &[PathBuf]) -> bool {
    view.uploaded_files().is_some_and(|shown| {
        let is_shown = |name: &String| shown.iter().any(|it| same(it, name));
        shown.len() == files.len() && file_names(files).iter().all(is_shown)
    })
}

fn file_names(files: &[PathBuf]) -> Vec<String> {
    files.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy().into())).collect()
}
