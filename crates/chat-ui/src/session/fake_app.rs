//! A small ChatGPT in memory, for testing the steps of a send with no browser.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use crate::node::Node;
use crate::{App, Facts, Key, Presence, Result, Tree};

const MODELS: [&str; 2] = ["6.2", "6"];
const EFFORTS: [&str; 3] = ["Instant", "High", "Pro"];

#[derive(Clone, Copy, Default, PartialEq)]
enum Menu {
    #[default]
    Closed,
    Slider,
    Rows,
    Connectors,
}

#[derive(Default)]
pub(super) struct State {
    /// A usage limit has taken Pro from the newest model.
    pub is_limited: bool,
    pub ignores_send: bool,
    /// Filling the composer puts the picker back to how a new chat has it.
    pub resets_on_fill: bool,
    /// The editor drops the blank lines of any text.
    pub alters_text: bool,
    pub draft: String,
    /// Each message's surface, model, effort and text.
    pub sent: Vec<String>,
    pub send_presses: usize,
    is_chat: bool,
    is_newest: bool,
    effort: usize,
    menu: Menu,
    turn: Option<String>,
}

impl State {
    fn model(&self) -> &'static str {
        MODELS[usize::from(!self.is_newest)]
    }

    fn stops(&self) -> usize {
        EFFORTS.len() - usize::from(self.is_limited && self.is_newest)
    }

    /// The window, in which each node's `#id` says what it does.
    fn window(&self) -> Node {
        let flag = |is_on: bool, word| if is_on { word } else { "" };
        let escaped = |text: &str| text.replace('\n', "\\n");
        let (model, stops) = (self.model(), self.stops());
        let menu = match self.menu {
            Menu::Closed => String::new(),
            Menu::Connectors => "  button #connector|Files Use in this chat\n".into(),
            Menu::Slider => format!(
                "  menu_item #rows|Select model\n  menu_item #power|Power||{model} {}, {} of {stops}.\n",
                EFFORTS[self.effort],
                self.effort + 1,
            ),
            Menu::Rows => format!(
                "  menu_item #newest {}|6.2\n  menu_item #older {}|6\n{}",
                flag(self.is_newest, "checked"),
                flag(!self.is_newest, "checked"),
                flag(
                    stops < EFFORTS.len(),
                    "  menu_item #locked disabled|Pro||Try again tomorrow\n"
                ),
            ),
        };
        let above = match &self.turn {
            Some(text) => {
                format!("    heading 4 #you|You said:\n    text #prompt|{}\n", escaped(text))
            }
            None => format!(
                "    button #chat {}|Chat\n    button #work {}|Work\n",
                flag(self.is_chat, "checked"),
                flag(!self.is_chat, "checked"),
            ),
        };
        let editor = if self.is_chat { "Ask ChatGPT" } else { "Work with ChatGPT" };
        let last = if self.draft.is_empty() { "#voice|Start Voice" } else { "#send|Send" };
        Node::outline(&format!(
            " document #page|ChatGPT\n{menu}  main #main\n   group #above\n{above}   group #composer\n    \
             button #add|Add files and more\n    text_area #editor|{editor}|{}\n    \
             button #picker|Select ChatGPT model\n    button {last}",
            escaped(&self.draft),
        ))
    }

    fn press(&mut self, id: &str) {
        match id {
            "chat" => self.is_chat = true,
            "picker" => self.menu = Menu::Slider,
            "rows" => self.menu = Menu::Rows,
            "add" => self.menu = Menu::Connectors,
            "connector" => {
                (self.menu, self.draft) = (Menu::Closed, format!("{} Files", self.draft))
            }
            "newest" | "older" => {
                if std::mem::replace(&mut self.is_newest, id == "newest") != self.is_newest {
                    self.effort = 0;
                }
                self.menu = Menu::Slider;
            }
            "send" => {
                self.send_presses += 1;
                if !self.ignores_send {
                    let surface = if self.is_chat { "Chat" } else { "Work" };
                    self.sent.push(format!(
                        "{surface} {} {}: {}",
                        self.model(),
                        EFFORTS[self.effort],
                        self.draft
                    ));
                    self.turn = Some(std::mem::take(&mut self.draft));
                }
            }
            other => panic!("{other} is not ours to press"),
        }
    }
}

/// Clones share one app.
#[derive(Clone, Default)]
pub(super) struct FakeApp(pub Rc<RefCell<State>>);

fn find<'a>(window: &'a Node, id: &str) -> Option<&'a Node> {
    window.all().find(|node| node.dom_id == id)
}

impl Tree for FakeApp {
    type Element = String;

    const WORKS_IN_BACKGROUND: bool = true;

    fn attach(&mut self, _: &App) -> Result<bool> {
        Ok(true)
    }

    fn launch(&mut self, _: &App) -> Result<()> {
        unreachable!("it is always running")
    }

    fn presence(&mut self) -> Result<Presence> {
        let idle = Duration::MAX;
        Ok(Presence { locked: false, on_screen: true, covered: false, in_front: true, idle })
    }

    fn windows(&mut self) -> Result<Vec<String>> {
        Ok(vec!["page".into()])
    }

    fn read(&mut self, elements: &[String]) -> Result<Vec<Option<Facts>>> {
        let window = self.0.borrow().window();
        let facts = |node: &Node| Facts { child_count: node.children.len(), ..node.facts.clone() };
        Ok(elements.iter().map(|id| find(&window, id).map(facts)).collect())
    }

    fn children(&mut self, parents: &[(String, Range<usize>)]) -> Result<Vec<Vec<String>>> {
        let window = self.0.borrow().window();
        let of = |(id, range): &(String, Range<usize>)| {
            let children = &find(&window, id).unwrap().children[range.clone()];
            children.iter().map(|child| child.dom_id.clone()).collect()
        };
        Ok(parents.iter().map(of).collect())
    }

    fn press(&mut self, id: &String) -> Result<()> {
        self.0.borrow_mut().press(id);
        Ok(())
    }

    fn focus(&mut self, id: &String) -> Result<()> {
        if id == "editor" {
            self.0.borrow_mut().menu = Menu::Closed;
        }
        Ok(())
    }

    fn set_text(&mut self, _: &String, text: &str) -> Result<()> {
        let mut state = self.0.borrow_mut();
        state.draft = if state.alters_text { text.replace("\n\n", "\n") } else { text.into() };
        if state.resets_on_fill {
            (state.is_newest, state.effort) = (false, 0);
        }
        Ok(())
    }

    fn key(&mut self, key: Key) -> Result<()> {
        let mut state = self.0.borrow_mut();
        state.effort = match key {
            Key::Left => state.effort.saturating_sub(1),
            Key::Right => (state.effort + 1).min(state.stops() - 1),
        };
        Ok(())
    }

    fn bring_forward(&mut self) -> Result<()> {
        unreachable!("it is always in front")
    }

    fn give_back(&mut self) {}
}
