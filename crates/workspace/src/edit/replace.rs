//! Changing a file's text while every other byte stays as it was.

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, Instant};

use memchr::memmem;
use similar::Algorithm;

use crate::FileError;
use crate::content::is_diffable;
use crate::policy::RelPath;
use crate::text::TextFile;

const MAX_LINES_NAMED: usize = 21;
const NEAREST_BYTES: usize = 2_000;

/// Replaces the only match of `old`. LF and CRLF match each other.
pub(super) fn replace(
    path: &RelPath,
    bytes: &[u8],
    old: &str,
    new: &str,
) -> Result<Vec<u8>, FileError> {
    if old.is_empty() {
        return Err(FileError::EmptyArgument { argument: "oldText" });
    }
    let file = TextFile::new(bytes);
    let (text, old) = (with_lf(&file.text), with_lf(old));
    let finder = memmem::Finder::new(old.as_bytes());
    // Overlapping matches count, since either could be the one meant.
    let after = |&at: &usize| Some(at + 1 + finder.find(&text.as_bytes()[at + 1..])?);
    let starts = std::iter::successors(finder.find(text.as_bytes()), after);
    match starts.take(MAX_LINES_NAMED).collect::<Vec<_>>()[..] {
        [] => Err(FileError::NoMatch { path: path.clone(), nearest: nearest(&text, &old) }),
        [start] => rewrite(path, &file, &text, start..start + old.len(), &with_lf(new)),
        ref starts => {
            let line = |&at: &usize| 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count();
            Err(FileError::ManyMatches {
                path: path.clone(),
                lines: starts.iter().map(line).collect(),
            })
        }
    }
}

/// Replaces the whole text, in the file's encoding. Content with no CRLF takes the file's line endings.
pub(super) fn overwrite(path: &RelPath, bytes: &[u8], content: &str) -> Result<Vec<u8>, FileError> {
    let file = TextFile::new(bytes);
    if content.starts_with('\u{feff}') {
        return Ok(content.into());
    }
    if content.contains("\r\n") {
        return splice(path, &file, differences(&file.text, content));
    }
    let text = with_lf(&file.text);
    rewrite(path, &file, &text, 0..text.len(), content)
}

/// Puts `new` in place of a range of `text`, which is the file's text with LF endings.
fn rewrite(
    path: &RelPath,
    file: &TextFile,
    text: &str,
    range: Range<usize>,
    new: &str,
) -> Result<Vec<u8>, FileError> {
    let mut in_file = crlf_offsets(&file.text);
    let matched = &file.text[in_file(range.start)..in_file(range.end)];
    let model = if matched.contains('\n') { matched } else { &file.text };
    let is_crlf = 2 * model.matches("\r\n").count() > model.matches('\n').count();
    // Context that `old` and `new` share keeps its original bytes.
    let mut in_file = crlf_offsets(&file.text);
    let changes = differences(&text[range.clone()], new).into_iter().map(|(old, new)| {
        let new = if is_crlf { new.replace('\n', "\r\n") } else { new };
        (in_file(range.start + old.start)..in_file(range.start + old.end), new)
    });
    splice(path, file, changes.collect())
}

fn splice(
    path: &RelPath,
    file: &TextFile,
    changes: Vec<(Range<usize>, String)>,
) -> Result<Vec<u8>, FileError> {
    file.splice(&changes)
        .map_err(|character| FileError::Unencodable { path: path.clone(), character })
}

/// Whether `text` holds `new`, and `old` only as a part of it if at all.
pub(super) fn is_made(text: &str, old: &str, new: &str) -> bool {
    let (text, old, new) = (with_lf(text), with_lf(old), with_lf(new));
    text.contains(&*new) && (new.contains(&*old) || !text.contains(&*old))
}

/// The carriage returns before each line feed. Files that were converted twice have two.
fn returns(text: &str) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text.as_bytes(), b"\r\n")
        .map(|at| text[..at].trim_end_matches('\r').len()..at + 1)
}

fn with_lf(text: &str) -> Cow<'_, str> {
    let (mut plain, mut copied) = (String::new(), 0);
    for run in returns(text) {
        plain += &text[copied..run.start];
        copied = run.end;
    }
    if copied == 0 { text.into() } else { (plain + &text[copied..]).into() }
}

/// Maps offsets in the LF form of `text` to `text` itself. They must be asked for in order.
fn crlf_offsets(text: &str) -> impl FnMut(usize) -> usize {
    let (mut runs, mut dropped) = (returns(text).peekable(), 0);
    move |offset| {
        while let Some(run) = runs.next_if(|run| run.start < offset + dropped) {
            dropped += run.len();
        }
        offset + dropped
    }
}

/// The ranges of `old` that differ from `new`, in order, each with what it becomes.
fn differences(old: &str, new: &str) -> Vec<(Range<usize>, String)> {
    if !is_diffable(old) || !is_diffable(new) {
        let (changed, text) = difference(old, new);
        return vec![(changed, text.into())];
    }
    let [old_lines, new_lines] =
        [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let deadline = Some(Instant::now() + Duration::from_secs(2));
    let length = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
    let (mut changes, mut old_at, mut new_at) = (Vec::new(), 0, 0);
    for step in
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, deadline)
    {
        let old_end = old_at + length(&old_lines[step.old_range()]);
        let new_end = new_at + length(&new_lines[step.new_range()]);
        let (changed, text) = difference(&old[old_at..old_end], &new[new_at..new_end]);
        if !changed.is_empty() || !text.is_empty() {
            changes.push((old_at + changed.start..old_at + changed.end, text.into()));
        }
        (old_at, new_at) = (old_end, new_end);
    }
    changes
}

/// The range of `old` and the part of `new` that lie between their common start and end.
fn difference<'n>(old: &str, new: &'n str) -> (Range<usize>, &'n str) {
    let same = |(a, b): &(u8, u8)| a == b;
    let start = old.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(same).count());
    let tail = old[start..].bytes().rev().zip(new[start..].bytes().rev()).take_while(same).count();
    let end = old.ceil_char_boundary(old.len() - tail);
    (start..end, &new[start..new.len() - (old.len() - end)])
}

/// The lines that are most like `old`, and the number of the first. Lines score by the trigrams
/// that they share with it, ignoring indentation, which takes linear time and no memory per line.
fn nearest(text: &str, old: &str) -> Option<(usize, String)> {
    fn runs(line: &str) -> impl Iterator<Item = usize> {
        let key = |run: &[u8]| run.iter().fold(0, |key, &byte| key << 7 | usize::from(byte & 0x7f));
        line.trim().as_bytes().windows(3).map(key)
    }
    let mut wanted = vec![false; 1 << 21];
    let total = old.lines().flat_map(runs).map(|run| wanted[run] = true).count() as i64;
    let longest = old.lines().map(str::len).max()? as i64;
    let score = |line: &str| {
        let hits = runs(line).filter(|&run| wanted[run]).count() as i64;
        let misses = runs(line).count() as i64 - hits;
        8 * hits.min(longest) - misses.min(longest)
    };
    let height = old.lines().count();
    let mut entering = text.lines();
    let mut sum: i64 = entering.by_ref().take(height).map(score).sum();
    let (mut first, mut best) = (0, sum);
    for ((entering, leaving), start) in entering.zip(text.lines()).zip(1..) {
        sum += score(entering) - score(leaving);
        if sum > best {
            (first, best) = (start, sum);
        }
    }
    let mut shown: String = text.split_inclusive('\n').skip(first).take(height).collect();
    shown.truncate(shown.floor_char_boundary(NEAREST_BYTES));
    (best > 2 * total).then_some((first + 1, shown))
}
