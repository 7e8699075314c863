//! Private keys, which are secret whatever their files are called.

use std::ffi::OsStr;
use std::path::Path;

use probridge_core::text::decode;

use crate::policy::{Repo, git_command};

/// How much of a file is looked at to tell what it is.
pub const SNIFFED_BYTES: usize = 8192;

/// Source code, which a build must read even with a test key in it, and what builds write or show.
#[rustfmt::skip]
const NOT_DATA: &[&str] = &[
    "c", "cjs", "class", "cpp", "cs", "css", "cxx", "d", "dart", "ex", "exs", "gif", "go", "h", "hpp",
    "hs", "html", "java", "jpeg", "jpg", "js", "jsx", "kt", "log", "lua", "m", "map", "mjs", "mts",
    "o", "php", "png", "py", "pyc", "rb", "rs", "scala", "scss", "svelte", "svg", "swift", "ts",
    "tsx", "vue", "webp", "woff2", "zig",
];

/// Whether the start of a file holds a private key. Source code that only mentions a key's header
/// does not count: key material must follow it.
pub fn holds_private_key(start: &[u8]) -> bool {
    let text = decode(&start[..start.len().min(SNIFFED_BYTES)]);
    let is_material = |word: &str| word.len() >= 60;
    ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "Private-Lines: "].iter().any(|header| {
        memchr::memmem::find_iter(text.as_bytes(), header).any(|at| {
            let after = &text[at..text.floor_char_boundary(at + 300)];
            after
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '+' && c != '/')
                .any(is_material)
        })
    })
}

/// Whether a file of this name is looked into before a script may read it.
pub(crate) fn is_data(name: &OsStr) -> bool {
    Path::new(name).extension().is_none_or(|ending| NOT_DATA.iter().all(|other| ending != *other))
}

/// Whether git's history holds these very bytes, as it does a test fixture's. Hiding that file
/// would fail the project's tests and hide nothing, since scripts can read the history.
pub(crate) fn is_in_history(repo: &Repo, file: &Path) -> bool {
    let git = |words: [&str; 2], last: &OsStr| {
        let mut git = git_command(&repo.top);
        // A partial clone would otherwise ask its remote for what it lacks.
        git.env("GIT_ALLOW_PROTOCOL", "none").args(words).arg(last);
        git.output().ok().filter(|output| output.status.success()).map(|output| output.stdout)
    };
    let id = git(["hash-object", "--no-filters"], file.as_ref());
    id.is_some_and(|id| git(["cat-file", "-e"], decode(&id).trim().as_ref()).is_some())
}
