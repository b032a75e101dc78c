//! The handlers of a play, in the order in which they run, and which of them a notification means.

use std::sync::Arc;

use fleetplay_context::secrets::stands_for;
use fleetplay_value::{Error, Value};

use super::{Loader, Step, Task, main_tasks};

#[derive(Default)]
pub struct Handlers {
    all: Vec<Handler>,
    /// Numbers handlers and blocks.
    count: u64,
}

/// Stays the same when the handler's role is included again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HandlerId(u64);

#[derive(Clone)]
pub struct Handler {
    pub id: HandlerId,
    pub task: Arc<Task>,
    /// Empty for one without a name; else the bare name, then with its role's names in front.
    names: Vec<String>,
    topics: Vec<String>,
    /// Handlers that stand side by side in a list form one.
    block: u64,
}

impl Handler {
    /// A notification that reaches the handler in another run too.
    pub fn label(&self) -> Option<&String> {
        self.names.last().or(self.topics.first())
    }
}

impl Handlers {
    pub fn in_order(&self) -> Vec<Handler> {
        self.all.clone()
    }

    /// The handler of this name, and all that listen to it as a topic. Of two with one name, the one in the later block
    /// counts, and within a block the first.
    pub fn matching(&self, notification: &str) -> Vec<&Handler> {
        let answers = |names: &[String]| names.iter().any(|name| stands_for(notification, name));
        let by_rank = || self.all.chunk_by(|one, next| one.block == next.block).rev().flatten();
        let mut found: Vec<&Handler> = by_rank().find(|handler| answers(&handler.names)).into_iter().collect();
        for listener in by_rank().filter(|handler| answers(&handler.topics)) {
            let is_shadowed =
                |other: &&Handler| !other.names.is_empty() && other.names.first() == listener.names.first();
            if !found.iter().any(|other| is_shadowed(other) && answers(&other.topics)) {
                found.push(listener);
            }
        }
        found
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().flat_map(|handler| handler.names.iter().take(1).chain(&handler.topics)).map(String::as_str)
    }
}

impl Loader {
    /// A role that is loaded again brings its handlers again; they replace the earlier copies, and a host that was
    /// waiting for one of those waits for the new one.
    pub(super) fn add_handlers(&self, steps: &[Step]) {
        for step in steps {
            if let Step::Block(block) = step
                && let Some(task) = main_tasks(&block.rescue).iter().chain(&main_tasks(&block.always)).next()
            {
                self.world
                    .context()
                    .warn(Error::new("among handlers, `rescue` and `always` never run").at(&task.origin));
            }
        }
        let first_block = self.handlers.read().count + 1;
        for tasks in steps.chunk_by(|one, next| matches!((one, next), (Step::Task(_), Step::Task(_)))).map(main_tasks) {
            let named: Vec<_> = tasks.into_iter().map(|task| (self.names_and_topics(&task), task)).collect();
            let Handlers { all, count } = &mut *self.handlers.write();
            *count += 1;
            let block = *count;
            for ((names, topics), task) in named {
                let is_copy =
                    |old: &Handler| old.block < first_block && old.task.origin == task.origin && old.names == names;
                *count += 1;
                let id = all.iter().position(is_copy).map_or(HandlerId(*count), |old| all.remove(old).id);
                all.push(Handler { id, task, names, topics, block });
            }
        }
    }

    fn names_and_topics(&self, task: &Task) -> (Vec<String>, Vec<String>) {
        let name = task.name.as_ref().and_then(|name| match name.is_template() {
            false => Some(name.to_string()),
            true => match self.static_scope(&task.keywords).render(&name.into()) {
                Ok(name) => name.map(|name| name.to_string()),
                Err(error) => {
                    if task.listen.is_empty() {
                        let why = format!("Handler '{name}' is unusable, since its name cannot be rendered: {error}");
                        self.world.context().warn(Error::new(why).at(&task.origin));
                    }
                    None
                }
            },
        });
        let spellings = |name: String| {
            let roles = task.keywords.role.iter().flat_map(|role| [role.name.clone(), role.full_name()]);
            [name.clone()].into_iter().chain(roles.map(move |role| format!("{role} : {name}")))
        };
        (
            name.into_iter().flat_map(spellings).collect(),
            task.listen.iter().map(Value::to_string).flat_map(spellings).collect(),
        )
    }
}
