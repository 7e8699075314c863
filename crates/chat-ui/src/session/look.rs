//! Taking snapshots of the window, each of no more than is needed.

use super::Session;
use crate::node::{Id, Node};
use crate::screen::{View, trouble};
use crate::snapshot::{Reach, is_frame};
use crate::{Facts, Result, Role, Tree};

/// How many of a transcript's last parts to read, in turn, until its last user turn is among them.
const LONGER_READS: [usize; 3] = [100, 700, 5000];

/// Nodes that were found before, and spare the next look a search.
#[derive(Default)]
pub(super) struct Anchors {
    windows: Vec<Id>,
    pages: Vec<Id>,
    /// The page and the root of the main content.
    main: Option<(Id, Id)>,
}

impl<T: Tree> Session<T> {
    /// The web pages in the app's windows, read to that reach, under one parent.
    pub(super) fn pages(&mut self, reach: Reach) -> Result<Node> {
        self.check_screen()?;
        let windows = self.reader.tree.windows()?;
        let windows: Vec<_> = windows.into_iter().map(|it| self.reader.id_of(it)).collect();
        if windows == self.anchors.windows && !self.anchors.pages.is_empty() {
            let pages = self.reader.snapshot(&self.anchors.pages, reach)?;
            if pages.len() == self.anchors.pages.len() {
                return Ok(Node::holding(pages));
            }
        }
        // A tab is its page, but a window has one somewhere inside.
        let pages = if self.in_browser() {
            windows.clone()
        } else {
            let native = Node::holding(self.reader.snapshot(&windows, Reach::FRAME)?);
            native.with_role(Role::Document).map(|page| page.id).collect()
        };
        self.anchors = Anchors { windows, pages, main: None };
        Ok(Node::holding(self.reader.snapshot(&self.anchors.pages, reach)?))
    }

    /// All of the window's controls.
    pub(super) fn frame(&mut self) -> Result<Node> {
        let frame = self.pages(Reach::FRAME)?;
        trouble::instead_of_app(&frame, &self.profile()).map_or(Ok(frame), Err)
    }

    pub(super) fn has_loaded(&mut self) -> Result<bool> {
        if let Some((_, root)) = self.anchors.main
            && self.reader.node(root)?.is_some()
        {
            return Ok(true);
        }
        let loaded = self.frame()?.all().any(Node::is_control);
        if !loaded {
            // A page that is still loading may be replaced by another.
            self.anchors = Anchors::default();
        }
        Ok(loaded)
    }

    /// Menus, alerts and dialogs, which are mounted outside the sidebar and the main content.
    pub(super) fn overlays(&mut self) -> Result<Node> {
        use Role::{Document, List, Main, Table, TextArea};
        let profile = self.profile();
        let enter = |facts: &Facts| {
            facts.dom_id != profile.layout.sidebar_id
                && !matches!(facts.role, Document | List | Main | Table | TextArea)
        };
        self.pages(Reach { enter: &enter, ..Reach::FRAME })
    }

    /// The main content as it is now, if it is showing, read back as far as its last user turn.
    pub(super) fn look(&mut self) -> Result<Option<View>> {
        self.check_screen()?;
        match self.reread(Reach::FRAME.tail)? {
            Some(view) => self.lengthen(view).map(Some),
            None => {
                let frame = self.frame()?;
                self.view_in(&frame)
            }
        }
    }

    /// As [`Self::look`], where it has to be there.
    pub(super) fn view(&mut self) -> Result<View> {
        self.look()?.ok_or_else(|| self.unknown_layout("the main content"))
    }

    /// As [`Self::look`], from a frame that was just read.
    pub(super) fn view_in(&mut self, frame: &Node) -> Result<Option<View>> {
        let view = View::find(frame, &self.profile());
        self.anchors.main = view.as_ref().map(|view| (view.page.id, view.root.id));
        view.map(|view| self.lengthen(view)).transpose()
    }

    fn reread(&mut self, tail: usize) -> Result<Option<View>> {
        let Some((page, root)) = self.anchors.main else { return Ok(None) };
        let reach = Reach { tail, enter: &is_frame, ..Reach::FRAME };
        let children = self.reader.snapshot(&[root], reach)?;
        let Some(page) = self.reader.node(page)? else { return Ok(None) };
        let pages = Node::holding(vec![Node { children, ..page }]);
        Ok(View::find(&pages, &self.profile()))
    }

    fn lengthen(&mut self, mut view: View) -> Result<View> {
        // A Work thread may have no user turn that we can tell, and must not be read whole for one.
        let is_chat = view.composer().is_some() || trouble::awaits_approval(&view);
        for tail in LONGER_READS.into_iter().take(if is_chat { LONGER_READS.len() } else { 1 }) {
            if view.needs_longer_read()
                && let Some(longer) = self.reread(tail)?
            {
                view = longer;
            }
        }
        Ok(view)
    }

    /// Waits for the main content to pass a test.
    pub(super) fn until_view(&mut self, test: impl Fn(&View) -> bool) -> Result<Option<View>> {
        self.until(self.waits().step, |this| Ok(this.look()?.filter(&test)))
    }
}
