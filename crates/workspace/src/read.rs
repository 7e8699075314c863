//! Reading files a page at a time, in bounded memory whatever their size.

use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};

use probridge_core::Problem;
use serde::Serialize;

use crate::budget::{Budget, CONTENT_BYTES};
use crate::files::{LastLink, Opened};
use crate::policy::RelPath;
use crate::text::Encoding;
use crate::{FileError, Files, content, is_default};

/// The most files in one [`Files::read_many`].
pub const MAX_FILES: usize = 50;
/// The most image data in one result.
const IMAGE_BYTES: usize = 5 * 1024 * 1024;
/// What a page costs beside its path and content.
const PAGE_OVERHEAD: usize = 300;

/// The part of a file to read.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadRange<'a> {
    /// The first line, from 1.
    pub start_line: Option<u64>,
    /// The most lines.
    pub line_count: Option<usize>,
    /// Where an earlier page stopped. It overrides `start_line`.
    pub cursor: Option<&'a str>,
}

/// One page of a file.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FilePage {
    /// The path as it was asked for.
    pub path: RelPath,
    /// The whole file's size.
    pub bytes: u64,
    /// The whole file's hash, unless it is too large to edit.
    pub sha256: Option<String>,
    /// Whether the file is not text.
    #[serde(skip_serializing_if = "is_default")]
    pub binary: bool,
    /// The number of the first line shown, unless the whole file is.
    pub start_line: Option<u64>,
    /// The number of lines, when only some are shown and the file is small enough to count them.
    pub total_lines: Option<usize>,
    /// The text, with its own line endings.
    pub content: Option<String>,
    /// What was left out, and why.
    pub note: Option<&'static str>,
    /// Where the next page starts, if this one was cut.
    pub next_cursor: Option<String>,
    /// An image's media type and data.
    #[serde(skip)]
    pub image: Option<(&'static str, Vec<u8>)>,
}

/// One file's share of [`Files::read_many`].
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[allow(missing_docs, reason = "the fields say it all")]
pub enum PageOrError {
    Page(FilePage),
    Error { path: String, error: Problem },
}

impl FilePage {
    /// A page of a file from git's history.
    #[doc(hidden)]
    pub fn of_bytes(path: RelPath, bytes: &[u8], window: ReadRange) -> Result<Self, FileError> {
        let page = Self { path, bytes: bytes.len() as u64, ..Self::default() };
        let mut page = page.fill(bytes, None, window, CONTENT_BYTES)?;
        if page.next_cursor.is_some() {
            page.note = Some("Cut at the size limit. Pass nextCursor to git_show for more.");
        }
        Ok(page)
    }

    fn of_file(
        path: RelPath,
        opened: Opened,
        window: ReadRange,
        room: usize,
    ) -> Result<Self, FileError> {
        let is_whole = opened.is_whole();
        let sha256 = is_whole.then(|| content::sha256(&opened.bytes));
        let page = Self { path, bytes: opened.metadata.len(), sha256, ..Self::default() };
        page.fill(&opened.bytes, (!is_whole).then_some(opened.file), window, room)
    }

    /// `known` is the whole file or, if `large` is given, only its start.
    fn fill(
        mut self,
        known: &[u8],
        large: Option<cap_std::fs::File>,
        window: ReadRange,
        room: usize,
    ) -> Result<Self, FileError> {
        let image = content::image_type(known);
        if image.is_some() || content::is_binary(known) {
            self.binary = true;
            match image {
                Some(media_type) if self.bytes <= IMAGE_BYTES as u64 => {
                    self.image = Some((media_type, known.into()));
                }
                Some(_) => {
                    self.note = Some("The image is over the limit of 5 MiB, so it is not shown.")
                }
                None => self.note = Some("The file is binary, so it is not shown."),
            }
            return Ok(self);
        }
        let (encoding, mark) = Encoding::of(known);
        let (offset, line, skip) = match window.cursor {
            Some(cursor) => {
                let (offset, line) = cursor.split_once(':').ok_or(FileError::InvalidCursor)?;
                let number = |text: &str| text.parse::<u64>().or(Err(FileError::InvalidCursor));
                (number(offset)?.min(self.bytes), number(line)?, 0)
            }
            None => {
                let line = window.start_line.unwrap_or(1).max(1);
                (mark as u64, line, line - 1)
            }
        };
        let is_whole = large.is_none();
        // UTF-16 can halve when decoded, so twice the room always fills the page.
        let length = 2 * room as u64 + 8;
        let (offset, raw) = match large {
            Some(file) => {
                read_from(BufReader::with_capacity(1 << 18, file), encoding, offset, skip, length)
            }
            None => read_from(Cursor::new(known), encoding, offset, skip, length),
        }
        .map_err(FileError::io("read", &self.path))?;

        let text = encoding.decode(&raw);
        let asked = window
            .line_count
            .map_or(text.len(), |count| text.split_inclusive('\n').take(count).map(str::len).sum());
        let shown = Budget::new(room).take(&text[..asked]);
        if shown.len() < asked {
            let offset = offset + encoding.source_length(&raw, shown.len()) as u64;
            let line = line.saturating_add(shown.matches('\n').count() as u64);
            self.next_cursor = Some(format!("{offset}:{line}"));
            self.note = Some(match shown.ends_with('\n') {
                true => "Cut at the size limit. Pass nextCursor to read_file for more.",
                false => {
                    "Cut at the size limit, inside a line. Pass nextCursor to read_file for more."
                }
            });
        } else if raw.is_empty() && skip > 0 {
            self.note = Some("The file ends before startLine.");
        }
        if offset > mark as u64 || shown.len() < text.len() {
            self.start_line = Some(line);
            self.total_lines = is_whole.then(|| encoding.decode(&known[mark..]).lines().count());
        }
        self.content = Some(shown.into());
        Ok(self)
    }
}

/// Up to `length` bytes that start `skip` lines after `offset`, and where they start.
fn read_from(
    mut source: impl BufRead + Seek,
    encoding: Encoding,
    offset: u64,
    mut skip: u64,
    length: u64,
) -> io::Result<(u64, Vec<u8>)> {
    source.seek(SeekFrom::Start(offset))?;
    let line_feed = encoding.line_feed();
    let mut offset = offset;
    while skip > 0 {
        let buffer = source.fill_buf()?;
        if buffer.is_empty() {
            break;
        }
        let ends = memchr::memchr_iter(b'\n', buffer).filter_map(|at| {
            let unit = at - at % line_feed.len();
            buffer[unit..].starts_with(line_feed).then_some(unit + line_feed.len())
        });
        let (count, end) = (1..=skip).zip(ends).last().unwrap_or_default();
        let used = if count == skip { end } else { buffer.len() };
        source.consume(used);
        offset += used as u64;
        skip -= count;
    }
    let mut raw = Vec::with_capacity(source.fill_buf()?.len().min(length as usize));
    source.take(length).read_to_end(&mut raw)?;
    Ok((offset, raw))
}

impl Files<'_> {
    /// Reads one page of a file.
    pub fn read(&self, path: &str, window: ReadRange) -> Result<FilePage, FileError> {
        let path = self.parse(path)?;
        let opened = self.load(&path)?;
        FilePage::of_file(path, opened, window, CONTENT_BYTES)
    }

    /// Reads several files within one result. Small files come whole, and large ones share the
    /// room that is left. One file's error does not stop the others.
    pub fn read_many(&self, paths: &[String]) -> Result<Vec<PageOrError>, FileError> {
        if paths.len() > MAX_FILES {
            return Err(FileError::TooMany { what: "paths", limit: MAX_FILES });
        }
        let size = |path: &str| {
            let located = self.locate(&self.parse(path).ok()?, LastLink::Follow).ok()?;
            located.found.map(|(_, metadata)| metadata.len())
        };
        let mut smallest_first: Vec<_> = paths.iter().enumerate().collect();
        smallest_first.sort_by_cached_key(|(_, path)| size(path));

        let mut budget = Budget::new(CONTENT_BYTES);
        let mut image_room = IMAGE_BYTES;
        let mut pages = Vec::new();
        for (index, given) in smallest_first {
            let share = budget.left() / (paths.len() - pages.len());
            let room = share.saturating_sub(PAGE_OVERHEAD + 2 * given.len());
            let read = self.parse(given).and_then(|path| {
                let opened = self.load(&path)?;
                FilePage::of_file(path, opened, ReadRange::default(), room)
            });
            let entry = match read {
                Ok(mut page) => {
                    let size = page.image.as_ref().map_or(0, |(_, data)| data.len());
                    if size > image_room {
                        page.image = None;
                        page.note = Some("No room for this image. Read it alone with read_file.");
                    } else {
                        image_room -= size;
                    }
                    PageOrError::Page(page)
                }
                Err(error) => PageOrError::Error { path: given.clone(), error: error.into() },
            };
            if !budget.admits(&entry) {
                return Err(FileError::TooMany {
                    what: "bytes of paths",
                    limit: CONTENT_BYTES / 3,
                });
            }
            pages.push((index, entry));
        }
        pages.sort_by_key(|(index, _)| *index);
        Ok(pages.into_iter().map(|(_, entry)| entry).collect())
    }
}
