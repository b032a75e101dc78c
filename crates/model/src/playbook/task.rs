//! One task, as it was written and with all that it inherits.

use std::sync::{Arc, OnceLock};

use fleetplay_context::RunContext;
use fleetplay_context::compat::Behaviour;
use fleetplay_context::settings::Settings;
use fleetplay_value::{Error, Map, Origin, Result, Text, Value, map, tagged};

use super::action_line::ActionLine;
use crate::faults::Faults;
use crate::keywords::{self, COMMON, INCLUDE, Keywords, LOOP_CONTROL, TASK, TASK_SHAPE};
use crate::names::short_name;
use crate::project::Project;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskKind {
    Module,
    Meta,
    IncludeTasks,
    IncludeRole,
    ImportTasks,
    ImportRole,
}

pub struct Task {
    pub name: Option<Text>,
    pub action: Text,
    pub kind: TaskKind,
    /// Mappings, or templates that give one. Later ones win.
    pub args: Vec<Value>,
    pub looping: Option<Loop>,
    pub listen: Vec<Value>,
    pub origin: Origin,
    pub keywords: Keywords,
    /// For an include or an import: what the tasks in it inherit.
    pub passed_on: Option<Keywords>,
    /// The task's own entry, and its digest once that is asked for.
    written: (Value, OnceLock<String>),
}

pub struct Loop {
    /// The `items` of `with_items`; none for `loop`.
    pub lookup: Option<String>,
    pub source: Value,
    pub control: Keywords,
}

impl Task {
    pub fn parse(entry: &Map, outer: &Keywords, project: &Project) -> Result<Self> {
        let settings = &project.context.settings;
        let mut entry = keywords::modernised(entry, settings)?;
        let mut keywords = outer.enter(&entry, settings)?;
        let collections = keywords.collections();
        let form_of = |name: &str| project.modules.argument_form(name, &collections);
        let ActionLine { action, mut args, is_local } = ActionLine::parse(&entry, &form_of, outer.is_handler)?;
        let origin = entry.origin().cloned().unwrap_or_else(|| Origin::named("<task>"));
        let looping = Loop::parse(&entry)?;
        if let Some((key, _)) = entry.get_entry("static") {
            keywords::need(Behaviour::RetiredKeywords, key, "use `import_tasks` or `include_tasks`", settings)?;
        }
        let is_old_include = short_name(&action) == "include";
        let kind = match short_name(&action) {
            "meta" => TaskKind::Meta,
            "include_tasks" => TaskKind::IncludeTasks,
            "include_role" => TaskKind::IncludeRole,
            "import_tasks" => TaskKind::ImportTasks,
            "import_role" => TaskKind::ImportRole,
            "include" => {
                keywords::need(
                    Behaviour::BareInclude,
                    &(&action).into(),
                    "use `import_tasks` or `include_tasks`",
                    settings,
                )?;
                let kind = modernise_include(&mut entry, &mut args, looping.is_some(), settings)?;
                keywords = outer.enter(&entry, settings)?;
                kind
            }
            // `check` looks for the module itself, and counts the task either way.
            _ if action.is_template() || matches!(project.faults, Faults::Collect(_)) => TaskKind::Module,
            _ => form_of(&action).map(|_| TaskKind::Module).map_err(|error| error.at(action.origin()))?,
        };

        let passed_on = match kind {
            TaskKind::Module | TaskKind::Meta => None,
            TaskKind::ImportTasks | TaskKind::ImportRole if looping.is_some() => {
                let dynamic = short_name(&action).replace("import", "include");
                return Err(Error::parse(format!("`{action}` cannot have a loop"))
                    .at(&origin)
                    .with_hint(format!("use `{dynamic}`")));
            }
            TaskKind::ImportTasks | TaskKind::ImportRole => Some(keywords.clone()),
            TaskKind::IncludeTasks | TaskKind::IncludeRole => {
                let own_vars = keywords::vars(&entry, settings)?;
                settings.hash_behaviour.lay_over(&mut keywords.include_params, &own_vars);
                let mut passed_on = dynamic_inheritance(&entry, &action, outer, is_old_include, &project.context)?;
                (passed_on.vars, passed_on.include_params) = (keywords.vars.clone(), keywords.include_params.clone());
                passed_on.include_items = keywords.include_items.clone();
                Some(passed_on)
            }
        };
        keywords.take(&entry, TASK)?;
        if is_local {
            keywords.set("delegate_to", "localhost".into());
        }
        let name = entry.get("name").filter(|name| name.is_truthy());
        Ok(Self {
            name: name.map(|name| name.as_text().cloned().unwrap_or_else(|| name.to_string().into())),
            listen: entry.get("listen").map(Value::as_items).unwrap_or_default().to_vec(),
            action,
            kind,
            args,
            looping,
            origin,
            keywords,
            passed_on,
            written: (entry.into(), OnceLock::new()),
        })
    }

    /// A task that no author wrote, such as the gathering of facts.
    pub fn implicit(name: &str, action: &str, args: Map, origin: Origin, keywords: Keywords) -> Arc<Self> {
        Arc::new(Self::bare(Some(name.into()), action.into(), args, origin, keywords))
    }

    fn bare(name: Option<Text>, action: Text, args: Map, origin: Origin, keywords: Keywords) -> Self {
        Self {
            kind: TaskKind::Module,
            args: vec![args.into()],
            looping: None,
            listen: Vec::new(),
            passed_on: None,
            written: Default::default(),
            name,
            action,
            origin,
            keywords,
        }
    }

    /// The same include with other arguments, and no loop.
    pub fn with_args(&self, args: Map) -> Self {
        let implicit = Self::bare(None, self.action.clone(), args, self.origin.clone(), self.keywords.clone());
        Self { kind: self.kind, ..implicit }
    }

    /// The arguments that are written out, not yet rendered.
    pub fn written_args(&self) -> Map {
        self.args.iter().filter_map(Value::as_map).flatten().collect()
    }

    /// What callback plugins are told of it, given its rendered name.
    pub fn for_callbacks(&self, name: Option<&str>) -> Vec<(&'static str, Value)> {
        let own = [
            ("name", name.unwrap_or_default().into()),
            ("args", self.args.clone().into()),
            ("vars", self.keywords.vars.clone().into()),
            ("loop", self.looping.as_ref().map(|looping| &looping.source).into()),
            ("role_path", self.keywords.role.as_ref().map(|role| role.path.as_path()).into()),
        ];
        self.keywords.written().iter().cloned().chain(own).collect()
    }

    /// Changes when the task is edited, but not when it moves.
    pub fn fingerprint(&self) -> &str {
        self.written.1.get_or_init(|| tagged::digest(&vec![self.written_title().into(), self.written.0.clone()].into()))
    }

    pub fn written_title(&self) -> String {
        self.title(self.name.as_deref())
    }

    /// What banners and listings call the task, given its rendered name.
    pub fn title(&self, name: Option<&str>) -> String {
        let bare = match (name, self.kind) {
            (Some(name), _) => name.to_owned(),
            (None, TaskKind::IncludeRole) => {
                let args = self.written_args();
                format!("{} : {}", self.action, args.get("name").or(args.get("role")).unwrap_or(&Value::Null))
            }
            (None, _) => self.action.to_string(),
        };
        match &self.keywords.role {
            Some(role) if self.kind != TaskKind::IncludeRole => format!("{} : {bare}", role.full_name()),
            _ => bare,
        }
    }
}

/// A dynamic include keeps its own keywords to itself. The old `include` passed on all but `when`.
fn dynamic_inheritance(
    entry: &Map,
    action: &Text,
    outer: &Keywords,
    is_old_include: bool,
    context: &RunContext,
) -> Result<Keywords> {
    let settings = &context.settings;
    if is_old_include {
        let mut inherited = entry.clone();
        inherited.remove("when");
        return outer.enter(&inherited, settings);
    }
    let misplaced = entry.keys().find(|key| {
        key.as_str().is_some_and(|name| {
            keywords::is_among(name, super::action_line::TASK_KEYWORDS)
                && !keywords::is_among(name, &[COMMON, INCLUDE, TASK_SHAPE])
        })
    });
    match misplaced {
        Some(_) if settings.compat.has(Behaviour::RetiredKeywords) => {
            dynamic_inheritance(entry, action, outer, true, context)
        }
        Some(key) => {
            let error = Error::parse(format!("'{key}' is not a valid attribute for `{action}`"))
                .at(key.origin())
                .with_hint("put it under `apply:`, or on a block around the include");
            if settings.invalid_task_attribute_failed {
                return Err(error);
            }
            context.warn(error);
            Ok(outer.clone())
        }
        None => Ok(outer.clone()),
    }
}

/// `include: file.yml name=value`: the extra words are variables, and it is static where it can be.
fn modernise_include(entry: &mut Map, args: &mut Vec<Value>, has_loop: bool, settings: &Settings) -> Result<TaskKind> {
    let mut params: Map = args.iter().filter_map(Value::as_map).flatten().collect();
    let file = params.remove("_raw_params").or_else(|| params.remove("file")).unwrap_or_default();
    if let Some(tags) = params.remove("tags") {
        entry.insert("tags", tags);
    }
    params.extend(keywords::vars(entry, settings)?);
    entry.insert("vars", params);
    let is_fixed = !has_loop && !file.as_text().is_some_and(Text::is_template);
    *args = vec![map! { "file" => file }.into()];
    let is_static = entry.get("static").and_then(Value::to_bool).unwrap_or(is_fixed);
    Ok(if is_static { TaskKind::ImportTasks } else { TaskKind::IncludeTasks })
}

impl Loop {
    fn parse(entry: &Map) -> Result<Option<Self>> {
        let is_loop = |key: &Value| key.as_str().is_some_and(|name| name == "loop" || name.starts_with("with_"));
        let mut loops = entry.iter().filter(|(key, _)| is_loop(key));
        let mut control = Keywords::default();
        if let Some((key, written)) = entry.get_entry("loop_control") {
            let written = keywords::mapping(written, "`loop_control`").map_err(|error| error.at(key.origin()))?;
            keywords::refuse_unknown(written, "LoopControl", &[LOOP_CONTROL])?;
            control.take(written, LOOP_CONTROL)?;
        }
        let Some((key, source)) = loops.next() else { return Ok(None) };
        if let Some((second, _)) = loops.next() {
            return Err(Error::parse(format!("duplicate loop in task: {key} and {second}")).at(second.origin()));
        }
        let lookup = key.as_str().and_then(|name| name.strip_prefix("with_")).map(str::to_owned);
        match (source, &lookup) {
            (Value::Null, None) => Ok(None),
            (Value::Null, Some(_)) => Err(Error::parse(format!("`{key}` needs a value")).at(key.origin())),
            _ => Ok(Some(Self { lookup, source: source.clone(), control })),
        }
    }
}
