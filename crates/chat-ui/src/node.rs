//! A snapshot of part of the tree.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::tree::is_default;
use crate::{Facts, Role};

/// Stands for a platform's element, so that code which only reads need not know the platform.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Id(pub usize);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Node {
    #[serde(skip)]
    pub id: Id,
    #[serde(flatten)]
    pub facts: Facts,
    /// This is no node, but stands for siblings that were left unread.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gap: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Node>,
}

impl Deref for Node {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}

impl Node {
    /// A parent for nodes that have none in common.
    pub fn holding(children: Vec<Node>) -> Self {
        Self { children, ..Self::default() }
    }

    /// This node and all below it, in reading order.
    pub fn all(&self) -> impl Iterator<Item = &Node> {
        self.walk(|_| true)
    }

    /// As [`Self::all`], but without looking inside nodes that `enter` refuses.
    pub fn walk(&self, enter: impl Fn(&Node) -> bool) -> impl Iterator<Item = &Node> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            if enter(node) {
                stack.extend(node.children.iter().rev());
            }
            Some(node)
        })
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Node> {
        self.all().filter(move |node| node.role == role)
    }

    /// The nodes that hold `target`, nearest first.
    pub fn ancestors_of(&self, target: &Node) -> Vec<&Node> {
        fn climb<'a>(node: &'a Node, target: &Node, path: &mut Vec<&'a Node>) -> bool {
            let holds = |child: &'a Node| std::ptr::eq(child, target) || climb(child, target, path);
            let found = node.children.iter().any(holds);
            if found {
                path.push(node);
            }
            found
        }
        let mut path = Vec::new();
        climb(self, target, &mut path);
        path
    }

    pub fn is_control(&self) -> bool {
        matches!(self.role, Role::Button | Role::MenuItem | Role::TextArea)
    }

    /// The runs of text that are not part of a control.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.walk(|node| !node.is_control())
            .filter(|node| node.role == Role::Text && !node.name.trim().is_empty())
            .map(|node| node.name.as_str())
    }

    /// Whether there is anything to read here, as opposed to buttons alone.
    pub fn has_content(&self) -> bool {
        use Role::{Code, Heading, Image, List, Table, TextArea};
        let is_block =
            |node: &Node| matches!(node.role, Code | Heading | Image | List | Table | TextArea);
        self.texts().next().is_some() || self.walk(|node| !node.is_control()).any(is_block)
    }
}

#[cfg(test)]
impl Node {
    /// Builds a tree from an indented outline whose lines are `role [flags] | name | value | description`.
    pub fn outline(text: &str) -> Node {
        let mut open = vec![(0, Node::default())];
        let close_to = |open: &mut Vec<(usize, Node)>, depth: usize| {
            while open.len() > 1 && open[open.len() - 1].0 >= depth {
                let (_, node) = open.pop().unwrap();
                open.last_mut().unwrap().1.children.push(node);
            }
        };
        for (index, line) in text.lines().filter(|line| !line.trim().is_empty()).enumerate() {
            let depth = line.len() - line.trim_start().len();
            let mut fields = line.trim_start().split('|').map(|field| field.replace("\\n", "\n"));
            let head = fields.next().unwrap();
            let words: Vec<_> = head.split_whitespace().collect();
            let facts = Facts {
                role: serde_json::from_value(words[0].into()).unwrap(),
                name: fields.next().unwrap_or_default(),
                value: fields.next().unwrap_or_default(),
                description: fields.next().unwrap_or_default(),
                dom_id: words.iter().find_map(|word| word.strip_prefix('#')).unwrap_or("").into(),
                level: words.iter().find_map(|word| word.parse().ok()).unwrap_or(0),
                disabled: words.contains(&"disabled"),
                checked: words.contains(&"checked"),
                has_popup: words.contains(&"popup"),
                ..Facts::default()
            };
            close_to(&mut open, depth);
            let gap = words.contains(&"gap");
            open.push((depth, Node { id: Id(index + 1), facts, gap, children: Vec::new() }));
        }
        close_to(&mut open, 0);
        open.remove(0).1
    }
}
