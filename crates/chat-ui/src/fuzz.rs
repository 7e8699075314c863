//! Each reader of outside text and trees, on generated input. `PROPTEST_CASES` lengthens a run.

use std::rc::Rc;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::node::{Id, Node};
use crate::profile::{Label, Profile, same};
use crate::report::{Capture, Report};
use crate::screen::picker::{Picker, Stop};
use crate::screen::{chat_list, markdown};
use crate::{Facts, Role};

const PROFILE: &str = include_str!("profile/profile.toml");
const LABELS: &str = include_str!("profile/labels.toml");
const OVERRIDES: &str = "[labels]\nsend.it = 'Invia'\nremove_file.it = ['Modello {file}']\n\
    power_position.it = '{position} di {total}: {value}'\n[aliases]\nHigh = 'Alto'\n";

#[rustfmt::skip]
const ROLES: [Role; 23] = {
    use Role::*;
    [
        Group, Document, Main, Dialog, Alert, Status, Button, MenuItem, TextArea, Text, Heading,
        List, ListMarker, Table, Row, Cell, Code, Blockquote, Strong, Emphasis, Link, Image,
        Separator,
    ]
};

#[rustfmt::skip]
const MARKUP: [&str; 36] = [
    "a", "好", "1", " ", " ", "\n", "\t", "#", "-", "+", "*", "_", "`", "```", "~~~", "=", ">", "<",
    "[", "]", "(", ")", "!", "?", ":", ".", "&", "amp;", ";", "@", "\\", "|", "/", "    ", "1. ", "b",
];

thread_local! {
    static BUILT_IN: Rc<Profile> = Rc::new(Profile::built_in());
}

fn built_in() -> Rc<Profile> {
    BUILT_IN.with(Rc::clone)
}

/// Every built-in wording of a label.
fn wordings(key: &str) -> Vec<String> {
    let labels: toml::Table = LABELS.parse().unwrap();
    let languages = labels[key].as_table().unwrap().values();
    let all = languages.flat_map(|it| it.as_array().cloned().unwrap_or_else(|| vec![it.clone()]));
    all.map(|wording| wording.as_str().unwrap().into()).collect()
}

fn markup() -> impl Strategy<Value = String> + Clone {
    prop::collection::vec(select(&MARKUP[..]), 0..12).prop_map(|pieces| pieces.concat())
}

fn app_names() -> impl Strategy<Value = String> + Clone {
    #[rustfmt::skip]
    let names = [
        "", "New chat", "Chat", "Work", "Ask ChatGPT", "Message ChatGPT", "Send", "Stop",
        "Select ChatGPT model", "Power", "Pro", "Pro, 5 of 5.", "6.2", "You said:", "Copy",
        "Copy message", "Allow once", "Deny", "Recents", "Chat actions", "Too many requests",
        "ChatGPT said:", "Latest response",
    ];
    select(names.to_vec()).prop_map(String::from)
}

type Edits = Vec<(Index, usize, Vec<u8>)>;

fn edits() -> impl Strategy<Value = Edits> {
    let syntax = select(&b"{}[]\"'=.,:\n 09a"[..]);
    let bytes = prop::collection::vec(prop_oneof![3 => syntax, 1 => any::<u8>()], 0..3);
    prop::collection::vec((any::<Index>(), 0..4usize, bytes), 0..4)
}

fn mutated(valid: &[u8], edits: Edits) -> Vec<u8> {
    edits.into_iter().fold(valid.to_vec(), |mut bytes, (at, cut, new)| {
        let at = at.index(bytes.len() + 1);
        bytes.splice(at..bytes.len().min(at + cut), new);
        bytes
    })
}

fn node(role: Role, name: &str, children: Vec<Node>) -> Node {
    Node { facts: Facts { role, name: name.into(), ..Facts::default() }, ..Node::holding(children) }
}

/// Any role anywhere, with names and values from `texts`.
fn trees(texts: impl Strategy<Value = String> + 'static) -> impl Strategy<Value = Node> {
    let common = select(vec![Role::Group, Role::Text, Role::Button]);
    let (role, texts) = (prop_oneof![select(&ROLES[..]), common], texts.boxed());
    let one = (role, texts.clone(), texts, any::<(u8, [bool; 3])>())
        .prop_map(|(role, name, value, (level, [disabled, checked, has_popup]))| Node {
            id: Id(1),
            facts: Facts {
                role,
                name,
                value,
                level,
                disabled,
                checked,
                has_popup,
                ..Facts::default()
            },
            ..Node::default()
        })
        .boxed();
    one.clone().prop_recursive(5, 60, 5, move |inner| {
        (one.clone(), prop::collection::vec(inner, 0..6))
            .prop_map(|(parent, children)| Node { children, ..parent })
    })
}

fn each_node(node: &mut Node, change: &mut impl FnMut(&mut Node)) {
    change(node);
    node.children.iter_mut().for_each(|child| each_node(child, change));
}

fn page(sidebar: Node, main: Vec<Node>) -> Node {
    let page = node(Role::Document, "Secret", vec![sidebar, node(Role::Main, "", main)]);
    Node::holding(vec![page])
}

fn saved(pages: &Node) -> Vec<u8> {
    let capture = Capture::of("now", pages, &[], &built_in());
    serde_json::to_vec(&Report::new("fuzz", "", vec![capture])).unwrap()
}

fn slider(said: &str) -> Node {
    let rows = [(Role::MenuItem, "Select model"), (Role::MenuItem, "Power"), (Role::Text, said)];
    Node::holding(rows.map(|(role, name)| node(role, name, vec![])).into())
}

proptest! {
    #[test]
    fn an_override_is_refused_or_can_be_used(
        valid in select(vec![OVERRIDES, PROFILE, ""]),
        edits in edits(),
        said in "(Modello |1 di 2: |Pro, 5 of 5.)?.{0,8}",
    ) {
        let text = mutated(valid.as_bytes(), edits);
        if let Ok(profile) = Profile::with_overrides(&probridge_core::text::decode(&text)) {
            prop_assert!(profile.is(Label::Stop, "Stop") && profile.label_of("").is_none());
            let picker = Picker { overlays: &slider(&said), profile: &profile };
            prop_assert!(picker.stop().is_none_or(|stop| !stop.text.is_empty()));
        }
    }

    #[test]
    fn what_a_wording_matches_is_that_wording_with_its_holes_filled(
        words in prop::collection::vec("[abé,: ]{0,3}", 3),
        values in ["[abé,: ]{0,4}[ab]", "[ab{}]{1,5}"],
        edits in edits(),
    ) {
        let fill = |model: &str, other: &str| format!("{}{model}:{}{other}{}", words[0], words[1], words[2]);
        let overrides = format!("labels.more.en = '{}'", fill("{model}", "{other}"));
        let (profile, name) = (Profile::with_overrides(&overrides).unwrap(), fill(&format!("a{}", values[0]), &values[1]));
        prop_assert!(profile.is(Label::More, &name.to_uppercase()));
        let name = String::from_utf8_lossy(&mutated(name.as_bytes(), edits)).into_owned();
        if let Some(holes) = profile.opens(Label::More, &name) {
            let again = fill(&holes["model"], &holes["other"]);
            prop_assert!(crate::profile::after(&name, &again).is_some(), "{again:?}");
        }
    }

    #[test]
    fn a_value_is_read_back_from_its_label_in_any_language(
        wording in select(wordings("switch_mode")),
        title in "[a-z好]([a-z好🙂:,.{} ]{0,20}[a-z])?",
        noise in any::<String>(),
    ) {
        let profile = built_in();
        let read = profile.value_in(Label::SwitchMode, &wording.replace("{mode}", &title));
        prop_assert!(read.is_some_and(|read| same(&read, &title)));
        let longer = format!("Send{noise}x");
        prop_assert!(same(&noise, &noise) && !profile.is(Label::Send, &longer));
    }

    #[test]
    fn the_slider_is_at_pro_only_when_it_says_so(
        wording in select(wordings("power_position")),
        name in "Pro|Pro Max|Extra High|[a-z好]{1,8}",
        (position, total) in (0..20usize, prop_oneof![0..20usize, any::<usize>()]),
        edits in edits(),
    ) {
        let profile = built_in();
        let said = wording.replace("{value}", &name).replace("{position}", &position.to_string());
        let said = said.replace("{total}", &total.to_string());
        let picker = Picker { overlays: &slider(&said), profile: &profile };
        let is_done = |picker: &Picker| picker.stop().is_some_and(|stop| same(&stop.effort_of("6", &profile), "Pro"));
        prop_assert_eq!(is_done(&picker), name.eq_ignore_ascii_case("Pro"));
        prop_assert_eq!(picker.stop(), Some(Stop { text: name, position, total }));

        let said = String::from_utf8_lossy(&mutated(said.as_bytes(), edits)).to_lowercase();
        let picker = Picker { overlays: &slider(&said), ..picker };
        prop_assert!(!is_done(&picker) || said.contains("pro"));
    }

    #[test]
    fn prose_stays_prose(runs in prop::collection::vec(markup(), 1..4)) {
        // An indented line after a blank one is code to Markdown, and is better left as it was shown.
        let text = runs.concat();
        let is_one_paragraph = text.trim().lines().all(|line| !line.trim().is_empty());
        let runs: Vec<_> = runs.iter().map(|run| if is_one_paragraph { run.clone() } else { run.replace('\n', " ") }).collect();
        let rebuilt = markdown::of(&runs.iter().map(|run| node(Role::Text, run, vec![])).collect::<Vec<_>>());
        let mut read = String::new();
        for event in Parser::new(&rebuilt) {
            match event {
                Event::Text(text) => read += &text,
                Event::SoftBreak | Event::HardBreak => read.push(' '),
                Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                markup => prop_assert!(false, "{markup:?} in {rebuilt:?}"),
            }
        }
        prop_assert!(read.split_whitespace().eq(text.split_whitespace()), "{rebuilt:?}");
    }

    #[test]
    fn code_stays_as_it_was(code in markup(), language in markup()) {
        let code = format!("a\n{code}b\n");
        let header = Node::holding(vec![node(Role::Text, &language, vec![]), node(Role::Button, "Copy", vec![])]);
        let rebuilt = markdown::of(&[Node::holding(vec![header, node(Role::Code, &code, vec![])])]);
        let events = Parser::new(&rebuilt).skip_while(|it| !matches!(it, Event::Start(Tag::CodeBlock(_))));
        let read = events.filter_map(|it| if let Event::Text(text) = it { Some(text.to_string()) } else { None });
        prop_assert!(read.collect::<String>().ends_with(&code), "{rebuilt:?}");
    }

    #[test]
    fn any_reply_keeps_its_words_in_order(mut reply in trees(prop_oneof![markup(), any::<String>()])) {
        let mut count = 0;
        each_node(&mut reply, &mut |node| {
            if node.role == Role::Text && node.children.is_empty() {
                count += 1;
                node.facts.name = format!("word{count}x");
            }
        });
        let rebuilt = markdown::of(std::slice::from_ref(&reply));
        use Role::{ListMarker, Separator, Status, Table, Text};
        let is_shown = |it: &Node| !it.is_control() && !matches!(it.role, ListMarker | Separator | Status | Table);
        let mut rest = rebuilt.as_str();
        for word in reply.walk(is_shown).filter(|it| it.role == Text && it.children.is_empty()) {
            let found = rest.split_once(&word.name);
            prop_assert!(found.is_some(), "{} is not in {rebuilt:?}", word.name);
            rest = found.unwrap().1;
        }
        let size: usize = reply.all().map(|it| 8 + it.name.len() + it.value.len()).sum();
        prop_assert!(rebuilt.len() <= 16 * size);
    }

    #[test]
    fn none_of_the_users_text_is_in_a_report(
        mut parts in prop::collection::vec(trees(app_names()), 3),
        secrets in prop::collection::vec(
            "(Model |Effort |Send |Remove |You've reached your )?[Ss]ecret( limit|, 1 of 2\\.|[a-z ]{0,5})",
            1..5,
        ),
    ) {
        // It is wherever the docs do not say that a name is kept.
        let mut secrets = secrets.iter().cycle().cloned();
        for part in &mut parts {
            each_node(part, &mut |node| {
                let Facts { role, name, value, description, dom_id, .. } = &mut node.facts;
                if !matches!(role, Role::Button | Role::TextArea | Role::ListMarker) {
                    *name = secrets.next().unwrap();
                }
                (*value, *description) = (secrets.next().unwrap(), secrets.next().unwrap());
                *dom_id = "secret-plans".into();
            });
        }
        let mut rows = node(Role::List, "", parts.split_off(2));
        each_node(&mut rows, &mut |node| {
            if node.role != Role::ListMarker {
                node.facts.name = secrets.next().unwrap();
            }
        });
        let report = String::from_utf8(saved(&page(rows, parts))).unwrap();
        prop_assert!(!report.to_lowercase().contains("secret"), "{report}");
    }

    #[test]
    fn any_window_is_saved_as_a_report_that_loads(
        sidebar in trees(app_names()),
        main in prop::collection::vec(trees(app_names()), 0..4),
        edits in edits(),
    ) {
        let profile = built_in();
        prop_assert!(chat_list::buttons(&sidebar, &profile).len() <= sidebar.with_role(Role::Button).count());
        let report = saved(&page(sidebar, main));
        prop_assert_eq!(Report::replay(&report, &profile), Ok(()));
        let damaged = mutated(&report, edits);
        let is_json = serde_json::from_str::<serde_json::Value>(&probridge_core::text::decode(&damaged)).is_ok();
        prop_assert!(Report::replay(&damaged, &profile).is_err() || is_json);
    }
}
