//! From the text of `config.toml` to a checked [`Config`].

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use probridge_core::text::printable;
use probridge_core::{Connector, Surface, Target};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::{Config, ConfigError, DriverChoice, Project, Settings};

/// Keys whose value is one of a few fixed words.
const CHOICES: [&str; 3] = ["driver", "surface", "connector"];

/// Unknown keys are errors: a misspelt `deny_roots` or `read_only` must not widen access.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    driver: Option<DriverChoice>,
    browser_profile: Option<PathBuf>,
    model: Option<String>,
    effort: Option<String>,
    surface: Option<Surface>,
    connector: Option<Connector>,
    connector_name: Option<String>,
    read_reply: Option<bool>,
    max_running: Option<NonZeroUsize>,
    max_running_per_workspace: Option<NonZeroUsize>,
    job_timeout_minutes: Option<f64>,
    retention_days: Option<f64>,
    notifications: Option<bool>,
    check_timeout_minutes: Option<f64>,
    preview_timeout_minutes: Option<f64>,
    browser: Option<PathBuf>,
    #[serde(default)]
    deny_roots: Vec<PathBuf>,
    #[serde(default)]
    projects: Vec<Project>,
}

impl Config {
    /// Reads the text of a config file. `path` is only named in errors.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        read_keys(text).and_then(check).map_err(|detail| ConfigError::InvalidConfig {
            path: path.into(),
            detail: shortened(&detail),
        })
    }
}

/// A parser's error quotes the line and the value, however long they are.
fn shortened(detail: &str) -> String {
    let cut = |line: &str| match line.char_indices().nth(500) {
        Some((at, _)) => format!("{}…", &line[..at]),
        None => line.into(),
    };
    printable(&detail.trim_end().lines().take(10).map(cut).collect::<Vec<_>>().join("\n"))
}

fn read_keys(text: &str) -> Result<Keys, String> {
    // Guessing the encoding could turn a denied folder into another one.
    let is_garbled = |line: &str| {
        line.contains(char::REPLACEMENT_CHARACTER) && !line.trim_start().starts_with('#')
    };
    if let Some(index) = text.lines().position(is_garbled) {
        return Err(format!("line {} is not UTF-8. Save the file as UTF-8.", index + 1));
    }
    let mut table = DeTable::parse(text).map_err(|error| error.to_string())?;
    fold_case(table.get_mut())?;
    Keys::deserialize(toml::de::Deserializer::from(table)).map_err(|mut error| {
        error.set_input(Some(text));
        error.to_string()
    })
}

/// Lower-cases our own keys and fixed words, and leaves the names that users choose.
fn fold_case(table: &mut DeTable<'_>) -> Result<(), String> {
    for (key, mut value) in std::mem::take(table) {
        let name = key.get_ref().to_ascii_lowercase();
        match value.get_mut() {
            DeValue::String(word) if CHOICES.contains(&name.as_str()) => {
                *word = word.trim().to_lowercase().into();
            }
            DeValue::Array(projects) if name == "projects" => {
                for project in projects.iter_mut() {
                    // serde would take an array for the keys in their order.
                    let DeValue::Table(project) = project.get_mut() else {
                        return Err("each of `projects` must be a table with a `path`.".into());
                    };
                    fold_case(project)?;
                }
            }
            _ => {}
        }
        if table.insert(Spanned::new(key.span(), name.clone().into()), value).is_some() {
            return Err(format!("`{name}` is set twice, in different letter case."));
        }
    }
    Ok(())
}

fn check(mut keys: Keys) -> Result<Config, String> {
    let defaults = Config::default();
    let Settings { target, .. } = &defaults.settings;
    for project in &mut keys.projects {
        project.path = absolute("path", &project.path)?;
    }
    let target = Target {
        model: label("model", keys.model)?.unwrap_or_else(|| target.model.clone()),
        effort: label("effort", keys.effort)?.unwrap_or_else(|| target.effort.clone()),
        surface: keys.surface.unwrap_or(target.surface),
        connector: keys.connector.unwrap_or(target.connector),
        connector_name: label("connector_name", keys.connector_name)?,
        read_reply: keys.read_reply.unwrap_or(target.read_reply),
    };
    let settings = Settings {
        target,
        max_running: keys.max_running.unwrap_or(defaults.settings.max_running),
        max_running_per_workspace: keys
            .max_running_per_workspace
            .unwrap_or(defaults.settings.max_running_per_workspace),
        job_timeout: span("job_timeout_minutes", keys.job_timeout_minutes, 60.0)?
            .unwrap_or(defaults.settings.job_timeout),
        retention: span("retention_days", keys.retention_days, 86_400.0)?
            .unwrap_or(defaults.settings.retention),
    };
    Ok(Config {
        driver: keys.driver.unwrap_or(defaults.driver),
        browser_profile: (keys.browser_profile)
            .map(|path| absolute("browser_profile", &path))
            .transpose()?,
        settings,
        notifications: keys.notifications.unwrap_or(defaults.notifications),
        deny_roots: keys
            .deny_roots
            .iter()
            .map(|root| absolute("deny_roots", root))
            .collect::<Result<_, _>>()?,
        projects: keys.projects,
        check_timeout: span("check_timeout_minutes", keys.check_timeout_minutes, 60.0)?
            .unwrap_or(defaults.check_timeout),
        preview_timeout: span("preview_timeout_minutes", keys.preview_timeout_minutes, 60.0)?
            .unwrap_or(defaults.preview_timeout),
        browser: keys.browser.map(|path| absolute("browser", &path)).transpose()?,
    })
}

/// A name as ChatGPT shows it, with its spaces tidied. It is one line of 1 to 100 characters.
pub fn shown_name(text: &str) -> Option<String> {
    let text = text.trim();
    let is_name = (1..=100).contains(&text.chars().count()) && !text.contains(char::is_control);
    // A name copied from a page can hold no-break spaces.
    is_name.then(|| text.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn label(key: &str, value: Option<String>) -> Result<Option<String>, String> {
    let refusal = || {
        format!("`{key}` must be a name as ChatGPT shows it, on one line of 1 to 100 characters.")
    };
    value.map(|text| shown_name(&text).ok_or_else(refusal)).transpose()
}

fn span(key: &str, count: Option<f64>, unit_seconds: f64) -> Result<Option<Duration>, String> {
    let convert = |count: f64| match count > 0.0 && count <= 1e6 {
        true => Ok(Duration::from_secs_f64(count * unit_seconds)),
        false => Err(format!("`{key}` must be above 0 and at most 1000000, not {count}.")),
    };
    count.map(convert).transpose()
}

fn absolute(key: &str, path: &Path) -> Result<PathBuf, String> {
    let expanded = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    };
    if expanded.is_absolute() {
        Ok(expanded)
    } else {
        Err(format!(
            "`{key}` holds {path:?}. Write an absolute path, or one that starts with `~/`."
        ))
    }
}
