use std::borrow::Cow;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use probridge_core::files;

/// Why a file was left as it was.
#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum FileError {
    #[error("Cannot {action} {}: {cause}. Check its permissions and the free space.", path.display())]
    FileUnusable { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} is not UTF-8 on line {line}, so it was left as it is. Save it as UTF-8.", path.display())]
    FileNotUnicode { path: PathBuf, line: usize },
    #[error("{} is read-only, so it was left as it is. Make it writable, or edit it where it comes from.", path.display())]
    FileReadOnly { path: PathBuf },
    #[error("Another program changed {} just now, so it was left as it is. Run the command again.", path.display())]
    FileChangedMeanwhile { path: PathBuf },
}

/// A text file as it was when read. Saving keeps its encoding, byte-order mark, mode and links.
#[derive(Debug)]
pub struct UserFile {
    path: PathBuf,
    exists: bool,
    /// The encoding named by the byte-order mark, if there is one.
    bom: Option<&'static Encoding>,
    text: String,
}

impl UserFile {
    /// Reads the file. A missing one reads as empty.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let bytes = read_if_present(path)?;
        let content = bytes.as_deref().unwrap_or_default();
        let (text, _, is_malformed) = UTF_8.decode(content);
        let bom = Encoding::for_bom(content).map(|(encoding, _)| encoding);
        if is_malformed {
            let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            let line = before.split('\n').count();
            return Err(FileError::FileNotUnicode { path: path.into(), line });
        }
        Ok(Self { path: path.into(), text: text.into_owned(), exists: bytes.is_some(), bom })
    }

    /// The path that it was read by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its text, without any byte-order mark.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether there was a file.
    pub fn exists(&self) -> bool {
        self.exists
    }

    /// Fails if the file is marked read-only. An atomic rename would otherwise replace it.
    pub fn check_writable(&self) -> Result<(), FileError> {
        match fs::metadata(&self.path) {
            Ok(metadata) if metadata.permissions().readonly() => {
                Err(FileError::FileReadOnly { path: self.path.clone() })
            }
            _ => Ok(()),
        }
    }

    /// Writes what was read to a new, private file named `<name>.<tag>.bak` beside this one.
    pub fn back_up(&self, tag: &str) -> Result<PathBuf, FileError> {
        let write = || -> io::Result<PathBuf> {
            let mut copy = tempfile::NamedTempFile::new_in(self.path.with_file_name(""))?;
            copy.write_all(&self.encode(&self.text))?;
            copy.as_file().sync_all()?;
            let mut backup = self.path.with_added_extension(format!("{tag}.bak"));
            let mut number = 1;
            while let Err(refusal) = copy.persist_noclobber(&backup) {
                if refusal.error.kind() != io::ErrorKind::AlreadyExists {
                    return Err(refusal.error);
                }
                copy = refusal.file;
                number += 1;
                backup = self.path.with_added_extension(format!("{tag}-{number}.bak"));
            }
            Ok(backup)
        };
        write().map_err(unusable("back up", &self.path))
    }

    /// Replaces the text atomically, unless the file has changed since it was read.
    /// A new file is private to its user.
    pub fn save(&self, text: &str) -> Result<(), FileError> {
        self.check_writable()?;
        let failed = unusable("write", &self.path);
        let target = link_target(&self.path);
        let bytes = self.encode(text);
        let metadata = fs::metadata(&target).ok();
        fs::create_dir_all(target.with_file_name("")).map_err(&failed)?;
        let renamed = files::write_atomically(&target, &bytes, |staged| {
            if let Some(metadata) = &metadata {
                keep_owner(staged, metadata);
                staged.set_permissions(metadata.permissions())?;
            }
            staged.sync_all()?;
            self.check_unchanged().map_err(io::Error::other)?;
            match metadata.as_ref().is_some_and(has_hard_links) {
                true => Err(io::ErrorKind::TooManyLinks.into()),
                false => Ok(()),
            }
        });
        let written = match renamed {
            // A rename would break the hard links. The staged copy has shown that there is room.
            Err(cause) if cause.kind() == io::ErrorKind::TooManyLinks => fs::write(&target, bytes),
            renamed => renamed.map(drop),
        };
        written.map_err(|cause| cause.downcast().unwrap_or_else(failed))
    }

    fn check_unchanged(&self) -> Result<(), FileError> {
        match read_if_present(&self.path)?.as_deref()
            == self.exists.then_some(&*self.encode(&self.text))
        {
            true => Ok(()),
            false => Err(FileError::FileChangedMeanwhile { path: self.path.clone() }),
        }
    }

    fn encode<'a>(&self, text: &'a str) -> Cow<'a, [u8]> {
        let Some(encoding) = self.bom else { return text.as_bytes().into() };
        let marked = format!("\u{feff}{text}");
        if encoding == UTF_16LE {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == UTF_16BE {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            marked.into_bytes().into()
        }
    }
}

fn unusable(action: &'static str, path: &Path) -> impl Fn(io::Error) -> FileError {
    move |cause| FileError::FileUnusable { action, path: path.into(), cause }
}

fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, FileError> {
    // Reading a pipe or a device would never end.
    let read = || match fs::metadata(path)?.is_file() {
        true => fs::read(path),
        false => Err(io::Error::other("it is not a regular file")),
    };
    match read() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(unusable("read", path)),
    }
}

/// Follows symlinks, even to a file that does not exist yet. `read` has already failed on a loop.
fn link_target(path: &Path) -> PathBuf {
    let mut path = path.to_path_buf();
    while let Ok(next) = fs::read_link(&path) {
        path.pop();
        path.push(next);
    }
    path
}

#[cfg(unix)]
fn keep_owner(file: &fs::File, old: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    // Keeps the user as the owner under sudo. Without root this may fail, which is harmless.
    let _ = fchown(file, Some(old.uid()), Some(old.gid()));
}

#[cfg(not(unix))]
fn keep_owner(_: &fs::File, _: &fs::Metadata) {}

#[cfg(unix)]
fn has_hard_links(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) > 1
}

#[cfg(not(unix))]
fn has_hard_links(_: &fs::Metadata) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holding(bytes: &[u8]) -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        fs::write(&path, bytes).unwrap();
        (folder, path)
    }

    #[test]
    fn the_encoding_and_its_mark_survive() {
        let cases: [(&[u8], &[u8]); 4] = [
            (b"a", "é".as_bytes()),
            (b"\xef\xbb\xbfa", "\u{feff}é".as_bytes()),
            (b"\xff\xfea\0", b"\xff\xfe\xe9\0"),
            (b"\xfe\xff\0a", b"\xfe\xff\0\xe9"),
        ];
        for (before, after) in cases {
            let (_folder, path) = holding(before);
            let file = UserFile::read(&path).unwrap();
            assert_eq!(file.text(), "a");
            file.save("é").unwrap();
            assert_eq!(fs::read(&path).unwrap(), after);
        }
    }

    #[test]
    fn a_stray_byte_is_refused_by_line() {
        let (_folder, path) = holding(b"a\nb\n# caf\xe9\n");
        assert!(matches!(UserFile::read(&path), Err(FileError::FileNotUnicode { line: 3, .. })));
    }

    #[test]
    fn a_change_by_someone_else_is_not_overwritten() {
        let (_folder, path) = holding(b"old");
        let file = UserFile::read(&path).unwrap();
        fs::write(&path, "theirs").unwrap();
        assert!(matches!(file.save("ours"), Err(FileError::FileChangedMeanwhile { .. })));
        assert_eq!(fs::read(&path).unwrap(), b"theirs");
    }

    #[test]
    fn a_backup_never_replaces_another() {
        let (folder, path) = holding(b"one");
        UserFile::read(&path).unwrap().back_up("now").unwrap();
        fs::write(&path, "two").unwrap();
        UserFile::read(&path).unwrap().back_up("now").unwrap();
        assert_eq!(fs::read(folder.path().join("config.toml.now.bak")).unwrap(), b"one");
        assert_eq!(fs::read(folder.path().join("config.toml.now-2.bak")).unwrap(), b"two");
    }

    #[cfg(unix)]
    #[test]
    fn links_and_the_mode_survive() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let (folder, real) = holding(b"old");
        fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
        let [link, dangling, hard] = ["link", "dangling", "hard"].map(|n| folder.path().join(n));
        symlink("config.toml", &link).unwrap();
        UserFile::read(&link).unwrap().save("new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&real).unwrap(), b"new");
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);

        symlink("later", &dangling).unwrap();
        UserFile::read(&dangling).unwrap().save("made").unwrap();
        assert_eq!(fs::read(folder.path().join("later")).unwrap(), b"made");

        fs::hard_link(&real, &hard).unwrap();
        UserFile::read(&hard).unwrap().save("both").unwrap();
        assert_eq!(fs::read(&real).unwrap(), b"both");

        fs::set_permissions(&real, PermissionsExt::from_mode(0o444)).unwrap();
        let refusal = UserFile::read(&real).unwrap().save("no");
        assert!(matches!(refusal, Err(FileError::FileReadOnly { .. })));
    }
}
