//! The filters, tests and lookups in everything that a run could render.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fleetplay_context::RunContext;
use fleetplay_engine::actions::Action;
use fleetplay_model::{Keywords, Play, Project, RoleUse, Task};
use fleetplay_template::{Environment, PluginKind, UsedPlugins};
use fleetplay_value::{Error, Map, Origin, Result, Text, Value, path, source};
use indexmap::IndexSet;

use super::sources::Sources;
use super::{Findings, connections};

const IF_PICKED: &str = "a task that picks this template fails";
const CONDITIONS: [&str; 5] = ["when", "until", "changed_when", "failed_when", "break_when"];

/// Gathers what is to be rendered, each thing once.
pub struct Templates {
    project: Arc<Project>,
    texts: IndexSet<(Origin, Text, Form)>,
    /// Files that a `template` task names.
    files: IndexSet<PathBuf>,
    /// Other files under a role's `templates`, which may be in any syntax.
    spare_files: IndexSet<PathBuf>,
    with_own_syntax: HashSet<PathBuf>,
    roles: HashSet<PathBuf>,
    layers: HashSet<*const Map>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Form {
    Template,
    Expression,
    /// The name after `with_`.
    Lookup,
    Connection,
    BecomeMethod,
}

impl Templates {
    pub fn new(project: &Arc<Project>) -> Self {
        let (texts, files, spare_files, with_own_syntax, roles, layers) = Default::default();
        Self { project: project.clone(), texts, files, spare_files, with_own_syntax, roles, layers }
    }

    pub fn of_play(&mut self, play: &Play) {
        self.of_keywords(&play.keywords);
        let vars = play.loader.vars.read();
        self.of_map(&vars.vars);
        for name in vars.files.iter().flat_map(Value::as_items).filter_map(Value::as_str) {
            self.of_vars_file(&vars.folder.join(name));
        }
    }

    pub fn of_role(&mut self, role: &RoleUse) {
        self.of_map(&role.params);
        if self.roles.insert(role.path.clone()) {
            for file in ["defaults", "vars"].iter().flat_map(|folder| files_below(&role.path.join(folder))) {
                self.of_vars_file(&file);
            }
            self.spare_files.extend(files_below(&role.path.join("templates")));
        }
    }

    /// Hosts share their layers, which live as long as the inventory.
    pub fn of_layer(&mut self, layer: &Arc<Map>) {
        if self.layers.insert(Arc::as_ptr(layer)) {
            self.of_map(layer);
        }
    }

    pub fn of_task(&mut self, task: &Task, action: Option<&Action>, sources: Sources, findings: &mut Findings) {
        self.of_keywords(&task.keywords);
        if let Some(looping) = &task.looping {
            self.of_value(&looping.source);
            self.of_keywords(&looping.control);
            let lookup = looping.lookup.as_deref().map(|name| (task.origin.clone(), name.into(), Form::Lookup));
            self.texts.extend(lookup);
        }
        let mut args = task.written_args();
        let conditions = action.and_then(|action| args.remove(action.conditions?));
        let expression = action.and_then(|action| args.remove(action.expression?));
        let expression = expression.filter(|written| !written.as_text().is_some_and(Text::is_template));
        for expression in conditions.iter().chain(&expression).flat_map(Value::as_items) {
            self.add(expression, Form::Expression);
        }
        self.of_map(&args);
        for whole in &task.args {
            self.add(whole, Form::Template);
        }

        if action.is_none_or(|action| action.template_file.is_none()) {
            return;
        }
        if args.keys().filter_map(Value::as_str).any(|name| name.ends_with("_string")) {
            self.with_own_syntax.extend(sources.found);
            return findings.undecided(task, "its template has delimiters of its own");
        }
        if sources.is_computed {
            findings.undecided(task, "which template it renders is known only in a run");
        }
        self.files.extend(sources.found);
    }

    fn of_keywords(&mut self, keywords: &Keywords) {
        self.of_map(&keywords.vars);
        for (keyword, value) in keywords.written() {
            match *keyword {
                "connection" => self.add(value, Form::Connection),
                "become_method" => self.add(value, Form::BecomeMethod),
                _ if CONDITIONS.contains(keyword) => {
                    for condition in value.as_items().iter() {
                        self.add(condition, Form::Expression);
                    }
                }
                _ => self.of_value(value),
            }
        }
    }

    /// One that cannot be read is either never used, or has been reported by the loader.
    fn of_vars_file(&mut self, file: &Path) {
        if let Ok(vars) = self.project.context.load_yaml(file) {
            self.of_value(&vars);
        }
    }

    fn of_map(&mut self, map: &Map) {
        for (key, value) in map {
            match key.as_str() {
                Some("ansible_connection") => self.add(value, Form::Connection),
                Some("ansible_become_method") => self.add(value, Form::BecomeMethod),
                _ => self.of_value(value),
            }
        }
    }

    fn of_value(&mut self, value: &Value) {
        match value {
            Value::List(items) => {
                for item in items.iter() {
                    self.of_value(item);
                }
            }
            Value::Map(map) => self.of_map(map),
            _ => self.add(value, Form::Template),
        }
    }

    fn add(&mut self, value: &Value, form: Form) {
        let Some((text, origin)) = value.as_text().zip(value.origin()) else { return };
        let form = if text.is_template() && form != Form::Expression { Form::Template } else { form };
        if text.is_template() || form != Form::Template {
            self.texts.insert((origin.clone(), text.clone(), form));
        }
    }

    pub fn judge(self, findings: &mut Findings) {
        let (project, environment) = (&*self.project, &*self.project.templates);
        for (origin, text, form) in &self.texts {
            let found = match form {
                Form::Template => UsedPlugins::of_template(text, environment),
                Form::Expression => UsedPlugins::of_expression(text, environment),
                Form::Lookup => Ok(UsedPlugins { lookups: vec![text.to_string()], ..UsedPlugins::default() }),
                Form::Connection => connections::connection(project, text).map(|()| UsedPlugins::default()),
                Form::BecomeMethod => connections::become_method(project, text).map(|()| UsedPlugins::default()),
            };
            report(environment, found, |_| origin.clone(), true, findings);
        }
        for file in self.files.union(&self.spare_files) {
            let place_of = |name: &str| first_mention(&project.context, file, name);
            match UsedPlugins::of_file(file, environment) {
                Err(error) if !self.files.contains(file) => {
                    if file.extension().is_some_and(|ending| ending == "j2") && !self.with_own_syntax.contains(file) {
                        findings.fault(error.during(IF_PICKED).at(&place_of("")), false);
                    }
                }
                found => report(environment, found, place_of, self.files.contains(file), findings),
            }
        }
    }
}

/// `is_used`: a task is known to render it.
fn report(
    environment: &Environment,
    found: Result<UsedPlugins>,
    place_of: impl Fn(&str) -> Origin,
    is_used: bool,
    findings: &mut Findings,
) {
    let UsedPlugins { filters, tests, lookups, forms } = match found {
        Ok(plugins) => plugins,
        Err(error) => return findings.problem(error.at(&place_of(""))),
    };
    for (form, place) in forms {
        findings.depends_on_level(form, &place);
    }
    for (kind, word, names) in [
        (PluginKind::Filter, "filter", filters),
        (PluginKind::Test, "test", tests),
        (PluginKind::Lookup, "lookup", lookups),
    ] {
        for name in names.into_iter().filter(|name| kind != PluginKind::Lookup || !environment.is_native_lookup(name)) {
            let place = place_of(&name);
            let fault = match environment.plugins.exists(kind, &name) {
                Ok(true) => {
                    findings.needs_python(word, &name, &place);
                    continue;
                }
                Ok(false) => Error::new(format!("there is no {word} named '{name}'"))
                    .with_hint(format!("check the name, install its collection, or put it in {word}_plugins/")),
                Err(error) => error.during(format!("the {word} '{name}'")),
            };
            findings.fault(if is_used { fault } else { fault.during(IF_PICKED) }.at(&place), is_used);
        }
    }
}

fn first_mention(context: &RunContext, file: &Path, name: &str) -> Origin {
    let text = context.read_text(file).unwrap_or_default();
    source::origin_after(&text[..text.find(name).unwrap_or(0)], file)
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = path::sorted_entries(folder).unwrap_or_default().into_iter();
    let below = |entry: PathBuf| if entry.is_dir() && !entry.is_symlink() { files_below(&entry) } else { vec![entry] };
    entries.flat_map(below).filter(|file| file.is_file()).collect()
}
