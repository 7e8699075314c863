//! One spelling for all the names that some file system takes as the same file.
//!
//! Every system's aliases are folded on every system, since a Linux machine may have a Windows or
//! macOS volume mounted.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Component, Path};

use unicode_normalization::UnicodeNormalization;

/// A name without letter case, Unicode form, invisible characters, an NTFS stream suffix, or the
/// trailing dots and spaces that Windows drops.
pub(crate) fn name(name: &OsStr) -> Cow<'_, str> {
    let is_folded = |byte: u8| byte.is_ascii() && !byte.is_ascii_uppercase() && byte != b':';
    let text = name.to_string_lossy();
    if text.bytes().all(is_folded) && !text.ends_with(['.', ' ']) {
        return text;
    }
    let mut folded: String = if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        // Going through upper case joins ß with ss and ı with i, as APFS and NTFS do.
        let visible = text.nfkd().filter(|&c| !is_invisible(c)).flat_map(char::to_lowercase);
        visible.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfkd().collect()
    };
    let file = folded.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']).len();
    if file > 0 {
        folded.truncate(file);
    }
    folded.into()
}

/// The folded names of an absolute path, each after a slash.
pub(crate) fn path(path: &Path) -> String {
    components(path).fold(String::new(), |joined, name| joined + "/" + &name)
}

pub(crate) fn components(path: &Path) -> impl Iterator<Item = Cow<'_, str>> {
    let named = path.components().filter(|part| *part != Component::RootDir);
    named.map(|part| name(part.as_os_str()))
}

/// HFS+ and case-folding ext4 skip these when they compare names.
fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
}
