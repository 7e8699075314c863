//! The browser as a [`Tree`], which shows one of our tabs at a time.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use probridge_chat_ui::{App, Facts, Key, Presence, Result, Tabs, Tree, unresponsive};
use serde_json::json;

use crate::command::Command;
use crate::connect::Connection;
use crate::tab::{NodeId, Tab, TabState, is_on};

/// A node of one document.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Element {
    document: String,
    node: NodeId,
}

/// ChatGPT's page in the user's browser, through DevTools.
pub struct BrowserTree {
    profile: Box<dyn Fn() -> Option<PathBuf>>,
    connection: Connection,
    /// ChatGPT's scheme and host. Nothing on any other is opened, read or touched.
    origin: String,
    attached: HashMap<String, TabState>,
    selected: String,
}

impl BrowserTree {
    /// `profile` gives the browser's user data folder, or `None` to try the usual ones.
    pub fn new(profile: impl Fn() -> Option<PathBuf> + 'static) -> Self {
        let (connection, origin, attached, selected) = Default::default();
        Self { profile: Box::new(profile), connection, origin, attached, selected }
    }

    fn tab(&mut self) -> Result<Tab<'_>> {
        let state = self.attached.get_mut(&self.selected);
        let state = state.ok_or_else(|| unresponsive("keep its tab", "it was closed"))?;
        Ok(Tab { connection: &mut self.connection, state })
    }

    /// The tab, if the element is still of its document.
    fn tab_with(&mut self, element: &Element) -> Result<Tab<'_>> {
        let tab =
            Some(self.tab()?).filter(|it| it.state.document.as_ref() == Some(&element.document));
        tab.ok_or_else(|| unresponsive("keep a control", "its page was reloaded"))
    }

    fn attach_to(&mut self, id: &str, has_arrived: bool) -> Result<()> {
        let params = json!({ "targetId": id, "flatten": true });
        let attached = self.connection.call(None, Command::Attach, params)?;
        let session = attached["sessionId"].as_str().unwrap_or_default();
        self.attached.insert(id.into(), TabState::new(session.into(), has_arrived));
        let calls = [
            (Command::KeepAwake, json!({ "enabled": true })),
            (Command::EnableTree, json!({})),
            (Command::EnableDom, json!({ "includeWhitespace": "all" })),
        ];
        self.tab()?.call_all(calls.into()).map(drop)
    }
}

impl Tabs for BrowserTree {
    fn open(&mut self, address: &str) -> Result<String> {
        if !is_on(&self.origin, address) {
            return Err(unresponsive(
                "open a chat",
                format!("{address} is not on {}", self.origin),
            ));
        }
        let params = json!({ "url": address, "background": true });
        let opened = self.connection.call(None, Command::OpenTab, params)?;
        self.selected = opened["targetId"].as_str().unwrap_or_default().into();
        let id = self.selected.clone();
        // The caller has to learn the id in any case, or nothing would close the tab. A failure
        // here shows again at the tab's first use.
        let _ = self.attach_to(&id, false);
        Ok(id)
    }

    fn select(&mut self, tab: &str) -> Result<bool> {
        self.selected = tab.into();
        let info = self.connection.try_call(None, Command::TabInfo, json!({ "targetId": tab }))?;
        let known = self.attached.get(tab);
        let is_ours = info.is_ok_and(|info| {
            is_on(&self.origin, info["targetInfo"]["url"].as_str().unwrap_or_default())
                || known.is_some_and(|tab| !tab.has_arrived)
        });
        if !is_ours {
            self.detach(tab)?;
        } else if known.is_none() {
            self.attach_to(tab, true)?;
        }
        Ok(is_ours)
    }

    fn close(&mut self, tab: &str) -> Result<()> {
        self.attached.remove(tab);
        self.connection.try_call(None, Command::CloseTab, json!({ "targetId": tab })).map(drop)
    }

    fn detach(&mut self, tab: &str) -> Result<()> {
        let Some(TabState { session, .. }) = self.attached.remove(tab) else { return Ok(()) };
        // This is refused for a tab that was closed, which has detached by itself.
        self.connection.try_call(None, Command::Detach, json!({ "sessionId": session })).map(drop)
    }
}

impl Tree for BrowserTree {
    type Element = Element;

    const WORKS_IN_BACKGROUND: bool = true;
    const CAN_UPLOAD: bool = true;

    fn attach(&mut self, app: &App) -> Result<bool> {
        self.origin = app.url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
        if self.connection.open((self.profile)())? {
            self.attached.clear();
        }
        Ok(true)
    }

    /// Never called, since [`Self::attach`] says itself why there is no browser.
    fn launch(&mut self, _: &App) -> Result<()> {
        Err(unresponsive("start", "only you start your browser"))
    }

    /// A tab of ours is kept awake, and has a focus of its own that takes nobody's.
    fn presence(&mut self) -> Result<Presence> {
        let origin = self.origin.clone();
        self.tab()?.check_document(&origin)?;
        let idle = Duration::MAX;
        Ok(Presence { locked: false, on_screen: true, covered: false, in_front: true, idle })
    }

    fn windows(&mut self) -> Result<Vec<Element>> {
        let mut tab = self.tab()?;
        let Some(document) = tab.state.document.clone() else { return Ok(Vec::new()) };
        Ok(tab.root()?.map(|node| Element { document, node }).into_iter().collect())
    }

    fn read(&mut self, elements: &[Element]) -> Result<Vec<Option<Facts>>> {
        let mut tab = self.tab()?;
        let document = tab.state.document.clone();
        let is_current = |element: &&Element| document.as_ref() == Some(&element.document);
        let nodes: Vec<_> = elements.iter().filter(is_current).map(|it| it.node).collect();
        let mut read = tab.read(&nodes)?.into_iter();
        Ok(elements
            .iter()
            .map(|it| is_current(&it).then(|| read.next()).flatten().flatten())
            .collect())
    }

    fn children(&mut self, parents: &[(Element, Range<usize>)]) -> Result<Vec<Vec<Element>>> {
        let mut tab = self.tab()?;
        let of = |(parent, range): &(Element, Range<usize>)| {
            let nodes = tab.children(parent.node, range.clone()).into_iter();
            nodes.map(|node| Element { document: parent.document.clone(), node }).collect()
        };
        Ok(parents.iter().map(of).collect())
    }

    fn press(&mut self, element: &Element) -> Result<()> {
        self.tab_with(element)?.click(element.node)
    }

    fn focus(&mut self, element: &Element) -> Result<()> {
        self.tab_with(element)?.focus(element.node)
    }

    fn set_text(&mut self, element: &Element, text: &str) -> Result<()> {
        self.tab_with(element)?.set_text(element.node, text)
    }

    fn hover(&mut self, element: &Element) -> Result<bool> {
        self.tab_with(element)?.hover(element.node).map(|()| true)
    }

    fn upload(&mut self, editor: &Element, files: &[PathBuf]) -> Result<()> {
        self.tab_with(editor)?.upload(editor.node, files)
    }

    fn key(&mut self, key: Key) -> Result<()> {
        self.tab()?.key(key)
    }

    /// Never called, since a tab of ours always counts as in front.
    fn bring_forward(&mut self) -> Result<()> {
        Ok(())
    }

    fn give_back(&mut self) {}

    fn tabs(&mut self) -> Option<&mut dyn Tabs> {
        Some(self)
    }
}
