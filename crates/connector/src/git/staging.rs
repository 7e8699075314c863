//! The private folder in which one commit or push of a repository is prepared at a time.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;

use cap_fs_ext::{FollowSymlinks, MetadataExt, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
use probridge_config::StateDir;
use probridge_workspace::content;
use probridge_workspace::policy::{AccessError, Repo};

use super::GitError;

const MAX_INDEX_BYTES: u64 = 1 << 30;

/// Hooks can write only its `shared` subfolder, and only regular files are copied back from there.
pub(crate) struct StagingDir {
    path: PathBuf,
    _lock: File,
}

impl StagingDir {
    /// Locks the repository's staging folder, and clears what a killed process left.
    pub fn lock(state: &StateDir, repo: &Repo) -> Result<Self, GitError> {
        let name = content::sha256(repo.git_dir.as_os_str().as_encoded_bytes());
        let path = state.subfolder("git").map_err(AccessError::from)?.join(&name[..16]);
        let lock = probridge_core::files::lock(&path.with_extension("lock"))?;
        let staging = Self { path, _lock: lock };
        let _ = fs::remove_dir_all(&staging.path);
        fs::create_dir_all(staging.shared_path())?;
        Ok(staging)
    }

    /// The index of the pending commit.
    pub fn index(&self) -> PathBuf {
        self.path.join("index")
    }

    /// The message of the pending commit.
    pub fn message(&self) -> PathBuf {
        self.path.join("COMMIT_EDITMSG")
    }

    pub fn shared_path(&self) -> PathBuf {
        self.path.join("shared")
    }

    /// Moves the index and the message to where confined code can change them, and gives their paths.
    pub fn share(&self) -> io::Result<[PathBuf; 2]> {
        let shared = ["index", "COMMIT_EDITMSG"].map(|name| self.shared_path().join(name));
        // A repository with nothing staged yet has no index.
        if self.index().exists() {
            fs::rename(self.index(), &shared[0])?;
        }
        fs::rename(self.message(), &shared[1])?;
        Ok(shared)
    }

    /// Copies back the files that [`StagingDir::share`] moved.
    pub fn unshare(&self) -> Result<(), GitError> {
        let shared =
            Dir::open_ambient_dir(&self.path, cap_std::ambient_authority())?.open_dir("shared")?;
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        for own in [self.index(), self.message()] {
            let name = own.file_name().unwrap_or_default();
            let file = shared.open_with(name, &options).or(Err(GitError::HookOverreached))?;
            let metadata = file.metadata()?;
            if !metadata.is_file() || metadata.nlink() > 1 || metadata.len() > MAX_INDEX_BYTES {
                return Err(GitError::HookOverreached);
            }
            io::copy(&mut file.take(MAX_INDEX_BYTES), &mut File::create(&own)?)?;
        }
        Ok(())
    }
}

impl Drop for StagingDir {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}
