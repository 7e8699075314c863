//! Looking at a sent job's chat, and stopping its reply.

use std::thread::sleep;
use std::time::Instant;

use probridge_core::JobId;
use probridge_core::driver::{ChatRef, DriverError, Observation, Reply, Stopped, Watch};

use super::{Session, remember};
use crate::node::Node;
use crate::profile::Label;
use crate::screen::{View, markdown, trouble};
use crate::snapshot::Reach;
use crate::{Result, Tree};

impl<T: Tree> Session<T> {
    pub fn observe(&mut self, watch: &Watch) -> Result<Observation> {
        let job = &watch.chat.job;
        let hidden = Observation { title: self.late_title(job), reply: Reply::Hidden };
        if !self.attach()? {
            return Ok(hidden);
        }
        let view = if watch.revisit { self.reach(&watch.chat) } else { self.showing(job) };
        match view {
            Ok(Some(view)) => {
                let reply = self.reply_in(&view, watch)?;
                Ok(Observation { title: view.title(), reply })
            }
            // Neither of these is in the way of a job that has been sent.
            Ok(None) | Err(DriverError::DraftPresent | DriverError::WindowHidden) => Ok(hidden),
            Err(error) => Err(error),
        }
    }

    pub fn stop(&mut self, chat: &ChatRef) -> Result<Stopped> {
        self.ensure_app_ready()?;
        if self.reach(chat)?.is_none() {
            return Ok(Stopped::Unreachable);
        }
        let is_its_chat = |view: &View| view.ends_with(&chat.job);
        // Stop is disabled for its first moment.
        let ready = self.until_view(|view| {
            is_its_chat(view) && view.button(Label::Stop).is_none_or(|stop| !stop.disabled)
        })?;
        let Some(view) = ready else { return Ok(Stopped::Unreachable) };
        let Some(stop) = view.button(Label::Stop) else {
            // An approval hides Stop and is not ours to answer, and an answer may still be coming.
            let has_ended = self.has_reply_ended(&view, &chat.job);
            return Ok(if has_ended { Stopped::Yes } else { Stopped::Unreachable });
        };
        self.press(stop.id)?;
        let over = self.until_view(|it| {
            is_its_chat(it) && it.composer().is_some() && it.button(Label::Stop).is_none()
        })?;
        if over.is_some() {
            remember(&mut self.unanswered, (chat.job.clone(), Instant::now()));
        }
        Ok(over.map_or(Stopped::Unreachable, |_| Stopped::Yes))
    }

    pub(super) fn late_title(&self, job: &JobId) -> Option<String> {
        self.late_titles.iter().find(|(of, _)| of == job).map(|(_, title)| title.clone())
    }

    /// The job's chat, if it is showing.
    fn showing(&mut self, job: &JobId) -> Result<Option<View>> {
        if self.in_browser() && !self.select_tab_of(job)? {
            return Ok(None);
        }
        let frame = self.frame()?;
        let view = self.view_in(&frame)?.filter(|view| view.ends_with(job));
        self.tabs.note_address(job, view.as_ref().and_then(View::address));
        Ok(view)
    }

    /// The job's chat, opened if it is not showing. Going through the person's recent chats for it
    /// is worth doing once, and not every few minutes.
    pub(super) fn reach(&mut self, chat: &ChatRef) -> Result<Option<View>> {
        self.may_uncover = true;
        match self.showing(&chat.job) {
            Ok(Some(view)) => return Ok(Some(view)),
            // A tab that has crashed or is signed out is replaced below.
            Err(error) if !self.in_browser() => return Err(error),
            _ => {}
        }
        let view = if self.in_browser() {
            let view = self.show_in_tab(&chat.job)?;
            // The chat's own draft is not in the way of a look, but any other is.
            if !view.ends_with(&chat.job) && !self.tabs.is_current_fresh() {
                self.borrow(&view)?;
            }
            view
        } else {
            self.check_person()?;
            self.enter_chat_mode()?
        };
        self.changes.visited = Some(chat.job.clone());
        let found = self.open_chat_of(view, chat, !self.lost.contains(&chat.job))?;
        if found.is_none() {
            remember(&mut self.lost, chat.job.clone());
        }
        Ok(found)
    }

    fn reply_in(&mut self, view: &View, watch: &Watch) -> Result<Reply> {
        let first = self.read_reply(view, &watch.chat.job)?;
        if matches!(first, Reply::Responding | Reply::AwaitingApproval) {
            return Ok(first);
        }
        // The footer can come before the last of the text, so an end has to be seen twice.
        sleep(self.waits().settle);
        let Some(view) = self.look()?.filter(|it| it.ends_with(&watch.chat.job)) else {
            return Ok(Reply::Hidden);
        };
        Ok(match self.read_reply(&view, &watch.chat.job)? {
            second if second != first => Reply::Responding,
            Reply::Ended { text } => Reply::Ended { text: text.filter(|_| watch.read_reply) },
            second => second,
        })
    }

    /// How the reply stands in one snapshot. "Response complete" lingers from earlier turns, so it
    /// is never consulted.
    fn read_reply(&mut self, view: &View, job: &JobId) -> Result<Reply> {
        let floating = trouble::over_window(&self.overlays()?, &view.profile);
        if trouble::awaits_approval(view) || floating == Some(DriverError::ApprovalNeeded) {
            return Ok(Reply::AwaitingApproval);
        }
        let mut notices = [trouble::beside_chat(view), floating].into_iter().flatten().peekable();
        if let Some(warning @ DriverError::SuspiciousActivity { .. }) = notices.peek() {
            return Err(warning.clone());
        }
        let has_ended = self.has_reply_ended(view, job);
        let Some(exchange) = view.last_exchange().filter(|_| view.button(Label::Stop).is_none())
        else {
            return Ok(Reply::Responding);
        };
        // A notice beside a finished reply is about the next message.
        let beside = notices.next().filter(|_| !exchange.has_footer);
        match trouble::in_reply(view).or(beside) {
            Some(DriverError::ApprovalNeeded) => return Ok(Reply::AwaitingApproval),
            Some(DriverError::SignedOut) => return Err(DriverError::SignedOut),
            Some(DriverError::UsageLimit { notice }) => return Ok(Reply::UsageLimit { notice }),
            Some(DriverError::SuspiciousActivity { notice }) => {
                return Ok(Reply::SuspiciousActivity { notice });
            }
            Some(DriverError::AppError { notice }) => return Ok(Reply::Failed { notice }),
            Some(other) => return Ok(Reply::Failed { notice: other.to_string() }),
            None if !has_ended => return Ok(Reply::Responding),
            // With no footer, what is there may not be all of the answer.
            None if !exchange.has_footer => return Ok(Reply::Ended { text: None }),
            None => {}
        }
        let ids: Vec<_> = exchange.answer.iter().map(|part| part.id).collect();
        let parts = self.reader.snapshot(&ids, Reach::ALL)?;
        let is_whole =
            parts.len() == ids.len() && parts.iter().flat_map(Node::all).all(|it| !it.gap);
        Ok(match is_whole {
            true => Reply::Ended { text: Some(markdown::of(&parts)) },
            false => Reply::Responding,
        })
    }
}
