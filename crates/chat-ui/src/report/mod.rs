//! What `probridge inspect` saves. Dropped into `fixtures/chatgpt-trees`, a report is a test.

mod redact;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::Role;
use crate::node::{Id, Node};
use crate::profile::{Label, Profile};
use crate::screen::picker::Picker;
use crate::screen::{self, View, trouble};

const FORMAT: u32 = 2;
const NAMES_IN_SUMMARY: usize = 24;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    format: u32,
    probridge: String,
    driver: String,
    /// The user's `window-profile.toml`.
    profile_overrides: String,
    captures: Vec<Capture>,
}

impl Report {
    pub fn new(driver: &str, overrides: &str, captures: Vec<Capture>) -> Self {
        Self {
            format: FORMAT,
            probridge: env!("CARGO_PKG_VERSION").into(),
            driver: driver.into(),
            profile_overrides: overrides.into(),
            captures,
        }
    }
}

/// The app's pages at one moment, without the user's text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Capture {
    when: String,
    findings: Findings,
    tree: Node,
}

impl Capture {
    pub fn of(when: &str, pages: &Node, picker_menus: &[Id], profile: &Rc<Profile>) -> Self {
        let tree = redact::redacted(pages, picker_menus, profile);
        Self { when: when.into(), findings: Findings::of(&tree, profile), tree }
    }

    /// The names of the controls, those of an open menu first.
    pub fn summary(&self) -> String {
        let mut names = Vec::new();
        for role in [Role::MenuItem, Role::TextArea, Role::Dialog, Role::Button] {
            for node in self.tree.with_role(role) {
                let name = format!("{:?}", node.name);
                if !node.name.is_empty() && !redact::is_hidden(&node.name) && !names.contains(&name)
                {
                    names.push(name);
                }
            }
        }
        let cut = if names.len() > NAMES_IN_SUMMARY { " and more" } else { "" };
        names.truncate(NAMES_IN_SUMMARY);
        if names.is_empty() { "no controls".into() } else { names.join(", ") + cut }
    }
}

/// What the profile makes of a tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Findings {
    /// The code of the error for a page that is not ChatGPT's own.
    instead_of_app: Option<String>,
    mode: Option<String>,
    sidebar: bool,
    /// As the open picker has them.
    models: Vec<String>,
    slider: Option<String>,
    main: Option<MainFindings>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct MainFindings {
    composer: Option<String>,
    /// The keys of the labels that its buttons have.
    buttons: Vec<Label>,
    draft: bool,
    new_chat: bool,
    user_turn: bool,
    reply_footer: bool,
    approval: bool,
    /// The code of the error that a notice would raise.
    notice: Option<String>,
}

impl Findings {
    fn of(tree: &Node, profile: &Rc<Profile>) -> Self {
        let picker = Picker { overlays: tree, profile };
        let models = picker.rows().unwrap_or_default().models;
        Self {
            instead_of_app: trouble::instead_of_app(tree, profile)
                .map(|it| <&str>::from(&it).into()),
            mode: screen::mode(tree, profile).map(|(_, mode)| mode),
            sidebar: screen::sidebar(tree, profile).is_some(),
            models: models.into_iter().map(|row| row.name).collect(),
            slider: picker.stop().map(|stop| stop.text),
            main: View::find(tree, profile).map(|view| MainFindings::of(&view)),
        }
    }
}

impl MainFindings {
    fn of(view: &View) -> Self {
        let buttons = view.chrome().filter(|node| node.role == Role::Button);
        let exchange = view.last_exchange();
        let notice = trouble::beside_chat(view).or_else(|| trouble::in_reply(view));
        Self {
            composer: view.composer().map(|composer| composer.editor.name.clone()),
            buttons: buttons.filter_map(|button| view.profile.label_of(&button.name)).collect(),
            draft: view.drafts().next().is_some(),
            new_chat: view.is_new_chat(),
            user_turn: exchange.is_some(),
            reply_footer: exchange.is_some_and(|exchange| exchange.has_footer),
            approval: trouble::awaits_approval(view),
            notice: notice.map(|error| <&str>::from(&error).into()),
        }
    }
}

#[cfg(test)]
impl Report {
    /// Loads a saved report, and says whether the profile finds in it what it says.
    pub fn replay(bytes: &[u8], profile: &Rc<Profile>) -> Result<(), String> {
        let report: Self = serde_json::from_str(&probridge_core::text::decode(bytes))
            .map_err(|error| error.to_string())?;
        if report.format != FORMAT {
            return Err(format!("it is of format {}", report.format));
        }
        report.captures.iter().try_for_each(|Capture { when, findings, tree }| {
            let found = Findings::of(tree, profile);
            if found == *findings { Ok(()) } else { Err(format!("{when}: found {found:#?}")) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_of_the_deepest_tree_still_loads() {
        let outline: String = (0..120).map(|depth| format!("{:depth$} group\n", "")).collect();
        let profile = Rc::new(Profile::built_in());
        let capture = Capture::of("now", &Node::outline(&outline), &[], &profile);
        let saved = serde_json::to_vec(&Report::new("test", "", vec![capture])).unwrap();
        assert_eq!(Report::replay(&saved, &profile), Ok(()));
    }

    #[test]
    fn the_built_in_profile_finds_what_each_saved_report_says() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/chatgpt-trees");
        let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let reports: Vec<_> =
            paths.filter(|it| it.extension().is_some_and(|it| it == "json")).collect();
        assert!(!reports.is_empty());

        let profile = Rc::new(Profile::built_in());
        for path in reports {
            Report::replay(&std::fs::read(&path).unwrap(), &profile)
                .unwrap_or_else(|error| panic!("{path:?}, {error}"));
        }
    }
}
