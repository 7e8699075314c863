//! What a platform has to provide.

use std::fmt::Display;
use std::hash::Hash;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use probridge_core::driver::DriverError;
use probridge_core::text::excerpt;
use serde::{Deserialize, Serialize};

use crate::App;

/// The result of a call to the platform.
pub type Result<T> = std::result::Result<T, DriverError>;

/// The error for a platform call that failed. `action` completes "ChatGPT did not …".
pub fn unresponsive(action: &str, detail: impl Display) -> DriverError {
    DriverError::AppUnresponsive {
        action: action.into(),
        detail: excerpt(&detail.to_string(), 200),
    }
}

/// A platform's view of ChatGPT, in its app or in a browser.
///
/// An implementation translates and decides nothing. It knows no label, never repeats an action,
/// and need not check that one worked: every effect is read back. All calls come from one thread,
/// and may block, but each needs a timeout of a few seconds.
pub trait Tree {
    /// A handle to a node. Two handles to the same node are equal.
    type Element: Clone + Eq + Hash;

    /// Whether focus, text and keys can reach the app while another is in front. If so, the app is
    /// brought forward only when one of them is seen to have had no effect.
    const WORKS_IN_BACKGROUND: bool;

    /// Whether it implements [`upload`](Tree::upload).
    const CAN_UPLOAD: bool = false;

    /// Finds the app and switches its tree on; `false` if it is not running. Each piece of work
    /// starts with this call, so it is the place to notice that the app has restarted.
    fn attach(&mut self, app: &App) -> Result<bool>;

    /// Starts the app without waiting for it.
    fn launch(&mut self, app: &App) -> Result<()>;

    /// Whether the app is visible and focused, and how long the user has been idle. Asked before every read and action.
    fn presence(&mut self) -> Result<Presence>;

    /// The app's windows that are on screen.
    fn windows(&mut self) -> Result<Vec<Self::Element>>;

    /// The app's menu bar, where it has one outside its windows.
    fn menu_bar(&mut self) -> Option<Self::Element> {
        None
    }

    /// Describes each element, in order; `None` for one that is gone. Elements come in batches so
    /// that a platform can overlap its round trips.
    fn read(&mut self, elements: &[Self::Element]) -> Result<Vec<Option<Facts>>>;

    /// That range of each element's children, in order; fewer if some have gone.
    fn children(
        &mut self,
        parents: &[(Self::Element, Range<usize>)],
    ) -> Result<Vec<Vec<Self::Element>>>;

    /// Presses an element, once. An error is taken to mean that the press may have landed.
    fn press(&mut self, element: &Self::Element) -> Result<()>;

    /// Gives an element the focus within the app, which scrolls it into view.
    fn focus(&mut self, element: &Self::Element) -> Result<()>;

    /// Replaces all of a text area's text, line breaks included, without sending it. The caret
    /// has to end up at either end, since a connector's chip is then put there.
    fn set_text(&mut self, element: &Self::Element, text: &str) -> Result<()>;

    /// Rests the pointer on an element, so that its tooltip shows. `false` where that would take
    /// the person's own pointer.
    fn hover(&mut self, _element: &Self::Element) -> Result<bool> {
        Ok(false)
    }

    /// Starts attaching files to the message in that editor.
    fn upload(&mut self, _editor: &Self::Element, _files: &[PathBuf]) -> Result<()> {
        Err(unresponsive("take the files", "this driver cannot upload"))
    }

    /// Posts a key to the app, by a route that cannot reach any other.
    fn key(&mut self, key: Key) -> Result<()>;

    /// Asks for the app to be shown in front, and remembers what was.
    fn bring_forward(&mut self) -> Result<()>;

    /// Puts back what [`bring_forward`](Tree::bring_forward) displaced, if the app is still in front.
    fn give_back(&mut self);

    /// The tabs, where ChatGPT is in a browser. The rest of the tree then shows the selected one.
    fn tabs(&mut self) -> Option<&mut dyn Tabs> {
        None
    }
}

/// A browser's tabs. Only ids that [`open`](Tabs::open) gave are ever passed in, though perhaps by
/// an earlier process.
pub trait Tabs {
    /// Opens an address on ChatGPT's site in a new background tab, selects it, and gives its id.
    fn open(&mut self, address: &str) -> Result<String>;

    /// Makes the tree show a tab, without bringing it forward. `false` if it has been closed, or
    /// the person has taken it to another site.
    fn select(&mut self, tab: &str) -> Result<bool>;

    /// Closes a tab, if it is still open.
    fn close(&mut self, tab: &str) -> Result<()>;

    /// Lets go of a tab for good, and leaves it open.
    fn detach(&mut self, tab: &str) -> Result<()>;
}

/// Whether the app is visible and focused, and how long the user has been idle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Presence {
    /// The screen is locked, or another user has it.
    pub locked: bool,
    /// One of the app's windows is on the current desktop and not minimised.
    pub on_screen: bool,
    /// Other windows hide all of it. Chromium then stops updating its tree.
    pub covered: bool,
    /// The app has the keyboard.
    pub in_front: bool,
    /// The time since the person last typed or clicked, in any app. Our own keys do not count.
    pub idle: Duration,
}

/// The only keys that are ever posted. None of them can send a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// The left arrow.
    Left,
    /// The right arrow.
    Right,
}

/// What a node is, in terms that every platform can give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "those without a comment are the ARIA roles of the same name")]
pub enum Role {
    /// Any node that no other role fits.
    #[default]
    Group,
    /// A web page. Its name is the page's title, and its value may be its address.
    Document,
    Main,
    Dialog,
    Alert,
    Status,
    /// Any kind of button, including toggles, radio buttons and those that open a menu.
    Button,
    /// Any kind of menu item.
    MenuItem,
    /// An editable text.
    TextArea,
    /// A run of text, which is its name. With no name, an inline wrapper around its children.
    Text,
    Heading,
    List,
    /// The bullet or number of a list item, which is its name.
    ListMarker,
    Table,
    Row,
    Cell,
    Code,
    Blockquote,
    Strong,
    Emphasis,
    Link,
    Image,
    Separator,
}

/// What a platform says of one node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Facts {
    /// What it is.
    pub role: Role,
    /// The platform's own word for that, for bug reports.
    #[serde(skip_serializing_if = "is_default")]
    pub native_role: String,
    /// Its accessible name.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    /// A text area's text, or the address of a link or a page.
    #[serde(skip_serializing_if = "is_default")]
    pub value: String,
    /// A menu item's accessible description, as from `aria-describedby`.
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    /// Its `id` in the page.
    #[serde(skip_serializing_if = "is_default")]
    pub dom_id: String,
    /// A heading's level.
    #[serde(skip_serializing_if = "is_default")]
    pub level: u8,
    /// It cannot be used now.
    #[serde(skip_serializing_if = "is_default")]
    pub disabled: bool,
    /// It is checked or pressed. A menu row that is only highlighted is not.
    #[serde(skip_serializing_if = "is_default")]
    pub checked: bool,
    /// It has the focus.
    #[serde(skip_serializing_if = "is_default")]
    pub focused: bool,
    /// It opens a menu.
    #[serde(skip_serializing_if = "is_default")]
    pub has_popup: bool,
    /// How many children it has.
    #[serde(skip_serializing_if = "is_default")]
    pub child_count: usize,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
