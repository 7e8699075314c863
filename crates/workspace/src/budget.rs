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

    /// Subtracts the size of one list item, and returns whether it fit.
    pub fn admits(&mut self, item: &impl Serialize) -> bool {
        let cost = serde_json::to_vec(item).map_or(usize::MAX, |json| json.len() + 1);
        self.0.checked_sub(cost).map(|left| self.0 = left).is_some()
    }

    /// Keeps the items that fit, and gives the count of those that were cut.
    pub fn trim<T: Serialize>(&mut self, items: &mut Vec<T>) -> usize {
        let kept = items.iter().take_while(|item| self.admits(item)).count();
        items.drain(kept..).count()
    }

    /// The longest start of `text` that fits, whose size is subtracted. It ends at a line end,
    /// unless the first line alone is too long.
    pub fn take<'t>(&mut self, text: &'t str) -> &'t str {
        let mut spent = 0;
        let fits = text.bytes().take_while(|&byte| {
            spent += escaped_length(byte);
            spent <= self.0
        });
        let taken = &text[..text.floor_char_boundary(fits.count())];
        let end = taken.rfind('\n').filter(|_| taken.len() < text.len());
        let taken = end.map_or(taken, |end| &taken[..=end]);
        self.0 -= taken.bytes().map(escaped_length).sum::<usize>();
        taken
    }
}

/// The count that a cursor holds, for lists that are paged by position.
pub fn position(cursor: Option<&str>) -> Result<usize, crate::FileError> {
    let count: u32 = cursor.map_or(Ok(0), str::parse).or(Err(crate::FileError::InvalidCursor))?;
    Ok(count as usize)
}

fn escaped_length(byte: u8) -> usize {
    match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
        ..0x20 => 6,
        _ => 1,
    }
}
