//! Which of the app's windows are on screen, and whether other windows hide them.

/// How far, in points, the window server and the Accessibility API may differ on a window's edge.
const TOLERANCE: f64 = 2.0;
/// The layer of ordinary windows. Floating panels are above it.
const NORMAL_LAYER: i64 = 0;

/// In points, from the top left corner of the main display.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rect {
    left: f64,
    top: f64,
    right: f64,
    bottom: f64,
}

impl Rect {
    pub fn new(x: f64, y: f64, width: f64, height: f64) -> Self {
        Self { left: x, top: y, right: x + width, bottom: y + height }
    }

    fn is_empty(self) -> bool {
        self.left >= self.right || self.top >= self.bottom
    }

    fn is_close_to(self, other: Self) -> bool {
        let edges = |it: Self| [it.left, it.top, it.right, it.bottom];
        edges(self).iter().zip(edges(other)).all(|(a, b)| (a - b).abs() <= TOLERANCE)
    }

    fn intersection(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    /// The parts of this rectangle that are outside `other`.
    fn minus(self, other: Self) -> Vec<Self> {
        let hole = self.intersection(other);
        if hole.is_empty() {
            return vec![self];
        }
        let parts = [
            Self { bottom: hole.top, ..self },
            Self { top: hole.bottom, ..self },
            Self { left: self.left, right: hole.left, ..hole },
            Self { left: hole.right, right: self.right, ..hole },
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect()
    }
}

/// A window as the window server lists it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ServerWindow {
    pub pid: i32,
    pub bounds: Rect,
    pub layer: i64,
    pub alpha: f64,
}

/// A window as its app lists it through the Accessibility API.
pub(crate) struct AppWindow<E> {
    pub element: E,
    pub bounds: Rect,
    pub has_close_button: bool,
}

/// What is on the current Spaces.
pub(crate) struct Screen {
    /// Front to back.
    pub windows: Vec<ServerWindow>,
    pub displays: Vec<Rect>,
}

/// One of the app's windows that is on screen.
#[derive(Debug, PartialEq)]
pub(crate) struct OnScreen<E> {
    pub element: E,
    pub is_covered: bool,
}

impl Screen {
    /// Those of the app's windows that are on screen and can hold a chat, in the app's order.
    ///
    /// That leaves out minimised and hidden windows, and the "pet" overlay. The overlay has a chat
    /// window's role and title and is on every Space, but it floats and has no close button.
    pub fn chat_windows<E>(&self, pid: i32, listed: Vec<AppWindow<E>>) -> Vec<OnScreen<E>> {
        let mut unmatched: Vec<_> = self.windows.iter().enumerate().collect();
        unmatched.retain(|(_, shown)| shown.pid == pid && shown.alpha > 0.0);
        let on_screen = listed.into_iter().filter_map(|window| {
            let found = unmatched.iter().position(|(_, shown)| {
                shown.bounds.is_close_to(window.bounds)
                    && (shown.layer == NORMAL_LAYER || window.has_close_button)
            })?;
            let (depth, _) = unmatched.remove(found);
            Some(OnScreen { element: window.element, is_covered: self.is_covered(depth) })
        });
        on_screen.collect()
    }

    /// Whether no part of the window at that depth can be seen on any display.
    fn is_covered(&self, depth: usize) -> bool {
        let bounds = self.windows[depth].bounds;
        let mut visible: Vec<_> = self.displays.iter().map(|it| it.intersection(bounds)).collect();
        visible.retain(|part| !part.is_empty());
        // The list of displays is empty while they sleep, which says nothing about other windows.
        if self.displays.is_empty() {
            visible.push(bounds);
        }
        // Floating windows often fill a display with transparent pixels, and still report alpha 1.
        let opaque = |window: &&ServerWindow| window.layer == NORMAL_LAYER && window.alpha >= 1.0;
        for window in self.windows[..depth].iter().filter(opaque) {
            visible = visible.into_iter().flat_map(|part| part.minus(window.bounds)).collect();
        }
        visible.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const APP: i32 = 7;
    const FLOATING_LAYER: i64 = 3;

    fn rect([x, y, width, height]: [i32; 4]) -> Rect {
        Rect::new(x.into(), y.into(), width.into(), height.into())
    }

    fn window(pid: i32, bounds: [i32; 4]) -> ServerWindow {
        ServerWindow { pid, bounds: rect(bounds), layer: NORMAL_LAYER, alpha: 1.0 }
    }

    fn screen(windows: &[ServerWindow]) -> Screen {
        Screen { windows: windows.into(), displays: vec![rect([0, 0, 1728, 1117])] }
    }

    fn listed(name: &str, bounds: [i32; 4], has_close_button: bool) -> AppWindow<&str> {
        AppWindow { element: name, bounds: rect(bounds), has_close_button }
    }

    fn names<'a>(screen: &Screen, windows: Vec<AppWindow<&'a str>>) -> Vec<&'a str> {
        screen.chat_windows(APP, windows).into_iter().map(|it| it.element).collect()
    }

    fn is_covered(chat: [i32; 4], in_front: &[ServerWindow]) -> bool {
        let behind = window(1, [0, 0, 1728, 1117]);
        let screen = screen(&[in_front, &[window(APP, chat), behind]].concat());
        screen.chat_windows(APP, vec![listed("chat", chat, true)])[0].is_covered
    }

    #[test]
    fn the_overlay_is_not_a_chat_window() {
        let (pet, main) = ([1300, 700, 356, 320], [10, 50, 1200, 900]);
        let overlay = ServerWindow { layer: FLOATING_LAYER, ..window(APP, pet) };
        let both = || vec![listed("pet", pet, false), listed("main", main, true)];
        assert_eq!(names(&screen(&[overlay, window(APP, main)]), both()), ["main"]);
        // The main window is minimised or on another Space.
        assert!(names(&screen(&[overlay]), both()).is_empty());
    }

    #[test]
    fn a_pinned_window_and_a_frameless_one_are_chat_windows() {
        let (pinned, frameless) = ([900, 50, 500, 700], [0, 40, 470, 290]);
        let floating = ServerWindow { layer: FLOATING_LAYER, ..window(APP, pinned) };
        let windows = vec![listed("pinned", pinned, true), listed("frameless", frameless, false)];
        let screen = screen(&[floating, window(APP, frameless)]);
        assert_eq!(names(&screen, windows), ["pinned", "frameless"]);
    }

    #[test]
    fn each_window_on_screen_matches_once_and_only_its_own_app() {
        let bounds = [10, 50, 800, 600];
        let twins = || vec![listed("shown", bounds, true), listed("hidden", bounds, true)];
        assert_eq!(names(&screen(&[window(APP, [11, 49, 800, 600])]), twins()), ["shown"]);
        let invisible = ServerWindow { alpha: 0.0, ..window(APP, bounds) };
        assert!(names(&screen(&[window(1, bounds), invisible]), twins()).is_empty());
    }

    #[test]
    fn opaque_windows_cover_alone_or_together() {
        let chat = [100, 100, 800, 600];
        let left = window(1, [0, 33, 500, 1084]);
        assert!(!is_covered(chat, &[]));
        assert!(is_covered(chat, &[window(1, chat)]));
        assert!(is_covered(chat, &[left, window(2, [500, 33, 1228, 1084])]));
        assert!(!is_covered(chat, &[left, window(2, [508, 33, 1220, 1084])]));
    }

    #[test]
    fn translucent_and_floating_windows_cover_nothing() {
        let (chat, full) = ([100, 100, 800, 600], window(1, [0, 0, 1728, 1117]));
        assert!(!is_covered(chat, &[ServerWindow { alpha: 0.9, ..full }]));
        assert!(!is_covered(chat, &[ServerWindow { layer: FLOATING_LAYER, ..full }]));
    }

    #[test]
    fn only_the_part_on_a_display_counts() {
        let (chat, editor) = ([1400, 100, 800, 600], window(1, [0, 33, 1728, 1084]));
        let mut screen = screen(&[editor, window(APP, chat)]);
        assert!(screen.is_covered(1));
        screen.displays.push(rect([1728, 0, 1920, 1080]));
        assert!(!screen.is_covered(1));
        screen.displays.clear();
        assert!(!screen.is_covered(1));
    }

    proptest! {
        #[test]
        fn covered_means_that_every_point_is(
            chat in (0..6, 0..6, 1..5, 1..5),
            others in prop::collection::vec((-2..6, -2..6, 0..10, 0..10), 0..8),
        ) {
            let (x, y, width, height) = chat;
            let is_hidden = |px, py| others.iter().any(|&(x, y, width, height)| {
                (x..x + width).contains(&px) && (y..y + height).contains(&py)
            });
            let expected = (x..x + width).all(|px| (y..y + height).all(|py| is_hidden(px, py)));
            let in_front: Vec<_> = others.iter().map(|&it| window(1, it.into())).collect();
            prop_assert_eq!(is_covered(chat.into(), &in_front), expected);
        }
    }
}
