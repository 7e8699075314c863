//! The active settings and driver: fixed in code, or read from `config.toml`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use probridge_config::{Config, ConfigFile, DriverChoice, Settings};
use probridge_core::driver::{Delivery, DriverError, UiDriver};

use crate::Error;

pub(crate) type DriverFactory = Box<dyn Fn(DriverChoice) -> Arc<dyn UiDriver> + Send>;

pub(crate) struct ConfigSource {
    pub file: ConfigFile,
    pub fixed: Option<Arc<Config>>,
    pub factory: DriverFactory,
    pub driver: Option<(DriverChoice, Arc<dyn UiDriver>)>,
}

#[derive(Clone)]
pub(crate) struct ActiveConfig {
    config: Arc<Config>,
    pub driver: Arc<dyn UiDriver>,
}

impl ActiveConfig {
    pub fn settings(&self) -> &Settings {
        &self.config.settings
    }

    /// Whether files can be attached to a message, by the driver or by the person who pastes it.
    pub fn can_upload(&self) -> bool {
        self.driver.delivery() == Delivery::ByHand || self.driver.can_upload()
    }

    /// Refuses a driver that cannot work here. One that panics must not take the scheduler with it.
    pub fn usable(self) -> Result<Self, Error> {
        let available = catch_unwind(AssertUnwindSafe(|| self.driver.available()));
        available.unwrap_or_else(|_| {
            let (action, detail) = ("answer".into(), "the driver panicked".into());
            Err(DriverError::AppUnresponsive { action, detail })
        })?;
        Ok(self)
    }
}

impl ConfigSource {
    pub fn active_config(&mut self) -> Result<ActiveConfig, Error> {
        let config = match &self.fixed {
            Some(config) => config.clone(),
            None => self.file.load()?,
        };
        self.driver.take_if(|(choice, _)| *choice != config.driver);
        let (_, driver) =
            self.driver.get_or_insert_with(|| (config.driver, (self.factory)(config.driver)));
        Ok(ActiveConfig { config, driver: driver.clone() })
    }
}
