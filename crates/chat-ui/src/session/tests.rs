//! The steps of a send, on an app in memory. The Chromium suite runs them on a real tree.

use std::cell::RefMut;

use probridge_core::driver::{DriverError, Outgoing, SendOutcome};
use probridge_core::{JobId, Target};
use tempfile::TempDir;

use super::Session;
use super::fake_app::{FakeApp, State};
use crate::PROFILE_FILE;

struct Test {
    session: Session<FakeApp>,
    app: FakeApp,
    outgoing: Outgoing,
    state_dir: TempDir,
}

impl Test {
    fn new(model: &str, effort: &str) -> Self {
        let (app, state_dir, job) =
            (FakeApp::default(), tempfile::tempdir().unwrap(), JobId::random());
        let waits = "wait_ms = { nudge = 0, step = 300, sent = 0, settle = 0 }";
        std::fs::write(state_dir.path().join(PROFILE_FILE), waits).unwrap();
        let text = format!("{}{job}\n\nThink.", Outgoing::OPENING);
        let target = Target { model: model.into(), effort: effort.into(), ..Target::default() };
        let outgoing = Outgoing { job, text, target, parent: None, uploads: Vec::new() };
        Self { session: Session::new(app.clone(), state_dir.path()), app, outgoing, state_dir }
    }

    fn app(&self) -> RefMut<'_, State> {
        self.app.0.borrow_mut()
    }

    /// Gives what was verified, as "model effort".
    fn prepare(&mut self) -> Result<String, DriverError> {
        self.session.prepare(&self.outgoing).map(|read| format!("{} {}", read.model, read.effort))
    }

    fn send(&mut self) -> SendOutcome {
        let outcome = self.session.send(&self.outgoing);
        self.session.release().unwrap();
        outcome
    }
}

#[test]
fn a_message_goes_to_chat_with_the_model_and_effort_that_were_read() {
    for (model, effort, read) in [("latest", "pro", "6.2 Pro"), ("GPT-6", "High", "6 High")] {
        let mut test = Test::new(model, effort);
        assert_eq!(test.prepare().unwrap(), read);
        assert_eq!(test.send(), SendOutcome::Landed { title: None });
        assert_eq!(test.app().sent, [format!("Chat {read}: {}", test.outgoing.text)]);
    }
}

#[test]
fn a_picker_that_resets_late_is_set_again() {
    let mut test = Test::new("latest", "Pro");
    test.app().resets_on_fill = true;
    test.prepare().unwrap();
    test.send();
    assert!(test.app().sent[0].starts_with("Chat 6.2 Pro: "));
}

#[test]
fn a_limit_on_the_newest_model_is_not_got_around_with_an_older_one() {
    let mut test = Test::new("latest", "Pro");
    test.app().is_limited = true;
    let notice = "Pro: Try again tomorrow".into();
    assert_eq!(test.prepare(), Err(DriverError::UsageLimit { notice }));
    assert_eq!(test.app().draft, "");
}

#[test]
fn a_message_with_its_chip_is_replaced_after_a_crash_and_goes_with_it() {
    let mut test = Test::new("latest", "Pro");
    test.outgoing.target.connector_name = Some("Files".into());
    test.prepare().unwrap();
    test.session = Session::new(test.app.clone(), test.state_dir.path());
    test.prepare().unwrap();
    test.send();
    assert_eq!(test.app().sent, [format!("Chat 6.2 Pro: {} Files", test.outgoing.text)]);
}

#[test]
fn a_press_that_does_nothing_is_in_doubt_and_is_not_repeated() {
    let mut test = Test::new("latest", "Pro");
    test.app().ignores_send = true;
    test.prepare().unwrap();
    assert!(matches!(test.send(), SendOutcome::Unknown(_)));
    assert!(matches!(test.send(), SendOutcome::NotLanded(_)));
    let app = test.app();
    assert_eq!((app.send_presses, &*app.draft), (1, ""));
}

#[test]
fn a_message_that_the_person_edits_is_neither_sent_nor_removed() {
    let mut test = Test::new("latest", "Pro");
    test.prepare().unwrap();
    test.app().draft += " Mine.";
    assert!(matches!(test.send(), SendOutcome::NotLanded(DriverError::NotVerified { .. })));
    assert_eq!(test.prepare(), Err(DriverError::DraftPresent));
    let app = test.app();
    assert!(app.send_presses == 0 && app.draft.ends_with(" Mine."));
}

#[test]
fn a_message_that_the_editor_alters_is_refused_and_holds_up_no_other() {
    let mut test = Test::new("latest", "Pro");
    test.app().alters_text = true;
    for _ in 0..2 {
        assert!(matches!(test.prepare(), Err(DriverError::NotVerified { .. })));
        test.session.release().unwrap();
        assert_eq!(test.app().draft, "");
    }
}

#[test]
fn a_missing_draft_that_cannot_be_looked_for_is_in_doubt() {
    let mut test = Test::new("latest", "Pro");
    test.prepare().unwrap();
    test.app().draft.clear();
    test.session = Session::new(test.app.clone(), test.state_dir.path());
    // This app has no sidebar to search.
    assert_eq!(test.prepare(), Err(DriverError::MaybeSent));
}
