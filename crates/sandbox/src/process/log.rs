//! A program's output, of which the start and the end are buffer.

use std::collections::VecDeque;
use std::io::{ErrorKind, Read};

use parking_lot::Mutex;

use crate::process::Mask;
use crate::process::clean::Cleaner;
use crate::process::mask::MaskedStream;

const HEAD_BYTES: usize = 128 << 10;
const TAIL_BYTES: usize = 384 << 10;
/// Small enough that a page fits a 64 KiB result even if each byte becomes U+FFFD.
const PAGE_BYTES: u64 = 18 << 10;
const SUMMARY_START_BYTES: u64 = 4 << 10;

/// The first 128 KiB and the last 384 KiB of a stream, as plain text.
#[derive(Default)]
pub struct Log(Mutex<Buffer>);

/// A part of a [`Log`].
#[derive(Debug, PartialEq, Eq)]
pub struct LogPage {
    /// The text, with a line in brackets wherever bytes are left out.
    pub text: String,
    /// Where to go on reading.
    pub next: u64,
    /// Whether the log already holds something at `next`.
    pub has_more: bool,
}

#[derive(Default)]
struct Buffer {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

impl Log {
    /// Adds all that `stream` gives until it ends.
    pub fn record(&self, mut stream: impl Read, mask: &Mask) {
        let (mut cleaner, mut masked) = (Cleaner::default(), MaskedStream::default());
        let mut buffer = vec![0; 64 << 10];
        loop {
            let count = match stream.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                read => read.unwrap_or(0),
            };
            // Colour codes go first, since they could split a secret.
            cleaner.feed(&buffer[..count], &mut masked.pending);
            let mut log = self.0.lock();
            masked.drain(mask, count == 0, |bytes| log.push(bytes));
            if count == 0 {
                return;
            }
        }
    }

    /// How many bytes of plain text there have been.
    pub fn total(&self) -> u64 {
        self.0.lock().total
    }

    /// One page with the start and the end. If some is left out, `next` is where that begins.
    pub fn summary(&self) -> LogPage {
        let buffer = self.0.lock();
        if buffer.total <= PAGE_BYTES {
            return buffer.page(0);
        }
        let next = buffer.character_start(SUMMARY_START_BYTES);
        let resume = buffer.character_start(buffer.total - (PAGE_BYTES - SUMMARY_START_BYTES));
        let (start, end) = (buffer.text(0, next), buffer.text(resume, buffer.total));
        let text = format!("{start}\n[{} bytes left out]\n{end}", resume - next);
        LogPage { text, next, has_more: true }
    }

    /// The page that starts at this offset, or at the first byte after it that is still buffer.
    pub fn page(&self, from: u64) -> LogPage {
        self.0.lock().page(from)
    }
}

impl Buffer {
    fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (for_head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(for_head);
        let rest = &rest[rest.len().saturating_sub(TAIL_BYTES)..];
        self.tail.drain(..(self.tail.len() + rest.len()).saturating_sub(TAIL_BYTES));
        self.tail.extend(rest);
    }

    fn tail_start(&self) -> u64 {
        self.total - self.tail.len() as u64
    }

    fn byte(&self, at: u64) -> Option<u8> {
        match at.checked_sub(self.tail_start()) {
            Some(in_tail) => self.tail.get(usize::try_from(in_tail).ok()?).copied(),
            None => self.head.get(usize::try_from(at).ok()?).copied(),
        }
    }

    /// The start of the character that holds the byte at this offset.
    fn character_start(&self, at: u64) -> u64 {
        let continues = |at| self.byte(at).is_some_and(|byte| byte & 0xC0 == 0x80);
        (at.saturating_sub(3)..=at).rfind(|&at| !continues(at)).unwrap_or(at)
    }

    fn text(&self, from: u64, to: u64) -> String {
        let bytes: Vec<_> = (from..to).filter_map(|at| self.byte(at)).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn page(&self, from: u64) -> LogPage {
        let (head_end, tail_start) = (self.head.len() as u64, self.tail_start());
        let mut from = from.min(self.total);
        let mut text = String::new();
        if (head_end..tail_start).contains(&from) {
            text = format!("[{} bytes were not kept]\n", tail_start - from);
            from = tail_start;
        }
        let end = if from < head_end && head_end < tail_start { head_end } else { self.total };
        let next = self.character_start(end.min(from + PAGE_BYTES)).max(from);
        text += &self.text(from, next);
        LogPage { text, next, has_more: next < self.total }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn log_of(text: &str) -> Log {
        let log = Log::default();
        log.record(text.as_bytes(), &Mask::new(["s3cret".into()]).unwrap());
        log
    }

    fn all_pages(log: &Log) -> String {
        let (mut text, mut from) = (String::new(), 0);
        loop {
            let page = log.page(from);
            text += &page.text;
            from = page.next;
            if !page.has_more {
                return text;
            }
        }
    }

    #[test]
    fn a_secret_split_by_a_colour_code_is_masked() {
        let page = log_of("key s3\x1b[1mcret s3c").summary();
        assert_eq!(page, LogPage { text: "key [masked] s3c".into(), next: 16, has_more: false });
    }

    #[test]
    fn pages_join_up_without_splitting_a_character() {
        let text = format!("a{}", "测试".repeat(50_000));
        assert_eq!(all_pages(&log_of(&text)), text);
    }

    #[test]
    fn a_long_line_keeps_its_start_and_end_and_counts_the_rest() {
        let log = log_of(&format!("START{}END", "x".repeat(2_000_000)));
        let summary = log.summary();
        assert!(summary.text.starts_with("STARTx") && summary.text.ends_with("xEND"));
        assert!(summary.text.contains("\n[1981576 bytes left out]\n"));
        assert_eq!((summary.next, summary.has_more), (4096, true));
        let paged = all_pages(&log);
        assert_eq!(paged.replace('x', ""), "START[1475720 bytes were not kept]\nEND");
        assert_eq!(log.page(u64::MAX).text, "");
    }

    proptest! {
        #[test]
        fn any_output_keeps_its_start_and_end_and_any_page_is_bounded(
            pieces in prop::collection::vec((prop::collection::vec(any::<u8>(), 1..6), 0..50_000_usize), 0..8),
            from in prop_oneof![0..1_200_000_u64, Just(HEAD_BYTES as u64 - 1), any::<u64>()],
        ) {
            let (log, mut all) = (Log::default(), Vec::new());
            for (bytes, times) in pieces {
                let piece = bytes.repeat(times);
                log.0.lock().push(&piece);
                all.extend_from_slice(&piece);
            }
            let (head, rest) = all.split_at(all.len().min(HEAD_BYTES));
            prop_assert!(log.0.lock().head == head);
            prop_assert!(log.0.lock().tail.make_contiguous() == &rest[rest.len().saturating_sub(TAIL_BYTES)..]);
            let page = log.page(from);
            prop_assert!(page.next <= log.total() && (page.next > from || !page.has_more));
            prop_assert!([page, log.summary()].iter().all(|page| page.text.len() < 55 << 10));
        }
    }
}
