//! Private keys, which are secret whatever their files are called.

use std::ffi::OsStr;
use std::sync::LazyLock;

use globset::{Glob, GlobSet};
use ignore::types::TypesBuilder;
use probridge_core::text::decode;

use crate::names::DATA_EXTENSIONS;

/// How much of a file is looked at to tell what it is.
pub const SNIFFED_BYTES: usize = 8192;

/// Endings under which keys are saved, though ripgrep has a file type for them.
const KEY_EXTENSIONS: [&str; 4] = ["asc", "config", "jsonl", "log"];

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

/// Whether a name is that of source code, which a build must be able to read even with a test key in it.
pub(crate) fn is_source(name: &OsStr) -> bool {
    static SOURCE: LazyLock<GlobSet> = LazyLock::new(|| {
        let types = TypesBuilder::new().add_defaults().definitions();
        let is_data = |glob: &&String| {
            let ending = glob.rsplit('.').next().unwrap_or_default();
            DATA_EXTENSIONS.contains(&ending) || KEY_EXTENSIONS.contains(&ending)
        };
        let code = types.iter().flat_map(|kind| kind.globs()).filter(|glob| !is_data(glob));
        // The types' own matcher would compile a regular expression for every ending.
        let globs = code.filter_map(|glob| Glob::new(glob).ok());
        GlobSet::new(globs.collect::<Vec<_>>()).expect("the default types are valid")
    });
    SOURCE.is_match(name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_code_is_source() {
        let is_source = |name: &&str| super::is_source(name.as_ref());
        let code = ["main.rs", "tls_test.go", "app.tsx", "Makefile"];
        assert!(code.iter().all(is_source));
        #[rustfmt::skip]
        let others = ["deploy", "github.com", "shop-4f2a.json", "notes.txt", "app.yaml", "app.conf", "me.asc"];
        assert_eq!(others.into_iter().find(is_source), None);
    }
}
