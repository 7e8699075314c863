//! What the policy reads from files that a project or a script may have written.

use probridge_workspace::policy::{GitConfig, Repo, holds_private_key};
use proptest::prelude::*;

use super::*;

#[test]
fn git_settings_read_as_they_were_set() {
    let world = World::new();
    world.git("app", "init -q");
    let repo = Repo::at(&world.top.join("app")).unwrap();
    proptest!(ProptestConfig::with_cases(24), |(section in "[a-z.é ]{1,6}", value in "[a-z=é\"\\\\;#\n\t ]{0,12}")| {
        let key = format!("filter.{section}.clean");
        let set = git_command(&repo.top).args(["config", "--", &key, &value]).status().unwrap();
        prop_assert!(set.success());
        let config = GitConfig::of(&repo).unwrap();
        prop_assert_eq!(config.get(&key), Some(&*value));
        prop_assert!(config.subsections("filter").contains(&*section));
    });
}

#[test]
fn a_pointer_leads_to_a_repository_only_if_it_names_one() {
    let world = World::new();
    world.git("app", "init -q");
    world.write("linked/.git", "");
    let line = "(gitdir: )?(\\.\\./app/\\.git|\\.\\./app|\\PC{0,8})(\n|\r\n|\0|\nmore)?";
    proptest!(|(line in line)| {
        world.write("linked/.git", &line);
        let names_it = line.trim_end_matches(['\r', '\n']) == "gitdir: ../app/.git";
        let found = Repo::at(&world.top.join("linked")).map(|repo| repo.common_dir);
        prop_assert_eq!(found, names_it.then(|| world.top.join("app").join(".git")));
    });
}

#[test]
fn a_key_is_seen_whatever_surrounds_it_and_a_bare_header_is_not() {
    let around = || prop::collection::vec(1..0xfeu8, 0..200);
    let line_end = prop::sample::select(&["\n", "\r\n", "\\n"][..]);
    proptest!(|(before in around(), after in around(), end in line_end, length in 0..80usize)| {
        let key = format!("-----BEGIN RSA {}-----{end} {}.", "PRIVATE KEY", "Q".repeat(length));
        let file = [&before, key.as_bytes(), &after].concat();
        prop_assert_eq!(holds_private_key(&file), length >= 60);
    });
}
