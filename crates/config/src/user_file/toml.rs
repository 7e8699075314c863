//! `toml_edit` prints LF only, regroups dotted keys, and drops the comments of what it removes.
//! So its output serves only to find which lines changed, and all others are copied.

use toml_edit::{DocumentMut, Item, Table, TableLike, TomlError, Value};

use super::lines::{apply_diff, keep_line_ends};

/// Applies `edit` to TOML text. Other lines keep their bytes, and whole-line comments all survive.
pub fn edit_toml<T>(
    text: &str,
    edit: impl FnOnce(&mut DocumentMut) -> T,
) -> Result<(String, T), TomlError> {
    let mut document: DocumentMut = text.parse()?;
    let before = document.to_string();
    let outcome = edit(&mut document);
    let after = document.to_string();
    // Compared as text, since `nan` does not equal itself as a value.
    let data = |text: &str| text.parse::<toml::Table>().ok().map(|table| table.to_string());
    let apply_to = |base| {
        Some(apply_diff(base, &before, &after, comment_lines))
            .filter(|edited| data(edited) == data(&after))
    };
    // A line diff can confuse equal lines of different keys. If that changes the data, give up the
    // original order of lines, and then the comments of what was removed.
    let edited = apply_to(text)
        .unwrap_or_else(|| keep_line_ends(text, apply_to(&before).as_ref().unwrap_or(&after)));
    Ok((edited, outcome))
}

/// Sets a key and keeps any comment after its old value, or removes it when there is no value.
pub fn set_value(table: &mut dyn TableLike, key: &str, value: Option<Value>) {
    match (table.get_mut(key).and_then(Item::as_value_mut), value) {
        (Some(old), Some(mut new)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (None, Some(new)) => drop(table.insert(key, new.into())),
        (_, None) => drop(table.remove(key)),
    }
}

/// An empty table that prints last in `document`, after any comments that close the file.
/// The caller puts it in place.
pub fn append_table(document: &mut DocumentMut) -> Table {
    let mut table = Table::new();
    table.set_position(Some(last_position(document.as_table()) + 1));
    let mut prefix = document.trailing().as_str().unwrap_or_default().to_owned();
    if !prefix.is_empty() && !prefix.ends_with('\n') {
        prefix.push('\n');
    }
    if !document.to_string().is_empty() {
        prefix.push('\n');
    }
    table.decor_mut().set_prefix(prefix);
    document.set_trailing("");
    table
}

fn last_position(table: &Table) -> isize {
    let inner = table.iter().filter_map(|(_, item)| match item {
        Item::Table(table) => Some(last_position(table)),
        Item::ArrayOfTables(tables) => tables.iter().map(last_position).max(),
        _ => None,
    });
    inner.chain(table.position()).max().unwrap_or(0)
}

/// The comments among removed lines, and the blank lines that come before a comment.
fn comment_lines(lines: &[&str]) -> String {
    let is_setting = |line: &str| !line.trim().is_empty() && !line.trim().starts_with('#');
    let kept = lines.iter().enumerate().filter_map(|(index, &line)| {
        let is_before_setting =
            line.trim().is_empty() && lines.get(index + 1).is_none_or(|l| is_setting(l));
        (!is_setting(line) && !is_before_setting).then_some(line)
    });
    kept.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(text: &str) -> String {
        let edit = |document: &mut DocumentMut| {
            let mut table = append_table(document);
            table["n"] = toml_edit::value(1);
            document["ours"] = Item::Table(table);
        };
        edit_toml(text, edit).unwrap().0
    }

    fn remove(text: &str) -> String {
        edit_toml(text, |document| document.remove("ours")).unwrap().0
    }

    #[test]
    fn adding_a_table_and_removing_it_gives_the_same_bytes() {
        for (text, added) in [
            ("", "[ours]\nn = 1\n"),
            ("a = 1\n", "\n[ours]\nn = 1\n"),
            ("a = 1", "\n\n[ours]\nn = 1"),
            ("# only a comment", "\n\n[ours]\nn = 1"),
            ("a = 1\n\n\n", "\n[ours]\nn = 1\n"),
            ("a = 1\r\nb = 2\nc = '''\r\nx'''\r\n", "\r\n[ours]\r\nn = 1\r\n"),
            ("x.a = 1\nb = 2\nx.c = 3\n", "\n[ours]\nn = 1\n"),
            ("[[t]]\na = 1\n[t.u]\n\n# b = 2\n\n# c = 3\n", "\n[ours]\nn = 1\n"),
        ] {
            assert_eq!(add(text), format!("{text}{added}"));
            assert_eq!(remove(&add(text)), text);
        }
    }

    #[test]
    fn a_key_between_dotted_keys_is_the_one_that_changes() {
        let text = "x.a = 1\nb = 2 # mine\nx.c = 3\n";
        let set = |value| {
            edit_toml(text, |document| set_value(document.as_table_mut(), "b", value)).unwrap().0
        };
        assert_eq!(set(Some(9.into())), "x.a = 1\nb = 9 # mine\nx.c = 3\n");
        assert_eq!(set(None), "x.a = 1\nx.c = 3\n");
    }

    #[test]
    fn a_line_that_becomes_the_last_loses_its_whole_line_end() {
        assert_eq!(remove("a = 1\nb = 2\r\nours = 3"), "a = 1\nb = 2");
    }

    #[test]
    fn equal_lines_of_different_keys_cost_no_data_or_comment() {
        let text = "# mine\nours.a = 1\n\nb = [\n  1,\n]\nc = 2\nours.b = [\n  1,\n]\n";
        assert_eq!(remove(text), "# mine\n\nb = [\n  1,\n]\nc = 2\n");
    }

    #[test]
    fn comments_around_a_removed_table_stay() {
        let text = "[a]\nx = 1\n# y = 2\n\n[ours]\n# why\nn = 1\n\n# about b\n[b]\n";
        assert_eq!(remove(text), "[a]\nx = 1\n# y = 2\n# why\n\n# about b\n[b]\n");
    }
}
