//! Makefiles and justfiles. They are read as text, since even listing their targets can run code.

use std::collections::HashSet;

use probridge_workspace::policy::RelPath;

use super::folder::MAX_BYTES;
use super::{Candidate, Folder};
use crate::scripts::{ScriptError, ScriptKind};

const MAX_INCLUDES: usize = 100;

pub(super) fn of_make(folder: &Folder) -> Result<Vec<Candidate>, ScriptError> {
    let text = folder.read(&["GNUmakefile", "makefile", "Makefile"])?.unwrap_or_default();
    let mut lines = text.replace("\\\n", " ");
    // Plainly named includes hold many projects' targets.
    let includes =
        text.lines().filter_map(|line| line.trim_start_matches('-').strip_prefix("include "));
    let files =
        includes.flat_map(str::split_whitespace).filter_map(|file| RelPath::new(file.as_ref()));
    for file in files.take(MAX_INCLUDES) {
        let Some((inner, name)) = file.split().filter(|_| lines.len() <= MAX_BYTES) else {
            continue;
        };
        let inner = Folder { path: folder.path.join(&inner), ..*folder };
        let more = inner.read(&[&name.to_string_lossy()]).ok().flatten().unwrap_or_default();
        lines.extend(["\n", &more.replace("\\\n", " ")]);
    }
    Ok(candidates("make", make_targets(&lines)))
}

pub(super) fn of_just(folder: &Folder) -> Result<Vec<Candidate>, ScriptError> {
    let text = folder.read(&["justfile", "Justfile", "JUSTFILE", ".justfile"])?.unwrap_or_default();
    Ok(candidates("just", just_recipes(&text)))
}

fn candidates(program: &str, names: Vec<&str>) -> Vec<Candidate> {
    let mut seen = HashSet::new();
    let names =
        names.into_iter().filter(|name| ScriptKind::of(name).is_some() && seen.insert(*name));
    names.map(|name| Candidate::new(name, &[program, name])).collect()
}

fn make_targets(text: &str) -> Vec<&str> {
    let (mut targets, mut is_in_definition) = (Vec::new(), false);
    for line in text.lines().filter(|line| !line.starts_with('\t')) {
        match line.split_whitespace().next() {
            Some("define") => is_in_definition = true,
            Some("endef") => is_in_definition = false,
            _ => {}
        }
        let Some((names, rest)) = line.split_once(':') else { continue };
        let is_assignment = rest.trim_start_matches(':').starts_with('=');
        if !is_in_definition && !is_assignment && !names.contains(['=', '#', '(']) {
            // A name with a dot, such as `test.o`, is a file to build.
            targets.extend(names.split_whitespace().filter(|name| !name.contains('.')));
        }
    }
    targets
}

/// The recipes that can run with no arguments and no confirmation.
fn just_recipes(text: &str) -> Vec<&str> {
    let (mut recipes, mut is_withheld) = (Vec::new(), false);
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with([' ', '\t', '#']))
    {
        if line.starts_with('[') {
            is_withheld |= line.contains("private") || line.contains("confirm");
            continue;
        }
        let was_withheld = std::mem::take(&mut is_withheld);
        let Some((header, rest)) = line.split_once(':') else { continue };
        let mut words = header.trim_start_matches('@').split_whitespace();
        let name = words.next();
        // A parameter with a default can be followed only by others like it.
        let first = words.next();
        let is_optional = first.is_none_or(|first| {
            first.starts_with('*')
                || first.contains('=')
                || words.next().is_some_and(|next| next.starts_with('='))
        });
        if !was_withheld && is_optional && !rest.starts_with('=') {
            recipes.extend(name);
        }
    }
    recipes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn make_targets_are_told_from_variables_recipes_and_files() {
        let text = "lint := a\nbuild = x:y\n# verify: no\n.PHONY: dev\ntest check: a.o ## Run\n\
            \techo start: now\ntest.o: test.c\ndefine RULE\npreview: x\nendef\ndev:: \n";
        assert_eq!(make_targets(text), ["test", "check", "dev"]);
    }

    #[test]
    fn just_recipes_that_need_an_answer_are_left_out() {
        let text = "lint := 'x'\nset shell := ['sh']\n@test *args: build\n    echo a: b\n\n\
            build mode='debug':\ncheck target:\n[confirm]\n# Careful\nverify:\n[unix]\ndev:\n";
        assert_eq!(just_recipes(text), ["test", "build", "dev"]);
    }

    proptest! {
        #[test]
        fn rules_are_found_among_comments_variables_and_recipes(
            rules in prop::collection::vec(("test[a-z_-]{0,5}", "[ -~]{0,20}"), 0..5),
        ) {
            let file = rules.iter().map(|(name, noise)| format!("# {noise}\nlint := {noise}\n{name}: a\n\t{noise}\n"));
            let (file, names): (String, Vec<_>) = (file.collect(), rules.iter().map(|rule| &*rule.0).collect());
            prop_assert_eq!(&make_targets(&file), &names);
            prop_assert_eq!(just_recipes(&file), names);
        }
    }
}
