//! The `constructed` plugin: variables and groups computed from what the earlier sources gave.

use fleetplay_template::Scope;
use fleetplay_value::{Error, Map, Result, Value};

use super::graph::{Graph, HostId, safe_name};
use super::layers::{self, Stack, VarsFiles};
use crate::fact_cache::FactCache;
use crate::project::Project;

const OPTIONS: [&str; 8] = [
    "plugin",
    "strict",
    "compose",
    "groups",
    "keyed_groups",
    "leading_separator",
    "use_extra_vars",
    "use_vars_plugins",
];

struct Rules<'a> {
    options: &'a Map,
    /// Without it, an expression that fails for a host is skipped.
    strict: bool,
}

pub fn apply(graph: &mut Graph, options: &Map, files: &VarsFiles) -> Result<()> {
    let Project { context, templates, .. } = &*files.project;
    let settings = &context.settings;
    for unknown in options.keys().filter(|key| !key.as_str().is_some_and(|key| OPTIONS.contains(&key))) {
        let unused = Error::new(format!("`{unknown}` is not an option of constructed, and has no effect"));
        context.warn(unused.at(unknown.origin()).suggesting(&unknown.to_string(), OPTIONS));
    }
    let rules = Rules { options, strict: flag(options, "strict")?.unwrap_or(false) };
    let no_files = VarsFiles::beside(&files.project, &[]);
    let files = if flag(options, "use_vars_plugins")? == Some(true) { files } else { &no_files };
    let uses_extra_vars =
        flag(options, "use_extra_vars")?.unwrap_or_else(|| context.config().flag("INVENTORY_USE_EXTRA_VARS"));
    let cache = FactCache::open(&files.project)?;
    for host in graph.listed_hosts().collect::<Vec<_>>() {
        let facts = cache.as_ref().and_then(|cache| cache.read(&graph.host(host).name)).unwrap_or_default();
        let scope = |graph: &Graph| -> Result<Scope> {
            let mut vars =
                layers::flatten(&Stack::new(graph, files, None).of_host_so_far(host)?, settings.hash_behaviour);
            vars.extend(&facts);
            if uses_extra_vars {
                vars.merge(&settings.extra_vars, settings.hash_behaviour);
            }
            Ok(Scope::of_map(templates, vars))
        };
        rules.compose(&scope(graph)?, graph, host)?;
        let scope = scope(graph)?;
        rules.conditional_groups(&scope, graph, host)?;
        for entry in options.get("keyed_groups").map_or(&[][..], Value::as_items) {
            rules.keyed_groups(entry, &scope, graph, host).map_err(|error| error.at(entry.origin()))?;
        }
    }
    Ok(())
}

fn flag(options: &Map, name: &str) -> Result<Option<bool>> {
    let given = options.get_entry(name).filter(|(_, value)| !value.is_null());
    let wrong = |key: &Value| Error::parse(format!("`{name}` must be true or false")).at(key.origin());
    given.map(|(key, value)| value.to_bool().ok_or_else(|| wrong(key))).transpose()
}

fn evaluate(expression: &Value, scope: &Scope) -> Result<Value> {
    expression.as_text().map_or_else(|| Ok(expression.clone()), |text| scope.evaluate(text))
}

impl Rules<'_> {
    fn entries(&self, option: &str) -> Result<impl Iterator<Item = (&Value, &Value)>> {
        match self.options.get_entry(option) {
            Some((key, value)) if value.is_truthy() && value.as_map().is_none() => {
                Err(Error::parse(format!("`{option}` must be a mapping of names to expressions")).at(key.origin()))
            }
            entry => Ok(entry.and_then(|(_, value)| value.as_map()).into_iter().flatten()),
        }
    }

    fn tolerate<T>(&self, outcome: Result<T>, graph: &Graph, host: HostId) -> Result<Option<T>> {
        match outcome {
            Err(error) if self.strict => Err(error.during(format!("for the host {}", graph.host(host).name))),
            outcome => Ok(outcome.ok()),
        }
    }

    fn compose(&self, scope: &Scope, graph: &mut Graph, host: HostId) -> Result<()> {
        for (name, expression) in self.entries("compose")? {
            if let Some(value) = self.tolerate(evaluate(expression, scope), graph, host)? {
                graph.set_host_vars(host, &Map::from_iter([(name, value)]));
            }
        }
        Ok(())
    }

    fn conditional_groups(&self, scope: &Scope, graph: &mut Graph, host: HostId) -> Result<()> {
        for (name, condition) in self.entries("groups")? {
            if self.tolerate(scope.condition(condition), graph, host)? == Some(true) {
                let group = graph.add_group(&safe_name(&name.to_string()))?;
                graph.add_member(group, host);
            }
        }
        Ok(())
    }

    fn keyed_groups(&self, entry: &Value, scope: &Scope, graph: &mut Graph, host: HostId) -> Result<()> {
        let entry = entry.as_map().ok_or_else(|| Error::parse("each of `keyed_groups` must be a mapping"))?;
        let option = |name| entry.get(name).filter(|value| !value.is_null());
        let (default, trailing) = (option("default_value"), flag(entry, "trailing_separator")?);
        if default.is_some() && trailing.is_some() {
            return Err(Error::parse("`default_value` and `trailing_separator` are mutually exclusive"));
        }
        let key = evaluate(option("key").unwrap_or(&Value::Null), scope);
        let Some(key) = self.tolerate(key, graph, host)? else { return Ok(()) };
        let parent = scope.render(option("parent_group").unwrap_or(&Value::Null));
        let Some(parent) = self.tolerate(parent, graph, host)? else { return Ok(()) };

        let separator = option("separator").map_or_else(|| "_".into(), Value::to_string);
        let is_blank = |value: &Value| value.is_null() || value.as_str() == Some("");
        let filled = |value: &Value| if is_blank(value) { default.unwrap_or(value) } else { value }.to_string();
        let names: Vec<String> = match &key {
            Value::List(items) => items.iter().map(filled).collect(),
            Value::Map(pairs) => {
                let name = |(name, value): (&Value, _)| match is_blank(value) && trailing == Some(false) {
                    true => name.to_string(),
                    false => format!("{name}{separator}{}", filled(value)),
                };
                pairs.iter().map(name).collect()
            }
            _ if is_blank(&key) && default.is_some() => vec![filled(&key)],
            _ if !key.is_truthy() => {
                self.tolerate::<()>(Err(Error::new("the key of a keyed group is empty")), graph, host)?;
                Vec::new()
            }
            Value::Str(name) => vec![name.to_string()],
            other => {
                let found = other.type_name();
                return Err(Error::new(format!(
                    "a keyed group's key must give text, a list or a mapping, not a {found}"
                ))
                .with_hint("end the expression with `| string`"));
            }
        };
        let mut prefix = option("prefix").map(Value::to_string).unwrap_or_default();
        if !prefix.is_empty() || flag(self.options, "leading_separator")? != Some(false) {
            prefix += &separator;
        }
        for name in names {
            let group = graph.add_group(&safe_name(&format!("{prefix}{name}")))?;
            graph.add_member(group, host);
            if let Some(parent) = parent.as_ref().filter(|parent| parent.is_truthy()) {
                let parent = graph.add_group(&safe_name(&parent.to_string()))?;
                graph.add_child(parent, group)?;
            }
        }
        Ok(())
    }
}
