//! Whether other X11 windows hide all of a window.

use x11rb::connection::Connection;
use x11rb::errors::ReplyOrIdError;
use x11rb::protocol::xfixes::{ConnectionExt as _, RegionWrapper};
use x11rb::protocol::xproto::{ConnectionExt as _, MapState, Rectangle, Window, WindowClass};

/// Windows of this depth have an alpha channel, and may be transparent.
const ARGB_DEPTH: u8 = 32;

/// The connection must have negotiated XFIXES, whose regions do the geometry.
pub(crate) fn is_covered(
    x: &impl Connection,
    root: Window,
    window: Window,
) -> Result<bool, ReplyOrIdError> {
    let (frame, screen) = (top_level(x, root, window)?, x.get_geometry(root)?.reply()?);
    let bottom_to_top = x.query_tree(root)?.reply()?.children;
    let above = bottom_to_top.into_iter().skip_while(|&other| other != frame).skip(1);
    let covers: Vec<_> = above.filter_map(|other| opaque_bounds(x, other)).collect();
    if covers.is_empty() {
        return Ok(false);
    }

    let size = x.get_geometry(window)?.reply()?;
    let corner = x.translate_coordinates(window, root, 0, 0)?.reply()?;
    let bounds =
        Rectangle { x: corner.dst_x, y: corner.dst_y, width: size.width, height: size.height };
    let screen = Rectangle { x: 0, y: 0, width: screen.width, height: screen.height };
    let visible = RegionWrapper::create_region(x, &[bounds])?;
    let screen = RegionWrapper::create_region(x, &[screen])?;
    let covers = RegionWrapper::create_region(x, &covers)?;
    x.xfixes_intersect_region(visible.region(), screen.region(), visible.region())?;
    x.xfixes_subtract_region(visible.region(), covers.region(), visible.region())?;
    Ok(x.xfixes_fetch_region(visible.region())?.reply()?.rectangles.is_empty())
}

/// The child of the root that holds the window: a window manager's frame, or the window itself.
fn top_level(
    x: &impl Connection,
    root: Window,
    mut window: Window,
) -> Result<Window, ReplyOrIdError> {
    loop {
        match x.query_tree(window)?.reply()?.parent {
            parent if parent == root || parent == x11rb::NONE => return Ok(window),
            parent => window = parent,
        }
    }
}

/// `None` for a window that hides nothing, or has just closed.
fn opaque_bounds(x: &impl Connection, window: Window) -> Option<Rectangle> {
    let (attributes, size) = (x.get_window_attributes(window).ok()?, x.get_geometry(window).ok()?);
    let (attributes, size) = (attributes.reply().ok()?, size.reply().ok()?);
    let is_opaque = attributes.map_state == MapState::VIEWABLE
        && attributes.class == WindowClass::INPUT_OUTPUT
        && size.depth != ARGB_DEPTH;
    let with_border = |side: u16| side.saturating_add(size.border_width.saturating_mul(2));
    let (width, height) = (with_border(size.width), with_border(size.height));
    is_opaque.then_some(Rectangle { x: size.x, y: size.y, width, height })
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::process::{Child, Command, Stdio};

    use x11rb::protocol::xproto::{ConfigureWindowAux, CreateWindowAux, StackMode};

    use super::*;

    struct Xvfb(Child);

    impl Drop for Xvfb {
        fn drop(&mut self) {
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }

    #[test]
    #[ignore = "needs Xvfb; run by cargo xtask e2e"]
    fn a_window_is_covered_when_opaque_windows_above_hide_all_that_is_on_screen() {
        let mut server = Command::new("Xvfb");
        server.args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "800x600x24"]);
        let mut server = Xvfb(server.stdout(Stdio::piped()).spawn().unwrap());
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next();
        let (x, _) = x11rb::connect(Some(&format!(":{}", number.unwrap().unwrap()))).unwrap();
        x.xfixes_query_version(2, 0).unwrap().reply().unwrap();
        let root = x.setup().roots[0].root;
        let open = |parent, class, (left, top, width, height)| {
            let (id, plain) = (x.generate_id().unwrap(), CreateWindowAux::new());
            x.create_window(0, id, parent, left, top, width, height, 0, class, 0, &plain).unwrap();
            x.map_window(id).unwrap().check().unwrap();
            id
        };
        let drawn = WindowClass::INPUT_OUTPUT;

        open(root, drawn, (0, 0, 800, 600));
        // Part of it is off the right edge of the screen.
        let frame = open(root, drawn, (500, 80, 400, 320));
        let app = open(frame, drawn, (0, 20, 400, 300));
        let covered = || is_covered(&x, root, app).unwrap();
        open(root, WindowClass::INPUT_ONLY, (0, 0, 800, 600));
        open(root, drawn, (0, 100, 600, 300));
        assert!(!covered());
        let right = open(root, drawn, (600, 100, 200, 300));
        assert!(covered());
        x.unmap_window(right).unwrap();
        assert!(!covered());
        x.map_window(right).unwrap();
        assert!(covered());
        x.configure_window(frame, &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE)).unwrap();
        assert!(!covered());
    }
}
