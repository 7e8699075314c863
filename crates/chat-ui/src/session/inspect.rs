//! Recording the window for a bug report, on request and whenever it is not as expected.

use probridge_core::driver::DriverError;

use super::Session;
use crate::report::{Capture, Report};
use crate::snapshot::Reach;
use crate::{Result, Tree};

/// Enough of each long list to show its shape.
const RECORDED: Reach<'static> = Reach { head: 8, tail: 40, ..Reach::ALL };

impl<T: Tree> Session<T> {
    pub fn inspect(&mut self, driver: &str) -> Result<Report> {
        let earlier = self.last_failure.take();
        // A page that cannot be made sense of is just what a report is for.
        self.await_pause();
        let ready = self.ensure_app_ready().and_then(|()| match self.in_browser() {
            true => self.open_tab(None).map(drop),
            false => Ok(()),
        });
        match ready {
            Ok(())
            | Err(
                DriverError::UnknownLayout { .. }
                | DriverError::SignedOut
                | DriverError::PersonActive,
            ) => {}
            Err(error) => {
                self.last_failure = earlier;
                self.release()?;
                return Err(error);
            }
        }
        let found = self.capture("as found");
        let mut picker = Vec::new();
        if let Err(error) = self.capture_picker(&mut picker) {
            let when = format!("trying to open the model picker: {}", <&str>::from(&error));
            picker.extend(self.capture(&when));
        }
        self.last_failure = earlier;
        if let Err(error) = self.release() {
            log::warn!("The ChatGPT window was not put back as it was: {error}");
        }
        let captures =
            [found?].into_iter().chain(picker).chain(self.last_failure.clone()).collect();
        Ok(Report::new(driver, &self.profile_file.overrides, captures))
    }

    fn capture_picker(&mut self, captures: &mut Vec<Capture>) -> Result<()> {
        let view = self.enter_chat_mode()?;
        if view.composer().is_none() {
            self.new_chat(view)?;
        }
        self.open_picker()?;
        captures.push(self.capture("with the model picker open")?);
        self.show_rows()?;
        captures.push(self.capture("with the models listed")?);
        self.close_picker()
    }

    fn capture(&mut self, when: &str) -> Result<Capture> {
        Ok(Capture::of(when, &self.pages(RECORDED)?, &self.picker_menus, &self.profile()))
    }

    /// Keeps the window as it is now for the next report, and passes the error on.
    pub(super) fn keep_failure(&mut self, error: DriverError) -> DriverError {
        match self.capture(&format!("at the last failure: {}", <&str>::from(&error))) {
            Ok(capture) => {
                self.last_failure = Some(capture);
                error
            }
            // The screen or the app went away, and that is the real cause.
            Err(cause) => cause,
        }
    }

    /// The error for something that is not where it should be, naming the controls that are there.
    pub(super) fn unknown_layout(&mut self, sought: &str) -> DriverError {
        match self.capture(&format!("at the last failure: looking for {sought}")) {
            Ok(capture) => {
                let seen = capture.summary();
                self.last_failure = Some(capture);
                DriverError::UnknownLayout { sought: sought.into(), seen }
            }
            Err(cause) => cause,
        }
    }
}
