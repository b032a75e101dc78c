//! What an include or import asks for, once its arguments are rendered.

use std::path::PathBuf;
use std::sync::Arc;

use fleetplay_context::compat::Behaviour;
use fleetplay_context::settings::Settings;
use fleetplay_template::Scope;
use fleetplay_value::{Error, ErrorKind, Map, Result, Text, Value};

use super::role::{EntryPoints, Role};
use super::{Loader, Step, Task, TaskKind};
use crate::files;
use crate::keywords::{self, BELOW_PLAY, COMMON, INHERITED};

const ROLE_ARGUMENTS: &[&str] = &[
    "allow_duplicates",
    "defaults_from",
    "handlers_from",
    "name",
    "public",
    "role",
    "rolespec_validate",
    "tasks_from",
    "vars_from",
];

/// Hosts whose includes are equal run the included tasks together.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Include {
    target: Target,
    /// The loop's variables.
    pub params: Value,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Target {
    File(PathBuf),
    /// A file that was not found, and where it was looked for. That is an error only once it is loaded.
    Missing {
        name: String,
        why: String,
        hint: String,
    },
    Role {
        name: Text,
        args: Value,
    },
}

impl Include {
    pub(super) fn check_arguments(task: &Task, settings: &Settings) -> Result<()> {
        let (allowed, required): (&[&str], &[&str]) = match task.kind {
            TaskKind::IncludeRole | TaskKind::ImportRole => (ROLE_ARGUMENTS, &["name", "role"]),
            _ => (&["file", "_raw_params"], &["file", "_raw_params"]),
        };
        let is_dynamic = matches!(task.kind, TaskKind::IncludeTasks | TaskKind::IncludeRole);
        let args = task.written_args();
        let refuse = |why: String| Error::parse(why).at(&task.origin);
        for (key, value) in &args {
            match key.as_str() {
                Some("apply") if is_dynamic => {
                    let apply = keywords::mapping(value, "`apply`").map_err(|error| error.at(key.origin()))?;
                    keywords::refuse_unknown(apply, "Block", &[COMMON, INHERITED, BELOW_PLAY])?;
                }
                Some("rescuable") if task.kind == TaskKind::IncludeRole => {}
                Some("private") if settings.compat.has(Behaviour::RetiredKeywords) => {}
                Some(name) if allowed.contains(&name) => {
                    if name.ends_with("_from") && value.as_str().is_none() {
                        return Err(refuse(format!("`{name}` must be a string, not a {}", value.type_name())));
                    }
                }
                _ => {
                    let error = Error::parse(format!("Invalid options for {}: {key}", task.action)).at(key.origin());
                    return Err(error.at(&task.origin).suggesting(&key.to_string(), allowed.iter().copied()));
                }
            }
        }
        if !required.iter().any(|name| args.get(name).is_some_and(Value::is_truthy)) {
            return Err(refuse(format!("`{}` needs a {}", task.action, required[0])));
        }
        Ok(())
    }

    pub fn render(task: &Task, scope: &Scope, loader: &Loader) -> Result<Self> {
        let mut written = task.written_args();
        written.remove("apply");
        let args = scope.render(&written.into())?.unwrap_or_default();
        let named = |names: [&str; 2]| {
            let value = names.into_iter().find_map(|name| args.get(name)).filter(|value| value.is_truthy());
            value.map(Value::to_string).ok_or_else(|| Error::new(format!("`{}` needs a {}", task.action, names[0])))
        };
        let target = match task.kind {
            TaskKind::IncludeRole | TaskKind::ImportRole => {
                Target::Role { name: named(["name", "role"])?.into(), args: args.clone() }
            }
            _ => {
                let name = named(["file", "_raw_params"])?.trim().to_owned();
                match find_task_file(&name, task, loader) {
                    Ok(file) => Target::File(file),
                    Err(error) => Target::Missing {
                        name,
                        why: error.message().into(),
                        hint: error.hint().unwrap_or_default().into(),
                    },
                }
            }
        };
        Ok(Self { target, params: Value::Null })
    }

    /// The file or role, as the `included:` line names it.
    pub fn what(&self) -> String {
        match &self.target {
            Target::File(file) => file.display().to_string(),
            Target::Missing { name, .. } => name.clone(),
            Target::Role { name, .. } => name.to_string(),
        }
    }

    pub fn load(&self, task: &Task, loader: &Loader) -> Result<Vec<Step>> {
        let settings = loader.world.settings();
        let mut keywords = task.passed_on.as_ref().unwrap_or(&task.keywords).clone();
        if let Some(params) = self.params.as_map() {
            // An item replaces an outer one whole, whatever hash_behaviour says.
            Arc::make_mut(&mut keywords.include_params).extend(params);
            let item = params.get("ansible_loop_var").and_then(|name| params.get_entry(name.as_str()?));
            Arc::make_mut(&mut keywords.include_items).extend(item);
        }
        if let Some(apply) = task.written_args().get("apply").and_then(Value::as_map) {
            keywords = keywords.enter(apply, settings)?;
        }
        let (name, args) = match &self.target {
            Target::File(file) => return loader.task_file(file, &keywords),
            Target::Missing { why, hint, .. } => return Err(Error::new(why).with_hint(hint)),
            Target::Role { name, args } => (name, args),
        };

        let flag = |name: &str, default: bool| args.get(name).and_then(Value::to_bool).unwrap_or(default);
        let is_static = task.kind == TaskKind::ImportRole;
        let mut role = Role::included(name, EntryPoints::from(args), &keywords, loader)
            .map_err(|error| if flag("rescuable", true) { error } else { error.with_kind(ErrorKind::Parse) })?;
        role.allow_duplicates = flag("allow_duplicates", true);
        role.validates_arguments = flag("rolespec_validate", true);
        role.identify_by(&keywords.vars, &self.params);
        if let Some(parent) = &keywords.role {
            let lineage = parent.as_parent(&keywords.include_params);
            settings.hash_behaviour.lay_over(&mut keywords.include_params, &lineage);
        }

        if flag("public", !settings.private_role_vars.unwrap_or(!is_static)) {
            role.expose(loader);
        }
        if is_static || flag("public", false) {
            role.announce(loader);
        }
        role.steps(&keywords, loader)
    }
}

fn find_task_file(name: &str, task: &Task, loader: &Loader) -> Result<PathBuf> {
    let keywords = &task.keywords;
    let section = if keywords.is_handler { "handlers" } else { "tasks" };
    let role =
        keywords.role.iter().flat_map(|role| [role.path.join(section), role.path.join("tasks"), role.path.clone()]);
    // Within a role, the files that led to the role are only a last resort.
    let (inside, outside): (Vec<_>, Vec<_>) = (keywords.folders.iter().rev().cloned())
        .partition(|folder| keywords.role.as_ref().is_none_or(|role| folder.starts_with(&role.path)));
    let own = keywords.folders.last().cloned();
    files::find(name, own.into_iter().chain(inside).chain(role).chain(outside).chain([loader.folder.clone()]))
}

impl From<&Value> for EntryPoints {
    fn from(args: &Value) -> Self {
        let sections = ["tasks", "handlers", "vars", "defaults"].into_iter();
        Self(sections.filter_map(|section| Some((section, args.get(&format!("{section}_from"))?))).collect::<Map>())
    }
}
