use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use probridge_config::{ConfigError, StateDir};
use probridge_core::Problem;

use crate::SetupError;
use crate::error::problem;

/// An operating system, as far as set-up differs between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum System {
    MacOs,
    Linux,
    Windows,
}

impl System {
    /// The system that this was built for. Other Unixes are treated as Linux.
    pub const CURRENT: Self = match (cfg!(target_os = "macos"), cfg!(windows)) {
        (true, _) => Self::MacOs,
        (_, true) => Self::Windows,
        _ => Self::Linux,
    };

    /// Whether `driver = "auto"` can drive the ChatGPT app here.
    pub fn has_native_driver(self) -> bool {
        self == Self::MacOs
    }
}

/// The system, paths and environment that set-up works with. Tests make their own.
#[derive(Clone, Debug)]
pub struct Machine {
    /// The operating system.
    pub system: System,
    /// The user's home folder.
    pub home: PathBuf,
    /// The absolute path of the `probridge` binary.
    pub program: PathBuf,
    /// The state folder.
    pub state: StateDir,
    /// The environment. On Windows the names are in upper case.
    pub variables: BTreeMap<String, String>,
}

impl Machine {
    /// Reads them from this process.
    pub fn current() -> Result<Self, Problem> {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.into_string().ok()?;
            Some((
                if cfg!(windows) { name.to_uppercase() } else { name },
                value.into_string().ok()?,
            ))
        });
        let mut machine = Self {
            system: System::CURRENT,
            home: std::env::home_dir().ok_or_else(|| problem(ConfigError::NoHome))?,
            program: std::env::current_exe()
                .and_then(dunce::canonicalize)
                .map_err(|cause| SetupError::OwnPathUnknown { cause })?,
            state: StateDir::from_env().map_err(problem)?,
            variables: variables.collect(),
        };
        // A package manager's link on PATH outlives an upgrade; the versioned file behind it does not.
        if let Some(link) = machine.find("probridge").filter(|link| machine.is_program(link)) {
            machine.program = link;
        }
        Ok(machine)
    }

    /// Whether `path` leads to the `probridge` binary.
    pub(crate) fn is_program(&self, path: &Path) -> bool {
        let [theirs, ours] = [path, &self.program].map(|path| dunce::canonicalize(path).ok());
        path.is_absolute() && theirs.is_some() && theirs == ours
    }

    /// A program in one of PATH's absolute folders.
    pub(crate) fn find(&self, name: &str) -> Option<PathBuf> {
        let folders = std::env::split_paths(self.variable("PATH")?).filter(|dir| dir.is_absolute());
        which::which_in_global(name, std::env::join_paths(folders).ok()).ok()?.next()
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The named variables that are set, with their values.
    pub(crate) fn variables_named(&self, names: &[&'static str]) -> Vec<(&'static str, String)> {
        names.iter().filter_map(|&name| Some((name, self.variable(name)?.into()))).collect()
    }

    /// The folder that a variable names, else `fallback` in the home folder.
    pub(crate) fn folder(&self, variable: &str, fallback: &str) -> PathBuf {
        match self.variable(variable).map(Path::new) {
            Some(path) if path.is_absolute() => path.into(),
            _ => {
                fallback.split_terminator('/').fold(self.home.clone(), |path, part| path.join(part))
            }
        }
    }

    pub(crate) fn xdg_config(&self) -> PathBuf {
        self.folder("XDG_CONFIG_HOME", ".config")
    }

    /// Where desktop apps keep their settings.
    pub(crate) fn app_config(&self) -> PathBuf {
        match self.system {
            System::MacOs => self.home.join("Library/Application Support"),
            System::Linux => self.xdg_config(),
            System::Windows => self.folder("APPDATA", "AppData/Roaming"),
        }
    }

    /// The state folder, if it is not the default one.
    pub(crate) fn custom_state(&self) -> Option<&Path> {
        (self.state != StateDir::in_home(&self.home)).then(|| self.state.path())
    }
}

/// A path as text for a config file. Fails if it holds one of `special`, which `reader` would interpret.
pub(crate) fn literal_path<'a>(
    path: &'a Path,
    reader: &str,
    special: &[&str],
) -> Result<&'a str, SetupError> {
    path.to_str()
        .filter(|text| {
            !text.contains(char::is_control) && !special.iter().any(|s| text.contains(s))
        })
        .ok_or_else(|| SetupError::PathUnusable { path: path.into(), reader: reader.into() })
}
