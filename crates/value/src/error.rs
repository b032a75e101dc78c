//! The one error type: what went wrong, where the user wrote it, and what to try.

use std::fmt;

use crate::origin::Origin;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What callers tell apart. The kind also decides the exit code of an error that ends the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    General,
    /// A file that cannot be read as what it should be.
    Parse,
    /// Flags or settings that make no sense.
    Options,
    /// A template needed a variable that nothing defines.
    Undefined,
    /// A template read the result of a task that has not run, as in a plan.
    NotKnownYet,
    /// Variables, data or macros nest without end.
    TooDeep,
    /// Work on the controller was told to stop. No template may catch it.
    Interrupted,
    /// A vault was met, and the run was given no password at all.
    NoVaultPassword,
}

/// What is undefined, or not known yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Variable(String),
    /// As Python's `repr` spells it.
    Attribute(String),
    /// The result of the task of this name.
    ResultOf(String),
}

#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    origin: Option<Origin>,
    hint: Option<String>,
    subject: Option<Subject>,
}

impl Error {
    pub fn of(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), origin: None, hint: None, subject: None }))
    }

    pub fn new(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::General, message)
    }

    pub fn parse(message: impl Into<String>) -> Self {
        Self::of(ErrorKind::Parse, message)
    }

    /// Places the error, unless it has a place already: the innermost one is the most exact.
    pub fn at<'a>(mut self, origin: impl Into<Option<&'a Origin>>) -> Self {
        if self.0.origin.is_none() {
            self.0.origin = origin.into().cloned();
        }
        self
    }

    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Hints at the closest of `known`, if one is close enough to be what was meant.
    pub fn suggesting<'a>(self, given: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(given, known) {
            Some(name) if name != given => self.with_hint(format!("did you mean `{name}`?")),
            _ => self,
        }
    }

    /// Puts what was being done in front of the message.
    pub fn during(mut self, doing: impl fmt::Display) -> Self {
        self.0.message = format!("{doing}: {}", self.0.message);
        self
    }

    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub fn about(mut self, subject: Subject) -> Self {
        self.0.subject = Some(subject);
        self
    }

    pub fn subject(&self) -> Option<&Subject> {
        self.0.subject.as_ref()
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// Ansible's exit code for an error of this kind.
    pub fn exit_code(&self) -> u8 {
        match self.0.kind {
            ErrorKind::Parse => 4,
            ErrorKind::Options => 5,
            _ => 1,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// The one of `known` that is most like `given`, if it is close enough to be what was meant.
pub fn closest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = known.into_iter().map(|name| (strsim::normalized_damerau_levenshtein(given, name), name));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score >= 0.6).map(|(_, name)| name)
}
