//! Reading `config.toml`.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use probridge_config::{Config, ConfigError, ConfigFile, DriverChoice, StateDir};
use probridge_core::{Problem, Surface};

const CLEAN: &str = "driver = \"manual\"\nmodel = \"GPT-6\"\nsurface = \"quick-chat\"\njob_timeout_minutes = 30\n\n\
    [[projects]]\npath = \"~/src\"\nread_only = true\nchecks = { Lint = [\"make\"] }\n";

fn load(bytes: impl AsRef<[u8]>) -> Result<Arc<Config>, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    let state = StateDir::at(folder.path());
    fs::write(state.config_path(), bytes).unwrap();
    ConfigFile::new(&state).load()
}

#[test]
fn the_way_it_is_saved_makes_no_difference() {
    let config = load(CLEAN).unwrap();
    let target = &config.settings.target;
    assert_eq!(
        (config.driver, target.surface, target.model.as_str()),
        (DriverChoice::Manual, Surface::QuickChat, "GPT-6")
    );
    assert_eq!(
        (target.effort.as_str(), config.settings.job_timeout),
        ("Pro", Duration::from_mins(30))
    );
    assert_eq!(config.projects[0].path, std::env::home_dir().unwrap().join("src"));
    assert!(config.projects[0].read_only && config.projects[0].checks.contains_key("Lint"));

    let variants: [Vec<u8>; 5] = [
        CLEAN.replace('\n', "\r\n").into(),
        format!("\u{feff}\n\n{CLEAN}\n\n").into(),
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        CLEAN
            .replace("driver = \"manual\"", "Driver = 'MANUAL'")
            .replace("quick-chat", "Quick-Chat")
            .into(),
        CLEAN.replace("projects", "Projects").replace("read_only", "READ_ONLY").into(),
    ];
    for variant in variants {
        assert_eq!(load(variant).unwrap(), config);
    }
}

#[test]
fn a_broken_file_is_an_error_that_names_the_cause() {
    let cases = [
        ("driver = \"manual\"\nmodel = GPT", "line 2"),
        ("\n\ndeny_root = []", "line 3"),
        ("driver = \"robot\"", "`manual`"),
        ("max_running = 0", "max_running"),
        ("job_timeout_minutes = -1", "job_timeout_minutes"),
        ("retention_days = nan", "retention_days"),
        ("model = \"\"", "`model`"),
        ("connector_name = \"a\\nb\"", "`connector_name`"),
        ("deny_roots = [\"secrets\"]", "absolute"),
        ("[[projects]]\npath = \"~/a\"\nreadonly = true", "readonly"),
        ("projects = [[\"~/a\", false, true]]", "must be a table"),
        ("model = \"a\"\nMODEL = \"b\"", "twice"),
    ];
    for (text, cause) in cases {
        let Problem { code, message } = Problem::of(&load(text).unwrap_err());
        assert!(
            code == "invalid_config" && message.contains(cause) && message.contains("config.toml"),
            "{text}: {message}"
        );
    }
}

#[test]
fn a_value_in_another_encoding_is_refused_but_a_comment_is_not() {
    assert!(load(b"# Caf\xe9\n").is_ok());
    let refusal = load(b"\ndeny_roots = ['~/Caf\xe9']").unwrap_err().to_string();
    assert!(refusal.contains("line 2 is not UTF-8"), "{refusal}");
    assert_eq!(load("model = 'GPT-5.6\u{a0}Sol'").unwrap().settings.target.model, "GPT-5.6 Sol");
}

#[test]
fn each_load_sees_the_file_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let state = StateDir::at(folder.path());
    let file = ConfigFile::new(&state);
    assert_eq!(*file.load().unwrap(), Config::default());
    for model in ["aaa", "bbb"] {
        fs::write(state.config_path(), format!("model = \"{model}\"")).unwrap();
        assert_eq!(file.load().unwrap().settings.target.model, model);
    }
    fs::write(state.config_path(), "model = ").unwrap();
    assert!(file.load().is_err() && file.load().is_err());
}

#[test]
fn a_save_in_place_is_never_taken_for_the_defaults() {
    let folder = tempfile::tempdir().unwrap();
    let state = StateDir::at(folder.path());
    let (file, save) =
        (ConfigFile::new(&state), || fs::write(state.config_path(), "driver = 'manual'").unwrap());
    save();
    file.load().unwrap();
    fs::write(state.config_path(), "").unwrap();
    std::thread::scope(|scope| {
        scope.spawn(save);
        assert_eq!(file.load().unwrap().driver, DriverChoice::Manual);
    });
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_not_the_defaults() {
    let folder = tempfile::tempdir().unwrap();
    let state = StateDir::at(folder.path());
    std::os::unix::fs::symlink("gone.toml", state.config_path()).unwrap();
    assert!(ConfigFile::new(&state).load().is_err());
}
