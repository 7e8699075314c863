use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use probridge_config::{Config, ConfigError, ConfigFile, DriverChoice, Settings, StateDir};
use probridge_core::RootRules;
use probridge_core::driver::UiDriver;

use crate::config::{ConfigSource, DriverFactory};
use crate::probes::Probes;
use crate::{Bridge, Error, projects, scheduler, window};

/// How often the bridge looks and retries. The defaults suit the real app; tests shorten them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Pace {
    /// Between checks of deadlines, and of control files in case a file event was missed.
    pub rescan: Duration,
    /// Between looks at a running job's chat, and before the first retry of a send.
    pub look: Duration,
    /// How long a job is silent before its hidden chat is opened.
    pub revisit: Duration,
    /// How long a control file stays invalid before a person is told.
    pub invalid_report: Duration,
    /// How long the queue waits after seeing a usage limit.
    pub usage_limit: Duration,
    /// How long one call to the driver may take.
    pub driver_call: Duration,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            rescan: Duration::from_secs(2),
            look: Duration::from_secs(1),
            revisit: Duration::from_mins(2),
            invalid_report: Duration::from_mins(1),
            usage_limit: Duration::from_mins(5),
            driver_call: Duration::from_mins(3),
        }
    }
}

/// Opens a [`Bridge`].
pub struct Builder {
    state: StateDir,
    factory: DriverFactory,
    settings: Option<Settings>,
    pace: Pace,
    window_lock: Option<PathBuf>,
}

impl Bridge {
    /// A bridge that keeps its jobs in `state` and sends them through `driver`.
    pub fn builder(state: StateDir, driver: Arc<dyn UiDriver>) -> Builder {
        Self::builder_choosing(state, move |_| driver.clone())
    }

    /// A bridge whose driver follows the `driver` key of `config.toml`.
    pub fn builder_choosing(
        state: StateDir,
        choose: impl Fn(DriverChoice) -> Arc<dyn UiDriver> + Send + 'static,
    ) -> Builder {
        Builder {
            state,
            factory: Box::new(choose),
            settings: None,
            pace: Pace::default(),
            window_lock: None,
        }
    }
}

impl Builder {
    /// Uses these settings in place of those in the state folder's `config.toml`.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings: Some(settings), ..self }
    }

    /// Changes how often the bridge looks and retries.
    pub fn pace(self, pace: Pace) -> Self {
        Self { pace, ..self }
    }

    /// Takes turns at the window by this lock file, in place of the one that all of the user's
    /// bridges share. Only for a driver that does not use their ChatGPT window.
    pub fn window_lock(self, path: impl Into<PathBuf>) -> Self {
        Self { window_lock: Some(path.into()), ..self }
    }

    /// Opens the store and carries on with the jobs in it.
    pub fn open(self) -> Result<Bridge, Error> {
        // From the home folder alone, since hosts strip the variables that move the cache.
        let shared_lock =
            || std::env::home_dir().map(|home| home.join(".cache/probridge/window.lock"));
        let lock = self.window_lock.or_else(shared_lock).ok_or(ConfigError::NoHome)?;
        let config = ConfigSource {
            file: ConfigFile::new(&self.state),
            fixed: self.settings.map(|settings| Arc::new(Config { settings, ..Config::default() })),
            factory: self.factory,
            driver: None,
        };
        let (state, probes) = (self.state, Probes::default());
        let projects = projects::open(&state);
        let scheduler =
            scheduler::spawn(&state, projects.clone(), probes.clone(), config, self.pace)?;
        let window = window::spawn(scheduler.clone(), lock, self.pace.driver_call);
        let roots = Arc::new(RootRules::for_user(state.path()));
        Ok(Bridge { state, projects, roots, probes, scheduler, window })
    }
}
