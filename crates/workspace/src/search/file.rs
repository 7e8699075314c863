//! Searching one file.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::time::Instant;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, SearcherBuilder, sinks};

use super::{MAX_LINE_BYTES, Match, PAGE_MATCHES};
use crate::content;
use crate::files::{check_content, open_unfollowed};
use crate::policy::RelPath;
use crate::text::{Encoding, is_windows_1252};
use crate::walk::Folder;

const EXCERPT_BYTES: usize = 300;
const BUFFER_BYTES: usize = 128 << 10;

/// The parameters shared by every file of one search.
pub(super) struct SearchParams {
    pub matcher: RegexMatcher,
    /// Whether the query could match more than ASCII.
    pub may_match_accents: bool,
    /// The line, and its file, before which all has been shown.
    pub resume_at: Option<(u64, RelPath)>,
    /// How much of each file is searched.
    pub searched_bytes: u64,
    pub deadline: Instant,
}

/// One thread's searchers and buffer.
pub(super) struct FileSearcher<'a> {
    params: &'a SearchParams,
    /// For Unicode, and for Windows-1252.
    searchers: [Searcher; 2],
    matcher: RegexMatcher,
    buffer: Vec<u8>,
}

impl<'a> FileSearcher<'a> {
    pub fn new(params: &'a SearchParams) -> Self {
        let searchers = [None, grep_searcher::Encoding::new("windows-1252").ok()].map(|encoding| {
            SearcherBuilder::new().encoding(encoding).heap_limit(Some(MAX_LINE_BYTES)).build()
        });
        // A clone has its own scratch space, which threads would otherwise contend for.
        Self {
            params,
            searchers,
            matcher: params.matcher.clone(),
            buffer: Vec::with_capacity(BUFFER_BYTES),
        }
    }

    /// Adds a file's matches, and says why if it was not searched to its end.
    pub fn search(
        &mut self,
        folder: &Folder,
        name: &OsStr,
        matches: &mut Vec<Match>,
    ) -> Result<(), &'static str> {
        let Self { params, searchers, matcher, buffer } = self;
        let matcher = &*matcher;

        let file = open_unfollowed(&folder.handle, name).or(Err("unreadable"))?;
        buffer.clear();
        let length = (&file).take(BUFFER_BYTES as u64).read_to_end(buffer).or(Err("unreadable"))?;
        let (start, is_whole) = (&buffer[..], length < BUFFER_BYTES);
        if content::is_binary(start) {
            return Ok(());
        }
        // A UTF-8 character cut off at the end of the buffer must not count as Windows-1252.
        let is_legacy = params.may_match_accents
            && is_windows_1252(start)
            && (is_whole || !start[..length - 3].is_ascii());
        let searcher = &mut searchers[usize::from(is_legacy)];
        // Most files have no match, so the checks of content wait for the first.
        let mut cleared = None;
        let sink = sinks::Bytes(|line, text| {
            let cleared = cleared.get_or_insert_with(|| {
                let path = folder.path.child(name);
                check_content(&path, &file.metadata().ok()?, start).ok().map(|()| path)
            });
            let Some(path) = cleared else { return Ok(false) };
            if params.resume_at.as_ref().is_none_or(|(from, file)| file != path || line >= *from) {
                matches.push(Match { path: path.clone(), line, text: excerpt(matcher, text) });
            }
            Ok(matches.len() <= PAGE_MATCHES)
        });
        if is_whole {
            return searcher.search_slice(matcher, start, sink).or(Err("unreadable"));
        }
        let mut rest =
            Timed { source: (&file).take(params.searched_bytes), deadline: params.deadline };
        match searcher.search_reader(matcher, start.chain(&mut rest), sink) {
            Err(cause) if cause.kind() == io::ErrorKind::TimedOut => {
                Err("stopped at the limit of 20 s")
            }
            Err(cause) if cause.raw_os_error().is_some() => Err("unreadable"),
            Err(_) => Err("stopped at a line of over 8 MiB"),
            Ok(()) if rest.source.limit() == 0 => {
                Err("stopped after 32 MiB; give it as path to search it all")
            }
            Ok(()) => Ok(()),
        }
    }
}

struct Timed<R> {
    source: R,
    deadline: Instant,
}

impl<R: Read> Read for Timed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if Instant::now() > self.deadline {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.source.read(buffer)
    }
}

fn excerpt(matcher: &RegexMatcher, line: &[u8]) -> String {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    if line.len() <= EXCERPT_BYTES {
        return Encoding::Utf8.decode(line).into();
    }
    let found = matcher.find(line).ok().flatten().map_or(0, |found| found.start());
    let boundary = |from: usize| {
        let is_start = |&at: &usize| line.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
        (from..from + 4).find(is_start).unwrap_or(from).min(line.len())
    };
    let start = boundary(found.saturating_sub(EXCERPT_BYTES / 3));
    let end = boundary(start + EXCERPT_BYTES);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!(
        "{}{}{}",
        mark(start > 0),
        Encoding::Utf8.decode(&line[start..end]),
        mark(end < line.len())
    )
}
