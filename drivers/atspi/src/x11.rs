//! What AT-SPI lacks: window focus and visibility, idle time, and keys sent to a single window.

use std::error::Error;
use std::time::Duration;

use probridge_chat_ui::{Key, Presence, Result, unresponsive};
use probridge_core::driver::DriverError;
use x11rb::CURRENT_TIME;
use x11rb::connection::Connection;
use x11rb::cookie::Cookie;
use x11rb::protocol::screensaver::{self, ConnectionExt as _};
use x11rb::protocol::xfixes::ConnectionExt as _;
use x11rb::protocol::xproto::{
    AtomEnum, ClientMessageEvent, ConfigureWindowAux, ConnectionExt as _, EventMask,
    GetPropertyReply, InputFocus, KEY_PRESS_EVENT, KEY_RELEASE_EVENT, KeyButMask, KeyPressEvent,
    MapState, StackMode, Window,
};
use x11rb::rust_connection::RustConnection;

use crate::occlusion::is_covered;

type PropertyRequest<'a> = Cookie<'a, RustConnection, GetPropertyReply>;
type XResult<T> = std::result::Result<T, Box<dyn Error>>;

x11rb::atom_manager! {
    Atoms: AtomsCookie { _NET_ACTIVE_WINDOW, _NET_CLIENT_LIST, _NET_WM_PID, _NET_WM_WINDOW_TYPE, }
}

/// A key symbol and the modifiers held with it.
#[derive(Clone, Copy)]
pub(crate) struct Chord(u32, &'static [KeyButMask]);

impl Chord {
    pub const SELECT_ALL: Self = Self('a' as u32, &[KeyButMask::CONTROL]);
    pub const PASTE: Self = Self('v' as u32, &[KeyButMask::CONTROL]);
    pub const BACKSPACE: Self = Self(0xff08, &[]);
}

impl From<Key> for Chord {
    fn from(key: Key) -> Self {
        match key {
            Key::Left => Self(0xff51, &[]),
            Key::Right => Self(0xff53, &[]),
        }
    }
}

pub(crate) struct Display {
    x: RustConnection,
    root: Window,
    atoms: Atoms,
    pid: u32,
    /// The window that had the focus before the app was brought forward.
    previous_focus: Option<Window>,
}

impl Display {
    pub fn open(pid: u32) -> Result<Self> {
        let open = || -> XResult<Self> {
            let (x, screen) = x11rb::connect(None)?;
            let (root, atoms) = (x.setup().roots[screen].root, Atoms::new(&x)?.reply()?);
            x.xfixes_query_version(2, 0)?.reply()?;
            Ok(Self { x, root, atoms, pid, previous_focus: None })
        };
        open().map_err(|error| DriverError::AppMissing { detail: format!("X11: {error}") })
    }

    pub fn presence(&self) -> Result<Presence> {
        with_context("show on the display", || {
            let saver = self.x.screensaver_query_info(self.root)?.reply()?;
            let windows = self.windows()?;
            if windows.is_empty() {
                return Err("it has no window".into());
            }
            let viewable: Vec<_> = windows.iter().filter(|&&it| self.is_viewable(it)).collect();
            // A window that closes meanwhile gives an error, and counts as not covered.
            let covered =
                |&&window: &&Window| is_covered(&self.x, self.root, window).unwrap_or(false);
            Ok(Presence {
                locked: saver.state == u8::from(screensaver::State::ON),
                on_screen: !viewable.is_empty(),
                covered: !viewable.is_empty() && viewable.iter().all(covered),
                in_front: self.focused_among(&windows)?.is_some(),
                idle: Duration::from_millis(saver.ms_since_user_input.into()),
            })
        })
    }

    /// Sends the events to the app's own window. Unlike XTEST input, they cannot reach another
    /// window, and do not reset the idle time.
    pub fn post(&self, Chord(symbol, held): Chord) -> Result<()> {
        with_context("take a key", || {
            let window = self.focused_among(&self.windows()?)?.ok_or("it is not in front")?;
            let (first, last) = (self.x.setup().min_keycode, self.x.setup().max_keycode);
            let keyboard = self.x.get_keyboard_mapping(first, last - first + 1)?.reply()?;
            let mut keys =
                keyboard.keysyms.chunks(keyboard.keysyms_per_keycode.into()).zip(first..=last);
            let (_, code) = keys.find(|it| it.0.contains(&symbol)).ok_or("no such key")?;

            for (kind, mask) in [
                (KEY_PRESS_EVENT, EventMask::KEY_PRESS),
                (KEY_RELEASE_EVENT, EventMask::KEY_RELEASE),
            ] {
                let event = KeyPressEvent {
                    response_type: kind,
                    detail: code,
                    root: self.root,
                    event: window,
                    state: held.iter().fold(KeyButMask::default(), |all, one| all | *one),
                    same_screen: true,
                    ..KeyPressEvent::default()
                };
                self.x.send_event(false, window, mask, event)?.check()?;
            }
            Ok(())
        })
    }

    pub fn bring_forward(&mut self) -> Result<()> {
        let focus = with_context("come forward", || {
            let focus = self.x.get_input_focus()?.reply()?.focus;
            let windows = self.windows()?;
            let showing = windows.iter().find(|&&window| self.is_viewable(window));
            // The app's toolkit keeps a small window of its own, which must stay hidden.
            let area = |&&window: &&Window| {
                let size = self.x.get_geometry(window).ok()?.reply().ok()?;
                Some(u32::from(size.width) * u32::from(size.height))
            };
            let largest = || windows.iter().max_by_key(area);
            let window = *showing.or_else(largest).ok_or("it has no window")?;
            self.x.map_window(window)?.check()?;
            self.activate(window).map(|()| focus)
        })?;
        self.previous_focus.get_or_insert(focus);
        Ok(())
    }

    pub fn give_back(&mut self) -> Result<()> {
        let Some(window) = self.previous_focus.take() else { return Ok(()) };
        with_context("give the focus back", || match self.focused_among(&self.windows()?)? {
            Some(_) => self.activate(window),
            None => Ok(()),
        })
    }

    /// Asks the window manager, or where there is none, raises and focuses the window itself.
    fn activate(&self, window: Window) -> XResult<()> {
        if property_values(self.request(self.root, self.atoms._NET_CLIENT_LIST)).is_empty() {
            // The earlier focus may be `PointerRoot`, which is no window and cannot be raised.
            let raise = ConfigureWindowAux::new().stack_mode(StackMode::ABOVE);
            self.x.configure_window(window, &raise)?.ignore_error();
            return Ok(self
                .x
                .set_input_focus(InputFocus::PARENT, window, CURRENT_TIME)?
                .check()?);
        }
        const FROM_A_PAGER: u32 = 2;
        let data = [FROM_A_PAGER, CURRENT_TIME, 0, 0, 0];
        let request = ClientMessageEvent::new(32, window, self.atoms._NET_ACTIVE_WINDOW, data);
        let mask = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        Ok(self.x.send_event(false, self.root, mask, request)?.check()?)
    }

    /// The app's top-level windows.
    fn windows(&self) -> XResult<Vec<Window>> {
        let mut windows = property_values(self.request(self.root, self.atoms._NET_CLIENT_LIST));
        if windows.is_empty() {
            windows = self.x.query_tree(self.root)?.reply()?.children;
        }
        // Chromium also keeps windows that are never shown, and those have no type.
        let (pid, kind) = (self.atoms._NET_WM_PID, self.atoms._NET_WM_WINDOW_TYPE);
        let owners: Vec<_> = windows.iter().map(|&window| self.request(window, pid)).collect();
        let mut owners = owners.into_iter().map(property_values);
        windows.retain(|&window| {
            owners.next() == Some(vec![self.pid])
                && !property_values(self.request(window, kind)).is_empty()
        });
        Ok(windows)
    }

    fn focused_among(&self, windows: &[Window]) -> XResult<Option<Window>> {
        let focus = self.x.get_input_focus()?.reply()?.focus;
        Ok(windows.contains(&focus).then_some(focus))
    }

    fn is_viewable(&self, window: Window) -> bool {
        let attributes = self.x.get_window_attributes(window).ok().and_then(|it| it.reply().ok());
        attributes.is_some_and(|attributes| attributes.map_state == MapState::VIEWABLE)
    }

    fn request(&self, window: Window, property: u32) -> Option<PropertyRequest<'_>> {
        self.x.get_property(false, window, property, AtomEnum::ANY, 0, 4096).ok()
    }
}

/// A property's values; none if it or its window is gone.
fn property_values(request: Option<PropertyRequest>) -> Vec<u32> {
    let reply = request.and_then(|cookie| cookie.reply().ok());
    reply.and_then(|reply| Some(reply.value32()?.collect())).unwrap_or_default()
}

fn with_context<R>(action: &str, calls: impl FnOnce() -> XResult<R>) -> Result<R> {
    calls().map_err(|error| unresponsive(action, error))
}
