//! A workspace's `.chatgpt-pro-jobs` folder. Others write there, so no link in it is followed.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use probridge_core::control::{self, Report, Status};
use probridge_core::project::Upload;
use probridge_core::{JobId, RootError, WorkspaceRoot, files, limits};

use crate::error::failed_to;
use crate::{Error, git};

/// Why a control file gave no report.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("The control file is missing. ChatGPT can still write it.")]
    Missing,
    #[error(
        "The control file, or its folder, is a link or a special file, so it is not read. Remove it."
    )]
    NotPlain,
    #[error("The control file cannot be read: {0}. Check its permissions.")]
    Io(io::Error),
    #[error("The control file is not a valid report. {0}")]
    Invalid(#[from] control::Invalid),
}

/// Changes when a control file does, without reading it.
pub(crate) type Stamp = Option<(u64, SystemTime)>;

pub(crate) struct JobsFolder<'a>(pub &'a WorkspaceRoot);

impl JobsFolder<'_> {
    pub fn path(&self) -> PathBuf {
        self.0.path().join(control::FOLDER)
    }

    /// Refuses a workspace that is gone, or whose jobs folder is something else.
    pub fn check(&self) -> Result<(), Error> {
        self.check_workspace()?;
        match self.path().symlink_metadata() {
            Ok(found) if !found.is_dir() => Err(Error::JobsFolderUnsafe { path: self.path() }),
            _ => Ok(()),
        }
    }

    pub fn check_workspace(&self) -> Result<(), RootError> {
        let path = self.0.path();
        match path.metadata() {
            Ok(found) if !found.is_dir() => {
                Err(RootError::WorkspaceNotAFolder { path: path.into() })
            }
            // Other errors may be temporary, and are reported when the files are used.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err(RootError::WorkspaceMissing { path: path.into(), cause })
            }
            _ => Ok(()),
        }
    }

    /// Writes the brief, and a pending control file unless one is there.
    pub fn stage(&self, job: &JobId, brief: Option<&str>) -> Result<(), Error> {
        self.check()?;
        let folder = self.path();
        unless_present(fs::create_dir(&folder)).map_err(failed_to("make", &folder))?;
        // Also hides the folder from a repository made later, and from tools that read only this.
        let ignore = folder.join(".gitignore");
        if !self.is_stashed(&ignore) && create(&ignore, "*\n")? {
            git::exclude(self.0);
        }
        if let Some(brief) = brief {
            self.replace(&control::brief_path(self.0, job), brief)?;
        }
        create(&control::path(self.0, job), &control::render(job, Status::Pending, "")).map(drop)
    }

    /// Whether `git stash --all` has taken this file. If so, the stash cannot be popped while a file
    /// of that name exists. Git is asked only once the folder has lost its `.gitignore`.
    pub fn is_stashed(&self, file: &Path) -> bool {
        self.path().join(".gitignore").symlink_metadata().is_err() && git::is_stashed(self.0, file)
    }

    /// Writes a staged job's uploads afresh, and gives their paths.
    pub fn stage_uploads(&self, job: &JobId, uploads: &[Upload]) -> Result<Vec<PathBuf>, Error> {
        let folder = control::uploads_path(self.0, job);
        let write = |Upload { name, bytes }: &Upload| {
            unless_present(fs::create_dir(&folder)).map_err(failed_to("make", &folder))?;
            if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                return Err(Error::JobsFolderUnsafe { path: folder.clone() });
            }
            let path = folder.join(name);
            self.replace(&path, bytes).map(|()| path)
        };
        uploads.iter().map(write).collect()
    }

    pub fn replace(&self, path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
        files::write_atomically(path, content.as_ref(), |_| Ok(()))
            .map(drop)
            .map_err(failed_to("write", path))
    }

    pub fn stamp(&self, job: &JobId) -> Stamp {
        let found = control::path(self.0, job).symlink_metadata().ok()?;
        Some((found.len(), found.modified().ok()?))
    }

    pub fn read(&self, job: &JobId) -> Result<Report, Unreadable> {
        let path = control::path(self.0, job);
        let classify = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => Unreadable::Missing,
            _ => Unreadable::Io(cause),
        };
        let kind =
            |path: &Path| path.symlink_metadata().map(|found| found.file_type()).map_err(classify);
        if !kind(&self.path())?.is_dir() || !kind(&path)?.is_file() {
            return Err(Unreadable::NotPlain);
        }
        let mut bytes = Vec::new();
        let over_limit = limits::CONTROL_FILE_BYTES as u64 + 1;
        open_plain(&path)
            .and_then(|file| file.take(over_limit).read_to_end(&mut bytes))
            .map_err(classify)?;
        Ok(control::parse(job, &bytes)?)
    }

    /// Removes a job's files, as far as that can be done.
    pub fn remove(&self, job: &JobId) {
        if self.check().is_ok() {
            for path in [control::path(self.0, job), control::brief_path(self.0, job)] {
                let _ = fs::remove_file(path);
            }
            let _ = fs::remove_dir_all(control::uploads_path(self.0, job));
        }
    }
}

/// Says whether the file was made. Whatever is already there is left alone.
fn create(path: &Path, content: &str) -> Result<bool, Error> {
    let written = File::create_new(path).and_then(|mut file| file.write_all(content.as_bytes()));
    unless_present(written).map_err(failed_to("write", path))
}

fn unless_present(made: io::Result<()>) -> io::Result<bool> {
    match made {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        made => made.map(|()| true),
    }
}

/// Neither follows a link nor waits on a pipe that was swapped in since the check.
fn open_plain(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags);
    }
    options.read(true).open(path)
}
