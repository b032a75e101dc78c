//! What a module hands back, in Ansible's result fields.

use std::any::Any;
use std::fmt::Display;
use std::io;

use fleetplay_pycompat::shlex;
use fleetplay_wire::{End, FailureKind, Json, Missing, Object};

use super::{Args, ModuleSpec};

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
        Failure { outcome: self.with("failed", true).with("msg", message.into()), kind: None }
    }

    /// The same, for the reason that another failure gives.
    pub fn fail_as(self, cause: &Failure) -> Failure {
        Failure { kind: cause.kind, ..self.fail(cause.message()) }
    }

    pub fn into_fields(self) -> Object {
        self.0
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    outcome: Outcome,
    kind: Option<FailureKind>,
}

impl From<shlex::Error> for Failure {
    fn from(error: shlex::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Outcome::unchanged().fail(message)
    }

    /// For want of a file, an account or the like.
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(message).if_missing(true)
    }

    /// For want of a service or a program.
    pub fn not_installed(message: impl Into<String>) -> Self {
        Self { kind: Some(FailureKind::Missing(Missing::Software)), ..Self::new(message) }
    }

    /// Says whether it is for want of a file, an account or the like.
    pub fn if_missing(self, is_so: bool) -> Self {
        if is_so { Self { kind: Some(FailureKind::Missing(Missing::Other)), ..self } } else { self }
    }

    /// For `map_err`: says what was being done when the error came.
    pub fn during<E: Display + Any>(doing: impl Display) -> impl FnOnce(E) -> Self {
        move |error| {
            let kind = (&error as &dyn Any).downcast_ref().map(io::Error::kind);
            Self::new(format!("{doing}: {error}")).if_missing(kind == Some(io::ErrorKind::NotFound))
        }
    }

    /// Puts what was being done in front of the message.
    pub fn after(self, doing: impl Display) -> Self {
        let message = format!("{doing}: {}", self.message());
        self.with("msg", message)
    }

    /// Asks the controller to give the task to Ansible's own module. Only for a job that has changed nothing.
    pub fn for_python(self, is_so: bool) -> Self {
        if is_so { Self { kind: Some(FailureKind::NeedsPython), ..self } } else { self }
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.kind, Some(FailureKind::Missing(_)))
    }

    pub fn is_for_python(&self) -> bool {
        self.kind == Some(FailureKind::NeedsPython)
    }

    pub fn message(&self) -> &str {
        self.outcome.0.get("msg").and_then(Json::as_str).unwrap_or_default()
    }

    pub fn with(self, field: &str, value: impl Into<Json>) -> Self {
        Self { outcome: self.outcome.with(field, value), ..self }
    }

    pub fn into_fields(self) -> Object {
        self.outcome.into_fields()
    }
}

impl From<Outcome> for End {
    fn from(outcome: Outcome) -> Self {
        Self::Result(outcome.0)
    }
}

impl From<Failure> for End {
    fn from(Failure { outcome, kind }: Failure) -> Self {
        match kind {
            Some(kind) => Self::Failure(outcome.0, kind),
            None => outcome.into(),
        }
    }
}
