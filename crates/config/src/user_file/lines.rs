//! Applying a line diff to a file without touching its other lines.

use std::collections::{BTreeSet, HashMap};

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// `edited`, but each unchanged line ends as in `original`, and each new one as most do there.
pub fn keep_line_ends(original: &str, edited: &str) -> String {
    apply_diff(original, original, edited, |_| String::new())
}

/// Applies to `original` the diff from `before` to `after`. `before` is `original` as a library
/// printed it, perhaps with lines moved or reformatted. `keep` picks what stays of removed lines.
pub fn apply_diff(
    original: &str,
    before: &str,
    after: &str,
    keep: fn(&[&str]) -> String,
) -> String {
    let is_crlf = original.matches("\r\n").count() * 2 > original.matches('\n').count();
    let line_end = if is_crlf { "\r\n" } else { "\n" };
    let lacks_final_newline = !original.is_empty() && !original.ends_with('\n');
    let padded = format!("{original}{}", if lacks_final_newline { line_end } else { "" });
    let [before, after] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    let sources = source_lines(original, &before);

    let mut lines: Vec<&str> = padded.split_inclusive('\n').collect();
    lines.resize(lines.len().max(before.len()), "");
    // The text to insert before each line, and after the last.
    let mut inserts = vec![String::new(); lines.len() + 1];
    for change in capture_diff_slices(Algorithm::Myers, &before, &after) {
        let (tag, removed, added) = change.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        let (earlier, removed) = (&sources[..removed.start], &sources[removed]);
        let at = removed.first().or_else(|| earlier.iter().max()).map_or(0, |line| line + 1);
        let removed: Vec<_> =
            removed.iter().map(|&line| std::mem::take(&mut lines[line])).collect();
        inserts[at] += &keep(&removed);
        inserts[at].extend(after[added].iter().flat_map(|line| [line, line_end]));
    }
    lines.push("");
    let mut text: String =
        inserts.iter().zip(lines).flat_map(|(insert, line)| [insert, line]).collect();
    if lacks_final_newline {
        // The new last line may end in either way. A final CR in the original is content.
        let ending = if original.ends_with('\r') { line_end } else { "\r\n" };
        let trimmed = text.strip_suffix(ending).or_else(|| text.strip_suffix('\n'));
        text.truncate(trimmed.map_or(text.len(), str::len));
    }
    text
}

/// For each printed line, the index of the same line in `original`. Equal lines are paired in order,
/// and so are the reformatted ones that are left.
fn source_lines(original: &str, printed: &[&str]) -> Vec<usize> {
    let mut unpaired = HashMap::<&str, BTreeSet<usize>>::new();
    for (index, line) in original.lines().enumerate() {
        unpaired.entry(line).or_default().insert(index);
    }
    let paired: Vec<_> = printed.iter().map(|line| unpaired.get_mut(line)?.pop_first()).collect();
    let left: BTreeSet<_> = unpaired.into_values().flatten().collect();
    let mut left = left.into_iter().chain(original.lines().count()..);
    paired.into_iter().filter_map(|index| index.or_else(|| left.next())).collect()
}
