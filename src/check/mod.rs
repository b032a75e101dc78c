//! Answers "will my playbook run?" without connecting to a host.

mod connections;
mod findings;
mod includes;
mod modules;
mod templates;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use fleetplay_engine::Strategy;
use fleetplay_engine::actions::Modules;
use fleetplay_model::{Block, Include, Loader, Play, Playbook, Project, Step, Task, TaskKind, World};
use fleetplay_value::{Origin, Result};

use templates::Templates;

pub use connections::name_unsupported_connections;
pub use findings::Findings;

/// `project` should collect its faults.
pub fn playbooks(project: &Arc<Project>, modules: &Modules, paths: &[PathBuf]) -> Result<Findings> {
    let world = World::load(project)?;
    let (tasks, seen, followed, findings) = Default::default();
    let mut walk = Walk { tasks, seen, followed, templates: Templates::new(project), findings };
    for path in paths {
        for play in Playbook::load(path, &world)?.plays.iter() {
            walk.play(play);
        }
    }

    // Only now are all the folders known in which roles keep their modules and plugins.
    let Walk { tasks, mut findings, mut templates, .. } = walk;
    for task in &tasks {
        modules::judge(task, modules, &project.context.settings, &mut findings);
        let module = modules.resolve(&task.action, &task.keywords.collections()).ok();
        templates.of_task(task, module.and_then(|module| module.action()));
    }
    for host in world.inventory.host_names() {
        for layer in world.inventory.variables(&host)?.iter() {
            templates.of_layer(layer);
        }
    }
    templates.judge(&mut findings);
    for fault in project.faults.take() {
        findings.problem(fault);
    }
    Ok(findings)
}

/// Finds every task that a run could reach.
struct Walk {
    /// Each task once, however often its role or file is used.
    tasks: Vec<Arc<Task>>,
    seen: HashSet<Origin>,
    followed: HashSet<Include>,
    templates: Templates,
    findings: Findings,
}

impl Walk {
    fn play(&mut self, play: &Play) {
        if let Err(unsupported) = Strategy::refuse_unsupported(play) {
            self.findings.problem(unsupported.at(&play.origin));
        }
        self.templates.of_play(play);
        self.steps(&play.steps, &play.loader);
        let handlers = play.loader.handlers.read().in_order();
        for handler in &handlers {
            self.task(&handler.task, &play.loader);
        }
    }

    fn steps(&mut self, steps: &[Step], loader: &Loader) {
        for step in steps {
            match step {
                Step::Task(task) => self.task(task, loader),
                Step::Block(Block { body, rescue, always }) => {
                    for part in [body, rescue, always] {
                        self.steps(part, loader);
                    }
                }
                Step::Role(role, steps) => {
                    self.templates.of_role(role);
                    self.steps(steps, loader);
                }
                Step::Flush => {}
            }
        }
    }

    fn task(&mut self, task: &Arc<Task>, loader: &Loader) {
        if loader.is_selected(task).is_ok_and(|selected| !selected) {
            return;
        }
        // A JSON file's tasks all have one place.
        if self.seen.insert(task.origin.clone()) || task.origin.file.extension().is_some_and(|ending| ending == "json")
        {
            self.tasks.push(task.clone());
        }
        if matches!(task.kind, TaskKind::IncludeTasks | TaskKind::IncludeRole) {
            self.include(task, loader);
        }
    }

    fn include(&mut self, task: &Task, loader: &Loader) {
        let targets = includes::targets(task, loader);
        if targets.is_empty() {
            self.findings.undecided(task, "what it includes is known only in a run");
        }
        for include in targets {
            if !self.followed.insert(include.clone()) {
                continue;
            }
            match include.load(task, loader) {
                Ok(steps) => self.steps(&steps, loader),
                Err(error) => self.findings.problem(error.at(&task.origin)),
            }
        }
    }
}
