//! A Bloom filter of a file's trigrams, ignoring ASCII case. It can prove that the file has no match.

use std::sync::Arc;

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Hir, HirKind};

use super::Query;
use crate::content;

/// The only letters beyond ASCII that match ASCII ones when case is disregarded: ſ and the Kelvin sign.
const ASCII_LOOKALIKES: [&str; 2] = ["\u{17f}", "\u{212a}"];

#[derive(Clone, Debug)]
pub(super) struct TrigramFilter(Arc<[u8]>);

impl TrigramFilter {
    /// `None` for a file in which a search can match other bytes than the query's own.
    pub fn of(file: &[u8]) -> Option<Self> {
        if content::is_binary(file) {
            return Some(Self([0].into()));
        }
        let holds = |text: &&str| memchr::memmem::find(file, text.as_bytes()).is_some();
        if str::from_utf8(file).is_err() || ASCII_LOOKALIKES.iter().any(holds) {
            return None;
        }
        // A text's distinct trigrams grow about as the square root of its length. This sets half of the bits.
        let mut bits = vec![0; 4 * file.len().isqrt() + 1];
        for trigram in file.array_windows().map(hash) {
            let (byte, bit) = bit_of(trigram, bits.len());
            bits[byte] |= bit;
        }
        Some(Self(bits.into()))
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// `false` only if the file cannot match.
    pub fn may_match(&self, query: &TrigramQuery) -> bool {
        match query {
            TrigramQuery::Trigram(trigram) => {
                let (byte, bit) = bit_of(*trigram, self.0.len());
                self.0[byte] & bit != 0
            }
            TrigramQuery::All(queries) => queries.iter().all(|query| self.may_match(query)),
            TrigramQuery::Any(queries) => queries.iter().any(|query| self.may_match(query)),
        }
    }
}

/// What a file must hold to match a query.
#[derive(Debug)]
pub(super) enum TrigramQuery {
    Trigram(u32),
    All(Vec<TrigramQuery>),
    Any(Vec<TrigramQuery>),
}

impl TrigramQuery {
    /// `None` if any file could match.
    pub fn of(query: Query) -> Option<Self> {
        match query.regex {
            true => {
                let pattern = ParserBuilder::new().utf8(false).build().parse(query.text).ok()?;
                Self::of_pattern(&pattern, query.ignore_case)
            }
            false => Self::of_text(query.text.as_bytes(), query.ignore_case),
        }
    }

    fn of_pattern(pattern: &Hir, ignore_case: bool) -> Option<Self> {
        let of = |part: &Hir| Self::of_pattern(part, ignore_case);
        match pattern.kind() {
            HirKind::Literal(text) => Self::of_text(&text.0, ignore_case),
            HirKind::Capture(group) => of(&group.sub),
            HirKind::Repetition(repeated) if repeated.min > 0 => of(&repeated.sub),
            HirKind::Concat(parts) => Self::all(parts.iter().filter_map(of)),
            HirKind::Alternation(parts) => {
                parts.iter().map(of).collect::<Option<_>>().map(Self::Any)
            }
            _ => None,
        }
    }

    fn of_text(text: &[u8], ignore_case: bool) -> Option<Self> {
        let certain = text.array_windows().filter(|trigram| !ignore_case || trigram.is_ascii());
        Self::all(certain.map(hash).map(Self::Trigram))
    }

    fn all(queries: impl Iterator<Item = Self>) -> Option<Self> {
        let queries: Vec<_> = queries.collect();
        (!queries.is_empty()).then_some(Self::All(queries))
    }
}

fn hash(&[a, b, c]: &[u8; 3]) -> u32 {
    // That bit is all that tells ASCII's two cases apart.
    (u32::from_le_bytes([a, b, c, 0]) | 0x20_2020).wrapping_mul(0x9e37_79b1)
}

/// A trigram's byte and bit in a filter of this length.
fn bit_of(trigram: u32, bytes: usize) -> (usize, u8) {
    let bit = ((u64::from(trigram) * 8 * bytes as u64) >> 32) as usize;
    (bit / 8, 1 << (bit % 8))
}

#[cfg(test)]
mod tests {
    use grep_matcher::Matcher;
    use proptest::prelude::*;

    use super::*;

    fn joined(pieces: &'static [&str], most: usize) -> impl Strategy<Value = String> {
        prop::collection::vec(prop::sample::select(pieces), 1..most).prop_map(|all| all.concat())
    }

    const TEXTS: &[&str] =
        &["ask", "ASK", "a\u{17f}k", "as\u{212a}", "été", "ÉTÉ", "s", " ", "\r\n"];
    #[rustfmt::skip]
    const PATTERNS: &[&str] = &[
        "ask", "ASK", "a\u{17f}k", "été", "ÉTÉ", "s", " ", "(ask)", "(ask|s)", "|", "?", "*", "+",
        "{0}", ".", "[a-s]", r"\b", "$", "(?i)", "(?-i)", "(?x)", r"(?-u:\xC3\xA9t)",
    ];

    proptest! {
        #[test]
        fn no_file_with_a_match_is_ruled_out(
            files in prop::collection::vec(joined(TEXTS, 5), 40),
            text in joined(PATTERNS, 4),
            regex: bool,
            ignore_case: bool,
        ) {
            let query = Query { text: &text, regex, ignore_case };
            let (Ok(matcher), Some(wanted)) = (query.matcher(), TrigramQuery::of(query)) else { return Ok(()) };
            for file in files.iter().filter(|file| matcher.is_match(file.as_bytes()).unwrap()) {
                prop_assert!(TrigramFilter::of(file.as_bytes()).is_none_or(|it| it.may_match(&wanted)), "{file}");
            }
        }
    }

    #[test]
    fn a_file_without_the_words_is_ruled_out() {
        let trigrams = TrigramFilter::of(include_bytes!("../text.rs")).unwrap();
        let may_match = |text| {
            trigrams.may_match(
                &TrigramQuery::of(Query { text, regex: true, ignore_case: true }).unwrap(),
            )
        };
        assert!(may_match(r"FN\s+line_feed") && may_match("quixotic_jukebox|line_feed"));
        assert!(
            !may_match(r"fn\s+quixotic_jukebox") && !may_match("quixotic_jukebox|zigzag_wharf")
        );
    }
}
