//! Scheduling, as pure functions of the queue's state, the settings and the time. They do no I/O and
//! read no clock. The scheduler calls them after every change, and carries out what they return.

mod plan;
mod state;
mod step;
#[cfg(test)]
mod tests;

pub(crate) use plan::{Plan, plan};
pub(crate) use state::{Entry, Queue};
pub(crate) use step::{NextStep, next_step};
