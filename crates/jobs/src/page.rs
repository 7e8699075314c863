//! Cuts long texts into pages. A cursor is tied to the texts, so pages of two versions never mix.

use crate::Error;

/// A page of two texts that are read one after the other.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Page<'a> {
    pub parts: [&'a str; 2],
    pub next_cursor: Option<String>,
}

pub(crate) fn page<'a>(
    texts: [&'a str; 2],
    version: &str,
    cursor: Option<&str>,
    size: usize,
) -> Result<Page<'a>, Error> {
    let start = match cursor {
        None => 0,
        Some(cursor) => cursor
            .strip_prefix(version)
            .and_then(|offset| offset.strip_prefix('-')?.parse().ok())
            .ok_or(Error::InvalidCursor)?,
    };
    let [first, second] = texts;
    let first_rest = first.get(start.min(first.len())..).ok_or(Error::InvalidCursor)?;
    let second_rest =
        second.get(start.saturating_sub(first.len())..).ok_or(Error::InvalidCursor)?;
    let first_part = head(first_rest, size);
    let second_part = match first_part.len() == first_rest.len() {
        true => head(second_rest, size - first_part.len()),
        false => "",
    };
    let end = start + first_part.len() + second_part.len();
    let next_cursor = (end < first.len() + second.len()).then(|| format!("{version}-{end}"));
    Ok(Page { parts: [first_part, second_part], next_cursor })
}

/// Up to `size` bytes, cut after a line where one ends in the second half.
fn head(text: &str, size: usize) -> &str {
    if text.len() <= size {
        return text;
    }
    let head = &text[..text.floor_char_boundary(size)];
    head.rfind('\n').filter(|at| *at >= size / 2).map_or(head, |at| &head[..=at])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TEXT: &str = "[a-c\n好🙂]{0,30}";

    proptest! {
        #[test]
        fn pages_add_up_to_both_texts(first in TEXT, second in TEXT, size in 4..60usize) {
            let (mut read, mut cursor) = ([String::new(), String::new()], None);
            loop {
                let page = page([&first, &second], "v", cursor.as_deref(), size).unwrap();
                prop_assert!(page.parts.concat().len() <= size);
                read[0] += page.parts[0];
                read[1] += page.parts[1];
                let Some(next) = page.next_cursor else { break };
                prop_assert_ne!(cursor.replace(next.clone()), Some(next));
            }
            prop_assert_eq!(read, [first, second]);
        }

        #[test]
        fn any_cursor_is_refused_or_gives_the_text_at_its_place(
            (first, second) in (TEXT, TEXT),
            cursor in "v-[0-9]{1,2}|v-1844674407370955161[0-9]|[vw]?[-+ ]{0,2}[0-9]{0,3}.?|.*",
        ) {
            let both = format!("{first}{second}");
            let rest = cursor.strip_prefix("v-").and_then(|at| both.get(at.parse::<usize>().ok()?..));
            let page = page([&first, &second], "v", Some(&cursor), usize::MAX);
            prop_assert_eq!(page.ok().map(|page| page.parts.concat()), rest.map(String::from));
        }
    }

    #[test]
    fn a_cursor_from_elsewhere_is_refused() {
        for cursor in ["w-3", "v-1", "v-99", "v", "v--3", ""] {
            assert!(page(["你好", ""], "v", Some(cursor), 4).is_err(), "{cursor}");
        }
    }
}
