//! The face of the template layer: a set of variables, and what can be rendered with them.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fleetplay_context::compat::Behaviour;
use fleetplay_context::{RunContext, StatedWaits, TaskLimits, Wait, activity};
use fleetplay_value::{Error, ErrorKind, Map, Result, Subject, Text, Value};

use super::environment::{Environment, PluginKind};
use super::frame::{Frame, Holes, without_omitted};
use super::item::{Item, is_template};
use super::output::Output;
use super::program::{self, Dialect};
use super::{level, limits, older_forms};

/// The variables of one host at one task, as they were written.
pub trait Variables: Send + Sync {
    fn environment(&self) -> &Arc<Environment>;

    /// Not rendered. `hostvars`, `vars` and `omit` are the template layer's own.
    fn get(&self, name: &str) -> Result<Option<Value>>;
    fn names(&self) -> Vec<Text>;
    /// `hostvars[name]`
    fn of_host(&self, name: &str) -> Option<Arc<dyn Variables>>;
    /// The keys of `hostvars`.
    fn host_names(&self) -> Vec<Text>;
    fn select_hosts(&self, pattern: &str) -> Result<Vec<Text>>;
    /// Whether `hostvars[host][name]` may have changed for any host, or the inventory has.
    fn changed_since(&self, _name: &str, _then: Instant) -> bool {
        true
    }
    /// Hears what a native lookup gave.
    fn note_found(&self, _values: &[Value]) {}
}

#[derive(Clone)]
pub struct Scope(Arc<dyn Variables>);

impl Scope {
    pub fn new(variables: Arc<dyn Variables>) -> Self {
        Self(variables)
    }

    /// A scope without hosts.
    pub fn of_map(environment: &Arc<Environment>, variables: Map) -> Self {
        Self(Arc::new(NoVariables(environment.clone()))).with(variables)
    }

    pub fn with(&self, over: Map) -> Self {
        Self(Arc::new(Overlay { over, under: self.0.clone(), covers_hosts: false }))
    }

    /// As `with`, and for the entries of `hostvars` too. One that is not known is not listed, so that an entry can
    /// still be taken whole.
    pub fn with_on_all_hosts(&self, over: Map) -> Self {
        Self(Arc::new(Overlay { over, under: self.0.clone(), covers_hosts: true }))
    }

    pub fn environment(&self) -> &Arc<Environment> {
        self.0.environment()
    }

    pub fn context(&self) -> &RunContext {
        &self.environment().context
    }

    /// The limits that the flags and these variables state.
    pub fn limits(&self, timeout: Option<Duration>, waits: StatedWaits, task_started: Instant) -> Result<TaskLimits> {
        TaskLimits::settle(&self.context().settings.limits, &|name| self.get(name), timeout, waits, task_started)
    }

    /// A wait inside a render, within the limits of the task that renders.
    pub fn wait(&self, what: impl Into<String>) -> Result<Wait<'static>> {
        thread_local!(static IS_SETTLING: Cell<bool> = const { Cell::new(false) });
        // A limit may itself be written as a lookup that waits.
        if activity::who().is_some() || IS_SETTLING.replace(true) {
            return Ok(Wait::here(self.context(), what));
        }
        let limits = self.limits(None, StatedWaits::default(), Instant::now());
        IS_SETTLING.set(false);
        Ok(Wait::new(self.context(), None, what, limits?))
    }

    /// Calls somebody's plugin. `None` if there is none of this name.
    pub(crate) fn call_plugin(
        &self,
        kind: PluginKind,
        name: &str,
        args: &[Value],
        options: &Map,
    ) -> Result<Option<Value>> {
        let plugins = &self.environment().plugins;
        if !plugins.exists(kind, name)? {
            return Ok(None);
        }
        activity::begin_effect()?;
        plugins.call(kind, name, args, options, self).map(Some)
    }

    /// With what `with` laid on top.
    pub fn variables(&self) -> &Arc<dyn Variables> {
        &self.0
    }

    pub fn names(&self) -> Vec<Text> {
        self.0.names()
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Renders all the way down and drops what is omitted; `None` if the value itself is.
    /// No template is left in the result. An author's plain text that was only passed along is still the author's.
    pub fn render(&self, value: &Value) -> Result<Option<Value>> {
        match value {
            Value::Str(text) if is_template(text) => self.finish(|_| program::render(text, self)),
            Value::List(_) | Value::Map(_) | Value::Vaulted(_) => self.finish(|_| Ok(Item::lazy(value, self))),
            Value::Omit => Ok(None),
            _ => value.known().map(|value| Some(value.clone())).map_err(|error| self.advise(error)),
        }
        .map_err(|error| error.at(value.origin()))
    }

    /// For what is stored as a variable, where older releases rendered it again when it was read.
    pub fn render_stored(&self, value: &Value) -> Result<Option<Value>> {
        level::while_storing(true, || self.render(value))
    }

    /// The value of `loop`.
    pub fn render_loop(&self, value: &Value) -> Result<Value> {
        if !self.has(Behaviour::OmitIsText) {
            return Ok(self.render(value)?.unwrap_or_default());
        }
        level::while_storing(true, || self.finish_keeping_omit(|frame| frame.force(Item::lazy(value, self))))
            .map_err(|error| error.at(value.origin()))
    }

    /// For names and labels: what cannot be rendered is described in its place.
    pub fn render_lenient(&self, value: &Value) -> Value {
        if let (Value::Str(text), true) = (value, self.has(Behaviour::HolesUnexplained)) {
            return self.render(value).ok().flatten().unwrap_or_else(|| text.inert().into());
        }
        let shown = self.show(|holes| match value {
            Value::Str(text) if is_template(text) => {
                let item = program::compiled(text, Dialect::Inline, self.environment())
                    .and_then(|program| program.run(self, holes));
                Ok(item.unwrap_or_else(|error| Item::Undefined(error.with_kind(ErrorKind::Undefined))))
            }
            _ => Ok(Item::lazy(value, self)),
        });
        shown.unwrap_or_else(|error| Holes::describe(&mut Vec::new(), error).into())
    }

    /// One variable, rendered; `None` if nothing defines it, or if it is `omit`.
    pub fn get(&self, name: &str) -> Result<Option<Value>> {
        match self.0.get(name)? {
            Some(written) => self.render(&written),
            None if matches!(name, "hostvars" | "vars") => self.finish(|frame| frame.variable(name)),
            None => Ok(None),
        }
    }

    /// A bare expression, which must be an author's text.
    pub fn evaluate(&self, expression: &Text) -> Result<Value> {
        let value = self.finish(|_| self.run_expression(expression))?;
        Ok(value.unwrap_or_default())
    }

    /// For `debug: var=`: what is undefined is described in its place.
    /// `written` is the template that `expression` was rendered from, if it was.
    pub fn evaluate_lenient(&self, expression: &Text, written: Option<&Text>) -> Result<Value> {
        let is_name = expression.trim().chars().all(older_forms::is_in_name);
        let is_computed = expression.origin().is_none() && self.has(Behaviour::TemplatesInConditions);
        let spliced = written.filter(|_| is_computed).map(|written| older_forms::spliced(written, self)).transpose()?;
        self.show(|_| match Item::caught(self.run_expression(spliced.as_ref().unwrap_or(expression)))? {
            Item::Undefined(error) if error.kind() == ErrorKind::Undefined && self.has(Behaviour::HolesUnexplained) => {
                Ok(Item::of("VARIABLE IS NOT DEFINED!"))
            }
            // Up to 2.18 it is rendered as `{{ expression }}` is, where only a bare name keeps a number or null.
            Item::Data(scalar) if is_name && (scalar.is_null() || scalar.number().is_some()) => Ok(Item::Data(scalar)),
            item => Output::of(self.level(), true).shape(&Frame::new(self, false), item),
        })
    }

    pub(super) fn run_expression(&self, expression: &Text) -> Result<Item> {
        program::compiled(expression, Dialect::Expression, self.environment())?.run(self, &mut Holes::Refuse)
    }

    pub(super) fn finish(&self, make: impl Fn(&Frame) -> Result<Item>) -> Result<Option<Value>> {
        self.finish_keeping_omit(make).and_then(without_omitted)
    }

    fn finish_keeping_omit(&self, make: impl Fn(&Frame) -> Result<Item>) -> Result<Value> {
        self.naming_other_level(|| {
            let frame = Frame::new(self, false);
            limits::descend(|| self.omit_as_value(frame.value(&make(&frame)?)?)).map_err(|error| self.advise(error))
        })
    }

    fn show(&self, make: impl FnOnce(&mut Holes) -> Result<Item>) -> Result<Value> {
        let mut holes = Holes::Show(Vec::new());
        let value = limits::descend(|| {
            let item = make(&mut holes)?;
            let value = self.omit_as_value(Frame::new(self, false).settle(&item, &mut holes)?)?;
            Ok(without_omitted(value.clone())?.unwrap_or_else(|| value.to_string().into()))
        })?;
        if let Holes::Show(errors) = holes
            && let Some(first) = errors.first()
        {
            let plural = if errors.len() == 1 { "" } else { "s" };
            let warning = Error::new(format!("Encountered {} template error{plural}: {first}", errors.len()));
            self.context().warn(warning.at(first.origin()));
        }
        Ok(value)
    }

    /// Hints are worked out only for the few undefined values that end as errors.
    pub(super) fn advise(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::Undefined || error.hint().is_some() {
            return error;
        }
        let error = error.with_hint("define it, or give it a fallback with `| default(...)`");
        match error.subject().cloned() {
            Some(Subject::Variable(name)) if let Some(hint) = super::hints::for_variable(self, &name) => {
                error.with_hint(hint)
            }
            Some(Subject::Variable(name)) => error.suggesting(&name, self.names().iter().map(Text::as_str)),
            _ => error,
        }
    }
}

struct NoVariables(Arc<Environment>);

impl Variables for NoVariables {
    fn environment(&self) -> &Arc<Environment> {
        &self.0
    }

    fn get(&self, _: &str) -> Result<Option<Value>> {
        Ok(None)
    }

    fn names(&self) -> Vec<Text> {
        Vec::new()
    }

    fn of_host(&self, _: &str) -> Option<Arc<dyn Variables>> {
        None
    }

    fn host_names(&self) -> Vec<Text> {
        Vec::new()
    }

    fn select_hosts(&self, _: &str) -> Result<Vec<Text>> {
        Ok(Vec::new())
    }
}

struct Overlay {
    over: Map,
    under: Arc<dyn Variables>,
    covers_hosts: bool,
}

impl Variables for Overlay {
    fn environment(&self) -> &Arc<Environment> {
        self.under.environment()
    }

    fn get(&self, name: &str) -> Result<Option<Value>> {
        self.over.get(name).map_or_else(|| self.under.get(name), |found| Ok(Some(found.clone())))
    }

    fn names(&self) -> Vec<Text> {
        let mut names = self.under.names();
        names.retain(|name| !self.over.contains(name));
        let listed = self.over.iter().filter(|(_, value)| !self.covers_hosts || value.known().is_ok());
        names.extend(listed.filter_map(|(name, _)| name.as_text().cloned()));
        names
    }

    fn of_host(&self, name: &str) -> Option<Arc<dyn Variables>> {
        let under = self.under.of_host(name)?;
        Some(if self.covers_hosts {
            Arc::new(Self { over: self.over.clone(), under, covers_hosts: true })
        } else {
            under
        })
    }

    fn host_names(&self) -> Vec<Text> {
        self.under.host_names()
    }

    fn select_hosts(&self, pattern: &str) -> Result<Vec<Text>> {
        self.under.select_hosts(pattern)
    }

    fn changed_since(&self, name: &str, then: Instant) -> bool {
        self.covers_hosts && self.over.contains(name) || self.under.changed_since(name, then)
    }

    fn note_found(&self, values: &[Value]) {
        self.under.note_found(values);
    }
}
