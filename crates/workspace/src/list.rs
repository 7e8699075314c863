//! Listing files.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::budget::{Budget, CONTENT_BYTES};
use crate::files::LastLink;
use crate::policy::RelPath;
use crate::walk::{Entry, Walk};
use crate::{FileError, Files, Scope};

/// The most names on one page.
const PAGE_NAMES: usize = 1_000;
const OVERVIEW_BYTES: usize = 8 * 1024;
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// One page of a listing.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FileList {
    /// Paths from the workspace's root, in name order. A folder that was not entered ends in `/`.
    pub files: Vec<String>,
    /// On a first page that was cut: what lies directly in the listed folder.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub top_level: Vec<String>,
    /// Folders that could not be opened.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<RelPath>,
    /// What was cut, and how to get it.
    pub note: Option<&'static str>,
    /// Where the next page starts.
    pub next_cursor: Option<RelPath>,
}

impl Files<'_> {
    /// Lists the files in scope, to `depth` levels if given.
    pub fn list(
        &self,
        scope: Scope,
        depth: Option<usize>,
        cursor: Option<&str>,
    ) -> Result<FileList, FileError> {
        let deadline = Instant::now() + TIME_LIMIT;
        let resume_at = cursor.map(|cursor| self.parse(cursor).or(Err(FileError::InvalidCursor)));
        let mut walk = Walk::new(self, scope, resume_at.transpose()?)?;
        walk.depth = depth.unwrap_or(usize::MAX);
        let mut listing = FileList::default();
        let mut budget = Budget::new(CONTENT_BYTES - OVERVIEW_BYTES);
        for entry in &mut walk {
            let Some(shown) = self.shown(&entry) else { continue };
            if listing.files.len() == PAGE_NAMES
                || Instant::now() > deadline
                || !budget.admits(&shown)
            {
                listing.next_cursor = Some(entry.path());
                listing.note = Some(
                    "Cut at one page. Narrow it with path, glob or depth, or pass nextCursor.",
                );
                break;
            }
            listing.files.push(shown);
        }
        if listing.next_cursor.is_some() && cursor.is_none() && walk.depth > 1 {
            let mut overview = Walk::new(self, scope, None)?;
            overview.depth = 1;
            listing.top_level = overview.filter_map(|entry| self.shown(&entry)).take(200).collect();
        }
        listing.unreadable = walk.unreadable;
        let mut budget = Budget::new(OVERVIEW_BYTES);
        budget.trim(&mut listing.top_level);
        budget.trim(&mut listing.unreadable);
        Ok(listing)
    }

    /// How an entry is listed. A link is left out unless it leads somewhere that may be read.
    fn shown(&self, entry: &Entry) -> Option<String> {
        let path = entry.path();
        let is_folder = match entry.file_type.is_symlink() {
            true => self.locate(&path, LastLink::Follow).ok()?.found?.1.is_dir(),
            false => entry.file_type.is_dir(),
        };
        Some(format!("{path}{}", if is_folder { "/" } else { "" }))
    }
}
