use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::{self, Write};
use std::path::{Component, Path, PathBuf};

use crate::policy::AccessError;

const MAX_PATH_BYTES: usize = 4096;

/// A path below a workspace's root, made of plain names only. The empty path is the root.
///
/// It is shown with `/`, and a byte that is not UTF-8 as `\xE9`, so that whatever is shown can be
/// parsed back.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelPath(PathBuf);

impl RelPath {
    /// Reads a path from a caller: relative to `root`, or absolute and inside it.
    pub fn parse(given: &str, root: &Path) -> Result<Self, AccessError> {
        let invalid =
            |why| AccessError::InvalidPath { given: given.chars().take(200).collect(), why };
        if given.len() > MAX_PATH_BYTES {
            return Err(invalid("it is longer than 4,096 bytes"));
        }
        if given.contains('\0') {
            return Err(invalid("it holds a NUL"));
        }
        let path = unescape(given);
        let path = Self::new(path.strip_prefix(root).unwrap_or(&path))
            .ok_or_else(|| AccessError::OutsideWorkspace { given: given.into() })?;
        let is_alias = |name: &OsStr| {
            let name = name.to_string_lossy();
            name.contains(':') || name.ends_with(['.', ' '])
        };
        if cfg!(windows) && path.names().any(is_alias) {
            return Err(invalid("a Windows name cannot hold a colon or end in a dot or space"));
        }
        Ok(path)
    }

    /// A relative path with `.` and `..` worked out, unless it climbs above where it starts.
    pub fn new(path: &Path) -> Option<Self> {
        let mut plain = PathBuf::new();
        for part in path.components() {
            match part {
                Component::CurDir => {}
                // On Windows `a/C:b` holds a name that would replace the path when pushed.
                Component::Normal(name) if is_one_name(name) => plain.push(name),
                Component::ParentDir if plain.pop() => {}
                _ => return None,
            }
        }
        Some(Self(plain))
    }

    /// A path as git prints it with `-z`.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        #[cfg(unix)]
        let path = <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes);
        #[cfg(not(unix))]
        let path = str::from_utf8(bytes).ok()?;
        Self::new(Path::new(path))
    }

    /// The path as git takes it.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.names().map(OsStr::as_encoded_bytes).collect::<Vec<_>>().join(&b'/')
    }

    /// The path, relative.
    pub fn as_path(&self) -> &Path {
        &self.0
    }

    /// Whether this is the workspace's root.
    pub fn is_root(&self) -> bool {
        self.0.as_os_str().is_empty()
    }

    /// The names from the root down.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &OsStr> {
        self.0.iter()
    }

    /// The folder and the last name. `None` for the root.
    pub fn split(&self) -> Option<(Self, &OsStr)> {
        Some((Self(self.0.parent()?.into()), self.0.file_name()?))
    }

    /// The path of an entry of this folder.
    pub fn child(&self, name: &OsStr) -> Self {
        debug_assert!(is_one_name(name));
        Self(self.0.join(name))
    }

    /// This path followed by `rest`.
    pub fn join(&self, rest: &Self) -> Self {
        Self(self.names().chain(rest.names()).collect())
    }

    /// What follows `folder`, if this path is in it.
    pub fn below(&self, folder: &Self) -> Option<Self> {
        self.0.strip_prefix(&folder.0).ok().map(|rest| Self(rest.into()))
    }
}

fn is_one_name(name: &OsStr) -> bool {
    Path::new(name).components().eq([Component::Normal(name)])
}

/// The byte that the escape at the start of `text` stands for. Only the escapes that we write count.
fn escaped_byte(text: &str) -> Option<u8> {
    let digits = text.strip_prefix("\\x")?.get(..2)?;
    u8::from_str_radix(digits, 16).ok().filter(|&byte| byte == b'\\' || !byte.is_ascii())
}

fn unescape(text: &str) -> Cow<'_, Path> {
    #[cfg(unix)]
    if text.contains('\\') {
        let (mut bytes, mut at) = (Vec::new(), 0);
        while at < text.len() {
            let escaped = text.get(at..).and_then(escaped_byte);
            bytes.push(escaped.unwrap_or(text.as_bytes()[at]));
            at += if escaped.is_some() { 4 } else { 1 };
        }
        let name: std::ffi::OsString = std::os::unix::ffi::OsStringExt::from_vec(bytes);
        return PathBuf::from(name).into();
    }
    Path::new(text).into()
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() {
            return f.write_char('.');
        }
        for chunk in self.to_bytes().utf8_chunks() {
            let mut rest = chunk.valid();
            while let Some(at) = rest.find('\\') {
                let backslash = if escaped_byte(&rest[at..]).is_some() { r"\x5C" } else { r"\" };
                write!(f, "{}{backslash}", &rest[..at])?;
                rest = &rest[at + 1..];
            }
            f.write_str(rest)?;
            chunk.invalid().iter().try_for_each(|byte| write!(f, r"\x{byte:02X}"))?;
        }
        Ok(())
    }
}

impl serde::Serialize for RelPath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for RelPath {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&unescape(&String::deserialize(deserializer)?))
            .ok_or_else(|| serde::de::Error::custom("the path leaves its workspace"))
    }
}
