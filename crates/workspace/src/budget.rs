//! Keeping a result under the size limit, counted as the JSON that it becomes.

use probridge_core::limits::CONNECTOR_RESULT_BYTES;
use serde::Serialize;

/// The room in a result for its main content. The rest is for the fields around it, of which a
/// path or a cursor can be long.
pub const CONTENT_BYTES: usize = CONNECTOR_RESULT_BYTES - 6 * 1024;

/// The room that is left in a result.
#[derive(Debug)]
pub struct Budget(usize);

impl Budget {
    /// This many bytes of JSON.
    pub fn new(bytes: usize) -> Self {
        Self(bytes)
    }

    /// The bytes that are left.
    pub fn left(&self) -> usize {
        self.0
    }

    /// Charges for one item of a list, if it fits.
    pub fn admits(&mut self, item: &impl Serialize) -> bool {
        let cost = serde_json::to_vec(item).map_or(usize::MAX, |json| json.len() + 1);
        self.0.checked_sub(cost).map(|left| self.0 = left).is_some()
    }

    /// Keeps the items that fit, and gives the count of those that were cut.
    pub fn trim<T: Serialize>(&mut self, items: &mut Vec<T>) -> usize {
        let kept = items.iter().take_while(|item| self.admits(item)).count();
        items.drain(kept..).count()
    }

    /// The longest start of `text` that fits, and charges for it. It ends at the end of a line,
    /// unless the first line alone is too long.
    pub fn take<'t>(&mut self, text: &'t str) -> &'t str {
        if let Some(left) =
            self.0.checked_sub(text.len()).and_then(|_| self.0.checked_sub(cost(text)))
        {
            self.0 = left;
            return text;
        }
        let mut spent = 0;
        let fits = text.bytes().take_while(|&byte| {
            spent += escaped_length(byte);
            spent <= self.0
        });
        let taken = &text[..text.floor_char_boundary(fits.count())];
        let taken = taken.rfind('\n').map_or(taken, |end| &taken[..=end]);
        self.0 -= cost(taken);
        taken
    }
}

/// The count that a cursor holds, for lists that are paged by position.
pub fn position(cursor: Option<&str>) -> Result<usize, crate::FileError> {
    let count: u32 = cursor.map_or(Ok(0), str::parse).or(Err(crate::FileError::InvalidCursor))?;
    Ok(count as usize)
}

fn cost(text: &str) -> usize {
    text.bytes().map(escaped_length).sum()
}

fn escaped_length(byte: u8) -> usize {
    // A table, since a branch for each byte would take longer than all the rest of a read.
    static LENGTHS: [u8; 256] = {
        let (mut lengths, mut byte) = ([1; 256], 0);
        while byte < 256 {
            lengths[byte] = match byte as u8 {
                b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
                ..0x20 => 6,
                _ => 1,
            };
            byte += 1;
        }
        lengths
    };
    LENGTHS[usize::from(byte)].into()
}
