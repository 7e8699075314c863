//! Searching text, on all cores but with results in name order.
//!
//! Threads take numbered batches from one walk. They stop taking once a page is full, and every
//! batch that was taken is finished, so the first matches are always the ones found.

mod file;
mod index;
mod trigrams;

use std::num::NonZero;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use parking_lot::Mutex;
use serde::Serialize;

use crate::budget::{Budget, CONTENT_BYTES};
use crate::policy::{Kind, RelPath};
use crate::walk::{Batch, PathFilter, Walk, check_length};
use crate::{FileError, Files, Scope};
use file::{FileSearcher, SearchParams};
pub use index::SearchIndex;
use index::{Index, Lookup};
use trigrams::TrigramQuery;

/// The most matching lines on one page.
const PAGE_MATCHES: usize = 200;
/// How much of each file is searched, unless the scope is that one file.
const SEARCHED_BYTES: u64 = 32 << 20;
const MAX_LINE_BYTES: usize = 8 << 20;
const BATCH_FILES: usize = 32;
const SKIPPED_BYTES: usize = 4096;
const TIME_LIMIT: Duration = Duration::from_secs(20);

static THREADS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get).min(8));

/// What to look for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Query<'a> {
    /// Text within one line.
    pub text: &'a str,
    /// Whether `text` is a regular expression.
    pub regex: bool,
    /// Whether letter case is disregarded.
    pub ignore_case: bool,
}

impl Query<'_> {
    fn matcher(self) -> Result<RegexMatcher, FileError> {
        if self.text.is_empty() {
            return Err(FileError::EmptyArgument { argument: "query" });
        }
        check_length(self.text, "bytes of `query`")?;
        RegexMatcherBuilder::new()
            .fixed_strings(!self.regex)
            .case_insensitive(self.ignore_case)
            .multi_line(true)
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .size_limit(10 << 20)
            .dfa_size_limit(10 << 20)
            .build(self.text)
            .map_err(FileError::InvalidQuery)
    }
}

/// One matching line.
#[derive(Clone, Debug, Serialize)]
pub struct Match {
    /// The file.
    pub path: RelPath,
    /// The line's number, from 1.
    pub line: u64,
    /// The line, or for a long one the part around the match, with `…` where it is cut.
    pub text: String,
}

/// A file or folder that was not searched to its end.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    /// Which.
    pub path: RelPath,
    /// Why.
    pub why: &'static str,
}

/// One page of matches.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Matches {
    /// In name and line order.
    pub matches: Vec<Match>,
    /// The first of the places that were not searched to their end.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
    /// What was cut, and how to get it.
    pub note: Option<&'static str>,
    /// Where the next page starts.
    pub next_cursor: Option<String>,
}

/// What the threads share.
struct Search<'t> {
    /// The walk, and how many batches it has given.
    walk: Mutex<(Walk<'t>, usize)>,
    filter: PathFilter<'t>,
    params: SearchParams,
    index: &'t Index,
    trigrams: Option<TrigramQuery>,
    found: AtomicUsize,
    /// How many files were read because the index did not know them.
    unknown: AtomicUsize,
}

impl Files<'_> {
    /// Finds the lines that match, leaving out binary files and following no link.
    /// A search of the whole workspace may start a [`SearchIndex::refresh`] as of `now`.
    pub fn search(
        &self,
        query: Query,
        scope: Scope,
        cursor: Option<&str>,
        indexes: &SearchIndex,
        now: SystemTime,
    ) -> Result<Matches, FileError> {
        let matcher = query.matcher()?;
        let parse = |cursor: &str| {
            let (line, path) = cursor.split_once(':')?;
            Some((line.parse().ok()?, self.parse(path).ok()?))
        };
        let resume_at =
            cursor.map(|cursor| parse(cursor).ok_or(FileError::InvalidCursor)).transpose()?;
        let index = indexes.of(self.policy.root());
        let cached_names = |path: &RelPath, stamp| index.cached_names(path, stamp);
        let walk =
            Walk::with_cache(self, scope, resume_at.clone().map(|(_, path)| path), &cached_names)?;
        let is_whole = scope.glob.is_none()
            && !scope.include_ignored
            && self.parse(scope.path.unwrap_or("."))?.is_root();
        let searched_bytes = if walk.is_one_file { u64::MAX } else { SEARCHED_BYTES };
        let may_match_accents = query.regex || !query.text.is_ascii();
        let deadline = Instant::now() + TIME_LIMIT;
        let search = Search {
            filter: walk.filter.clone(),
            params: SearchParams {
                matcher,
                may_match_accents,
                resume_at,
                searched_bytes,
                deadline,
            },
            index: &index,
            trigrams: TrigramQuery::of(query),
            found: AtomicUsize::new(0),
            unknown: AtomicUsize::new(0),
            walk: Mutex::new((walk, 0)),
        };
        let mut batches = std::thread::scope(|threads| {
            let others: Vec<_> = (1..*THREADS).map(|_| threads.spawn(|| search.work())).collect();
            let mut batches = search.work();
            for thread in others {
                batches
                    .extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            batches
        });
        batches.sort_by_key(|(number, _)| *number);

        let mut page = Matches::default();
        for (_, batch) in batches {
            page.matches.extend(batch.matches);
            page.skipped.extend(batch.skipped);
        }
        let mut budget = Budget::new(CONTENT_BYTES - SKIPPED_BYTES);
        let kept =
            page.matches.iter().take(PAGE_MATCHES).take_while(|hit| budget.admits(hit)).count();
        let (mut walk, _) = search.walk.into_inner();
        if let Some(next) = page.matches.drain(kept..).next() {
            page.next_cursor = Some(format!("{}:{}", next.line, next.path));
            page.note = Some("There are more matches. Narrow the search, or pass nextCursor.");
        } else if let Some(next) = walk.next() {
            page.next_cursor = Some(format!("1:{}", next.path()));
            page.note =
                Some("Stopped at the limit of 20 s. Narrow the search, or pass nextCursor.");
        } else if is_whole && cursor.is_none() {
            // It has just read all that the index would hold, so that much reading is affordable.
            indexes.refresh_if_stale(self.policy, search.unknown.into_inner(), now);
        }
        page.skipped
            .extend(walk.unreadable.into_iter().map(|path| Skipped { path, why: "unreadable" }));
        Budget::new(SKIPPED_BYTES).trim(&mut page.skipped);
        Ok(page)
    }
}

impl Search<'_> {
    fn work(&self) -> Vec<(usize, Matches)> {
        let mut searcher = FileSearcher::new(&self.params);
        let mut results = Vec::new();
        while let Some((number, files)) = self.take_batch() {
            let (folder, known) = (&*files.folder, self.index.folder(&files.folder.path));
            let (mut batch, mut unknown) = (Matches::default(), 0);
            for (_, name) in files.files() {
                let look_up = |trigrams| {
                    known.map_or(Lookup::Unknown, |it| it.look_up(folder, name, trigrams))
                };
                let lookup = self.trigrams.as_ref().map(look_up);
                if lookup == Some(Lookup::NoMatch) || !self.filter.admits(folder, name, Kind::File)
                {
                    continue;
                }
                unknown += usize::from(lookup == Some(Lookup::Unknown));
                if let Err(why) = searcher.search(folder, name, &mut batch.matches) {
                    batch.skipped.push(Skipped { path: folder.path.child(name), why });
                }
                if batch.matches.len() > PAGE_MATCHES {
                    break;
                }
            }
            self.found.fetch_add(batch.matches.len(), Relaxed);
            self.unknown.fetch_add(unknown, Relaxed);
            if !batch.matches.is_empty() || !batch.skipped.is_empty() {
                results.push((number, batch));
            }
        }
        results
    }

    fn take_batch(&self) -> Option<(usize, Batch)> {
        if self.found.load(Relaxed) > PAGE_MATCHES || Instant::now() > self.params.deadline {
            return None;
        }
        let (walk, batches) = &mut *self.walk.lock();
        *batches += 1;
        Some((*batches, walk.next_batch(BATCH_FILES)?))
    }
}
