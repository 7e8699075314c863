//! Damaged and oddly written configs, through the parser and each edit.

use std::fs;

use probridge_config::edit::{self, Grants};
use probridge_config::{Config, ConfigFile, Project, StateDir};
use probridge_testkit::mutations;
use proptest::prelude::*;

const SAMPLE: &str = "# mine
Driver = 'manual'
connector_name = \"App\" # why
retention_days = 1.5
deny_roots = [
  '~/a', # first
]

[[projects]]
checks.a = ['a']
push = true
checks.b = [
  'b',
]
path = '~/app'
# last

[[projects]]
path = '~/other'
[projects.previews]
c = ['c']
";

const INLINE: &str =
    "projects = [\n  { path = '~/app', run = true }, # one\n  { path = '~/other' },\n]";

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "", " ", "\t", "\n", "\r\n", "\r", "#", "'", "\"", "'''", "[", "]", "{", "}", ",", ".", "=",
    "-", "e9", "é", "\u{feff}", "\u{1b}", "\n# more\n", "\nrun = true\n",
    "\n[[projects]]\npath = '~/app'\n",
];

proptest! {
    #[test]
    fn an_edit_does_what_it_says_or_the_file_is_left_alone(
        bytes in prop_oneof![3 => mutations(SAMPLE, WORDS), 1 => mutations(INLINE, WORDS)],
        which in 0..5,
    ) {
        let scratch = tempfile::tempdir().unwrap();
        let state = StateDir::at(scratch.path());
        fs::write(state.config_path(), &bytes).unwrap();
        let load = || ConfigFile::new(&state).load().map(|config| Config::clone(&config));
        let before = load();
        let app = std::env::home_dir().unwrap().join("app");
        let folder = app.to_str().unwrap();
        let outcome = match which {
            0 => edit::allow(&state, folder, Grants { read_only: true, ..Grants::default() }),
            1 => edit::revoke(&state, &app).map(drop),
            2 => edit::deny(&state, folder),
            3 => edit::set(&state, &[("connector_name", None)]),
            _ => edit::set(&state, &[("connector_name", Some("New".into()))]),
        };

        let mut expected = match (before, outcome) {
            (Ok(config), Ok(())) => config,
            (before, Err(refusal)) => {
                prop_assert!(before.is_err() || str::from_utf8(&bytes).is_err(), "{}", refusal);
                let message = refusal.to_string();
                prop_assert!(message.len() < 4096 && !message.contains(['\r', '\x1b']), "{}", message);
                prop_assert_eq!(fs::read(state.config_path()).unwrap(), bytes);
                return Ok(());
            }
            (Err(error), Ok(())) => panic!("a broken config was edited: {error}"),
        };
        let projects = &mut expected.projects;
        match which {
            0 => {
                if projects.iter().all(|project| project.path != app) {
                    projects.push(Project { path: app.clone(), ..Project::default() });
                }
                for project in projects.iter_mut().filter(|project| project.path == app) {
                    (project.read_only, project.run, project.push) = (true, false, false);
                }
            }
            1 => projects.retain(|project| project.path != app),
            2 => expected.deny_roots.push(app),
            _ => expected.settings.target.connector_name = (which == 4).then(|| "New".into()),
        }
        prop_assert_eq!(load().unwrap(), expected);
        let edited = fs::read_to_string(state.config_path()).unwrap();
        for line in String::from_utf8_lossy(&bytes).lines().filter(|line| line.starts_with('#')) {
            prop_assert!(edited.contains(line), "{:?} is not in {}", line, edited);
        }
    }
}
