use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// `edited`, but each unchanged line ends as in `original`, and each new one as most do there.
pub fn keep_line_ends(original: &str, edited: &str) -> String {
    splice(original, original, edited, |_| String::new())
}

/// Makes in `original` the change that leads from `before`, its reprint, to `after`.
/// `rescue` picks what to keep of lines that go.
pub fn splice(original: &str, before: &str, after: &str, rescue: fn(&[&str]) -> String) -> String {
    let is_crlf = original.matches("\r\n").count() * 2 > original.matches('\n').count();
    let line_end = if is_crlf { "\r\n" } else { "\n" };
    let is_open_ended = !original.is_empty() && !original.ends_with('\n');
    let closed = if is_open_ended { format!("{original}{line_end}") } else { original.into() };
    let [written, before, after] =
        [original, before, after].map(|text| text.lines().collect::<Vec<_>>());
    let places = places(&written, &before);
    let mut old: Vec<&str> = closed.split_inclusive('\n').collect();
    old.resize(old.len().max(before.len()), "");

    let mut head = String::new();
    let mut lines: Vec<Cow<str>> = old.iter().map(|&line| line.into()).collect();
    for change in capture_diff_slices(Algorithm::Myers, &before, &after) {
        let (tag, gone, new) = change.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        let (earlier, gone) = (&places[..gone.start], &places[gone]);
        let mut text = rescue(&gone.iter().map(|&place| old[place]).collect::<Vec<_>>());
        text.extend(after[new].iter().flat_map(|line| [line, line_end]));
        for &place in gone {
            lines[place].to_mut().drain(..old[place].len());
        }
        match gone.first().or_else(|| earlier.iter().max()) {
            Some(&place) => lines[place].to_mut().push_str(&text),
            None => head.push_str(&text),
        }
    }
    let mut text = head + &lines.concat();
    if is_open_ended {
        // The line that is now last may end the other way. A final CR of the original is not ours.
        let added = if original.ends_with('\r') { line_end } else { "\r\n" };
        let open = text.strip_suffix(added).or_else(|| text.strip_suffix('\n'));
        text.truncate(open.map_or(text.len(), str::len));
    }
    text
}

/// Where each line of a reprint was written. The reprint may have moved some, and respelt others.
fn places(written: &[&str], reprint: &[&str]) -> Vec<usize> {
    let has_stayed = |place: usize| written.get(place) == reprint.get(place);
    let mut moved = HashMap::<&str, VecDeque<_>>::new();
    let mut is_taken: Vec<_> = (0..written.len().max(reprint.len())).map(has_stayed).collect();
    for (place, line) in written.iter().enumerate().filter(|&(place, _)| !has_stayed(place)) {
        moved.entry(line).or_default().push_back(place);
    }
    let find = |(place, line): (usize, &&str)| match has_stayed(place) {
        true => Some(place),
        false => moved.get_mut(*line)?.pop_front().inspect(|&place| is_taken[place] = true),
    };
    let found: Vec<Option<usize>> = reprint.iter().enumerate().map(find).collect();
    let mut free = (0..is_taken.len()).filter(|&place| !is_taken[place]);
    found.into_iter().filter_map(|place| place.or_else(|| free.next())).collect()
}
