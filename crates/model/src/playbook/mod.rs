//! Playbooks, loaded into a tree of steps. Loading touches no host.

mod action_line;
mod handlers;
mod include;
mod listing;
mod loader;
mod meta;
mod play;
mod play_arguments;
mod role;
mod tags;
mod task;

use std::sync::Arc;

use crate::keywords::RoleUse;

pub use action_line::STATEMENTS;
pub use handlers::HandlerId;
pub use include::Include;
pub use listing::listing;
pub use loader::Loader;
pub use meta::MetaAction;
pub use play::{Play, Playbook, imports_playbook};
pub use task::{Loop, Task, TaskKind};

/// Imports are already expanded, and each task carries what it inherits.
pub enum Step {
    Task(Arc<Task>),
    Block(Block),
    /// The tasks of one use of a role, without those of its dependencies.
    Role(Arc<RoleUse>, Vec<Step>),
    /// The flush of handlers that ends each section of a play.
    Flush,
}

#[derive(Default)]
pub struct Block {
    pub body: Vec<Step>,
    pub rescue: Vec<Step>,
    pub always: Vec<Step>,
}

/// The tasks that a run without failures passes, leaving out `rescue` and `always`.
pub fn main_tasks(steps: &[Step]) -> Vec<Arc<Task>> {
    let of = |step: &Step| match step {
        Step::Task(task) => vec![task.clone()],
        Step::Block(Block { body, .. }) | Step::Role(_, body) => main_tasks(body),
        Step::Flush => Vec::new(),
    };
    steps.iter().flat_map(of).collect()
}
