//! A code is a variant of an enum that derives `IntoStaticStr`, and its message is in `#[error]`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use syn::parse::ParseStream;
use syn::{Attribute, Expr, Item, ItemEnum, Lit, LitStr};

use crate::{cell, expect_page, in_repository, page, rows};

const MARKER: &str = "probridge-cli reference -->\n";
const LEGEND: &str = "\nA word in capitals, or …, stands for what the real message fills in.\n";

/// Each heading, and the folders whose errors go under it. The first that fits is used.
const AREAS: [(&str, &[&str]); 4] = [
    ("Set-up, config and tunnel", &["crates/setup", "crates/cli/src/setup", "crates/config"]),
    ("Driver", &["crates/core/src/driver", "crates/chat-ui", "drivers"]),
    (
        "Jobs",
        &[
            "crates/core",
            "crates/jobs",
            "crates/probridge",
            "crates/mcp/src/agent",
            "crates/cli/src/jobs",
        ],
    ),
    ("Connector and access", &["crates"]),
];

#[derive(Default)]
struct Source {
    enums: Vec<(usize, ItemEnum)>,
    constants: BTreeMap<String, String>,
}

impl Source {
    fn read() -> Self {
        let mut source = Self::default();
        for group in ["crates", "drivers"] {
            for package in
                in_repository(group).read_dir().unwrap().map(|entry| entry.unwrap().path())
            {
                let manifest = std::fs::read_to_string(package.join("Cargo.toml"));
                if manifest.is_ok_and(|manifest| !manifest.contains("publish = false")) {
                    source.visit(&package.join("src"));
                }
            }
        }
        source
    }

    fn visit(&mut self, path: &Path) {
        if let Ok(entries) = path.read_dir() {
            let paths: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
            return paths.iter().for_each(|path| self.visit(path));
        } else if path.extension() != Some("rs".as_ref()) {
            return;
        }
        let is_in = |folder: &&str| path.starts_with(in_repository(folder));
        let area = AREAS.iter().position(|(_, folders)| folders.iter().any(is_in)).unwrap();
        for item in syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap().items {
            match item {
                Item::Enum(item) if item.attrs.iter().any(gives_codes) => {
                    self.enums.push((area, item))
                }
                Item::Const(item) => {
                    if let Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) = *item.expr {
                        self.constants.insert(item.ident.to_string(), text.value());
                    }
                }
                _ => {}
            }
        }
    }

    /// A format string, with constants filled in and capitals or `…` for what varies.
    fn fill_in(&self, template: &str) -> String {
        let template = template.replace("{{", "\u{1}").replace("}}", "\u{2}");
        let part = |(index, part): (usize, &str)| match (index % 2, self.constants.get(part)) {
            (0, _) => part.into(),
            (_, Some(constant)) => constant.clone(),
            _ if part.starts_with(char::is_lowercase) => {
                part.split(':').next().unwrap().to_uppercase()
            }
            _ => "…".into(),
        };
        let text: String = template.split(['{', '}']).enumerate().map(part).collect();
        text.replace('\u{1}', "{").replace('\u{2}', "}")
    }
}

fn gives_codes(attribute: &Attribute) -> bool {
    attribute
        .meta
        .require_list()
        .is_ok_and(|list| list.tokens.to_string().contains("IntoStaticStr"))
}

/// The first string in an attribute such as `#[error("…", x)]` or `#[strum(serialize = "…")]`.
fn string_in(variant: &syn::Variant, name: &str) -> Option<String> {
    let attribute = variant.attrs.iter().find(|attribute| attribute.path().is_ident(name))?;
    let first_string = |input: ParseStream| {
        let mut found = None;
        while !input.is_empty() {
            found = found.or(input.fork().parse::<LitStr>().ok());
            input.step(|cursor| Ok(((), cursor.token_tree().unwrap().1)))?;
        }
        Ok(found)
    };
    attribute.parse_args_with(first_string).ok()?.map(|text| text.value())
}

fn code(variant: &syn::Variant) -> String {
    let snake =
        |c: char| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() };
    let name: String = variant.ident.to_string().chars().map(snake).collect();
    string_in(variant, "strum").unwrap_or_else(|| name[1..].into())
}

#[test]
fn the_error_code_reference_is_current() {
    let source = Source::read();
    let old = page("troubleshooting.md");
    let mut page = format!("{}{MARKER}{LEGEND}", old.split_once(MARKER).unwrap().0);
    for (index, (heading, _)) in AREAS.iter().enumerate() {
        let enums = source.enums.iter().filter(|(area, _)| *area == index);
        let messages: BTreeSet<_> = (enums.flat_map(|(_, item)| &item.variants))
            .filter_map(|variant| {
                Some((code(variant), source.fill_in(&string_in(variant, "error")?)))
            })
            .collect();
        write!(page, "\n### {heading}\n\n| Code | Cause and fix |\n|---|---|\n").unwrap();
        for (code, message) in messages {
            writeln!(page, "| `{code}` | {} |", cell(&message)).unwrap();
        }
    }
    expect_page("troubleshooting.md", &page);
}

#[test]
fn the_attention_reference_is_complete() {
    let source = Source::read();
    let (_, needs) = source.enums.iter().find(|(_, item)| item.ident == "Need").unwrap();
    let page = page("troubleshooting.md");
    let documented: Vec<_> = rows(&page, "Attentions").into_iter().map(|(code, _)| code).collect();
    assert_eq!(documented, needs.variants.iter().map(code).collect::<Vec<_>>());
}
