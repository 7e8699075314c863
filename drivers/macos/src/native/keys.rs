//! Posting keys to one process. They never go through the system's event stream, where they would
//! reach whichever app is in front.

use core_graphics::event::{CGEvent, CGEventFlags, KeyCode};
use core_graphics::event_source::{CGEventSource, CGEventSourceStateID};
use probridge_chat_ui::{Key, Result, unresponsive};

pub(super) fn post(key: Key, pid: i32) -> Result<()> {
    let code = match key {
        Key::Left => KeyCode::LEFT_ARROW,
        Key::Right => KeyCode::RIGHT_ARROW,
    };
    for is_down in [true, false] {
        // A private source keeps out any modifier that the person is holding.
        let event = CGEventSource::new(CGEventSourceStateID::Private)
            .and_then(|source| CGEvent::new_keyboard_event(source, code, is_down))
            .map_err(|()| unresponsive("get a key", "macOS made no event"))?;
        event.set_flags(CGEventFlags::empty());
        event.post_to_pid(pid);
    }
    Ok(())
}
