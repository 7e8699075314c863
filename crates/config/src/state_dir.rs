use std::fs::DirBuilder;
use std::io;
use std::path::{Path, PathBuf};

use crate::ConfigError;

/// The folder that holds the config, the job store and the logs. Private to its user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateDir(PathBuf);

impl StateDir {
    /// The variable that overrides the default place.
    pub const VARIABLE: &str = "PROBRIDGE_HOME";

    /// `$PROBRIDGE_HOME`, else `~/.chatgpt-pro-subagent`. Touches no file.
    pub fn from_env() -> Result<Self, ConfigError> {
        match std::env::var_os(Self::VARIABLE).filter(|path| !path.is_empty()) {
            Some(path) if Path::new(&path).is_absolute() => Ok(Self::at(path)),
            Some(path) => Err(ConfigError::RelativeStateFolder { path: path.into() }),
            None => {
                std::env::home_dir().map(|home| Self::in_home(&home)).ok_or(ConfigError::NoHome)
            }
        }
    }

    /// The default state folder of the user with this home. Touches no file.
    pub fn in_home(home: &Path) -> Self {
        Self(home.join(".chatgpt-pro-subagent"))
    }

    /// The state folder at `path`. Touches no file.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self(std::path::absolute(&path).unwrap_or(path))
    }

    /// The folder's absolute path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The path of `config.toml`.
    pub fn config_path(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    /// Makes the folder if it is missing, and closes it to other users.
    pub fn create(&self) -> Result<(), ConfigError> {
        create_private_folder(&self.0)
    }

    /// Makes a private folder inside this one, and gives its path.
    pub fn subfolder(&self, name: &str) -> Result<PathBuf, ConfigError> {
        self.create()?;
        let path = self.0.join(name);
        create_private_folder(&path).map(|()| path)
    }
}

fn create_private_folder(path: &Path) -> Result<(), ConfigError> {
    let create = || -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(path)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            let mode = path.metadata()?.permissions().mode();
            if mode & 0o077 != 0 {
                std::fs::set_permissions(path, PermissionsExt::from_mode(mode & 0o700))?;
            }
        }
        Ok(())
    };
    create().map_err(|cause| ConfigError::StateFolderUnusable {
        action: "make the private folder",
        path: path.into(),
        cause,
    })
}
