//! A task that needs no connector, whatever its size and its files.

use probridge_e2e::{Case, Rig, cases};
use serde_json::json;

use crate::daemon::ProBridge;

pub const CASES: &[Case] = cases![a_large_brief_and_a_picture_are_uploaded];

fn a_large_brief_and_a_picture_are_uploaded(rig: &mut Rig) {
    let probridge = ProBridge::beside(rig, json!({}));
    probridge.configure("connector = 'none'\nread_reply = true");
    let shop = probridge.scratch.project("shop");
    std::fs::write(shop.join("big.rs"), "let x = 1;\n".repeat(20_000)).unwrap();
    std::fs::write(shop.join("shot.png"), b"\x89PNG\0 a picture").unwrap();
    let job = probridge.ask(&["--file", "big.rs", "--file", "shot.png", "What is wrong?"]);
    assert_eq!(probridge.until(&job, "/state", "completed")["report"], "Done.");

    let message = rig.messages().remove(0);
    let [brief, picture] = &message.files[..] else { panic!("{message:?}") };
    assert!(message.text.contains(&brief.name) && brief.size > 220_000, "{message:?}");
    assert_eq!((&*picture.name, picture.size), ("1-shot.png", 15));
}
