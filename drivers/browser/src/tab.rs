//! Reading one tab's accessibility tree.

use std::collections::HashMap;

use probridge_chat_ui::{Facts, Result, Role, unresponsive};
use probridge_core::driver::DriverError;
use serde_json::{Value, json};

use crate::command::Command;
use crate::connect::{Answer, Connection};
use crate::facts;

/// A node, by its id in the accessibility tree, which for one that has a DOM node is also that's id.
pub(crate) type NodeId = i64;

/// What is known of a tab that we are attached to.
pub(crate) struct TabState {
    pub session: String,
    /// It has been seen on ChatGPT's site, so only the person can have taken it elsewhere.
    pub has_arrived: bool,
    /// Names the document that is showing. A node's id means nothing in another.
    pub document: Option<String>,
    dom_ids: HashMap<NodeId, String>,
    /// The children of the nodes that were read last, which the next read will ask about.
    children: HashMap<NodeId, Vec<Value>>,
    /// Those of them that were handed out, each good for one read.
    fetched: HashMap<NodeId, Value>,
}

impl TabState {
    pub fn new(session: String, has_arrived: bool) -> Self {
        let (dom_ids, children, fetched) = Default::default();
        Self { session, has_arrived, document: None, dom_ids, children, fetched }
    }
}

/// A tab, with the connection that reaches it.
pub(crate) struct Tab<'a> {
    pub connection: &'a mut Connection,
    pub state: &'a mut TabState,
}

impl Tab<'_> {
    pub fn call(&mut self, command: Command, params: Value) -> Result<Value> {
        self.connection.call(Some(&self.state.session), command, params)
    }

    pub fn call_all(&mut self, calls: Vec<(Command, Value)>) -> Result<Vec<Answer>> {
        self.connection.call_all(Some(&self.state.session), calls)
    }

    /// Notes which document is showing, and refuses one that is not on `origin`.
    pub fn check_document(&mut self, origin: &str) -> Result<()> {
        let frame = self.call(Command::Frame, json!({}))?["frameTree"]["frame"].take();
        let url = frame["url"].as_str().unwrap_or_default();
        let document = frame["loaderId"].as_str().filter(|_| is_on(origin, url)).map(String::from);
        if document != self.state.document {
            let (session, has_arrived) = (self.state.session.clone(), self.state.has_arrived);
            *self.state = TabState::new(session, has_arrived || document.is_some());
            self.state.document = document;
        }
        self.state.fetched.clear();
        match () {
            () if self.state.document.is_some() => Ok(()),
            () if frame["unreachableUrl"].is_string() => {
                Err(unresponsive("load", "the site cannot be reached"))
            }
            // The site sends those who are signed out to another host.
            () if url.starts_with("http") => Err(DriverError::SignedOut),
            // It is still loading.
            () => Ok(()),
        }
    }

    pub fn root(&mut self) -> Result<Option<NodeId>> {
        let root = self.call_all(vec![(Command::RootNode, json!({}))])?.remove(0);
        Ok(root.ok().and_then(|root| id_of(&root["node"])))
    }

    /// `None` for a node that is gone or hidden.
    pub fn read(&mut self, ids: &[NodeId]) -> Result<Vec<Option<Facts>>> {
        let mut nodes = std::mem::take(&mut self.state.fetched);
        let unknown: Vec<_> = ids.iter().copied().filter(|id| !nodes.contains_key(id)).collect();
        let ask = |id| (Command::Node, json!({ "backendNodeId": id, "fetchRelatives": false }));
        for (id, answer) in unknown.iter().zip(self.call_all(unknown.iter().map(ask).collect())?) {
            let node = answer.ok().map(|mut answer| answer["nodes"][0].take());
            nodes.extend(node.filter(|node| node["ignored"] == false).map(|node| (*id, node)));
        }
        let mut read: Vec<_> = ids.iter().map(|id| nodes.get(id).map(facts::of)).collect();

        // Ignored nodes are left out, as a platform's tree leaves them, so children have to be
        // fetched to be counted.
        let (mut calls, mut asked) = (Vec::new(), Vec::new());
        for (at, (id, facts)) in ids.iter().zip(&read).enumerate() {
            let Some(facts) = facts else { continue };
            if !facts::is_leaf(&nodes[id]) {
                calls.push((Command::Children, json!({ "id": id.to_string() })));
                asked.push((at, Command::Children));
            }
            let is_unnamed_group = facts.role == Role::Group && facts.native_role != "paragraph";
            if is_unnamed_group && !self.state.dom_ids.contains_key(id) {
                calls.push((Command::Describe, json!({ "backendNodeId": id, "depth": 0 })));
                asked.push((at, Command::Describe));
            }
        }
        self.state.children.clear();
        for ((at, command), answer) in asked.into_iter().zip(self.call_all(calls)?) {
            match (command, answer) {
                (Command::Children, Ok(mut below)) => {
                    let children = shown_children(ids[at], below["nodes"].take());
                    self.state.children.insert(ids[at], children);
                }
                (Command::Children, Err(_)) => read[at] = None,
                (_, described) => {
                    let described = described.unwrap_or_default();
                    let dom_id = facts::attribute(&described["node"], "id").unwrap_or_default();
                    self.state.dom_ids.insert(ids[at], dom_id.into());
                }
            }
        }
        for (id, facts) in ids.iter().zip(&mut read) {
            if let Some(facts) = facts {
                facts.child_count = self.state.children.get(id).map_or(0, Vec::len);
                facts.dom_id = self.state.dom_ids.get(id).cloned().unwrap_or_default();
            }
        }
        Ok(read)
    }

    /// Some children of a node that was just read.
    pub fn children(&mut self, parent: NodeId, range: std::ops::Range<usize>) -> Vec<NodeId> {
        let all = self.state.children.get(&parent).into_iter().flatten();
        let wanted = all.take(range.end).skip(range.start);
        let with_ids: Vec<_> =
            wanted.filter_map(|node| Some((id_of(node)?, node.clone()))).collect();
        let ids = with_ids.iter().map(|(id, _)| *id).collect();
        self.state.fetched.extend(with_ids);
        ids
    }
}

/// Whether an address is on that origin. The slash keeps out hosts whose names only start so.
pub(crate) fn is_on(origin: &str, url: &str) -> bool {
    url.strip_prefix(origin).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn id_of(node: &Value) -> Option<NodeId> {
    node["nodeId"].as_str()?.parse().ok()
}

/// A parent's children in order, with each ignored one replaced by its own. The browser gives all
/// of those as one list, in no order that it promises.
fn shown_children(parent: NodeId, nodes: Value) -> Vec<Value> {
    let Value::Array(nodes) = nodes else { return Vec::new() };
    let parent = parent.to_string();
    let direct = nodes.iter().filter(|node| node["parentId"] == parent.as_str());
    let mut stack: Vec<_> = direct.filter_map(id_of).rev().collect();
    let mut by_id: HashMap<_, _> =
        nodes.into_iter().filter_map(|it| Some((id_of(&it)?, it))).collect();
    let mut shown = Vec::new();
    while let Some(id) = stack.pop() {
        let Some(node) = by_id.remove(&id) else { continue };
        if node["ignored"] == true {
            let children = node["childIds"].as_array().into_iter().flatten();
            stack.extend(children.filter_map(|id| id.as_str()?.parse::<NodeId>().ok()).rev());
        } else {
            shown.push(node);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sites_own_addresses_are_on_it() {
        let origin = "https://chatgpt.com";
        assert!(is_on(origin, "https://chatgpt.com/c/1") && is_on(origin, origin));
        for other in
            ["https://chatgpt.com.example/", "https://chatgpt.com@example.com/", "about:blank"]
        {
            assert!(!is_on(origin, other), "{other}");
        }
    }
}
