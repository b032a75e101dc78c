//! Finds every task that a run of a play could reach.

use std::collections::HashSet;
use std::sync::Arc;

use fleetplay_model::{Block, Include, Loader, Play, RoleUse, Step, Task, TaskKind};
use fleetplay_value::Error;

use super::includes;

pub trait Visitor {
    fn role(&mut self, role: &RoleUse);

    /// `is_rescued`: a `rescue` would catch its failure.
    fn task(&mut self, task: &Arc<Task>, loader: &Loader, is_rescued: bool);

    /// An include that could not be loaded or, without a reason, not be told before a run.
    fn unfollowed(&mut self, task: &Task, why: Option<Error>);
}

pub fn walk(play: &Play, visitor: &mut dyn Visitor) {
    let mut walk = Walk { loader: &play.loader, followed: HashSet::new(), visitor };
    walk.steps(&play.steps, false);
    let handlers = play.loader.handlers.read().in_order();
    for handler in &handlers {
        walk.task(&handler.task, false);
    }
}

/// The tasks below one include. Without a `target`, those of all that it may stand for.
pub fn walk_include(task: &Task, target: Option<Include>, loader: &Loader, visitor: &mut dyn Visitor) {
    let targets = target.map_or_else(|| includes::targets(task, loader), |target| vec![target]);
    Walk { loader, followed: HashSet::new(), visitor }.include(task, targets, false);
}

struct Walk<'a> {
    loader: &'a Loader,
    followed: HashSet<Include>,
    visitor: &'a mut dyn Visitor,
}

impl Walk<'_> {
    fn steps(&mut self, steps: &[Step], is_rescued: bool) {
        for step in steps {
            match step {
                Step::Task(task) => self.task(task, is_rescued),
                Step::Block(Block { body, rescue, always }) => {
                    self.steps(body, is_rescued || !rescue.is_empty());
                    self.steps(rescue, is_rescued);
                    self.steps(always, is_rescued);
                }
                Step::Role(role, steps) => {
                    self.visitor.role(role);
                    self.steps(steps, is_rescued);
                }
                Step::Flush => {}
            }
        }
    }

    fn task(&mut self, task: &Arc<Task>, is_rescued: bool) {
        if self.loader.is_selected(task).is_ok_and(|selected| !selected) {
            return;
        }
        self.visitor.task(task, self.loader, is_rescued);
        if !matches!(task.kind, TaskKind::IncludeTasks | TaskKind::IncludeRole) {
            return;
        }
        self.include(task, includes::targets(task, self.loader), is_rescued);
    }

    fn include(&mut self, task: &Task, targets: Vec<Include>, is_rescued: bool) {
        if targets.is_empty() {
            self.visitor.unfollowed(task, None);
        }
        for include in targets {
            if !self.followed.insert(include.clone()) {
                continue;
            }
            match include.load(task, self.loader) {
                Ok(steps) => self.steps(&steps, is_rescued),
                Err(error) => self.visitor.unfollowed(task, Some(error)),
            }
        }
    }
}
