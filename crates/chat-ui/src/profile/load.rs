//! Laying the user's file over the built-in profile.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use probridge_core::driver::DriverError;
use probridge_core::text::{decode, printable};
use toml::{Table, Value};

use super::Profile;

/// The file in the state folder that overrides the built-in window profile.
pub const PROFILE_FILE: &str = "window-profile.toml";

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
/// Labels of layouts that are gone. A user's file that still has them is not thereby broken.
#[rustfmt::skip]
const RETIRED_LABELS: [&str; 11] = [
    "quick_chat", "current_chat", "history", "see_all", "back_to_chat", "close_chat", "pop_out",
    "panel_composer", "model_row", "effort_row", "advanced_options",
];
const ERROR_LINES: usize = 8;
const ERROR_LINE_BYTES: usize = 700;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ProfileError {
    #[error(transparent)]
    Read(#[from] std::io::Error),
    #[error("it is not a plain file of at most 1 MiB")]
    NotAFile,
    #[error(transparent)]
    Toml(#[from] toml::de::Error),
    #[error("it is of version {0}, and this ProBridge reads version {VERSION}")]
    Version(u32),
    #[error("labels.{key} has a wording with no words, which would match anything")]
    Blank { key: String },
    #[error("\"{wording}\" in labels.{key} lacks {{{hole}}}")]
    MissingHole { key: String, wording: String, hole: &'static str },
}

impl Profile {
    pub fn built_in() -> Self {
        Self::with_overrides("").expect("the built-in profile is valid")
    }

    pub fn with_overrides(overrides: &str) -> Result<Self, ProfileError> {
        let mut table: Table = include_str!("profile.toml").parse()?;
        table.insert("labels".into(), include_str!("labels.toml").parse::<Table>()?.into());
        overlay(&mut table, overrides.parse()?);
        if let Some(Value::Table(labels)) = table.get_mut("labels") {
            labels.retain(|key, _| !RETIRED_LABELS.contains(&key));
        }
        let profile: Self = table.try_into()?;
        profile.check()?;
        Ok(profile)
    }

    fn check(&self) -> Result<(), ProfileError> {
        if self.version != VERSION {
            return Err(ProfileError::Version(self.version));
        }
        for &label in self.labels.keys() {
            for (_, pattern) in self.wordings(label) {
                if pattern.is_blank() {
                    return Err(ProfileError::Blank { key: label.key() });
                }
                if let Some(hole) = label.holes().iter().find(|hole| !pattern.has_hole(hole)) {
                    let (key, wording) = (label.key(), pattern.text.clone());
                    return Err(ProfileError::MissingHole { key, wording, hole });
                }
            }
        }
        Ok(())
    }
}

fn overlay(base: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (base.get_mut(&key), change) {
            (Some(Value::Table(base)), Value::Table(changes)) => overlay(base, changes),
            (_, change) => drop(base.insert(key, change)),
        }
    }
}

/// The user's file, read again for each piece of work so that an edit needs no restart.
pub(crate) struct ProfileFile {
    path: PathBuf,
    /// The text that `profile` was made from.
    pub overrides: String,
    pub profile: Rc<Profile>,
}

impl ProfileFile {
    pub fn in_folder(state_dir: &Path) -> Self {
        let profile = Rc::new(Profile::built_in());
        Self { path: state_dir.join(PROFILE_FILE), overrides: String::new(), profile }
    }

    pub fn refresh(&mut self) -> Result<(), DriverError> {
        self.reload().map_err(|error| {
            // An error quotes the line, key or value at fault, which may be most of the file.
            let (error, path) = (error.to_string(), self.path.display().to_string());
            let lines = error.trim_end().lines().take(ERROR_LINES);
            let lines: Vec<_> =
                lines.map(|line| &line[..line.floor_char_boundary(ERROR_LINE_BYTES)]).collect();
            DriverError::InvalidProfile { path, detail: printable(&lines.join("\n")) }
        })
    }

    fn reload(&mut self) -> Result<(), ProfileError> {
        let text = match std::fs::metadata(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            Ok(file) if !file.is_file() || file.len() > MAX_BYTES => Err(ProfileError::NotAFile)?,
            _ => decode(&std::fs::read(&self.path)?).into_owned(),
        };
        if text != self.overrides {
            self.profile = Rc::new(Profile::with_overrides(&text)?);
            self.overrides = text;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Label;

    fn load(bytes: &[u8]) -> Result<Rc<Profile>, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(PROFILE_FILE), bytes).unwrap();
        let mut file = ProfileFile::in_folder(folder.path());
        file.refresh().map(|()| file.profile).map_err(|error| error.to_string())
    }

    #[test]
    fn the_slider_is_read_in_all_eleven_languages() {
        let profile = Profile::built_in();
        let wordings: Vec<_> = profile.wordings(Label::PowerPosition).collect();
        assert_eq!(wordings.len(), 11);
        for (language, pattern) in wordings {
            let said = pattern.text.replace("{value}", "Extra High");
            let said = said.replace("{position}", "4").replace("{total}", "5");
            let holes = profile.opens(Label::PowerPosition, &said).expect(language);
            assert_eq!(holes.into_values().collect::<Vec<_>>(), ["4", "5", "Extra High"]);
        }
    }

    #[test]
    fn a_translated_label_has_all_eleven_languages_and_each_wording_matches() {
        let profile = Profile::built_in();
        for (&label, languages) in &profile.labels {
            assert!([0, 1, 2, 11].contains(&languages.len()), "{label:?}");
            for (language, pattern) in profile.wordings(label) {
                let said = pattern.text.replace("{position}", "4").replace("{total}", "5");
                assert!(profile.is(label, &said.replace(['{', '}'], "")), "{label:?} {language}");
            }
        }
    }

    #[test]
    fn an_override_changes_one_language_and_keeps_the_rest() {
        let text = "\u{feff}\r\n[labels.model_row]\r\nit = 'Modello {model}'\r\n[labels.send]\r\nen = \"Go\"\r\nit = [\"Invia\"]\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            let profile = load(bytes).unwrap();
            let is_send = ["Go", "Invia", "发送", "Send"].map(|name| profile.is(Label::Send, name));
            assert_eq!(is_send, [true, true, true, false]);
        }
    }

    #[test]
    fn a_broken_override_is_refused_with_its_cause() {
        for (text, cause) in [
            ("[labels", "line 1"),
            ("labels.sned.en = 'Send'", "sned"),
            ("labels.send = 'Send'", "labels.send"),
            ("labels.send.en = 3", "a string or a list"),
            ("labels.send.en = ' '", "no words"),
            ("labels.remove_file.en = 'Remove'", "lacks {file}"),
            ("wait_ms.step = 9999999", "at most 60000"),
            ("app.bundle = 'x'", "bundle_id"),
            ("version = 2", "version 2"),
        ] {
            let error = load(text.as_bytes()).unwrap_err();
            assert!(error.contains(cause) && error.contains(PROFILE_FILE), "{text}: {error}");
        }
    }
}
