//! Changes to `config.toml` that keep the rest of it as the user wrote it.

use std::path::{Path, PathBuf};

use probridge_core::{Problem, files};
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, TableLike, Value};

use crate::user_file::{FileError, UserFile, append_table, edit_toml, set_value};
use crate::{Config, ConfigError, StateDir};

/// Why the config was left as it was.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each wraps a documented error")]
pub enum EditError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    File(#[from] FileError),
}

impl From<EditError> for Problem {
    fn from(error: EditError) -> Self {
        match &error {
            EditError::Config(error) => Self::of(error),
            EditError::File(error) => Self::of(error),
        }
    }
}

/// The switches of a `[[projects]]` table.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "each is the key of the same name")]
pub struct Grants {
    pub read_only: bool,
    pub run: bool,
    pub push: bool,
    pub unconfined: bool,
}

/// Sets top-level keys, and removes those that have no value: all of them or none.
pub fn set(state: &StateDir, keys: &[(&str, Option<Value>)]) -> Result<(), EditError> {
    change(state, |document, _| {
        for (key, value) in keys {
            let key = spelling(document.as_table(), key);
            set_value(document.as_table_mut(), &key, value.clone());
        }
    })
}

/// Gives a resolved folder exactly these grants. Its table's other keys stay.
pub fn allow(state: &StateDir, folder: &str, grants: Grants) -> Result<(), EditError> {
    let Grants { read_only, run, push, unconfined } = grants;
    let fill = |table: &mut dyn TableLike| {
        for (key, on) in
            [("read_only", read_only), ("run", run), ("push", push), ("unconfined", unconfined)]
        {
            let key = spelling(table, key);
            if on || table.contains_key(&key) {
                set_value(table, &key, Some(on.into()));
            }
        }
    };
    change(state, |document, config| {
        let listed =
            positions(config.projects.iter().map(|project| &project.path), Path::new(folder));
        let key = spelling(document.as_table(), "projects");
        for &index in &listed {
            document[&key][index].as_table_like_mut().map(fill);
        }
        if !listed.is_empty() {
            return;
        }
        if let Some(inline) = document.get_mut(&key).and_then(Item::as_array_mut) {
            let mut table = InlineTable::from_iter([("path", folder)]);
            fill(&mut table);
            return inline.push(table);
        }
        let mut table = append_table(document);
        table["path"] = folder.into();
        fill(&mut table);
        let tables = document.entry(&key).or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        tables.as_array_of_tables_mut().expect("the config was checked").push(table);
    })
}

/// Takes a folder out of `[[projects]]`. Gives whether it was there.
pub fn revoke(state: &StateDir, folder: &Path) -> Result<bool, EditError> {
    change(state, |document, config| {
        let listed = positions(config.projects.iter().map(|project| &project.path), folder);
        let key = spelling(document.as_table(), "projects");
        for &index in listed.iter().rev() {
            match &mut document[&key] {
                Item::ArrayOfTables(tables) => drop(tables.remove(index)),
                inline => drop(inline.as_array_mut().map(|inline| inline.remove(index))),
            }
        }
        !listed.is_empty()
    })
}

/// Adds a resolved folder to `deny_roots`, unless it is there.
pub fn deny(state: &StateDir, folder: &str) -> Result<(), EditError> {
    change(state, |document, config| {
        if positions(config.deny_roots.iter(), Path::new(folder)).is_empty() {
            let key = spelling(document.as_table(), "deny_roots");
            let roots = document.entry(&key).or_insert(Array::new().into());
            roots.as_array_mut().expect("the config was checked").push(folder);
        }
    })
}

/// Edits a valid config into a valid config, one process at a time.
fn change<T>(
    state: &StateDir,
    edit: impl FnOnce(&mut DocumentMut, &Config) -> T,
) -> Result<T, EditError> {
    state.create()?;
    let (path, lock_path) = (state.config_path(), state.path().join("config.lock"));
    let _lock = files::lock(&lock_path).map_err(|cause| ConfigError::StateFolderUnusable {
        action: "lock",
        path: lock_path,
        cause,
    })?;
    let file = UserFile::read(&path)?;
    let config = Config::parse(file.text(), &path)?;
    let (text, outcome) =
        edit_toml(file.text(), |document| edit(document, &config)).map_err(|error| {
            ConfigError::InvalidConfig { path: path.clone(), detail: error.to_string() }
        })?;
    Config::parse(&text, &path)?;
    if text != file.text() {
        file.save(&text)?;
    }
    Ok(outcome)
}

/// The positions of the paths that are `folder`, by name or once resolved.
fn positions<'a>(paths: impl Iterator<Item = &'a PathBuf>, folder: &Path) -> Vec<usize> {
    let resolved = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.into());
    let same = paths.enumerate().filter(|(_, path)| resolved(path) == resolved(folder));
    same.map(|(index, _)| index).collect()
}

/// A key in the letter case that the user gave it.
fn spelling(table: &dyn TableLike, key: &str) -> String {
    table
        .iter()
        .map(|(name, _)| name)
        .find(|name| name.eq_ignore_ascii_case(key))
        .unwrap_or(key)
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `text` after `edit`, with `$` standing for a folder.
    fn edited(text: &str, edit: impl FnOnce(&StateDir, &str)) -> String {
        let scratch = tempfile::tempdir().unwrap();
        let folder = if cfg!(windows) { "C:/app" } else { "/app" };
        let state = StateDir::at(scratch.path());
        std::fs::write(state.config_path(), text.replace('$', folder)).unwrap();
        edit(&state, folder);
        std::fs::read_to_string(state.config_path()).unwrap().replace(folder, "$")
    }

    #[test]
    fn allow_sets_the_grants_and_keeps_all_else() {
        let run = |state: &StateDir, folder: &str| {
            allow(state, folder, Grants { run: true, ..Grants::default() }).unwrap()
        };
        for (before, after) in [
            ("", "[[projects]]\npath = \"$\"\nrun = true\n"),
            (
                "# mine\r\nmodel = 'A'\r\n",
                "# mine\r\nmodel = 'A'\r\n\r\n[[projects]]\r\npath = \"$\"\r\nrun = true\r\n",
            ),
            (
                "[[Projects]]\npath = '$/'\nPush = true # why\nexpose = ['.env']\n",
                "[[Projects]]\npath = '$/'\nPush = false # why\nexpose = ['.env']\nrun = true\n",
            ),
            (
                "[[projects]]\nchecks.a = ['a']\npush = true\nchecks.b = ['b']\npath = '$'\n",
                "[[projects]]\nchecks.a = ['a']\npush = false\nchecks.b = ['b']\npath = '$'\nrun = true\n",
            ),
            ("projects = []\n", "projects = [{ path = \"$\", run = true }]\n"),
        ] {
            assert_eq!(edited(before, run), after);
        }
    }

    #[test]
    fn revoke_removes_every_table_of_the_folder_and_no_other() {
        let text = "[[projects]]\npath = '$'\n[projects.checks]\na = ['b']\n[[projects]]\npath = '$2'\n[[projects]]\npath = '$'\n";
        let after =
            edited(text, |state, folder| assert!(revoke(state, Path::new(folder)).unwrap()));
        assert_eq!(after, "[[projects]]\npath = '$2'\n");
    }

    #[test]
    fn top_level_keys_go_above_the_tables() {
        let after =
            edited("Driver = 'auto' # mine\n\n[[projects]]\npath = '$'\n", |state, folder| {
                set(state, &[("driver", Some("manual".into()))]).unwrap();
                deny(state, folder).unwrap();
                deny(state, folder).unwrap();
            });
        assert_eq!(
            after,
            "Driver = \"manual\" # mine\ndeny_roots = [\"$\"]\n\n[[projects]]\npath = '$'\n"
        );
    }

    #[test]
    fn a_broken_config_or_a_bad_value_changes_nothing() {
        let broken = "deny_root = []\n";
        assert_eq!(edited(broken, |state, folder| assert!(deny(state, folder).is_err())), broken);
        assert_eq!(
            edited("", |state, _| assert!(set(state, &[("driver", Some("x".into()))]).is_err())),
            ""
        );
    }
}
