//! Labels, locators and timings: the built-in ones, and the user's changes to them.

mod label;
mod load;
mod pattern;

use std::collections::BTreeMap;
use std::time::Duration;

use probridge_core::model::same_name;
use serde::{Deserialize, Deserializer};

pub(crate) use label::Label;
pub use load::PROFILE_FILE;
pub(crate) use load::ProfileFile;
pub(crate) use pattern::{Holes, after, same};
use pattern::{Name, Pattern};

use crate::Role;
use crate::node::Node;

/// Which app to drive.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct App {
    /// Its bundle id, on macOS.
    pub bundle_id: String,
    /// Its name among the accessible applications, elsewhere.
    pub name: String,
    /// ChatGPT's address, in a browser.
    pub url: String,
    /// When set, this process and no other is the app, and nothing is ever launched.
    pub pid: Option<u32>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Layout {
    pub sidebar_id: String,
    /// The level of the hidden headings that divide turns, for languages whose wording is unknown.
    pub turn_heading_level: u8,
    /// How many of the newest chats to open in search of one whose title has changed.
    pub recent_chats: usize,
    /// How far down the list of chats to look for a title.
    pub listed_chats: usize,
    /// How many tabs stay open once their replies have ended.
    pub finished_tabs: usize,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Waits {
    /// How long the person must have left the keyboard alone.
    #[serde(deserialize_with = "milliseconds")]
    pub person: Duration,
    /// For an effect to show before the app is brought forward.
    #[serde(deserialize_with = "milliseconds")]
    pub nudge: Duration,
    /// For an effect to show after that.
    #[serde(deserialize_with = "milliseconds")]
    pub step: Duration,
    #[serde(deserialize_with = "milliseconds")]
    pub launch: Duration,
    /// For a chat that was opened to show its turns.
    #[serde(deserialize_with = "milliseconds")]
    pub load: Duration,
    #[serde(deserialize_with = "milliseconds")]
    pub upload: Duration,
    /// For the tree to catch up once the window is back on screen.
    #[serde(deserialize_with = "milliseconds")]
    pub catch_up: Duration,
    /// For a sent message to appear.
    #[serde(deserialize_with = "milliseconds")]
    pub sent: Duration,
    /// For a new chat's title, before going back to the person's own chat.
    #[serde(deserialize_with = "milliseconds")]
    pub title: Duration,
    /// Between the two reads that show a reply has settled.
    #[serde(deserialize_with = "milliseconds")]
    pub settle: Duration,
    /// For the reply that a follow-up follows to end.
    #[serde(deserialize_with = "milliseconds")]
    pub reply_end: Duration,
}

fn milliseconds<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    // The engine gives up on a call after three minutes.
    match u64::deserialize(from)? {
        count @ ..=60_000 => Ok(Duration::from_millis(count)),
        _ => Err(serde::de::Error::custom("a wait is at most 60000 ms")),
    }
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

#[derive(Debug, Deserialize)]
#[serde(from = "OneOrMany")]
struct Wordings(Vec<Pattern>);

impl From<OneOrMany> for Wordings {
    fn from(texts: OneOrMany) -> Self {
        Self(match texts {
            OneOrMany::One(text) => vec![Pattern::new(&text)],
            OneOrMany::Many(texts) => texts.iter().map(|text| Pattern::new(text)).collect(),
        })
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profile {
    version: u32,
    pub app: App,
    pub layout: Layout,
    #[serde(rename = "wait_ms")]
    pub waits: Waits,
    /// Other names that the picker has for a model or an effort.
    aliases: BTreeMap<String, Wordings>,
    labels: BTreeMap<Label, BTreeMap<String, Wordings>>,
}

impl Profile {
    /// Each wording of a label, with its language.
    fn wordings(&self, label: Label) -> impl Iterator<Item = (&str, &Pattern)> {
        let languages = self.labels.get(&label).into_iter().flatten();
        languages.flat_map(|(language, all)| all.0.iter().map(move |one| (language.as_str(), one)))
    }

    fn matches(&self, label: Label, name: &str, whole: bool) -> Option<Holes> {
        let name = Name::new(name);
        self.wordings(label).find_map(|(_, pattern)| pattern.matches(&name, whole))
    }

    /// Whether the label has any wording. Emptying one switches its step off.
    pub fn has(&self, label: Label) -> bool {
        self.wordings(label).next().is_some()
    }

    /// Whether `name` is the label, in any language.
    pub fn is(&self, label: Label, name: &str) -> bool {
        self.matches(label, name, true).is_some()
    }

    /// The values in the label's holes, if `text` starts with the label.
    pub fn opens(&self, label: Label, text: &str) -> Option<Holes> {
        self.matches(label, text, false)
    }

    /// The value in the one hole of a label, if `name` is that label.
    pub fn value_in(&self, label: Label, name: &str) -> Option<String> {
        self.matches(label, name, true)?.into_values().next()
    }

    /// The label that `name` is, if any.
    pub fn label_of(&self, name: &str) -> Option<Label> {
        self.labels.keys().copied().find(|label| self.is(*label, name))
    }

    /// The wording of a label that `name` fits, with `filler` in each of its holes.
    pub fn refilled(&self, label: Label, name: &str, filler: &str) -> Option<String> {
        let name = Name::new(name);
        self.wordings(label).find_map(|(_, pattern)| {
            let holes = pattern.matches(&name, true)?.into_keys();
            Some(
                holes.fold(pattern.text.clone(), |it, hole| {
                    it.replace(&format!("{{{hole}}}"), filler)
                }),
            )
        })
    }

    pub fn is_button(&self, node: &Node, label: Label) -> bool {
        node.role == Role::Button && self.is(label, &node.name)
    }

    /// The first button of that label, leaving out lists, whose rows the person names.
    pub fn button<'a>(&self, scope: &'a Node, label: Label) -> Option<&'a Node> {
        scope.walk(|node| node.role != Role::List).find(|node| self.is_button(node, label))
    }

    /// A model or an effort as the picker names it, put back into the name that it is an alias of.
    pub fn unaliased(&self, shown: &str) -> String {
        let is_alias = |one: &Pattern| same_name(&one.text, shown);
        let key = self.aliases.iter().find(|(_, all)| all.0.iter().any(is_alias));
        key.map_or(shown.trim(), |(key, _)| key).into()
    }

    /// Whether `text` is the label as a whole sentence, as opposed to prose that starts like it.
    pub fn says(&self, label: Label, text: &str) -> bool {
        let mut sentences = text.match_indices(['.', '!', ':', '。', '！']);
        self.is(label, text) || sentences.any(|(end, _)| self.is(label, &text[..end]))
    }

    /// A label as an error names it: its English wording, and the key that overrides it.
    pub fn describe(&self, label: Label) -> String {
        let english = self.wordings(label).find(|(language, _)| *language == "en");
        let wording = english.map_or("", |(_, pattern)| &pattern.text);
        format!("\"{wording}\" (labels.{})", label.key())
    }
}
