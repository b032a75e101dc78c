//! What a module hands back, in Ansible's result fields.

use std::fmt::Display;

use fleetplay_pycompat::shlex;
use fleetplay_wire::{Json, Object};

use super::{Args, ModuleSpec};

/// The field by which a failure asks the controller for that.
pub const NEEDS_PYTHON: &str = "_needs_python";

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Clone, Debug)]
pub struct Outcome(Object);

impl Outcome {
    pub fn new(changed: bool) -> Self {
        Self(Object::new()).with("changed", changed)
    }

    pub fn unchanged() -> Self {
        Self::new(false)
    }

    pub fn with(mut self, field: &str, value: impl Into<Json>) -> Self {
        self.set(field, value);
        self
    }

    /// Leaves the field out if there is no value.
    pub fn with_some(self, field: &str, value: Option<impl Into<Json>>) -> Self {
        match value {
            Some(value) => self.with(field, value),
            None => self,
        }
    }

    /// For the modules that repeat their arguments in their result.
    pub fn with_arguments(self, module: &ModuleSpec, args: &Args) -> Self {
        module.params().fold(self, |outcome, param| outcome.with(param.name, args.raw(param.name).cloned()))
    }

    pub fn set(&mut self, field: &str, value: impl Into<Json>) {
        self.0.insert(field.into(), value.into());
    }

    /// A failure that keeps the fields gathered so far.
    pub fn fail(self, message: impl Into<String>) -> Failure {
        Failure(self.with("failed", true).with("msg", message.into()))
    }

    /// The same, for the reason that another failure gives.
    pub fn fail_as(self, cause: &Failure) -> Failure {
        self.fail(cause.message()).for_python(cause.is_for_python())
    }

    pub fn into_fields(self) -> Object {
        self.0
    }
}

#[derive(Clone, Debug)]
pub struct Failure(Outcome);

impl From<shlex::Error> for Failure {
    fn from(error: shlex::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Outcome::unchanged().fail(message)
    }

    /// For `map_err`: says what was being done when the error came.
    pub fn during<E: Display>(doing: impl Display) -> impl FnOnce(E) -> Self {
        move |error| Self::new(format!("{doing}: {error}"))
    }

    /// Puts what was being done in front of the message.
    pub fn after(self, doing: impl Display) -> Self {
        let message = format!("{doing}: {}", self.message());
        self.with("msg", message)
    }

    /// Asks the controller to give the task to Ansible's own module. Only for a job that has changed nothing.
    pub fn for_python(self, is_so: bool) -> Self {
        if is_so { self.with(NEEDS_PYTHON, true) } else { self }
    }

    pub fn is_for_python(&self) -> bool {
        self.0.0.contains_key(NEEDS_PYTHON)
    }

    pub fn message(&self) -> &str {
        self.0.0.get("msg").and_then(Json::as_str).unwrap_or_default()
    }

    pub fn with(self, field: &str, value: impl Into<Json>) -> Self {
        Self(self.0.with(field, value))
    }

    pub fn into_fields(self) -> Object {
        self.0.into_fields()
    }
}
