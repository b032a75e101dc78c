//! Roles: their files, their dependencies, and the variables that their tasks see.

mod find;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_value::{Error, Map, Origin, Result, Text, Value, map, tagged};

use super::{Loader, Step, Task};
use crate::files;
use crate::keywords::{self, BELOW_PLAY, COMMON, INHERITED, Keywords, RoleLayer, RoleUse};

/// The files that stand in for `main`, by folder: `tasks_from` and its kin.
#[derive(Clone, Default)]
pub struct EntryPoints(pub Map);

/// One mention of a role, in `roles`, in `dependencies` or in an include.
pub struct Role {
    layer: Arc<RoleLayer>,
    entry_points: EntryPoints,
    /// The keywords beside the role's name.
    keywords: Map,
    meta: Value,
    dependencies: Vec<Role>,
    /// Mentions that are equal in this are one role, which runs once on a host.
    identity: Vec<Value>,
    pub allow_duplicates: bool,
    pub validates_arguments: bool,
}

impl Role {
    /// An entry of `roles` or `dependencies`. `parents` are the roles that depend on it, outermost first.
    pub fn listed(entry: &Value, keywords: &Keywords, parents: &[&Role], loader: &Loader) -> Result<Self> {
        let mut params = match entry {
            Value::Map(entry) => keywords::modernised(entry, loader.world.settings())?,
            Value::Str(_) | Value::Int(_) => map! { "role" => entry },
            other => {
                return Err(Error::parse(format!("a role must be a name or a mapping, not a {}", other.type_name())));
            }
        };
        let name = params.remove("role").or_else(|| params.get("name").or(params.get("src")).cloned());
        let name =
            name.ok_or_else(|| Error::parse("this role has no name").at(entry.origin()).with_hint("add `role: NAME`"))?;
        let is_keyword = |key: &Value| {
            key.as_str().is_some_and(|key| key != "notify" && keywords::is_among(key, &[COMMON, INHERITED, BELOW_PLAY]))
        };
        let mut beside: Map = params.iter().filter(|(key, _)| is_keyword(key)).collect();
        params.retain(|key, _| !is_keyword(key));
        let rendered = match name.as_text().is_some_and(Text::is_template) {
            true => loader.static_scope(keywords).render(&name)?.unwrap_or_default(),
            false => name.clone(),
        };
        let mut role = Self::read(&rendered.to_string(), EntryPoints::default(), keywords, parents, loader)
            .map_err(|error| error.at(name.origin()))?;
        let distinguishing = ["when", "tags", "vars"].map(|name| Value::from(beside.get(name)));
        role.identity.extend(distinguishing.into_iter().chain([params.clone().into()]));
        let layer = Arc::get_mut(&mut role.layer).expect("no task has it yet");
        (layer.stated_vars, layer.params) = (keywords::vars(&beside, loader.world.settings())?, params);
        beside.remove("vars");
        Ok(Self { keywords: beside, ..role })
    }

    pub fn included(name: &str, entry_points: EntryPoints, keywords: &Keywords, loader: &Loader) -> Result<Self> {
        Self::read(name, entry_points, keywords, &[], loader)
    }

    pub fn identify_by(&mut self, vars: &Arc<Map>, loop_variables: &Value) {
        self.identity.extend([vars.clone().into(), loop_variables.clone()]);
    }

    fn read(
        name: &str,
        entry_points: EntryPoints,
        keywords: &Keywords,
        parents: &[&Role],
        loader: &Loader,
    ) -> Result<Self> {
        let parent = parents.last();
        let beside = parent.map(|role| &role.layer.path).or(keywords.role.as_ref().map(|role| &role.path));
        let collections = parent.map_or_else(|| keywords.collections(), |role| role.collections());
        let find::Found { name, collection, path } =
            find::role(name, &collections, loader, beside.and_then(|path| path.parent()))?;
        if parents.iter().any(|parent| parent.layer.path == path) {
            let circle: Vec<_> = parents.iter().map(|role| role.layer.name.as_str()).chain([name.as_str()]).collect();
            return Err(Error::new(format!(
                "a recursion loop was detected in role dependencies: {}",
                circle.join(" > ")
            )));
        }
        loader.world.project.search_path.add_role_folder(&path);
        let context = loader.world.context();
        let meta =
            find::file(&path, "meta", None)?.map(|file| context.load_yaml(&file)).transpose()?.unwrap_or_default();
        let (defaults, vars) =
            (read_vars(context, &path, "defaults", &entry_points)?, read_vars(context, &path, "vars", &entry_points)?);
        let mut role = Self {
            allow_duplicates: meta.get("allow_duplicates").and_then(Value::to_bool).unwrap_or(false),
            validates_arguments: true,
            identity: vec![path.as_path().into(), entry_points.0.clone().into()],
            keywords: Map::new(),
            dependencies: Vec::new(),
            layer: Arc::new(RoleLayer { name, collection, path, defaults, vars, ..RoleLayer::default() }),
            entry_points,
            meta,
        };
        if !role.meta.is_null() {
            let entries = keywords::list(keywords::mapping(&role.meta, "a role's meta/main.yml")?, "dependencies")?;
            let parents = [parents, &[&role]].concat();
            let read = entries.iter().map(|entry| Self::listed(entry, keywords, &parents, loader));
            role.dependencies = read.collect::<Result<_>>()?;
        }
        Ok(role)
    }

    fn collections(&self) -> Vec<String> {
        let listed = self.meta.get("collections").map_or(&[][..], Value::as_items);
        self.layer.collection.iter().cloned().chain(listed.iter().map(Value::to_string)).collect()
    }

    /// The role's dependencies, deepest first, and then itself.
    fn with_dependencies(&self) -> Vec<&RoleLayer> {
        let mut all = self.all_dependencies();
        all.push(&self.layer);
        all
    }

    fn all_dependencies(&self) -> Vec<&RoleLayer> {
        self.dependencies.iter().flat_map(Role::with_dependencies).collect()
    }

    /// Lets the whole play see the role's defaults and variables.
    pub fn expose(&self, loader: &Loader) {
        let mut play = loader.vars.write();
        for role in self.with_dependencies() {
            loader.world.settings().hash_behaviour.lay_over(&mut play.role_defaults, &role.defaults);
            loader.world.settings().hash_behaviour.lay_over(&mut play.role_vars, &role.vars);
        }
    }

    /// Adds the role to `ansible_play_role_names` and its kin.
    pub fn announce(&self, loader: &Loader) {
        loader
            .vars
            .write()
            .add_role(self.layer.full_name(), self.all_dependencies().into_iter().map(RoleLayer::full_name));
    }

    /// The steps of the dependencies, then the role's own. Its handlers join the play's.
    pub fn steps(&self, outer: &Keywords, loader: &Loader) -> Result<Vec<Step>> {
        let (settings, identity) = (loader.world.settings(), tagged::digest(&self.identity.clone().into()).into());
        let (dependencies, parent) = (self.all_dependencies(), outer.role.as_deref());
        let role = Arc::new(RoleUse::new(
            &self.layer,
            &dependencies,
            parent,
            identity,
            self.allow_duplicates,
            settings.hash_behaviour,
        ));
        let mut keywords = outer.enter(&self.keywords, settings)?;
        keywords.forget("collections");
        keywords.set("collections", self.collections().into_iter().collect());
        keywords.role = Some(role.clone());

        let mut steps = Vec::new();
        for dependency in &self.dependencies {
            steps.extend(dependency.steps(&keywords, loader)?);
        }
        if let Some(file) = self.file("handlers")? {
            let mut keywords = keywords.clone();
            keywords.is_handler = true;
            loader.add_handlers(&loader.task_file(&file, &keywords)?);
        }
        let mut own: Vec<_> = self.argument_check(&keywords, loader)?.map(Step::Task).into_iter().collect();
        if let Some(file) = self.file("tasks")? {
            own.extend(loader.task_file(&file, &keywords)?);
        }
        steps.push(Step::Role(role, own));
        Ok(steps)
    }

    fn file(&self, section: &str) -> Result<Option<PathBuf>> {
        find::file(&self.layer.path, section, self.entry_points.0.get(section).and_then(Value::as_str))
    }

    /// The task that checks the role's variables against its argument spec, if it has one.
    fn argument_check(&self, keywords: &Keywords, loader: &Loader) -> Result<Option<Arc<Task>>> {
        let own_file =
            ["yml", "yaml", "json"].map(|extension| self.layer.path.join(format!("meta/argument_specs.{extension}")));
        let source = match own_file.iter().find(|file| self.validates_arguments && file.is_file()) {
            Some(file) => loader.world.context().load_yaml(file)?,
            None => self.meta.clone(),
        };
        let entry_point = self.entry_points.0.get("tasks").and_then(Value::as_str).unwrap_or("main");
        let specs = if self.validates_arguments { source.get("argument_specs").and_then(Value::as_map) } else { None };
        let Some((key, spec)) =
            specs.and_then(|specs| specs.get_entry(entry_point)).filter(|(_, spec)| spec.is_truthy())
        else {
            return Ok(None);
        };
        let mut name = format!("Validating arguments against arg spec '{entry_point}'");
        if let Some(description) = spec.get("short_description") {
            name = format!("{name} - {description}");
        }
        let args = map! {
            "argument_spec" => spec.get("options").map_or_else(|| Map::new().into(), without_prose),
            "provided_arguments" => self.layer.params.clone(),
            "validate_args_context" => map! {
                "type" => "role",
                "name" => self.layer.name.as_str(),
                "argument_spec_name" => entry_point,
                "path" => self.layer.path.as_path(),
            },
        };
        let mut keywords = keywords.clone();
        keywords.set("tags", "always".into());
        let origin = key.origin().cloned().unwrap_or_else(|| Origin::named(&self.layer.name));
        Ok(Some(Task::implicit(&name, "ansible.builtin.validate_argument_spec", args, origin, keywords)))
    }
}

/// Descriptions often show templates as examples, which must not be rendered.
pub(super) fn without_prose(options: &Value) -> Value {
    let Some(options) = options.as_map() else { return options.clone() };
    let clean = |(name, option): (&Value, &Value)| {
        let mut option = option.as_map().cloned().unwrap_or_default();
        option.remove("description");
        if let Some(nested) = option.get_mut("options") {
            *nested = without_prose(nested);
        }
        (name.clone(), option)
    };
    options.iter().map(clean).collect::<Map>().into()
}

fn read_vars(context: &RunContext, role: &Path, section: &str, entry_points: &EntryPoints) -> Result<Arc<Map>> {
    let stated = entry_points.0.get(section).and_then(Value::as_str);
    let folder = role.join(section).join(stated.unwrap_or("main"));
    match find::file(role, section, stated) {
        Ok(Some(file)) => files::load_vars(context, &file),
        _ if folder.is_dir() => Ok(context.load_vars(&folder, true)?.unwrap_or_default().into()),
        other => other.map(|_| Arc::default()),
    }
}
