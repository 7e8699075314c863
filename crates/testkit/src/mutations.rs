use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// Arbitrary bytes, and `sample` with pieces of it replaced by `words` or by any byte.
pub fn mutations(
    sample: &'static str,
    words: &'static [&'static str],
) -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        9 => select(words).prop_map(|word| word.as_bytes().to_vec()),
        1 => any::<u8>().prop_map(|byte| vec![byte]),
    ];
    let mutated = vec((any::<Index>(), 0..4_usize, piece), 0..3).prop_map(move |edits| {
        let mut bytes = sample.as_bytes().to_vec();
        for (at, length, piece) in edits {
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + length), piece);
        }
        bytes
    });
    prop_oneof![9 => mutated, 1 => vec(any::<u8>(), 0..40)]
}
