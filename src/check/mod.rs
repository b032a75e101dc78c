//! Answers "will my playbook run?" without connecting to a host.

mod accepted;
mod arguments;
mod connections;
mod findings;
mod includes;
mod levels;
mod modules;
mod reach;
mod sources;
mod templates;
mod values;
mod walk;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use fleetplay_engine::Strategy;
use fleetplay_engine::actions::Modules;
use fleetplay_model::{Loader, Play, Playbook, Project, RoleUse, Task, TaskKind, World, short_name};
use fleetplay_value::{Error, Origin, Result, Text, Value};

use templates::Templates;

pub use accepted::Baseline;
pub use connections::name_unsupported_connections;
pub use findings::Findings;
pub use reach::note_files_of;
pub use templates::files_below;
pub use walk::{Visitor, walk};

/// `project` should collect its faults.
pub fn playbooks(project: &Arc<Project>, modules: &Modules, paths: &[PathBuf]) -> Result<Findings> {
    let world = World::load(project)?;
    let (tasks, seen, notified, has_gaps, findings) = Default::default();
    let mut gathered = Gathered { tasks, seen, notified, has_gaps, templates: Templates::new(project), findings };
    let mut has_local_play = false;
    for path in paths {
        for play in Playbook::load(path, &world)?.plays.iter() {
            gathered.play(play);
            has_local_play |= play.keywords.entries("hosts").any(|hosts| hosts.to_string().contains("localhost"));
        }
    }

    // Only now are all the folders known in which roles keep their modules and plugins.
    let Gathered { tasks, mut findings, mut templates, .. } = gathered;
    let mut may_have_written = false;
    for (task, is_rescued) in &tasks {
        let is_fatal = !is_rescued && !is_excused(task);
        modules::judge(task, is_fatal, modules, &project.context.settings, &mut findings);
        levels::judge(task, &mut findings);
        for fault in values::of_keywords(task, &project.empty_scope()) {
            findings.fault(fault.at(&task.origin), is_fatal || task.kind == TaskKind::Meta);
        }
        let module = modules.resolve(&task.action, &task.keywords.collections()).ok();
        let mut sources =
            module.as_ref().and_then(|module| Some(sources::of(task, module.action()?.name))).unwrap_or_default();
        for error in sources.missing.drain(..) {
            findings.fault(error.at(&task.origin), is_fatal && !may_have_written && !task.keywords.has("when"));
        }
        let only_reads = module.as_ref().is_some_and(|module| module.traits().only_reads);
        may_have_written |= !only_reads && (has_local_play || may_write_here(task));
        templates.of_task(task, module.and_then(|module| module.action()), sources, &mut findings);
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

/// Gathers what the plays have, each thing once.
struct Gathered {
    /// With whether a `rescue` would catch its failure.
    tasks: Vec<(Arc<Task>, bool)>,
    seen: HashSet<Origin>,
    /// What the tasks of the current play notify, each with its place.
    notified: Vec<Text>,
    /// The current play may get handlers from an include that was not followed.
    has_gaps: bool,
    templates: Templates,
    findings: Findings,
}

impl Gathered {
    fn play(&mut self, play: &Play) {
        if let Err(unsupported) = Strategy::refuse_unsupported(play) {
            self.findings.problem(unsupported.at(&play.origin));
        }
        self.templates.of_play(play);
        self.has_gaps = false;
        walk(play, self);
        let handlers = play.loader.handlers.read();
        for name in self.notified.drain(..).filter(|name| handlers.matching(name).is_empty()) {
            let error = Error::new(format!("there is no handler '{name}'")).at(name.origin());
            let is_fatal = !self.has_gaps && play.loader.world.settings().error_on_missing_handler;
            self.findings.fault(error.suggesting(&name, handlers.names()), is_fatal);
        }
    }
}

impl Visitor for Gathered {
    fn role(&mut self, role: &RoleUse) {
        self.templates.of_role(role);
    }

    fn task(&mut self, task: &Arc<Task>, _: &Loader, is_rescued: bool) {
        let notified = task.keywords.all("notify").next_back().map_or(&[][..], Value::as_items);
        self.notified.extend(notified.iter().filter_map(Value::as_text).filter(|name| !name.is_template()).cloned());
        // A JSON file's tasks all have one place.
        if self.seen.insert(task.origin.clone()) || task.origin.file.extension().is_some_and(|ending| ending == "json")
        {
            self.tasks.push((task.clone(), is_rescued));
        }
    }

    fn unfollowed(&mut self, task: &Task, why: Option<Error>) {
        self.has_gaps = true;
        match why {
            Some(error) => self.findings.problem(error.at(&task.origin)),
            None => self.findings.undecided(task, "what it includes is known only in a run"),
        }
    }
}

/// Whether the playbook goes on when the task fails.
fn is_excused(task: &Task) -> bool {
    let ignores = task.keywords.all("ignore_errors").next_back().is_some_and(|flag| flag.to_bool() != Some(false));
    ignores || task.keywords.all("failed_when").any(|condition| condition.to_bool() == Some(false))
}

/// Whether the task may leave a file on the controller for a later one.
fn may_write_here(task: &Task) -> bool {
    let is_local = task.keywords.all("connection").any(|kind| kind.as_str() == Some("local"));
    is_local || task.keywords.has("delegate_to") || short_name(&task.action) == "fetch"
}
