//! Keeping known secrets out of text.

use aho_corasick::{AhoCorasick, BuildError};

const REPLACEMENT: &[u8] = b"[masked]";

/// Replaces each of some values with `[masked]`. The default masks nothing.
#[derive(Clone, Default)]
pub struct Mask {
    values: Vec<String>,
    searcher: Option<AhoCorasick>,
}

impl Mask {
    /// A mask for these values. It fails only for gigabytes of them.
    pub fn new(values: impl IntoIterator<Item = String>) -> Result<Self, BuildError> {
        let mut values: Vec<_> = values.into_iter().filter(|value| !value.is_empty()).collect();
        values.sort();
        values.dedup();
        let searcher = (!values.is_empty()).then(|| AhoCorasick::new(&values)).transpose()?;
        Ok(Self { values, searcher })
    }

    /// A whole text, masked.
    pub fn apply(&self, text: &str) -> String {
        let mut stream = MaskedStream { pending: text.into(), covered: 0 };
        let mut masked = Vec::new();
        stream.drain(self, true, |bytes| masked.extend_from_slice(bytes));
        String::from_utf8_lossy(&masked).into_owned()
    }

    /// The start of the longest suffix of `bytes` that is a prefix of some value.
    fn undecided_from(&self, bytes: &[u8]) -> usize {
        let longest = self.values.iter().map(String::len).max().unwrap_or(0);
        let starts_a_value = |&at: &usize| {
            let ending = &bytes[at..];
            let next = self.values.partition_point(|value| value.as_bytes() <= ending);
            self.values.get(next).is_some_and(|value| value.as_bytes().starts_with(ending))
        };
        (bytes.len().saturating_sub(longest)..bytes.len())
            .find(starts_a_value)
            .unwrap_or(bytes.len())
    }
}

/// Text that arrives in pieces, which may split a value.
#[derive(Default)]
pub(crate) struct MaskedStream {
    pub(crate) pending: Vec<u8>,
    /// How many bytes of `pending` the last `[masked]` already replaced.
    covered: usize,
}

impl MaskedStream {
    /// Emits all pending bytes that are decided, masked. Values that overlap are masked as one.
    pub(crate) fn drain(&mut self, mask: &Mask, is_end: bool, mut emit: impl FnMut(&[u8])) {
        let decided = if is_end { self.pending.len() } else { mask.undecided_from(&self.pending) };
        let found = mask.searcher.iter().flat_map(|all| all.find_overlapping_iter(&self.pending));
        let mut spans: Vec<_> =
            found.map(|found| (found.start(), found.end())).filter(|at| at.0 < decided).collect();
        spans.sort_unstable();
        let mut done = self.covered;
        for (start, end) in spans {
            if start >= done {
                emit(&self.pending[done..start]);
                emit(REPLACEMENT);
            }
            done = done.max(end);
        }
        emit(&self.pending[done.min(decided)..decided]);
        self.covered = done.saturating_sub(decided);
        self.pending.drain(..decided);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn masks_values_that_contain_or_overlap_each_other() {
        let mask = Mask::new(["abcd", "abcdef", "efgh"].map(String::from)).unwrap();
        assert_eq!(mask.apply("<abcd> <abcdefgh> abc"), "<[masked]> <[masked]> abc");
    }

    #[test]
    fn holds_back_only_what_could_become_a_value() {
        let mask = Mask::new(["hunter2".into()]).unwrap();
        let mut stream = MaskedStream { pending: b"ready: hun".into(), covered: 0 };
        let mut shown = Vec::new();
        stream.drain(&mask, false, |bytes| shown.extend_from_slice(bytes));
        assert_eq!(shown, b"ready: ");
    }

    fn streamed(mask: &Mask, bytes: &[u8], chunk_size: usize) -> Vec<u8> {
        let (mut stream, mut shown) = (MaskedStream::default(), Vec::new());
        for chunk in bytes.chunks(chunk_size).chain([&[][..]]) {
            stream.pending.extend(chunk);
            stream.drain(mask, chunk.is_empty(), |bytes| shown.extend_from_slice(bytes));
        }
        shown
    }

    proptest! {
        #[test]
        fn a_value_is_masked_among_any_bytes_and_they_are_kept(
            value in "<[\\PC&&[^<>]]{1,8}>",
            around in prop::collection::vec(prop::collection::vec(b'?'..=u8::MAX, 0..9), 1..4),
            size in 1..8_usize,
        ) {
            let shown = streamed(&Mask::new([value.clone()]).unwrap(), &around.join(value.as_bytes()), size);
            prop_assert_eq!(shown, around.join(REPLACEMENT));
        }

        #[test]
        fn cutting_the_stream_changes_nothing(
            values in prop::collection::vec("[xy]{2,5}", 1..4),
            text in "[xyz]{0,40}",
            size in 1..8_usize,
        ) {
            let mask = Mask::new(values.clone()).unwrap();
            let shown = String::from_utf8(streamed(&mask, text.as_bytes(), size)).unwrap();
            prop_assert!(values.iter().all(|value| !shown.contains(value)));
            prop_assert_eq!(shown, mask.apply(&text));
        }
    }
}
