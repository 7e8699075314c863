//! The access rules and fresh results, with every file in the search index beforehand.

use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use probridge_workspace::search::{Query, SearchIndex};
use probridge_workspace::{Files, Scope};

use super::*;

const HAY: usize = 40;

fn later() -> SystemTime {
    SystemTime::now() + Duration::from_mins(2)
}

/// The files that hold "needle". The answer must be the same with the index as without it.
#[track_caller]
fn found(project: &Project, index: &SearchIndex) -> Vec<String> {
    let root = project.workspace.root().as_str();
    let workspace = Gate::new(project.state.clone()).resolve(root).unwrap();
    let files = Files::open(workspace.policy()).unwrap();
    let [indexed, plain] = [index, &SearchIndex::default()].map(|index| {
        let query = Query { text: "needle", ..Query::default() };
        let page = files.search(query, Scope::default(), None, index, SystemTime::now()).unwrap();
        page.matches.iter().map(|hit| hit.path.to_string()).collect::<Vec<_>>()
    });
    assert_eq!(indexed, plain);
    indexed
}

/// Indexes the project, which must have `count` files that the policy allows beside the hay.
fn indexed(project: &Project, count: usize) -> SearchIndex {
    (0..HAY).for_each(|number| project.write(&format!("hay/{number}"), "straw!"));
    let (index, policy) = (SearchIndex::default(), project.workspace.policy());
    assert_eq!(index.refresh(policy, SystemTime::UNIX_EPOCH).unwrap(), 0);
    // A file has no stamp for its first two seconds.
    let is_whole = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(100));
        index.refresh(policy, later()).unwrap() == HAY + count
    });
    assert!(is_whole);
    index
}

#[test]
fn no_change_to_a_file_is_missed() {
    let project = Project::new();
    project.write("found", "needle");
    let index = indexed(&project, 1);
    assert_eq!(found(&project, &index), ["found"]);

    let before = project.path("hay/1").metadata().unwrap().modified().unwrap();
    project.write("hay/1", "needle");
    fs::File::open(project.path("hay/1")).unwrap().set_modified(before).unwrap();
    fs::rename(project.path("found"), project.path("hay/2")).unwrap();
    project.write("new", "needle");
    assert_eq!(found(&project, &index), ["hay/1", "hay/2", "new"]);
}

#[test]
fn secrets_and_links_stay_out() {
    let project = Project::new();
    let (label, material) = ("PRIVATE KEY", "A".repeat(64));
    project.write("deploy", format!("-----BEGIN {label}-----\n{material}\nneedle\n"));
    for path in [".env", "api/.ENV.local", "tls.pem", ".git/config", "../outside/a", "plain"] {
        project.write(path, "needle");
    }
    fs::hard_link(project.path(".env"), project.path("hard")).unwrap();
    symlink(".env", project.path("notes")).unwrap();
    symlink("../outside", project.path("away")).unwrap();
    assert_eq!(found(&project, &indexed(&project, 3)), ["plain"]);
}

#[test]
fn what_becomes_guarded_after_it_was_indexed_stays_out() {
    let project = Project::new();
    let paths = ["denied/a", "ignored", "linked", "plain", "renamed", "replaced", "swapped/a"];
    paths.iter().chain(&["../outside/a"]).for_each(|path| project.write(path, "needle"));
    let index = indexed(&project, paths.len());
    assert_eq!(found(&project, &index), paths);

    let config = fs::read_to_string(project.state.config_path()).unwrap();
    let deny = format!("deny_roots = [{:?}]\n{config}", project.path("denied"));
    fs::write(project.state.config_path(), deny).unwrap();
    project.write(".gitignore", "ignored");
    fs::hard_link(project.path("linked"), project.path("../outside/b")).unwrap();
    fs::rename(project.path("renamed"), project.path(".env")).unwrap();
    fs::remove_file(project.path("replaced")).unwrap();
    symlink(".env", project.path("replaced")).unwrap();
    fs::remove_dir_all(project.path("swapped")).unwrap();
    symlink("../outside", project.path("swapped")).unwrap();
    assert_eq!(found(&project, &index), ["plain"]);
}
