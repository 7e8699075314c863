//! Taking the user's text out of a tree while keeping the app's own labels.
//!
//! Everything is hidden unless it is shown to be the app's: a label in the profile, a line of the
//! model picker that we opened, a composer's control, or a button that ends turn after turn.

use crate::node::{Id, Node};
use crate::profile::{Label, Profile, after, same};
use crate::{Facts, Role};

const HIDDEN: &str = "[hidden]";
const MAX_LABEL_CHARS: usize = 64;
const MAX_PICKER_LINE_CHARS: usize = 200;
/// A node nests JSON two deeper, and a report nested past 128 could be neither received nor loaded.
const MAX_DEPTH: usize = 58;

pub(super) fn is_hidden(name: &str) -> bool {
    name == HIDDEN
}

pub(super) fn redacted(pages: &Node, picker_menus: &[Id], profile: &Profile) -> Node {
    let mut titles = Vec::new();
    collect_titles(pages, false, &mut titles);
    titles.retain(|title| !title.trim().is_empty() && !is_fixed_label(title, profile));
    let composer_buttons = composer_buttons(pages);
    Redactor { profile, titles, picker_menus, composer_buttons }.node(pages, Context::default())
}

/// Whether it is a label to the letter. A title or a prompt can fit one that has holes.
fn is_fixed_label(text: &str, profile: &Profile) -> bool {
    let wording = profile.label_of(text).and_then(|label| profile.refilled(label, text, HIDDEN));
    wording.is_some_and(|wording| !wording.contains(HIDDEN))
}

/// The buttons around an editor that open a menu or are disabled, as the picker and an idle Send
/// are. Attachments and suggestions are neither.
fn composer_buttons(pages: &Node) -> Vec<Id> {
    let groups = pages.with_role(Role::TextArea).filter_map(|editor| {
        let has_button = |node: &&Node| node.with_role(Role::Button).next().is_some();
        let group = pages.ancestors_of(editor).into_iter().find(has_button)?;
        (group.role == Role::Group && group.with_role(Role::Main).next().is_none()).then_some(group)
    });
    let buttons = groups.flat_map(|group| group.with_role(Role::Button));
    buttons.filter(|it| it.has_popup || it.disabled).map(|it| it.id).collect()
}

/// The names of chats and projects, which turn up again inside labels.
fn collect_titles(node: &Node, in_list: bool, titles: &mut Vec<String>) {
    let is_listed = matches!(node.role, Role::Button | Role::Link) && in_list;
    if node.role == Role::Document || is_listed || is_row(node) {
        titles.push(node.name.clone());
    }
    if !is_row(node) {
        for child in &node.children {
            collect_titles(child, in_list || node.role == Role::List, titles);
        }
    }
}

/// A chat's or a project's row has buttons of its own.
fn is_row(node: &Node) -> bool {
    node.role == Role::Button && node.children.iter().flat_map(Node::all).any(Node::is_control)
}

/// Where a node is.
#[derive(Clone, Copy, Default)]
struct Context<'a> {
    /// In a list, a table, code or an editor, all of which hold the user's words.
    in_content: bool,
    /// Beside other controls. The app's buttons come in rows; one alone may be named after a file.
    in_toolbar: bool,
    in_picker: bool,
    /// The main content or the dialog that it is in.
    pane: Option<&'a Node>,
    depth: usize,
}

struct Redactor<'a> {
    profile: &'a Profile,
    titles: Vec<String>,
    picker_menus: &'a [Id],
    composer_buttons: Vec<Id>,
}

impl Redactor<'_> {
    fn node<'a>(&self, node: &'a Node, context: Context<'a>) -> Node {
        if context.depth > MAX_DEPTH {
            return Node { gap: true, ..Node::default() };
        }
        let name = self.name(node, context);
        let value = match node.role {
            _ if node.value.trim().is_empty() => node.value.clone(),
            // An empty composer's value is its placeholder.
            Role::TextArea if same(&node.value, &node.name) => name.clone(),
            Role::TextArea if self.profile.is(Label::Placeholder, &node.value) => {
                node.value.clone()
            }
            _ => HIDDEN.into(),
        };
        let is_pickers = context.in_picker && !context.in_content;
        let is_kept = is_pickers || node.description.is_empty();
        let description = if is_kept { &node.description } else { HIDDEN }.into();
        // An id may be made of a heading's words or a chat's name, so only the frame's are kept.
        let is_frames = context.pane.is_none()
            && !context.in_content
            && matches!(node.role, Role::Group | Role::Main)
            && node.dom_id.len() <= 32
            && node.dom_id.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        let is_kept = is_frames || node.dom_id == self.profile.layout.sidebar_id;
        let dom_id = if is_kept { node.dom_id.clone() } else { String::new() };

        use Role::{Code, Dialog, List, Main, Table, TextArea};
        let only_controls =
            |part: &Node| part.all().any(Node::is_control) && part.texts().next().is_none();
        let is_picker = self.picker_menus.contains(&node.id)
            && node.all().all(|it| !matches!(it.role, Main | TextArea));
        let children = node.children.iter().enumerate().map(|(at, child)| {
            let beside =
                [at.wrapping_sub(1), at + 1].into_iter().filter_map(|at| node.children.get(at));
            let is_in_row = only_controls(child) && beside.into_iter().any(only_controls);
            let context = Context {
                in_content: context.in_content
                    || is_row(node)
                    || matches!(node.role, Code | List | Table | TextArea),
                in_toolbar: is_in_row || (context.in_toolbar && node.children.len() == 1),
                in_picker: context.in_picker || is_picker,
                pane: if matches!(node.role, Main | Dialog) { Some(node) } else { context.pane },
                depth: context.depth + 1,
            };
            self.node(child, context)
        });
        let facts = Facts { name, value, description, dom_id, ..node.facts.clone() };
        Node { id: node.id, facts, gap: node.gap, children: children.collect() }
    }

    fn name(&self, node: &Node, context: Context) -> String {
        let profile = self.profile;
        if node.name.trim().is_empty() || node.role == Role::ListMarker {
            return node.name.clone();
        }
        let name = &node.name;
        if is_fixed_label(name, profile) {
            return name.clone();
        }
        if node.role == Role::Document || context.in_content || is_row(node) {
            return HIDDEN.into();
        }
        let refilled = |label| profile.refilled(label, name, HIDDEN);
        if let Some(wording) = refilled(Label::RemoveFile).or_else(|| refilled(Label::Limit)) {
            return wording;
        }
        let is_the_apps = match node.role {
            _ if context.in_picker => {
                name.chars().count() <= MAX_PICKER_LINE_CHARS && !name.contains(['@', '/'])
            }
            Role::TextArea => self.is_plain(name),
            Role::Button if node.has_popup && profile.is(Label::SwitchMode, name) => true,
            Role::Button => {
                let is_placed = self.composer_buttons.contains(&node.id)
                    || (context.in_toolbar && context.pane.is_some_and(|it| repeats(name, it)));
                is_placed && self.is_plain(name)
            }
            _ => false,
        };
        if is_the_apps { name.clone() } else { HIDDEN.into() }
    }

    /// Whether it is short, looks like no file, address or value, and has no title in it.
    fn is_plain(&self, name: &str) -> bool {
        let looks_like_data = |c: char| c.is_ascii_digit() || "@/\\._\"“:：".contains(c);
        let opens_with_title = |rest| self.titles.iter().any(|title| after(rest, title).is_some());
        name.chars().count() <= MAX_LABEL_CHARS
            && !name.contains(looks_like_data)
            && !name.char_indices().any(|(at, _)| opens_with_title(&name[at..]))
    }
}

/// Whether a pane has two buttons of that name.
fn repeats(name: &str, pane: &Node) -> bool {
    let own = pane.children.iter().flat_map(|part| part.walk(|it| it.role != Role::Dialog));
    own.filter(|it| it.role == Role::Button && it.name == name).nth(1).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_words_go_and_unknown_labels_stay() {
        let tree = Node::outline(
            "
            document|Model secret pricing
              group #app-shell-sidebar
                button|Nuova chat
                button|Secret project
                  button popup|Azioni per Secret project
                button|Nuova chat in Secret project
                list
                  button|Secret chat
              main #secret-1234
                group
                  heading 4 #secret-plans|Model secret
                  text|Model secret plan
                  button|Copia messaggio
                  button|Modifica
                  button|Secret merger plan
                  text|secret
                  button|Copia messaggio
                  button|Modifica
                  link|secret|https://secret.example
                  button|Secret thought
                  text|secret
                  button|secret.pdf
                  button|me@secret
                alert
                  text|Moved to Secret plans
                group
                  text_area|Chiedi|secret draft
                  button|Secret attachment
                  button popup|Scegli modello
                  button popup|In Secret\u{a0}project
                  button disabled|Invia
              dialog|Effort\u{3000}secret\u{a0}panel
                button|Secret panel
                button|Remove secret.pdf
                button|Chat attuale: Secret unlisted
              group
                menu_item|Secret account
                menu_item|Model secret|secret|secret
              group #picker
                menu_item checked|GPT-7.1",
        );
        let picker = tree.all().find(|node| node.dom_id == "picker").unwrap().id;
        let saved =
            serde_json::to_string(&redacted(&tree, &[picker], &Profile::built_in())).unwrap();
        assert!(!saved.to_lowercase().contains("secret"), "{saved}");
        for label in ["Copia messaggio", "Scegli modello", "Chiedi", "Invia", "GPT-7.1"] {
            assert!(saved.contains(label), "{label} is missing from {saved}");
        }
        assert!(saved.contains("Remove [hidden]") && saved.contains("app-shell-sidebar"));
    }
}
