//! Taking changes back. An undo is a change like any other, so it is atomic and can be undone.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use super::Journal;
use super::plan::Plan;
use super::record::{Action, Change, Filter, Origin, Undone};
use super::step::{Node, Step, net};
use crate::FileError;
use crate::policy::{Kind, RelPath};

impl Journal {
    /// Restores the bytes and mode of every file that the selected changes touched, or of none.
    /// Changes in a workspace that is gone are passed over, unless there are no others.
    ///
    /// It needs no grant, since it is the user who asks. An earlier undo is selected only by its id.
    pub fn undo(&self, filter: &Filter) -> Result<Undone, FileError> {
        let mut writer = self.writer()?;
        let mut changes = writer.store.changes(filter)?;
        changes.retain(|change| {
            change.undone_by.is_none() && (change.action != Action::Undo || filter.id.is_some())
        });
        reroot_trashed_workspaces(&mut changes);
        let skipped_workspaces = skip_missing_workspaces(&mut changes);
        let workspace = changes.last().ok_or(FileError::NothingToUndo)?.origin.workspace.clone();
        let steps = || changes.iter().flat_map(|change| &change.steps);

        let interrupted = changed_between(steps());
        let since = Filter { since: Some(changes[0].time), ..Filter::default() };
        let mut later = writer.store.changes(&since)?;
        later.retain(|other| {
            other.undone_by.is_none()
                && other.action != Action::Undo
                && changes.iter().all(|own| own.id != other.id)
        });
        let changed_later: BTreeSet<_> =
            later.iter().flat_map(|change| &change.steps).map(Step::absolute).collect();
        let mut plan = Plan::default();
        let mut conflicts = BTreeSet::new();
        // Deepest first, since a folder can go only if all its contents do.
        for step in net(steps()).into_iter().rev() {
            let now = plan.look(&step.root, &step.path)?;
            if step.before.matches(&now) {
                // A later change reverted this one. Marking this one undone would be wrong, since
                // undoing the later one would apply it again.
                if !step.after.matches(&now) && changed_later.contains(&step.absolute()) {
                    conflicts.insert(step.absolute());
                }
                continue;
            }
            let still_holds_files = now.kind() == Kind::Folder
                && !plan.disk.children(&step)?.iter().all(|child| plan.removes(child));
            if still_holds_files && step.before == Node::Absent && step.after.matches(&now) {
                continue;
            }
            if still_holds_files
                || !step.after.matches(&now)
                || interrupted.contains(&step.absolute())
            {
                conflicts.insert(step.absolute());
            } else {
                plan.set(&step.root, step.path, now, step.before);
            }
        }
        conflicts.extend(plan.add_parents()?.iter().map(Step::absolute));
        if !conflicts.is_empty() {
            let paths = conflicts.iter().map(|path| path.display().to_string()).collect();
            return Err(FileError::ChangedSince { paths });
        }
        plan.reverses = changes.iter().map(|change| change.id.clone()).collect();
        let change = writer.apply(&Origin { workspace, tag: None }, Action::Undo, "", plan)?;
        Ok(Undone { change, skipped_workspaces })
    }
}

/// Re-roots steps whose workspace was itself trashed at the enclosing workspace, so that the undo
/// can make the folder again.
fn reroot_trashed_workspaces(changes: &mut [Change]) {
    let steps = changes.iter().flat_map(|change| &change.steps);
    let trashed = steps.filter(|step| step.before.kind() == Kind::Folder);
    let around: HashMap<PathBuf, (PathBuf, RelPath)> =
        trashed.map(|step| (step.absolute(), (step.root.clone(), step.path.clone()))).collect();
    for step in changes.iter_mut().flat_map(|change| &mut change.steps) {
        while let Some((root, folder)) = around.get(&step.root) {
            (step.root, step.path) = (root.clone(), folder.join(&step.path));
        }
    }
}

/// Drops the changes whose workspace is gone, if any others are left, and gives those workspaces.
fn skip_missing_workspaces(changes: &mut Vec<Change>) -> BTreeSet<PathBuf> {
    let roots: BTreeSet<_> =
        changes.iter().flat_map(|change| &change.steps).map(|step| &step.root).collect();
    let is_gone = |root: &&PathBuf| matches!(root.try_exists(), Ok(false));
    let gone: BTreeSet<_> = roots.into_iter().filter(is_gone).cloned().collect();
    let is_reachable = |change: &Change| change.steps.iter().all(|step| !gone.contains(&step.root));
    if changes.iter().any(is_reachable) {
        changes.retain(is_reachable);
    }
    gone
}

/// The paths that someone else changed between two of these steps, whose work an undo would lose.
fn changed_between<'a>(steps: impl Iterator<Item = &'a Step>) -> BTreeSet<PathBuf> {
    let mut last_left = HashMap::new();
    let mut interrupted = BTreeSet::new();
    for step in steps {
        if let Some(left) = last_left.insert(step.absolute(), &step.after)
            && !left.matches(&step.before)
        {
            interrupted.insert(step.absolute());
        }
    }
    interrupted
}
