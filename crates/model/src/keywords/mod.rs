//! What a task gets from all that encloses it: keywords, variables, its role and its folders.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fleetplay_context::activity;
use fleetplay_context::settings::Settings;
use fleetplay_template::Scope;
use fleetplay_value::{Error, ErrorKind, Map, Result, Text, Value};

use crate::names::check_name;

mod role_use;
mod tables;

pub use role_use::{RoleLayer, RoleUse};
pub use tables::*;

#[derive(Clone, Default)]
pub struct Keywords {
    /// Outermost first, and not yet rendered.
    written: Vec<(&'static str, Value)>,
    /// The `vars` of blocks, imports and the task.
    pub vars: Arc<Map>,
    /// The `vars` and loop items of dynamic includes, which outrank `set_fact`.
    pub include_params: Arc<Map>,
    /// Those loop items alone, by their variables.
    pub include_items: Arc<Map>,
    pub role: Option<Arc<RoleUse>>,
    /// The folders of the task files that led here, outermost first.
    pub folders: Vec<PathBuf>,
    pub is_handler: bool,
}

impl Keywords {
    /// The context inside a play, role, block or task with these keywords and `vars`.
    pub fn enter(&self, entry: &Map, settings: &Settings) -> Result<Self> {
        let mut inner = self.clone();
        inner.take(entry, INHERITED)?;
        inner.take(entry, BELOW_PLAY)?;
        settings.hash_behaviour.lay_over(&mut inner.vars, &vars(entry, settings)?);
        Ok(inner)
    }

    pub fn take(&mut self, entry: &Map, names: &[&'static str]) -> Result<()> {
        for name in names {
            if let Some((key, value)) =
                entry.get_entry(name).filter(|(_, value)| !value.is_null() || *name == "delegate_to")
            {
                check_shape(name, value).map_err(|error| error.at(key.origin()))?;
                self.set(name, value.clone());
            }
        }
        Ok(())
    }

    pub fn set(&mut self, name: &'static str, value: Value) {
        self.written.push((name, value));
    }

    pub fn forget(&mut self, name: &str) {
        self.written.retain(|(known, _)| *known != name);
    }

    pub fn written(&self) -> &[(&'static str, Value)] {
        &self.written
    }

    /// Every value that the keyword has on the way here, outermost first.
    pub fn all<'a>(&'a self, name: &'a str) -> impl DoubleEndedIterator<Item = &'a Value> {
        self.written.iter().filter(move |(known, _)| *known == name).map(|(_, value)| value)
    }

    /// The entries of a keyword whose lists add up, such as `when`.
    pub fn entries<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Value> {
        self.all(name).flat_map(Value::as_items)
    }

    pub fn registered_names(&self) -> impl Iterator<Item = &Value> {
        self.all("register").flat_map(names_in)
    }

    pub fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    /// The innermost value, rendered. One that renders to `omit` gives way to the next.
    pub fn value(&self, name: &str, scope: &Scope) -> Result<Option<Value>> {
        self.converted(name, scope, "a value", |value| Some(value.clone()))
    }

    pub fn flag(&self, name: &str, scope: &Scope) -> Result<Option<bool>> {
        self.converted(name, scope, "a boolean", Value::to_bool)
    }

    pub fn number(&self, name: &str, scope: &Scope) -> Result<Option<f64>> {
        self.converted(name, scope, "a number", |value| value.to_float().filter(|number| number.is_finite()))
    }

    /// Seconds, or a time with a unit.
    pub fn duration(&self, name: &str, scope: &Scope) -> Result<Option<Duration>> {
        self.converted(name, scope, "a number of seconds", |value| {
            fleetplay_context::settings::parse_duration(&value.to_string()).ok()
        })
    }

    pub fn text(&self, name: &str, scope: &Scope) -> Result<Option<Text>> {
        self.converted(name, scope, "a string", |value| match value {
            Value::Str(text) => Some(text.clone()),
            Value::List(_) | Value::Map(_) => None,
            scalar => Some(scalar.to_string().into()),
        })
    }

    fn converted<T>(
        &self,
        name: &str,
        scope: &Scope,
        wanted: &str,
        convert: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>> {
        match self.innermost(name, scope)? {
            None | Some((_, Value::Null)) => Ok(None),
            Some((written, value)) => convert(&value).map(Some).ok_or_else(|| wrong(name, wanted, written, &value)),
        }
    }

    /// As it was written, and rendered.
    fn innermost<'a>(&'a self, name: &'a str, scope: &Scope) -> Result<Option<(&'a Value, Value)>> {
        for written in self.all(name).rev() {
            if let Some(value) =
                scope.render(written).map_err(|error| error.during(format_args!("keyword `{name}`")))?
            {
                return Ok(Some((written, value)));
            }
        }
        Ok(None)
    }

    /// The task's `timeout:`.
    pub fn timeout(&self, scope: &Scope) -> Result<Option<Duration>> {
        Ok(self
            .duration("timeout", scope)?
            .or(scope.context().settings.task_timeout)
            .filter(|timeout| !timeout.is_zero()))
    }

    /// A look at `no_log` that has no effect. When in doubt, the task is secret.
    pub fn may_be_secret(&self, scope: &Scope) -> bool {
        match activity::without_effects(|| self.flag("no_log", scope)) {
            Some(Ok(stated)) => stated.unwrap_or(scope.context().settings.no_log),
            _ => true,
        }
    }

    /// The first entry of `when` that does not hold.
    pub fn false_condition(&self, scope: &Scope) -> Result<Option<&Value>> {
        for condition in self.entries("when").filter(|condition| !condition.is_null()) {
            if !scope.condition(condition)? {
                return Ok(Some(condition));
            }
        }
        Ok(None)
    }

    /// `delegate_to`. One that renders to nothing is refused: the task would run on a host that it was not meant for.
    pub fn delegate(&self, scope: &Scope) -> Result<Option<Text>> {
        // Unlike other keywords, it does not fall back to its block's: null and `omit` mean the task's own host.
        let Some(written) = self.all("delegate_to").next_back().filter(|written| !written.is_null()) else {
            return Ok(None);
        };
        let rendered = scope.render(written).map_err(|error| error.during(format_args!("keyword `delegate_to`")))?;
        let Some(rendered) = rendered else { return Ok(None) };
        match rendered {
            _ if !rendered.is_truthy() => Err(Error::new("Empty hostname produced from delegate_to")
                .at(written.origin())
                .with_hint("to run on the task's own host instead, end it with `| default(omit, true)`")),
            Value::Str(name) => Ok(Some(name)),
            Value::List(_) | Value::Map(_) => Err(wrong("delegate_to", "a string", written, &rendered)),
            scalar => Ok(Some(scalar.to_string().into())),
        }
    }

    /// The collections in which short names are looked for, in order.
    pub fn collections(&self) -> Vec<String> {
        let own = self.role.as_ref().and_then(|role| role.collection.clone());
        let listed = self.all("collections").next_back().map_or(&[][..], Value::as_items);
        own.into_iter().chain(listed.iter().map(Value::to_string)).collect()
    }

    pub fn in_file(&self, file: &Path) -> Self {
        let mut inner = self.clone();
        inner.folders.extend(file.parent().map(Path::to_path_buf));
        inner
    }
}

fn wrong(name: &str, wanted: &str, written: &Value, value: &Value) -> Error {
    Error::parse(format!("`{name}` must be {wanted}, not {}", value.repr())).at(written.origin())
}

/// Faults that can be seen before any variable is known.
fn check_shape(name: &str, value: &Value) -> Result<()> {
    let is_template = |value: &Value| value.as_text().is_some_and(Text::is_template);
    match name {
        "debugger" if value.as_str() != Some("never") => Err(Error::parse("the task debugger is not supported")
            .with_hint("remove `debugger`; `fleetplay_diagnose` runs commands on the host when a task fails")),
        "tags" if value.as_map().is_some() => Err(Error::parse("`tags` must be a list or a string")),
        "module_defaults" if !value.as_items().iter().all(|part| part.as_map().is_some()) => {
            Err(Error::parse("`module_defaults` must be a mapping of module names, or a list of such mappings"))
        }
        "collections" if value.as_items().iter().any(is_template) => {
            Err(Error::parse("`collections` cannot hold templates"))
        }
        "register" => names_in(value).try_for_each(check_name).map_err(|error| error.with_kind(ErrorKind::Parse)),
        _ => Ok(()),
    }
}

/// `register` is a name, or a mapping of names to expressions.
fn names_in(register: &Value) -> impl Iterator<Item = &Value> {
    let projections = register.as_map();
    projections.into_iter().flat_map(Map::keys).chain(projections.is_none().then_some(register))
}
