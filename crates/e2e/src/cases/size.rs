//! That a long history costs nothing.

use std::time::{Duration, Instant};

use probridge_core::driver::SendOutcome;
use serde_json::{Value, json};

use super::OWN_CHAT;
use crate::{Case, Rig, cases, eventually, new_job};

pub const CASES: &[Case] = cases![no_more_is_read_with_ten_times_the_history];

/// About 5,000 nodes: 35 for each exchange of the open chat, and 2 for each chat in the sidebar.
const EXCHANGES: usize = 120;
const CHATS: usize = 400;

/// That many times the history, of which that many times 5,000 nodes are in the tree.
fn history(stored: usize, drawn: usize) -> Value {
    json!({
        "ownExchanges": EXCHANGES * stored,
        "oldChats": CHATS * stored,
        "drawnExchanges": EXCHANGES * drawn,
        "drawnRows": CHATS * drawn,
    })
}

/// Counts the nodes of one look at a window that keeps all of its history in the tree. With
/// `PROBRIDGE_E2E_TIMED_SENDS` set, also prints the median of that many sends, which is not judged.
fn no_more_is_read_with_ten_times_the_history(rig: &mut Rig) {
    let [small, large] = [1, 10].map(|times| {
        rig.begin(history(times, times));
        let first = new_job("Count this.");
        rig.deliver(&first);
        rig.page("open", json!({ "id": OWN_CHAT }));
        eventually("the long chat", || (rig.state().turns > 1).then_some(()));
        rig.page("set", json!({}));
        rig.observe(&first.job, false);
        rig.stage.get().nodes_read = 0;
        rig.observe(&first.job, false);
        rig.stage.get().nodes_read
    });
    assert!(small < 200 && large <= small, "{small} nodes, then {large}");
    if let Ok(sends) = std::env::var("PROBRIDGE_E2E_TIMED_SENDS") {
        print_timings(rig, sends.parse().unwrap());
    }
}

fn print_timings(rig: &mut Rig, sends: usize) {
    for (name, switches) in [
        ("3 chats", json!({})),
        ("400 chats in the page", history(1, 1)),
        ("4,000 chats, 400 in the page", history(10, 1)),
        ("4,000 chats in the page", history(10, 10)),
    ] {
        rig.begin(switches);
        let mut taken: Vec<_> = (0..sends).map(|_| time_send(rig)).collect();
        taken.sort();
        println!("\n{name}: median {:.2?}, worst {:.2?}", taken[sends / 2], taken[sends - 1]);
    }
}

/// From before the new chat to the verified send, with Chat, the model and the effort all to be
/// chosen. In a browser that includes opening the tab and loading the page.
fn time_send(rig: &mut Rig) -> Duration {
    let outgoing = new_job(&"A task of an ordinary length. ".repeat(40));
    let start = Instant::now();
    rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
    let outcome = rig.block_on(rig.driver.send(&outgoing));
    let taken = start.elapsed();
    rig.block_on(rig.driver.release());
    assert!(matches!(outcome, SendOutcome::Landed { .. }) && rig.received(&outgoing).is_some());
    taken
}
