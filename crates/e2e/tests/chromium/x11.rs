//! The AT-SPI driver among real X11 events, where the rest of the suite only simulates them.

use probridge_core::driver::{DriverError, Reply};
use probridge_e2e::{Case, Rig, cases, new_job};
use serde_json::json;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    ConnectionExt as _, CreateWindowAux, EventMask, InputFocus, KEY_PRESS_EVENT, KEY_RELEASE_EVENT,
    MapState, ScreenSaver, Window, WindowClass,
};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::rust_connection::RustConnection;
use x11rb::{COPY_DEPTH_FROM_PARENT, COPY_FROM_PARENT, CURRENT_TIME};

pub const CASES: &[Case] = cases![
    another_app_gets_no_key_and_keeps_its_focus_and_clipboard,
    a_real_key_makes_the_driver_wait,
    a_blanked_screen_counts_as_locked,
    a_hidden_window_is_shown_to_send_but_not_to_watch,
];

const SHIFT: u8 = 50;

/// The suite's own virtual display.
fn display() -> (RustConnection, Window) {
    let (x, screen) = x11rb::connect(None).unwrap();
    let root = x.setup().roots[screen].root;
    (x, root)
}

fn another_app_gets_no_key_and_keeps_its_focus_and_clipboard(rig: &mut Rig) {
    rig.begin(json!({}));
    let (x, root) = display();
    let other = x.generate_id().unwrap();
    let listening = CreateWindowAux::new().event_mask(EventMask::KEY_PRESS);
    let (depth, class) = (COPY_DEPTH_FROM_PARENT, WindowClass::INPUT_OUTPUT);
    x.create_window(depth, other, root, 1220, 0, 50, 50, 0, class, COPY_FROM_PARENT, &listening)
        .unwrap();
    x.map_window(other).unwrap();
    x.set_input_focus(InputFocus::PARENT, other, CURRENT_TIME).unwrap().check().unwrap();
    let mut clipboard = arboard::Clipboard::new().unwrap();
    clipboard.set_text("what they copied").unwrap();

    rig.deliver(&new_job("Quietly."));
    assert_eq!(x.get_input_focus().unwrap().reply().unwrap().focus, other);
    let mut events = std::iter::from_fn(|| x.poll_for_event().unwrap());
    assert!(!events.any(|event| matches!(event, Event::KeyPress(_))));
    assert_eq!(clipboard.get_text().unwrap(), "what they copied");
}

fn a_real_key_makes_the_driver_wait(rig: &mut Rig) {
    rig.begin(json!({}));
    rig.deliver(&new_job("Before."));
    let (x, root) = display();
    for kind in [KEY_PRESS_EVENT, KEY_RELEASE_EVENT] {
        x.xtest_fake_input(kind, SHIFT, CURRENT_TIME, root, 0, 0, 0).unwrap().check().unwrap();
    }
    let prepared = rig.block_on(rig.driver.prepare(&new_job("Later.")));
    assert_eq!(prepared, Err(DriverError::PersonActive));
    // This returns once the keyboard has been quiet for long enough.
    rig.page("set", json!({}));
    rig.deliver(&new_job("Now."));
}

fn a_blanked_screen_counts_as_locked(rig: &mut Rig) {
    rig.begin(json!({}));
    let (x, _) = display();
    x.force_screen_saver(ScreenSaver::ACTIVE).unwrap().check().unwrap();
    let prepared = rig.block_on(rig.driver.prepare(&new_job("Later.")));
    x.force_screen_saver(ScreenSaver::RESET).unwrap().check().unwrap();
    assert_eq!(prepared, Err(DriverError::ScreenLocked));
}

fn a_hidden_window_is_shown_to_send_but_not_to_watch(rig: &mut Rig) {
    rig.begin(json!({ "outcome": "hold" }));
    let first = new_job("One.");
    rig.deliver(&first);
    let (x, root) = display();
    let showing = || {
        let mut windows = x.query_tree(root).unwrap().reply().unwrap().children;
        windows.retain(|&window| {
            let attributes = x.get_window_attributes(window).unwrap().reply();
            attributes.is_ok_and(|it| {
                it.map_state == MapState::VIEWABLE && it.class == WindowClass::INPUT_OUTPUT
            })
        });
        windows
    };
    for window in showing() {
        x.unmap_window(window).unwrap().check().unwrap();
    }
    assert_eq!(rig.observe(&first.job, true).reply, Reply::Hidden);
    assert!(showing().is_empty());
    rig.deliver(&new_job("Two."));
    assert!(!showing().is_empty());
}
