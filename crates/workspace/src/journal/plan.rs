//! A change before it is made: what each path is now, and what it is to become.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::disk::Disk;
use super::step::{Contents, Node, Step};
use crate::policy::RelPath;
use crate::{FileError, content};

#[derive(Default)]
pub(crate) struct Plan {
    steps: BTreeMap<PathBuf, Step>,
    contents: Contents,
    pub(super) disk: Disk,
    /// The changes that this takes back.
    pub reverses: Vec<String>,
}

impl Plan {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.values()
    }

    /// What is at a path now.
    pub fn look(&mut self, root: &Path, path: &RelPath) -> Result<Node, FileError> {
        self.disk.look(root, path)
    }

    /// Whether `expected` is at the step's path now.
    pub fn finds(&mut self, step: &Step, expected: &Node) -> bool {
        self.look(&step.root, &step.path).is_ok_and(|now| expected.matches(&now))
    }

    /// Whether the plan takes away what is at an absolute path.
    pub fn removes(&self, path: &Path) -> bool {
        self.steps.get(path).is_some_and(|step| step.after == Node::Absent)
    }

    pub fn set(&mut self, root: &Path, path: RelPath, before: Node, after: Node) {
        if !after.matches(&before) {
            let step = Step { root: root.into(), path, before, after };
            self.steps.insert(step.absolute(), step);
        }
    }

    /// Plans new contents for a file, which keeps its mode.
    pub fn write(&mut self, root: &Path, path: RelPath, before: Node, bytes: Vec<u8>) {
        let sha256 = content::sha256(&bytes);
        let after = Node::File { sha256: sha256.clone(), mode: before.mode() };
        self.contents.insert(sha256, bytes);
        self.set(root, path, before, after);
    }

    /// Plans the folders that are missing above new entries. Returns any files in their way.
    pub fn add_parents(&mut self) -> Result<Vec<Step>, FileError> {
        let mut in_the_way = Vec::new();
        let arrivals = self.steps().filter(|step| step.after != Node::Absent);
        let mut pending: Vec<_> =
            arrivals.map(|step| (step.root.clone(), step.path.clone())).collect();
        while let Some((root, path)) = pending.pop() {
            let Some((path, _)) = path.split().filter(|(folder, _)| !folder.is_root()) else {
                continue;
            };
            let planned = self.steps.get(&root.join(path.as_path())).map(|step| step.after.clone());
            let is_planned = planned.is_some();
            match planned.map_or_else(|| self.look(&root, &path), Ok)? {
                Node::Folder { .. } => {}
                Node::Absent if !is_planned => {
                    self.set(&root, path.clone(), Node::Absent, Node::Folder { mode: None });
                    pending.push((root, path));
                }
                before => {
                    in_the_way.push(Step { root, path, before, after: Node::Folder { mode: None } })
                }
            }
        }
        Ok(in_the_way)
    }

    /// Orders the steps so that each is atomic: removals from the inside out, then the
    /// rest from the outside in. Only a file can replace a file atomically.
    pub(super) fn into_parts(self) -> (Vec<Step>, Disk, Contents, Vec<String>) {
        let (mut removals, mut arrivals) = (Vec::new(), Vec::new());
        for step in self.steps.into_values() {
            if step.before.sha256().is_some() && step.after.sha256().is_some() {
                arrivals.push(step);
                continue;
            }
            if step.before != Node::Absent {
                removals.push(Step { after: Node::Absent, ..step.clone() });
            }
            if step.after != Node::Absent {
                arrivals.push(Step { before: Node::Absent, ..step });
            }
        }
        let steps = removals.into_iter().rev().chain(arrivals).collect();
        (steps, self.disk, self.contents, self.reverses)
    }
}
