//! The open model picker. It is one menu with two views: "Select model" with the "Power" slider,
//! and a list of rows. The rows are models, and at a usage limit also the efforts that it took away.

use probridge_core::model::{is_latest, same_name, split_version};

use crate::Role;
use crate::node::{Id, Node};
use crate::profile::{Label, Profile};

/// Where the slider says that it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stop {
    /// An effort, perhaps after a model's version: "Pro" or "6.2 Pro".
    pub text: String,
    pub position: usize,
    pub total: usize,
}

impl Stop {
    /// The effort that it gives `model`. A stop that names another version keeps that in its
    /// name, so that it passes for no effort of this model's.
    pub fn effort_of(&self, model: &str, profile: &Profile) -> String {
        let effort = match (split_version(&self.text), split_version(model)) {
            (None, _) => None,
            (Some((_, rest)), None) => Some(rest),
            (Some((said, rest)), Some((version, suffix))) => (said == version)
                .then(|| rest.strip_prefix(&format!("{suffix} ")).unwrap_or(&rest).to_owned()),
        };
        // That is in lower case, so it only says how much of the text to keep.
        let skipped = effort
            .map_or(0, |effort| self.text.chars().count().saturating_sub(effort.chars().count()));
        profile.unaliased(&self.text.chars().skip(skipped).collect::<String>())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Row {
    pub id: Id,
    pub name: String,
    pub checked: bool,
    pub disabled: bool,
    /// Its description, which at a limit may say when that lifts.
    pub note: String,
}

/// The rows view.
#[derive(Debug, Default)]
pub(crate) struct Rows {
    pub models: Vec<Row>,
    /// Efforts that cannot be chosen now.
    pub locked: Vec<Row>,
}

impl Rows {
    pub fn checked(&self) -> Option<&Row> {
        let mut checked = self.models.iter().filter(|row| row.checked);
        checked.next().filter(|_| checked.next().is_none())
    }

    pub fn locked_effort(&self, effort: &str) -> Option<&Row> {
        self.locked.iter().find(|row| same_name(&row.name, effort))
    }

    /// The rows that `wanted` may stand for, best first. `None` if which is the newest cannot be told.
    pub fn candidates(&self, wanted: &str, profile: &Profile) -> Option<Vec<Row>> {
        let mut rows = self.models.clone();
        if !is_latest(wanted) {
            rows.retain(|row| same_name(&row.name, wanted));
            return Some(rows);
        }
        if let Some(latest) = rows.iter().find(|row| profile.is(Label::Latest, &row.name)) {
            return Some(vec![latest.clone()]);
        }
        // A first row with no version may be "Latest" in a language that we lack.
        split_version(&rows.first()?.name)?;
        rows.retain(|row| split_version(&row.name).is_some());
        // Within a version, "Sol" comes before "Sol Mini".
        rows.sort_by_cached_key(|row| {
            split_version(&row.name).map(|(version, rest)| (std::cmp::Reverse(version), rest.len()))
        });
        Some(rows)
    }
}

pub(crate) struct Picker<'a> {
    /// All that floats over the window.
    pub overlays: &'a Node,
    pub profile: &'a Profile,
}

impl<'a> Picker<'a> {
    fn items(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.overlays.with_role(Role::MenuItem)
    }

    pub fn is_open(&self) -> bool {
        self.items().next().is_some()
    }

    /// The item that turns the menu to its rows.
    pub fn select_model(&self) -> Option<&'a Node> {
        self.items().find(|item| self.profile.is(Label::SelectModel, &item.name))
    }

    pub fn slider(&self) -> Option<&'a Node> {
        self.items().find(|item| {
            self.profile.is(Label::Power, &item.name)
                || self.parse_stop(&item.description).is_some()
        })
    }

    fn parse_stop(&self, text: &str) -> Option<Stop> {
        let mut holes = self.profile.opens(Label::PowerPosition, text)?;
        let (position, total) = (holes["position"].parse().ok()?, holes["total"].parse().ok()?);
        Some(Stop { text: holes.remove("value")?, position, total })
    }

    /// The slider's announcement. Only its own menu is searched, since live regions elsewhere keep
    /// old announcements.
    pub fn stop(&self) -> Option<Stop> {
        let slider = self.slider()?;
        let above = self.overlays.ancestors_of(slider);
        let is_menu = |node: &&&Node| node.with_role(Role::MenuItem).nth(1).is_some();
        let named = above.iter().find(|node| self.profile.is(Label::Picker, &node.name));
        let menu = named.or_else(|| above.iter().find(is_menu));
        let status = menu.into_iter().flat_map(|menu| menu.all()).map(|node| &node.name);
        status.chain([&slider.description]).find_map(|text| self.parse_stop(text))
    }

    /// The rows, if that view is showing.
    pub fn rows(&self) -> Option<Rows> {
        let controls = [self.select_model(), self.slider()];
        let is_row = |item: &&Node| {
            !item.has_popup && !controls.iter().flatten().any(|it| std::ptr::eq(*it, *item))
        };
        let rows = self.items().filter(is_row).map(|item| Row {
            id: item.id,
            name: self.profile.unaliased(self.title_of(item)),
            checked: item.checked,
            disabled: item.disabled,
            note: item.description.clone(),
        });
        let is_model = |row: &Row| {
            split_version(&row.name).is_some() || self.profile.is(Label::Latest, &row.name)
        };
        let (models, locked): (Vec<_>, _) = rows.partition(|row| !row.disabled || is_model(row));
        models.iter().any(|row| row.checked || is_model(row)).then_some(Rows { models, locked })
    }

    /// The rows, if they are showing and a limit has locked some.
    pub fn locked_rows(&self) -> Option<Rows> {
        self.rows().filter(|rows| !rows.locked.is_empty())
    }

    /// A row's name without its subtitle. Where the row is a leaf, only the wording divides them.
    fn title_of(&self, item: &'a Node) -> &'a str {
        let mut lines = item.children.iter().flat_map(Node::texts);
        if let (Some(first), Some(_)) = (lines.next(), lines.next()) {
            return first;
        }
        let mut starts = item.name.char_indices().skip(1).map(|(at, _)| at);
        let note = starts.find(|&at| self.profile.is(Label::ModelNote, &item.name[at..]));
        &item.name[..note.unwrap_or(item.name.len())]
    }
}
