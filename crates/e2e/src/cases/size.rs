//! That a long history costs nothing.

use std::time::{Duration, Instant};

use probridge_core::Surface;
use probridge_core::driver::SendOutcome;
use serde_json::{Value, json};

use super::OWN_CHAT;
use crate::{Case, Rig, cases, new_job};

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
        rig.observe(&first.job, false);
        rig.stage.get().nodes_read = 0;
        rig.observe(&first.job, false);
        let nodes = rig.stage.get().nodes_read;
        rig.deliver(&first);
        nodes
    });
    assert!(small < 200 && large <= small, "{small} nodes, then {large}");
    if let Ok(sends) = std::env::var("PROBRIDGE_E2E_TIMED_SENDS") {
        print_timings(rig, sends.parse().unwrap());
    }
}

fn print_timings(rig: &mut Rig, sends: usize) {
    let starts = [
        ("Quick Chat, over the long chat", Surface::QuickChat, Some(OWN_CHAT)),
        ("main window, from the long chat", Surface::Main, Some(OWN_CHAT)),
        ("main window, from an empty chat", Surface::Main, None),
    ];
    for (stored, drawn) in [(1, 1), (10, 1), (10, 10)] {
        rig.begin(history(stored, drawn));
        println!("\n{stored} times the history, {} nodes", 5000 * drawn);
        for (name, surface, open) in starts {
            let [send, page] = [time_send, time_page_alone].map(|time| {
                let once = |_| {
                    if rig.state().main_chat != open {
                        rig.page("open", json!({ "surface": "main", "id": open }));
                    }
                    rig.page("closePanel", json!({}));
                    time(rig, surface)
                };
                let mut taken: Vec<_> = (0..sends).map(once).collect();
                taken.sort();
                taken[sends / 2]
            });
            println!("  {name}: {send:.2?}; the page alone {page:.2?}");
        }
    }
}

/// From before the new chat to the verified send, with the model and the effort both to be changed.
fn time_send(rig: &mut Rig, surface: Surface) -> Duration {
    let mut outgoing = new_job(&"A task of an ordinary length. ".repeat(40));
    outgoing.target.surface = surface;
    let start = Instant::now();
    rig.block_on(rig.driver.prepare(&outgoing)).unwrap();
    let outcome = rig.block_on(rig.driver.send(&outgoing));
    let taken = start.elapsed();
    rig.block_on(rig.driver.release());
    assert!(matches!(outcome, SendOutcome::Landed { .. }) && rig.received(&outgoing).is_some());
    taken
}

/// What Chromium takes to show a new chat and its first message in the tree, with no driver.
fn time_page_alone(rig: &mut Rig, surface: Surface) -> Duration {
    let surface = if surface == Surface::Main { "main" } else { "panel" };
    let start = Instant::now();
    rig.page("open", json!({ "surface": surface }));
    rig.page("type", json!({ "surface": surface, "text": "A task" }));
    rig.page("pressSend", json!({ "surface": surface }));
    start.elapsed()
}
