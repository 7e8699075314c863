//! The one lasting connection. The browser asks its user about each new one.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use probridge_chat_ui::{Result, unresponsive};
use probridge_core::driver::DriverError;
use probridge_devtools::{DevTools, Failure, answer_of};
use serde_json::{Value, json};

use crate::command::Command;
use crate::profile;

/// How long an attempt waits for the user's answer before the job says that one is needed.
const CONSENT_WAIT: Duration = Duration::from_secs(3);
/// The dialog takes the user's focus, so after a refusal it comes back this late, and ever later.
const FIRST_BACKOFF: Duration = Duration::from_secs(15);
const MAX_BACKOFF: Duration = Duration::from_mins(30);
const CALL_TIMEOUT: Duration = Duration::from_secs(15);

/// A tab's session, or `None` for the browser itself.
pub(crate) type Session<'a> = Option<&'a str>;

enum State {
    Closed,
    /// The browser's dialog is showing.
    Asking(Receiver<std::io::Result<DevTools>>),
    Refused {
        until: Instant,
    },
    Open(DevTools),
}

pub(crate) struct Connection {
    state: State,
    /// The user data folder that `state` is about.
    folder: Option<PathBuf>,
    backoff: Duration,
}

impl Default for Connection {
    fn default() -> Self {
        Self { state: State::Closed, folder: None, backoff: FIRST_BACKOFF }
    }
}

impl Connection {
    /// Makes sure of a connection to the browser of that folder. Says whether it is a new one.
    pub fn open(&mut self, folder: Option<PathBuf>) -> Result<bool> {
        if self.folder != folder {
            *self = Self { folder, ..Self::default() };
        }
        if matches!(self.state, State::Open(_)) {
            match self.call(None, Command::Version, json!({})) {
                Ok(_) => return Ok(false),
                // One that is only slow keeps its connection, which a person had to allow.
                Err(error) if matches!(self.state, State::Open(_)) => return Err(error),
                Err(_) => {}
            }
        }
        match self.state {
            State::Refused { until } if Instant::now() < until => Err(DriverError::BrowserRefused),
            State::Asking(_) => self.await_consent(Duration::from_millis(100)),
            _ => {
                let (stream, path) = profile::reach(self.folder.as_deref())?;
                let (sender, answer) = mpsc::channel();
                let ends_a_tab = |event: &str| {
                    matches!(event, "Target.detachedFromTarget" | "Inspector.targetCrashed")
                };
                std::thread::spawn(move || {
                    sender.send(DevTools::over_socket(stream, &path, ends_a_tab))
                });
                self.state = State::Asking(answer);
                self.await_consent(CONSENT_WAIT)
            }
        }
    }

    fn await_consent(&mut self, limit: Duration) -> Result<bool> {
        let State::Asking(answer) = &self.state else { return Ok(false) };
        match answer.recv_timeout(limit) {
            Ok(Ok(tools)) => {
                (self.state, self.backoff) = (State::Open(tools), FIRST_BACKOFF);
                Ok(true)
            }
            Err(RecvTimeoutError::Timeout) => Err(DriverError::BrowserConsentNeeded),
            Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => {
                self.state = State::Closed;
                // A browser that quit with its dialog showing refused nothing.
                profile::reach(self.folder.as_deref())?;
                self.state = State::Refused { until: Instant::now() + self.backoff };
                self.backoff = MAX_BACKOFF.min(self.backoff * 2);
                Err(DriverError::BrowserRefused)
            }
        }
    }

    /// One command, which the browser has to accept.
    pub fn call(&mut self, session: Session, command: Command, params: Value) -> Result<Value> {
        let answer = self.try_call(session, command, params)?;
        answer.map_err(|refusal| unresponsive("take a command", refusal))
    }

    /// One command, which the browser may refuse, as for a node that is gone.
    pub fn try_call(
        &mut self,
        session: Session,
        command: Command,
        params: Value,
    ) -> Result<Answer> {
        Ok(self.call_all(session, vec![(command, params)])?.remove(0))
    }

    /// Sends all of the commands before waiting for any answer.
    pub fn call_all(
        &mut self,
        session: Session,
        calls: Vec<(Command, Value)>,
    ) -> Result<Vec<Answer>> {
        let State::Open(tools) = &mut self.state else { return Err(self.closed()) };
        match exchange(tools, session, calls) {
            Ok(answers) => Ok(answers),
            Err(Failure::Gone) => {
                self.state = State::Closed;
                Err(self.closed())
            }
            Err(failure) => Err(unresponsive("answer", failure)),
        }
    }

    fn closed(&self) -> DriverError {
        let profile = self.folder.as_ref().map(|folder| folder.display().to_string());
        DriverError::BrowserClosed {
            profile: profile.unwrap_or_else(|| "your usual profile".into()),
        }
    }
}

pub(crate) type Answer = std::result::Result<Value, Failure>;

fn exchange(
    tools: &mut DevTools,
    session: Session,
    calls: Vec<(Command, Value)>,
) -> std::result::Result<Vec<Answer>, Failure> {
    let mut sent = Vec::new();
    for (command, params) in calls {
        sent.push((tools.send(session, command.into(), params)?, command));
    }
    let mut answers: Vec<Option<Answer>> = sent.iter().map(|_| None).collect();
    let mut missing = sent.len();
    while missing > 0 {
        let message = tools.receive(Instant::now() + CALL_TIMEOUT)?;
        if let Some(id) = message["id"].as_u64() {
            // Any other answer is to a call that was given up on.
            if let Ok(at) = sent.binary_search_by_key(&id, |(id, _)| *id) {
                answers[at] = Some(answer_of(sent[at].1.into(), message));
                missing -= 1;
            }
        } else if session
            .is_some_and(|it| message["sessionId"] == it || message["params"]["sessionId"] == it)
        {
            return Err(Failure::Refused("its tab was closed or has crashed".into()));
        }
    }
    Ok(answers.into_iter().flatten().collect())
}
