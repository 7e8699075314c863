//! Chooses among the drivers that come with ProBridge.

use std::sync::Arc;

use probridge_config::{ConfigFile, DriverChoice, StateDir};
use probridge_core::driver::UiDriver;
use probridge_manual::ManualDriver;

/// This system's driver. Where there is none, it refuses each job with `unsupported_platform`.
#[allow(unused_variables, reason = "only a real driver reads the state folder")]
pub fn system(state: &StateDir) -> Arc<dyn UiDriver> {
    std::cfg_select! {
        target_os = "macos" => Arc::new(probridge_macos::driver(state.path())),
        target_os = "linux" => Arc::new(probridge_linux::driver()),
        windows => Arc::new(probridge_windows::driver()),
        _ => {
            let error = probridge_core::driver::DriverError::UnsupportedPlatform { platform: std::env::consts::OS.into() };
            Arc::new(probridge_core::driver::Unavailable { name: std::env::consts::OS, error })
        }
    }
}

/// ChatGPT on the web, in the user's own running browser, on any system. It follows the
/// `browser_profile` key of the state folder's `config.toml`.
pub fn browser(state: &StateDir) -> Arc<dyn UiDriver> {
    let file = Arc::new(std::sync::Mutex::new((ConfigFile::new(state), None)));
    let profile = move || {
        let (file, last) = &mut *file.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        // A file that is broken for a moment must not send us to another browser.
        if let Ok(config) = file.load() {
            last.clone_from(&config.browser_profile);
        }
        last.clone()
    };
    Arc::new(probridge_browser::driver(state.path(), profile))
}

/// The driver that the `driver` key of `config.toml` names.
pub fn chosen(choice: DriverChoice, state: &StateDir) -> Arc<dyn UiDriver> {
    match choice {
        DriverChoice::Auto => system(state),
        DriverChoice::Browser => browser(state),
        DriverChoice::Manual => Arc::new(ManualDriver),
        #[cfg(all(feature = "atspi", target_os = "linux"))]
        DriverChoice::Atspi => Arc::new(probridge_atspi::driver(state.path())),
        #[cfg(not(all(feature = "atspi", target_os = "linux")))]
        DriverChoice::Atspi => Arc::new(probridge_core::driver::Unavailable {
            name: "atspi",
            error: probridge_core::driver::DriverError::DriverNotBuilt { driver: "atspi".into() },
        }),
    }
}
