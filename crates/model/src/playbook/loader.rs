//! Turns lists of tasks into steps: when the play is read, and again for each dynamic include.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_template::Scope;
use fleetplay_value::{Error, ErrorKind, Map, Origin, Result, Value};
use parking_lot::RwLock;

use super::MetaAction;
use super::handlers::Handlers;
use super::{Block, Include, Step, Task, TaskKind, tags};
use crate::keywords::{self, BELOW_PLAY, BLOCK, COMMON, INHERITED, Keywords};
use crate::vars::{PlayVars, TaskVars, World};

/// Far above real use, and well within the stack.
const MAX_INCLUDE_DEPTH: usize = 200;

/// What belongs to one play and grows as roles are included.
pub struct Loader {
    pub world: Arc<World>,
    pub folder: PathBuf,
    pub vars: RwLock<PlayVars>,
    pub handlers: RwLock<Handlers>,
}

impl Loader {
    /// The variables that are known without a host.
    pub fn static_scope(&self, keywords: &Keywords) -> Scope {
        TaskVars::new(&self.world, &self.vars.read(), keywords, None).without_host()
    }

    pub fn tags(&self, keywords: &Keywords) -> Result<tags::Tags> {
        tags::of(keywords, || self.static_scope(keywords))
    }

    pub fn is_selected(&self, task: &Task) -> Result<bool> {
        Ok(task.keywords.is_handler || tags::are_selected(&self.tags(&task.keywords)?, self.world.settings()))
    }

    pub(super) fn steps(&self, entries: &[Value], keywords: &Keywords, near: Option<&Origin>) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for entry in entries {
            self.world
                .project
                .faults
                .tolerate(self.add_steps(entry, keywords, &mut steps).map_err(|error| error.at(near)))?;
        }
        Ok(steps)
    }

    fn add_steps(&self, entry: &Value, keywords: &Keywords, steps: &mut Vec<Step>) -> Result<()> {
        let entry = keywords::mapping(entry, "a task")?;
        if BLOCK.iter().any(|name| entry.contains(name)) {
            steps.push(Step::Block(self.block(entry, keywords)?));
            return Ok(());
        }
        let task = Task::parse(entry, keywords, &self.world.project).map_err(|error| error.at(entry.origin()))?;
        match task.kind {
            TaskKind::IncludeRole | TaskKind::ImportRole if keywords.is_handler => {
                return Err(Error::parse(format!("`{}` cannot be a handler", task.action)).at(&task.origin));
            }
            TaskKind::ImportTasks | TaskKind::ImportRole => {
                steps.extend(self.import(&task).map_err(|error| error.at(&task.origin))?);
                return Ok(());
            }
            TaskKind::IncludeTasks | TaskKind::IncludeRole => Include::check_arguments(&task, self.world.settings())?,
            TaskKind::Meta => check_meta(&task)?,
            TaskKind::Module => {}
        }
        steps.push(Step::Task(Arc::new(task)));
        Ok(())
    }

    fn block(&self, entry: &Map, outer: &Keywords) -> Result<Block> {
        let entry = keywords::modernised(entry, self.world.settings())?;
        keywords::refuse_unknown(&entry, "Block", &[COMMON, INHERITED, BELOW_PLAY, BLOCK])?;
        let keywords = outer.enter(&entry, self.world.settings())?;
        let section = |name: &str| self.steps(keywords::list(&entry, name)?, &keywords, entry.origin());
        let block = Block { body: section("block")?, rescue: section("rescue")?, always: section("always")? };
        if keywords.is_handler && block.body.iter().any(|step| matches!(step, Step::Block(_))) {
            return Err(Error::parse("blocks cannot nest among handlers")
                .at(entry.origin())
                .with_hint("give each handler `listen`"));
        }
        if !entry.contains("block") {
            return Err(Error::parse("`rescue` and `always` need a `block`").at(entry.origin()));
        }
        Ok(block)
    }

    fn import(&self, task: &Task) -> Result<Vec<Step>> {
        Include::check_arguments(task, self.world.settings())?;
        let scope = self.static_scope(&task.keywords);
        let include = Include::render(task, &scope, self).map_err(|error| match error.kind() {
            ErrorKind::Undefined => error.with_hint(
                "an import is read before any host is known, so it sees no facts or inventory variables; use an include",
            ),
            _ => error,
        })?;
        include.load(task, self)
    }

    pub(super) fn task_file(&self, file: &Path, outer: &Keywords) -> Result<Vec<Step>> {
        if outer.folders.len() >= MAX_INCLUDE_DEPTH {
            return Err(Error::parse(format!(
                "includes are nested more than {MAX_INCLUDE_DEPTH} deep at {}",
                file.display()
            ))
            .with_hint("does a file or role include itself without end?"));
        }
        let top = Origin { file: file.into(), line: 1, column: 1 };
        match self.world.context().load_yaml(file)? {
            Value::Null => Ok(Vec::new()),
            Value::List(entries) => self.steps(&entries, &outer.in_file(file), Some(&top)),
            other => Err(Error::parse(format!("a file of tasks must hold a list, not a {}", other.type_name()))
                .at(other.origin())
                .at(&top)),
        }
    }
}

fn check_meta(task: &Task) -> Result<()> {
    let args = task.written_args();
    let refuse = |why: &str| Err(Error::parse(why).at(&task.origin));
    match args.get("_raw_params").and_then(|name| name.as_str()?.parse().ok()) {
        Some(MetaAction::FlushHandlers) if task.keywords.is_handler => {
            refuse("flush_handlers cannot be used as a handler")
        }
        Some(MetaAction::EndRole) if task.keywords.is_handler => refuse("Cannot execute 'end_role' from a handler"),
        Some(MetaAction::EndRole) if task.keywords.role.is_none() => {
            refuse("Cannot execute 'end_role' from outside of a role")
        }
        _ => Ok(()),
    }
}
