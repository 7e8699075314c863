//! Edits of generated files change what was asked for, and nothing else.

use probridge_config::user_file::{edit_toml, keep_line_ends, set_value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

/// Any of these, in any order, make a valid document.
const STATEMENTS: &[&str] = &[
    "a = 1 # beside",
    "b = [\n  1,\n]",
    "c = '''\n# text\na = 1\n'''",
    "x.a = 1",
    "x.b = [\n  1,\n]",
    "\"x\" . c = nan",
    "y.a = 1",
    "y.b = { k = 1 }",
    "# one",
    "  # two",
    "",
    "[t]",
    "[[u]]",
];

proptest! {
    #[test]
    fn a_toml_edit_changes_one_key_and_keeps_the_comments(
        statements in subsequence(STATEMENTS, 0..=STATEMENTS.len()).prop_shuffle(),
        line_end in "\n|\r\n",
        last in "\n?",
        key in select(&["a", "b", "c", "x", "new"][..]),
        value in proptest::option::of(0..9_i64),
    ) {
        let text = (statements.join("\n") + &last).replace('\n', &line_end);
        let (edited, ()) =
            edit_toml(&text, |document| set_value(document.as_table_mut(), key, value.map(Into::into))).unwrap();

        let mut expected: toml::Table = text.parse().unwrap();
        match value {
            Some(value) => expected.insert(key.into(), value.into()),
            None => expected.remove(key),
        };
        prop_assert_eq!(edited.parse::<toml::Table>().unwrap().to_string(), expected.to_string());
        for comment in ["# one", "# two"] {
            prop_assert_eq!(edited.contains(comment), text.contains(comment), "{}", edited);
        }
        prop_assert_eq!(edit_toml(&text, |_| ()).unwrap().0, text);
    }

    #[test]
    fn keeping_line_ends_changes_nothing_but_line_ends(
        original in "([ab]{0,2}(\n|\r\n)){0,6}[ab]?",
        lines in vec("[abc]{1,2}", 0..6),
    ) {
        let kept = keep_line_ends(&original, &lines.join("\n"));
        prop_assert_eq!(kept.lines().collect::<Vec<_>>(), lines);
        let with_cr = format!("{original}\r");
        prop_assert_eq!(keep_line_ends(&with_cr, &with_cr), with_cr);
        prop_assert_eq!(keep_line_ends(&original, &original.replace('\r', "")), original);
    }
}
