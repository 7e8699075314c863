//! The bridge with a real store, real files and real file events, and a stand-in for ChatGPT.

mod by_hand;
mod choices;
mod followups;
mod git;
mod no_dead_ends;
mod queue;
mod recovery;
mod released;
mod reports;
mod rig;
mod sending;
mod shutdown;
mod tasks;
