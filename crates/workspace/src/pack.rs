//! Packing files into one text, to attach to a job. It needs no grant, and obeys the policy.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use probridge_core::limits::{UPLOADS, WRITTEN_FILE_BYTES};
pub use probridge_core::project::{BYTES_PER_TOKEN, Upload};
use serde::Serialize;

use crate::files::{LastLink, Opened, load_entry};
use crate::policy::{AccessError, Policy, RelPath};
use crate::walk::{Walk, anchored};
use crate::{FileError, Files, Scope, content};

/// Past the limit, how many more files are sized so that the refusal can name the largest.
const MAX_SIZED: usize = 5_000;
const UPLOAD_EXTENSIONS: [&str; 6] = ["png", "jpg", "jpeg", "gif", "webp", "pdf"];

/// Files as they were at one moment.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pack {
    /// Markdown: for each file a heading with its path, then its numbered lines in a fence.
    #[serde(skip)]
    pub text: String,
    /// What the text holds, in name order.
    pub files: Vec<PackedFile>,
    /// Files that a folder or glob took in, but that are binary, hard links or hold a private key.
    pub left_out: BTreeSet<RelPath>,
    /// The images and PDFs, which the text only names.
    #[serde(skip)]
    pub uploads: Vec<Upload>,
}

/// One file of a [`Pack`].
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PackedFile {
    /// The path from the root.
    pub path: RelPath,
    /// The size on disk.
    pub bytes: u64,
    /// Roughly what its part of the text costs a model.
    pub estimated_tokens: usize,
}

struct Packer<'t> {
    files: &'t Files<'t>,
    exclusions: Gitignore,
    /// Each file's size on disk and its part of the text.
    sections: BTreeMap<RelPath, (u64, String)>,
    left_out: BTreeSet<RelPath>,
    uploads: Vec<Upload>,
    length: usize,
    limit: usize,
    sized: usize,
}

/// Packs the files that `patterns` select, into at most `limit` bytes.
///
/// A pattern is a file, a folder, or a glob as in `.gitignore`. One that starts with `!` leaves
/// files out, wherever it stands in the list. Folders and globs obey ignore files and pass over
/// secrets; naming an ignored file takes it in, and naming a secret is an error. An image or a PDF
/// is taken only by a pattern that names it or its extension, never with a folder.
pub fn pack(policy: &Policy, patterns: &[String], limit: usize) -> Result<Pack, FileError> {
    let files = Files::open(policy)?;
    let mut exclusions = GitignoreBuilder::new(".");
    for pattern in patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')) {
        exclusions.add_line(None, &as_glob(policy, pattern)).map_err(FileError::InvalidGlob)?;
    }
    let mut packer = Packer {
        files: &files,
        exclusions: exclusions.build().map_err(FileError::InvalidGlob)?,
        sections: BTreeMap::new(),
        left_out: BTreeSet::new(),
        uploads: Vec::new(),
        length: 0,
        limit,
        sized: 0,
    };
    for pattern in patterns.iter().filter(|pattern| !pattern.starts_with('!')) {
        if !packer.add_pattern(pattern)? && packer.length <= limit {
            return Err(FileError::PatternMatchesNothing { pattern: pattern.clone() });
        }
    }
    if let (true, Some(only_exclusion)) = (packer.sections.is_empty(), patterns.first()) {
        return Err(FileError::PatternMatchesNothing { pattern: only_exclusion.clone() });
    }
    packer.finish()
}

/// A glob from the root, though it may have been given as an absolute path.
fn as_glob(policy: &Policy, pattern: &str) -> String {
    let relative = policy.root().to_str().and_then(|root| pattern.strip_prefix(root));
    let pattern =
        relative.filter(|rest| rest.starts_with(std::path::is_separator)).unwrap_or(pattern);
    anchored(&pattern.replace(std::path::MAIN_SEPARATOR, "/"))
}

impl Packer<'_> {
    /// Gives whether the pattern selected anything.
    fn add_pattern(&mut self, pattern: &str) -> Result<bool, FileError> {
        let is_glob = |text: &str| text.contains(['*', '?', '[', '{']);
        if pattern.trim().is_empty() {
            return Ok(false);
        }
        let path = self.files.parse(pattern)?;
        // A name such as `[id].tsx` is taken as it stands, if it is there.
        match self.files.locate(&path, LastLink::Follow) {
            Ok(located) if located.found.as_ref().is_some_and(|(_, found)| found.is_dir()) => {
                self.add_all(Scope { path: Some(pattern), ..Scope::default() }, false)
            }
            Ok(located) if located.found.is_some() => {
                if !self.is_excluded(&path) && !self.add(path.clone(), located.load()?, true)? {
                    return Err(FileError::BinaryFile { path });
                }
                Ok(true)
            }
            _ if is_glob(pattern) => {
                let glob = as_glob(self.files.policy, pattern);
                let fixed: Vec<_> = glob.split('/').take_while(|name| !is_glob(name)).collect();
                let start = format!("./{}", fixed.join("/"));
                let scope = Scope { path: Some(&start), glob: Some(&glob), ..Scope::default() };
                let extensions = glob.rsplit_once('.').map_or("", |(_, end)| end).to_lowercase();
                let mut extensions = extensions.split(['{', ',', '}']);
                match self.add_all(scope, extensions.any(|it| UPLOAD_EXTENSIONS.contains(&it))) {
                    Err(FileError::NotFound { .. }) => Ok(false),
                    outcome => outcome,
                }
            }
            outcome => outcome.map(|_| false),
        }
    }

    fn add_all(&mut self, scope: Scope, may_upload: bool) -> Result<bool, FileError> {
        let mut selected = false;
        for entry in Walk::new(self.files, scope, None)?.filter(|entry| entry.file_type.is_file()) {
            let path = entry.path();
            if self.sized > MAX_SIZED {
                break;
            } else if self.is_excluded(&path) {
                continue;
            }
            let is_added = match load_entry(&entry.folder.handle, &entry.name, path.clone()) {
                Err(
                    FileError::HardLink { .. } | FileError::Access(AccessError::PathDenied { .. }),
                ) => false,
                opened => self.add(path.clone(), opened?, may_upload)?,
            };
            selected |= is_added;
            self.left_out.extend((!is_added).then_some(path));
        }
        Ok(selected)
    }

    fn is_excluded(&self, path: &RelPath) -> bool {
        self.exclusions.matched_path_or_any_parents(path.as_path(), false).is_ignore()
    }

    fn add_upload(&mut self, path: RelPath, opened: Opened) -> Result<(), FileError> {
        if !opened.is_whole() || self.uploads.len() == UPLOADS {
            let limit_mib = WRITTEN_FILE_BYTES >> 20;
            return Err(FileError::UploadsOverLimit { path, count: UPLOADS, limit_mib });
        }
        let last = path.as_path().file_name().unwrap_or_default().to_string_lossy();
        let plain = last.replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
        let name = format!(
            "{}-{}",
            self.uploads.len() + 1,
            &plain[plain.ceil_char_boundary(plain.len().saturating_sub(100))..]
        );
        let section = format!("{}It is attached to the message as {name}.\n\n", heading(&path));
        self.length = self.length.saturating_add(section.len());
        self.sections.insert(path, (opened.metadata.len(), section));
        self.uploads.push(Upload { name, bytes: opened.bytes });
        Ok(())
    }

    /// Gives whether the file can be attached.
    fn add(&mut self, path: RelPath, opened: Opened, may_upload: bool) -> Result<bool, FileError> {
        if content::image_type(&opened.bytes).is_some() || opened.bytes.starts_with(b"%PDF-") {
            if may_upload && !self.sections.contains_key(&path) {
                self.add_upload(path, opened)?;
            }
            return Ok(may_upload);
        }
        if content::is_binary(&opened.bytes) {
            return Ok(false);
        }
        if !self.sections.contains_key(&path) {
            let size = opened.metadata.len();
            let fits = opened.is_whole() && self.length <= self.limit;
            let section = match fits {
                true => section(&path, &content::as_text(&opened.bytes), self.limit),
                false => String::new(),
            };
            self.length = if fits { self.length + section.len() } else { usize::MAX };
            // Sizing reads the file, so a large one counts as many.
            self.sized += if fits { 0 } else { 1 + opened.bytes.len() / (64 << 10) };
            self.sections.insert(path, (size, section));
        }
        Ok(true)
    }

    fn finish(self) -> Result<Pack, FileError> {
        if self.length > self.limit {
            let mut sizes: Vec<_> =
                self.sections.iter().map(|(path, (size, _))| (size, path)).collect();
            sizes.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
            let largest = sizes.iter().take(5).map(|(size, path)| format!("{path} ({size} bytes)"));
            return Err(FileError::PackTooLarge { limit: self.limit, largest: largest.collect() });
        }
        let mut pack = Pack { left_out: self.left_out, uploads: self.uploads, ..Pack::default() };
        for (path, (bytes, section)) in self.sections {
            pack.left_out.remove(&path);
            pack.text += &section;
            let estimated_tokens = section.len().div_ceil(BYTES_PER_TOKEN);
            pack.files.push(PackedFile { path, bytes, estimated_tokens });
        }
        Ok(pack)
    }
}

fn heading(path: &RelPath) -> String {
    let name = probridge_core::text::printable(&path.to_string()).replace('\n', "\\n");
    format!("### File: {name}\n\n")
}

/// Each line starts with its number, so nothing in a file can close the fence or pass for a heading.
/// It stops once it is over `limit`, when the pack will be refused anyway.
fn section(path: &RelPath, text: &str, limit: usize) -> String {
    let mut section = heading(path) + "```\n";
    for (line, number) in text.lines().zip(1..) {
        let _ = writeln!(section, "{number}| {}", line.replace('\r', "\\r"));
        if section.len() > limit {
            break;
        }
    }
    section + "```\n\n"
}
