//! A stand-in for ChatGPT and its window. It acts only on the text that it is sent.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use probridge_core::driver::{
    ChatRef, DriverError, Observation, Outgoing, Reply, SendOutcome, Stopped, UiDriver, Verified,
    Watch,
};
use probridge_core::{JobId, model};
use tokio::sync::Notify;

use crate::contract::{App, Received};
use crate::{Instructions, Route, eventually};

/// Newest first.
const MODELS: [&str; 3] = ["6.2", "6", "GPT-5.6 Sol"];

/// Something that goes wrong, once, at the next call that it fits.
#[derive(Clone, Debug)]
pub enum Fault {
    /// `prepare` fails.
    Prepare(DriverError),
    /// `prepare` succeeds, having read back this other model.
    WrongModel(String),
    /// `prepare` waits until this is notified.
    PrepareWaits(Arc<Notify>),
    /// `prepare` panics.
    PreparePanics,
    /// The press does nothing, and `send` knows it.
    NotLanded(DriverError),
    /// `send` cannot tell what happened.
    Unknown {
        /// What really happened.
        landed: bool,
    },
    /// The message lands, and `send` waits until this is notified.
    SendWaits(Arc<Notify>),
    /// The message lands, and `send` panics.
    SendPanics,
    /// `find_sent` misses a message that is there.
    NotFound,
}

#[derive(Default)]
struct World {
    received: Vec<Received>,
    /// One for each message.
    replies: Vec<Reply>,
    chats: usize,
    /// The chat and the choices that `prepare` left.
    prepared: Option<Received>,
    faults: VecDeque<Fault>,
    hidden: bool,
    calls: usize,
}

type Responder = dyn Fn(&Instructions) -> Reply + Send + Sync;

/// A [`UiDriver`] with ChatGPT behind it. Clones share one app, which outlives any bridge.
#[derive(Clone)]
pub struct StandIn {
    world: Arc<Mutex<World>>,
    respond: Arc<Responder>,
}

impl StandIn {
    /// One that answers each message at once, by the route that the message names.
    pub fn prompt() -> Self {
        Self::responding(|instructions| {
            let task = instructions.task.as_deref().unwrap_or_default();
            let answer = format!(
                "Done: {}",
                task.lines().find(|line| !line.starts_with("===")).unwrap_or_default()
            );
            if instructions.route != Route::Reply {
                instructions.write_report("completed", &answer);
            }
            Reply::Ended { text: Some(answer) }
        })
    }

    /// One that works on each message until the test ends its reply.
    pub fn slow() -> Self {
        Self::responding(|_| Reply::Responding)
    }

    /// One that does this with each message, and then shows the reply that it returns.
    pub fn responding(respond: impl Fn(&Instructions) -> Reply + Send + Sync + 'static) -> Self {
        Self { world: Arc::default(), respond: Arc::new(respond) }
    }

    /// Queues faults.
    pub fn script(&self, faults: impl IntoIterator<Item = Fault>) {
        self.world().faults.extend(faults);
    }

    /// How many scripted faults have yet to happen.
    pub fn faults_left(&self) -> usize {
        self.world().faults.len()
    }

    /// Makes every chat one that only a revisit shows.
    pub fn hide_chats(&self) {
        self.world().hidden = true;
    }

    /// Every message that has arrived.
    pub fn messages(&self) -> Vec<Received> {
        self.world().received.clone()
    }

    /// The jobs of those messages, in order.
    pub fn jobs(&self) -> Vec<JobId> {
        self.messages().iter().filter_map(|message| JobId::first_in(&message.text)).collect()
    }

    /// How many calls the driver has had.
    pub fn calls(&self) -> usize {
        self.world().calls
    }

    /// Waits for a job's message.
    pub async fn message_of(&self, job: &JobId) -> Instructions {
        let index = eventually("the message", async || self.world().index_of(job)).await;
        let text = self.world().received[index].text.clone();
        Instructions::read(&text)
    }

    /// Waits for a job's message, and then shows this reply to it.
    pub async fn show(&self, job: &JobId, reply: Reply) {
        let index = eventually("the message", async || self.world().index_of(job)).await;
        self.world().replies[index] = reply;
    }

    /// Waits for a job's message, reports, and ends the reply.
    pub async fn finish(&self, job: &JobId, status: &str, report: &str) {
        self.message_of(job).await.write_report(status, report);
        self.show(job, Reply::Ended { text: None }).await;
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn call(&self, fits: fn(&Fault) -> bool) -> Option<Fault> {
        let mut world = self.world();
        world.calls += 1;
        world.faults.pop_front_if(|fault| fits(fault))
    }

    fn land(&self) {
        let message = self.world().prepared.take().expect("send follows prepare");
        let reply = (self.respond)(&Instructions::read(&message.text));
        let mut world = self.world();
        world.received.push(message);
        world.replies.push(reply);
    }
}

impl World {
    fn index_of(&self, job: &JobId) -> Option<usize> {
        self.received
            .iter()
            .position(|message| JobId::first_in(&message.text).as_ref() == Some(job))
    }

    /// The job's message, if it is the last in its chat.
    fn last_turn(&self, job: &JobId) -> Option<usize> {
        let index = self.index_of(job)?;
        let chat = &self.received[index].chat;
        self.received[index + 1..].iter().all(|later| later.chat != *chat).then_some(index)
    }
}

#[async_trait]
impl UiDriver for StandIn {
    fn name(&self) -> &str {
        "stand-in"
    }

    async fn prepare(&self, outgoing: &Outgoing) -> Result<Verified, DriverError> {
        use Fault::{Prepare, PreparePanics, PrepareWaits, WrongModel};
        let wanted = &outgoing.target.model;
        let row =
            MODELS.iter().find(|row| model::is_latest(wanted) || model::same_name(wanted, row));
        let mut model = row.map(ToString::to_string).ok_or_else(|| {
            let offered = MODELS.map(Into::into).into();
            DriverError::ModelUnavailable { wanted: wanted.clone(), offered }
        })?;
        match self.call(|fault| {
            matches!(fault, Prepare(_) | WrongModel(_) | PrepareWaits(_) | PreparePanics)
        }) {
            Some(Prepare(error)) => return Err(error),
            Some(WrongModel(other)) => model = other,
            Some(PrepareWaits(gate)) => gate.notified().await,
            Some(PreparePanics) => panic!("a scripted panic"),
            _ => {}
        }
        let mut world = self.world();
        let chat = match &outgoing.parent {
            Some(parent) => world.received
                [world.last_turn(&parent.job).ok_or(DriverError::ChatNotFound)?]
            .chat
            .clone(),
            None => {
                world.chats += 1;
                format!("Chat {}", world.chats)
            }
        };
        let effort = outgoing.target.effort.clone();
        world.prepared = Some(Received {
            chat,
            text: outgoing.text.clone(),
            model: model.clone(),
            effort: effort.clone(),
        });
        Ok(Verified { model, effort })
    }

    async fn send(&self, _outgoing: &Outgoing) -> SendOutcome {
        use Fault::{NotLanded, SendPanics, SendWaits, Unknown};
        let fault = self.call(|fault| {
            matches!(fault, NotLanded(_) | Unknown { .. } | SendWaits(_) | SendPanics)
        });
        if !matches!(fault, Some(NotLanded(_) | Unknown { landed: false })) {
            self.land();
        }
        match fault {
            Some(NotLanded(error)) => return SendOutcome::NotLanded(error),
            Some(Unknown { .. }) => {
                let (action, detail) = ("answer the press".into(), "a scripted fault".into());
                return SendOutcome::Unknown(DriverError::AppUnresponsive { action, detail });
            }
            Some(SendWaits(gate)) => gate.notified().await,
            Some(SendPanics) => panic!("a scripted panic"),
            _ => {}
        }
        SendOutcome::Landed { title: None }
    }

    async fn find_sent(&self, chat: &ChatRef) -> Result<Option<ChatRef>, DriverError> {
        let misses = self.call(|fault| matches!(fault, Fault::NotFound)).is_some();
        Ok(self.world().index_of(&chat.job).filter(|_| !misses).map(|_| chat.clone()))
    }

    async fn observe(&self, watch: &Watch) -> Result<Observation, DriverError> {
        self.call(|_| false);
        let world = self.world();
        let Some(index) =
            world.last_turn(&watch.chat.job).filter(|_| watch.revisit || !world.hidden)
        else {
            return Ok(Observation::default());
        };
        let reply = match world.replies[index].clone() {
            Reply::Ended { text } => Reply::Ended { text: text.filter(|_| watch.read_reply) },
            reply => reply,
        };
        Ok(Observation { title: Some(world.received[index].chat.clone()), reply })
    }

    async fn stop(&self, chat: &ChatRef) -> Result<Stopped, DriverError> {
        self.call(|_| false);
        let mut world = self.world();
        let Some(index) = world.last_turn(&chat.job).filter(|_| !world.hidden) else {
            return Ok(Stopped::Unreachable);
        };
        world.replies[index] = Reply::Ended { text: None };
        Ok(Stopped::Yes)
    }

    async fn release(&self) {
        self.world().prepared = None;
    }
}

#[async_trait]
impl App for StandIn {
    async fn received(&self) -> Vec<Received> {
        self.messages()
    }

    async fn end_replies(&self) {
        self.world().replies.fill(Reply::Ended { text: None });
    }
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn keeps_the_contract() {
        let stand_in = super::StandIn::slow();
        crate::contract::window(&stand_in, &stand_in).await;
    }
}
