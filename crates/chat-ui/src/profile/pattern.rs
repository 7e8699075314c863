//! Matching a name against a label that may have `{holes}`.

use std::collections::{BTreeMap, BTreeSet};

use unicode_normalization::UnicodeNormalization;

/// No label comes near this length, and it bounds the search for a hole's end.
const MAX_NAME_CHARS: usize = 600;

/// What stood in each hole.
pub(crate) type Holes = BTreeMap<String, String>;

/// A name with its spacing and accents made regular, ready to be matched against many patterns.
pub(crate) struct Name(Vec<char>);

impl Name {
    pub fn new(text: &str) -> Self {
        let words = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
        Self(words.skip(1).nfc().take(MAX_NAME_CHARS).collect())
    }
}

/// Whether two names differ in no more than letter case, spacing and the shape of apostrophes.
pub(crate) fn same(a: &str, b: &str) -> bool {
    after(a, b).is_some_and(|rest| rest.is_empty())
}

/// What follows `start` in `name`, if `name` starts so.
pub(crate) fn after(name: &str, start: &str) -> Option<String> {
    Some(strip(&Name::new(name).0, &Name::new(start).0)?.iter().collect())
}

fn strip<'a>(name: &'a [char], start: &[char]) -> Option<&'a [char]> {
    let plain = |c: char| if c == '’' { '\'' } else { c };
    let alike = |(a, b): (&char, &char)| plain(*a).to_lowercase().eq(plain(*b).to_lowercase());
    let (head, rest) = name.split_at_checked(start.len())?;
    head.iter().zip(start).all(alike).then_some(rest)
}

#[derive(Clone, Debug)]
enum Piece {
    Words(Vec<char>),
    Hole(String),
}

/// One wording of a label.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub text: String,
    pieces: Vec<Piece>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let plain: String = Name::new(text).0.into_iter().collect();
        let mut pieces = Vec::new();
        let mut rest = plain.as_str();
        while let Some((words, tail)) = rest.split_once('{')
            && let Some((hole, tail)) = tail.split_once('}')
        {
            pieces.extend([Piece::Words(words.chars().collect()), Piece::Hole(hole.into())]);
            rest = tail;
        }
        pieces.push(Piece::Words(rest.chars().collect()));
        Self { text: plain, pieces }
    }

    pub fn has_hole(&self, name: &str) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Hole(hole) if hole == name))
    }

    /// Whether it would match any name at all.
    pub fn is_blank(&self) -> bool {
        !self.pieces.iter().any(|piece| matches!(piece, Piece::Words(words) if !words.is_empty()))
    }

    /// Matches all of `name`, or with `whole` unset, its start.
    pub fn matches(&self, name: &Name, whole: bool) -> Option<Holes> {
        fill(&self.pieces, &name.0, whole, &mut BTreeSet::new())
    }
}

/// `tried` has the places where a hole has been started, by the pieces and characters left. Without
/// it, each further hole would multiply the work by the name's length.
fn fill(
    pieces: &[Piece],
    name: &[char],
    whole: bool,
    tried: &mut BTreeSet<(usize, usize)>,
) -> Option<Holes> {
    match pieces.split_first() {
        None => (name.is_empty() || !whole).then(Holes::new),
        Some((Piece::Words(words), rest)) => fill(rest, strip(name, words)?, whole, tried),
        Some((Piece::Hole(hole), rest)) => {
            if !tried.insert((rest.len(), name.len())) {
                return None;
            }
            let is_number = hole == "position" || hole == "total";
            let is_last = matches!(rest, [Piece::Words(words)] if words.is_empty());
            let is_part = |c: &&char| !is_number || c.is_ascii_digit();
            let longest = name.iter().take_while(is_part).count();
            let shortest = if is_number || is_last { longest.max(1) } else { 1 };
            (shortest..=longest).find_map(|length| {
                let mut holes = fill(rest, &name[length..], whole, tried)?;
                holes.insert(hole.clone(), name[..length].iter().collect());
                Some(holes)
            })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holes(pattern: &str, name: &str) -> Option<Vec<String>> {
        Some(Pattern::new(pattern).matches(&Name::new(name), true)?.into_values().collect())
    }

    #[test]
    fn case_spacing_and_apostrophes_make_no_difference() {
        assert!(same("Afficher l’historique\u{a0}:", " afficher  L'historique :"));
        assert!(same("Arre\u{302}ter", "Arrêter"));
        assert!(!same("Copy message", "Copy"));
    }

    #[test]
    fn a_hole_takes_text_that_looks_like_the_rest_of_the_label() {
        let position = "{value}, {position} of {total}.";
        assert_eq!(holes(position, "Pro, or so, 12 of 15.").unwrap(), ["12", "15", "Pro, or so"]);
        assert_eq!(holes(position, "Pro, one of five."), None);
        assert_eq!(holes("Chat: {title}", "Chat: Chat: {x}").unwrap(), ["Chat: {x}"]);
        assert_eq!(holes("Model {model}", "Model"), None);
    }

    #[test]
    fn a_hole_at_the_end_takes_the_rest_of_a_text_that_opens_with_the_label() {
        let name = Name::new("5 of 5: Pro Max");
        let holes = Pattern::new("{position} of {total}: {value}").matches(&name, false).unwrap();
        assert_eq!(holes["value"], "Pro Max");
    }

    #[test]
    fn many_holes_do_not_make_a_mismatch_endless() {
        assert_eq!(holes(&format!("{}!", "{x} ".repeat(20)), &"a ".repeat(200)), None);
    }
}
