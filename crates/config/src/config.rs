use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use probridge_core::Target;
use serde::{Deserialize, Serialize};

/// All of `config.toml`.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// Which driver the daemon uses.
    pub driver: DriverChoice,
    /// The user data folder of the browser that the browser driver attaches to. Absolute.
    pub browser_profile: Option<PathBuf>,
    /// How jobs run.
    pub settings: Settings,
    /// Whether the daemon shows desktop notifications.
    pub notifications: bool,
    /// Folders that the connector never reaches, whatever is granted. Absolute.
    pub deny_roots: Vec<PathBuf>,
    /// What the connector is granted.
    pub projects: Vec<Project>,
    /// How long a check may run.
    pub check_timeout: Duration,
    /// How long a preview may run.
    pub preview_timeout: Duration,
    /// The browser for screenshots, in place of the one that would be found.
    pub browser: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            driver: DriverChoice::default(),
            browser_profile: None,
            settings: Settings::default(),
            notifications: true,
            deny_roots: Vec::new(),
            projects: Vec::new(),
            check_timeout: Duration::from_mins(30),
            preview_timeout: Duration::from_mins(120),
            browser: None,
        }
    }
}

/// The `driver` key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DriverChoice {
    /// This system's driver.
    #[default]
    Auto,
    /// ChatGPT on the web, in the user's own running browser.
    Browser,
    /// A person pastes each message.
    Manual,
    /// The experimental AT-SPI driver.
    Atspi,
}

/// How jobs run.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The model, effort, surface and connector of new jobs.
    pub target: Target,
    /// How many jobs ChatGPT may be working on at once.
    pub max_running: NonZeroUsize,
    /// How many of those may be in one workspace.
    pub max_running_per_workspace: NonZeroUsize,
    /// How long a job may take from the intent to send, less time asleep or awaiting approval.
    pub job_timeout: Duration,
    /// How long an ended job and its control file are kept.
    pub retention: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            target: Target::default(),
            max_running: const { NonZeroUsize::new(3).unwrap() },
            max_running_per_workspace: NonZeroUsize::MIN,
            job_timeout: Duration::from_mins(120),
            retention: Duration::from_hours(30 * 24),
        }
    }
}

/// One `[[projects]]` table: a folder and what the connector may do there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    /// The folder. Absolute, with `~` expanded, but not yet resolved or checked.
    pub path: PathBuf,
    /// Withholds the write grant.
    #[serde(default)]
    pub read_only: bool,
    /// Grants running the project's checks, previews and git hooks.
    #[serde(default)]
    pub run: bool,
    /// Grants pushing the current branch.
    #[serde(default)]
    pub push: bool,
    /// Lets scripts run where the system cannot confine them.
    #[serde(default)]
    pub unconfined: bool,
    /// Secret files, relative to the project, that its scripts may read.
    #[serde(default)]
    pub expose: Vec<String>,
    /// Environment variables that its scripts get beyond the usual ones.
    #[serde(default)]
    pub pass_env: Vec<String>,
    /// More checks: each a name, and a program with its arguments.
    #[serde(default)]
    pub checks: BTreeMap<String, Vec<String>>,
    /// More previews, in the same form.
    #[serde(default)]
    pub previews: BTreeMap<String, Vec<String>>,
}
