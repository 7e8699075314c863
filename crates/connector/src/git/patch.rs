//! Filtering a patch as git streams it.
//!
//! Every line of a file's contents carries a prefix, so a line that starts with `diff ` can only
//! be a header. With renames off, each header names one path. A header that cannot be read hides
//! its section.

use std::io;

use probridge_workspace::budget::Budget;
use probridge_workspace::content;

use super::process::Records;

const MAX_LINE_BYTES: usize = 2_000;

/// One page of a filtered patch.
pub(crate) struct Pager {
    pub text: String,
    /// The number of the first line that did not fit.
    pub next: Option<usize>,
    first: usize,
    line: usize,
    budget: Budget,
}

impl Pager {
    pub fn new(first: usize, budget: Budget) -> Self {
        Self { text: String::new(), next: None, first, line: 0, budget }
    }

    /// Reads until the page is full, keeping the sections whose path `may_show` accepts.
    pub fn fill(
        &mut self,
        patch: &mut Records,
        may_show: impl Fn(&[u8]) -> bool,
    ) -> io::Result<()> {
        // A section's start is held back until it is known not to be a private key.
        let mut held: Option<Vec<u8>> = None;
        let mut is_shown = false;
        while self.next.is_none()
            && let Some(line) = patch.next(b'\n')?
        {
            if line.starts_with(b"diff ") || line.starts_with(b"* Unmerged path ") {
                self.release(held.take());
                held = header_path(line).filter(|path| may_show(path)).map(|_| Vec::new());
                is_shown = false;
            }
            if let Some(start) = &mut held {
                start.extend(line.iter().chain(b"\n"));
                if start.len() >= probridge_workspace::policy::SNIFFED_BYTES {
                    is_shown = self.release(held.take());
                }
            } else if is_shown {
                self.add(line);
            }
        }
        self.release(held);
        Ok(())
    }

    /// Adds the buffered start of a section unless it holds a private key, and returns whether it did.
    fn release(&mut self, held: Option<Vec<u8>>) -> bool {
        let Some(start) =
            held.filter(|start| !probridge_workspace::policy::holds_private_key(start))
        else {
            return false;
        };
        start[..start.len() - 1].split(|&byte| byte == b'\n').for_each(|line| self.add(line));
        true
    }

    fn add(&mut self, line: &[u8]) {
        if self.next.is_none() && self.line >= self.first {
            let text = content::as_text(line);
            let text = match text.len() > MAX_LINE_BYTES {
                true => {
                    format!("{}… [line cut]\n", &text[..text.floor_char_boundary(MAX_LINE_BYTES)])
                }
                false => format!("{text}\n"),
            };
            if self.budget.take(&text).len() == text.len() {
                self.text += &text;
            } else {
                self.next = Some(self.line);
            }
        }
        self.line += 1;
    }
}

fn header_path(line: &[u8]) -> Option<Vec<u8>> {
    let pair = line.strip_prefix(b"diff --git ")?;
    let (old, new) = pair.split_at(pair.len() / 2);
    let (old, new) = (unquote(old)?, unquote(new.strip_prefix(b" ")?)?);
    let path = old.strip_prefix(b"a/")?;
    (new.strip_prefix(b"b/") == Some(path)).then(|| path.into())
}

/// Undoes git's C-style quoting.
fn unquote(name: &[u8]) -> Option<Vec<u8>> {
    let Some(quoted) = name.strip_prefix(b"\"") else { return Some(name.into()) };
    let mut bytes = quoted.strip_suffix(b"\"")?.iter().copied();
    let mut plain = Vec::new();
    while let Some(byte) = bytes.next() {
        plain.push(match (byte, if byte == b'\\' { bytes.next()? } else { 0 }) {
            (b'\\', high @ b'0'..=b'3') => {
                u8::from_str_radix(str::from_utf8(&[high, bytes.next()?, bytes.next()?]).ok()?, 8)
                    .ok()?
            }
            (b'\\', escape) => {
                b"\x07\x08\t\n\x0b\x0c\r\"\\"
                    [b"abtnvfr\"\\".iter().position(|&known| known == escape)?]
            }
            _ => byte,
        });
    }
    Some(plain)
}

#[cfg(test)]
mod tests {
    use super::header_path;

    #[test]
    fn a_header_gives_its_one_path_or_none() {
        let path = |line: &str| header_path(line.as_bytes());
        assert_eq!(path("diff --git a/x b/.env b/x b/.env").unwrap(), b"x b/.env");
        assert_eq!(path(r#"diff --git "a/\351\n\"" "b/\351\n\"""#).unwrap(), b"\xe9\n\"");
        assert_eq!(path("diff --cc a"), None);
        assert_eq!(path("diff --git a/.env b/note"), None);
        assert_eq!(path("* Unmerged path a"), None);
    }
}
