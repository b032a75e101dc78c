//! Variables that come about only as a run goes on.

use std::path::PathBuf;

use fleetplay_context::secrets::MASK;
use fleetplay_model::vars::Level;
use fleetplay_model::{Task, files, short_name};
use fleetplay_template::{Scope, find_file};
use fleetplay_value::{Map, Value, map};

use crate::check::files_below;
use crate::place::Place;

#[derive(Clone)]
pub struct Later {
    pub level: Level,
    /// What a task will find out is `NotKnownYet`.
    pub variables: Map,
    /// From when on, or if what.
    pub proviso: String,
}

impl Later {
    pub fn changes_groups(&self) -> bool {
        self.level == Level::InventoryHost
    }

    pub fn outlives_play(&self) -> bool {
        !matches!(self.level, Level::Prompt | Level::IncludeParams)
    }
}

fn unknown(what: &str) -> Value {
    Value::NotKnownYet(what.into())
}

pub fn of_prompt(prompt: &Value) -> Option<Later> {
    let variables = map! { prompt.get("name")? => unknown("the answer") };
    Some(Later { level: Level::Prompt, variables, proviso: "asked when the play starts".into() })
}

pub fn of_task(task: &Task, scope: &Scope, gaps: &mut Vec<String>) -> Vec<Later> {
    let (title, place) = (task.written_title(), Place::from(&task.origin));
    let condition = if task.keywords.has("when") { ", if its `when` holds" } else { "" };
    let after = |level, variables| Later { level, variables, proviso: format!("after \"{title}\"{condition}") };
    let (mut args, mut found) = (task.written_args(), Vec::new());
    if task.keywords.has("no_log") && task.keywords.may_be_secret(scope) && short_name(&task.action) != "include_vars" {
        args = args.keys().map(|name| (name, MASK)).collect();
    }
    match short_name(&task.action) {
        "set_fact" => {
            let is_computed = |name: &Value| name.as_text().is_some_and(|name| name.is_template());
            if args.keys().any(is_computed) || task.args.iter().any(|part| part.as_text().is_some()) {
                gaps.push(format!("{place}: which variables this set_fact names"));
            }
            found.push(after(Level::Set, args));
        }
        "add_host" => {
            args.retain(|name, _| !matches!(name.as_str(), Some("name" | "host" | "hostname" | "group" | "groups")));
            found.push(Later {
                proviso: format!("if \"{title}\" names this host"),
                ..after(Level::InventoryHost, args)
            });
        }
        "group_by" => {
            gaps.push(format!("{place}: which group this group_by adds the host to"));
            found.push(after(Level::InventoryHost, Map::new()));
        }
        "include_vars" => {
            let (paths, is_certain) = included_files(task, &args, scope);
            if paths.is_empty() {
                gaps.push(format!("{place}: which file this include_vars reads"));
            }
            for path in paths {
                // One that cannot be read is the run's to report, if it comes to it.
                let Ok(variables) = files::load_vars(scope.context(), &path) else { continue };
                let variables =
                    args.get("name").map_or(Map::clone(&variables), |name| map! { name => variables.clone() });
                let later = after(Level::IncludeVars, variables);
                found.push(if is_certain {
                    later
                } else {
                    Later { proviso: format!("if \"{title}\" picks it"), ..later }
                });
            }
        }
        _ => {}
    }
    let registered: Map = task.keywords.registered_names().map(|name| (name, unknown("its result"))).collect();
    if !registered.is_empty() {
        found.push(Later { level: Level::Set, variables: registered, proviso: format!("after \"{title}\"") });
    }
    if let Some(name) = task.looping.as_ref().and_then(|looping| looping.control.all("loop_var").next()) {
        let variables = map! { name => unknown("each item") };
        found.push(Later { level: Level::IncludeParams, variables, proviso: format!("within \"{title}\"") });
    }
    found
}

/// The file that it reads, or else those among which it is likely to choose.
fn included_files(task: &Task, args: &Map, scope: &Scope) -> (Vec<PathBuf>, bool) {
    let written = ["file", "_raw_params", "dir"].into_iter().find_map(|name| args.get(name));
    // A name that reads a variable may come out otherwise in the run.
    let is_fixed = written.is_some_and(|name| scope.reads_of_value(name).is_empty());
    let named = written.and_then(|name| find_file(scope, "vars", &scope.render(name).ok()??.to_string()).ok());
    match named {
        Some(file) if file.is_file() => (vec![file], is_fixed),
        Some(folder) => (files_below(&folder), false),
        None => {
            let role = task.keywords.role.as_ref().map(|role| &role.path);
            let mut files =
                role.or(task.keywords.folders.first()).map_or(Vec::new(), |base| files_below(&base.join("vars")));
            files.retain(|file| role.is_none() || file.file_stem().is_some_and(|stem| stem != "main"));
            (files, false)
        }
    }
}
