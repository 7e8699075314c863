//! Clicking, typing and attaching files in one tab. Input goes to the tab alone, and moves neither
//! the person's pointer nor their focus.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use probridge_chat_ui::{Key, Result, unresponsive};
use serde_json::{Value, json};

use crate::command::Command;
use crate::facts::{attribute, subtree};
use crate::tab::{NodeId, Tab};

/// How often to aim at a control that is moving, as in a menu that is still opening.
const AIMS: usize = 15;
const TWO_FRAMES: Duration = Duration::from_millis(34);

impl Tab<'_> {
    /// A click lands on whatever is at its point, so it is made only once that is the node itself.
    fn point_on(&mut self, node: NodeId) -> Result<Value> {
        let target = json!({ "backendNodeId": node });
        for _ in 0..AIMS {
            self.call(Command::ScrollTo, target.clone())?;
            let quad = self.call(Command::Bounds, target.clone())?["quads"][0].take();
            let middle = |a: usize, b: usize| {
                Some(((quad[a].as_f64()? + quad[b].as_f64()?) / 2.0).round() as i64)
            };
            if let (Some(x), Some(y)) = (middle(0, 4), middle(1, 5)) {
                let point = json!({ "x": x, "y": y });
                let whole = json!({ "backendNodeId": node, "depth": -1 });
                let calls = vec![(Command::Describe, whole), (Command::HitTest, point.clone())];
                if let [Ok(described), Ok(hit)] = &self.call_all(calls)?[..]
                    && subtree(&described["node"])
                        .any(|it| it["backendNodeId"] == hit["backendNodeId"])
                {
                    return Ok(point);
                }
            }
            sleep(TWO_FRAMES);
        }
        Err(unresponsive("show a control", "something covers it"))
    }

    pub fn click(&mut self, node: NodeId) -> Result<()> {
        let at = self.point_on(node)?;
        self.dispatch(["mousePressed", "mouseReleased"].map(|kind| {
            let event = json!({ "type": kind, "x": at["x"], "y": at["y"], "button": "left", "clickCount": 1 });
            (Command::Mouse, event)
        }))
    }

    pub fn hover(&mut self, node: NodeId) -> Result<()> {
        let at = self.point_on(node)?;
        self.dispatch([(
            Command::Mouse,
            json!({ "type": "mouseMoved", "x": at["x"], "y": at["y"] }),
        )])
    }

    pub fn focus(&mut self, node: NodeId) -> Result<()> {
        self.call(Command::Focus, json!({ "backendNodeId": node })).map(drop)
    }

    /// Inserted text, unlike a paste, is neither read as Markdown nor turned into an attachment.
    pub fn set_text(&mut self, editor: NodeId, text: &str) -> Result<()> {
        self.focus(editor)?;
        self.edit("selectAll")?;
        if text.is_empty() {
            return self.press_key("Backspace", 8);
        }
        self.dispatch([(Command::InsertText, json!({ "text": text }))])?;
        // After text of several lines, ProseMirror leaves the caret short of the end. It hears of a
        // move only after the next frame, and undoes one that comes just after it got the focus.
        for _ in 0..2 {
            self.edit("moveToEndOfDocument")?;
            sleep(TWO_FRAMES);
        }
        Ok(())
    }

    /// An editing command by its name, since the keys for it differ between systems.
    fn edit(&mut self, name: &str) -> Result<()> {
        let down = json!({ "type": "rawKeyDown", "commands": [name] });
        self.dispatch([(Command::Key, down), (Command::Key, json!({ "type": "keyUp" }))])
    }

    pub fn key(&mut self, key: Key) -> Result<()> {
        match key {
            Key::Left => self.press_key("ArrowLeft", 37),
            Key::Right => self.press_key("ArrowRight", 39),
        }
    }

    fn press_key(&mut self, name: &str, code: u8) -> Result<()> {
        self.dispatch(["rawKeyDown", "keyUp"].map(|kind| {
            let event =
                json!({ "type": kind, "key": name, "code": name, "windowsVirtualKeyCode": code });
            (Command::Key, event)
        }))
    }

    fn dispatch<const N: usize>(&mut self, events: [(Command, Value); N]) -> Result<()> {
        let mut answers = self.call_all(events.into())?.into_iter();
        answers.try_for_each(|answer| answer.map(drop)).map_err(|it| unresponsive("take input", it))
    }

    /// Gives files to the editor's own form, since earlier pages stay mounted with theirs. Of its
    /// hidden inputs, the one for any kind of file is the one that names no kinds.
    pub fn upload(&mut self, editor: NodeId, files: &[PathBuf]) -> Result<()> {
        let root = self.call(Command::Document, json!({ "depth": 0 }))?["root"]["nodeId"].take();
        let forms = self.call(Command::Select, json!({ "nodeId": root, "selector": "form" }))?;
        for form in forms["nodeIds"].as_array().into_iter().flatten() {
            let form = self.call(Command::Describe, json!({ "nodeId": form, "depth": -1 }))?;
            let nodes = || subtree(&form["node"]);
            let takes_any_file = |it: &&Value| {
                attribute(it, "type") == Some("file") && attribute(it, "accept").is_none()
            };
            if let Some(input) = nodes().find(takes_any_file)
                && nodes().any(|it| it["backendNodeId"] == editor)
            {
                let params = json!({ "backendNodeId": input["backendNodeId"], "files": files });
                return self.call(Command::SetFiles, params).map(drop);
            }
        }
        Err(unresponsive("take the files", "its composer has no input for them"))
    }
}
