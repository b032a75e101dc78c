//! What an expression evaluates to: data, or one of the things that exist only inside a template.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use fleetplay_value::{Error, ErrorKind, Result, Subject, Text, Value};
use indexmap::IndexMap;
use parking_lot::{Mutex, MutexGuard};

use super::globals::Global;
use super::{Scope, filter_cache, limits};

#[derive(Clone)]
pub enum Item {
    /// Nothing in it is left to render.
    Data(Value),
    /// As it was written, with the scope in which its templates are rendered when they are read.
    /// Only a container's child can be a lazy string, or a value that cannot be had: `Frame::force` renders it on the way out.
    Lazy(Value, Scope),
    Tuple(Arc<[Item]>),
    List(Shared<Vec<Item>>),
    Dict(Shared<Entries>),
    /// Passes through attributes, filters and calls, and becomes this error when its value is needed.
    /// An error of another kind than undefined is a failure, which `default` does not replace.
    Undefined(Error),
    /// An inline `!vault` that no password of the run opens. Only `unvault` can do anything with it.
    Sealed(Text, Error),
    /// What `a if b` gives when `b` is false: undefined, yet empty where others are strict.
    Blank,
    /// `hostvars`
    Hosts(Scope),
    /// `hostvars[name]`
    Host(Scope),
    /// `vars`
    Variables(Scope),
    Namespace(Shared<Entries>),
    Cycler(Arc<(Vec<Item>, AtomicUsize)>),
    Joiner(Arc<(Item, AtomicBool)>),
    Function(&'static Global),
    /// `text.split`, not yet called.
    Method(Arc<(Item, Text)>),
    /// A macro, a module or `loop`.
    Machine(minijinja::Value),
}

pub type Entries = IndexMap<Value, Item, foldhash::fast::RandomState>;

/// A container that can be changed in place, as seen by all who hold it.
#[derive(Clone)]
pub struct Shared<T: Default>(Arc<Contents<T>>);

struct Contents<T: Default>(Mutex<T>);

impl<T: Default> Shared<T> {
    pub fn new(contents: T) -> Self {
        Self(Arc::new(Contents(Mutex::new(contents))))
    }

    /// Nothing may be evaluated while this is held, since a container can hold itself.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.0.lock()
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// A loop of appends can nest containers to any depth.
impl<T: Default> Drop for Contents<T> {
    fn drop(&mut self) {
        limits::with_stack(|| drop(std::mem::take(self.0.get_mut())));
    }
}

/// Whether the text is something to render, rather than its own value.
pub fn is_template(text: &Text) -> bool {
    text.is_template() || (text.origin().is_some() && text.starts_with(super::syntax::HEADER))
}

/// Keys are never rendered, so one that looks like a template must not get out as one.
pub fn inert_key(key: &Value) -> Value {
    match key {
        Value::Str(text) if is_template(text) => text.inert().into(),
        _ => key.clone(),
    }
}

impl Item {
    pub const NONE: Self = Self::Data(Value::Null);

    pub fn of(value: impl Into<Value>) -> Self {
        Self::Data(value.into())
    }

    pub fn lazy(value: &Value, scope: &Scope) -> Self {
        match value {
            Value::Str(text) if !is_template(text) => Self::Data(value.clone()),
            Value::Str(_)
            | Value::Vaulted(_)
            | Value::List(_)
            | Value::Map(_)
            | Value::Undefined(_)
            | Value::NotKnownYet(_) => Self::Lazy(value.clone(), scope.clone()),
            _ => Self::Data(value.clone()),
        }
    }

    pub fn list(items: Vec<Item>) -> Self {
        Self::List(Shared::new(items))
    }

    pub fn pair(first: Item, second: Item) -> Self {
        Self::Tuple(Arc::new([first, second]))
    }

    pub fn undefined(message: impl Into<String>) -> Self {
        Self::Undefined(Error::of(ErrorKind::Undefined, message))
    }

    pub fn unknown(name: &str) -> Self {
        let error = Error::of(ErrorKind::Undefined, format!("'{name}' is undefined"));
        Self::Undefined(error.about(Subject::Variable(name.into())))
    }

    /// At the edge of a filter, a call or a template, an error becomes the result. So `ternary` can pass over it.
    pub fn caught(result: Result<Item>) -> Result<Item> {
        match result {
            Err(error) if !limits::ends_the_render(&error) => Ok(Self::Undefined(error)),
            other => other,
        }
    }

    pub fn defined(&self) -> Result<&Self> {
        match self {
            Self::Undefined(error) | Self::Sealed(_, error) => Err(error.clone()),
            _ => Ok(self),
        }
    }

    /// Lets what is merely undefined pass, but no failure.
    pub fn sound(&self) -> Result<&Self> {
        match self {
            Self::Undefined(error) if error.kind() == ErrorKind::Undefined => Ok(self),
            _ => self.defined(),
        }
    }

    pub fn is_defined(&self) -> bool {
        !matches!(self, Self::Undefined(_) | Self::Blank)
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::Data(Value::Null))
    }

    pub fn as_data(&self) -> Option<&Value> {
        match self {
            Self::Data(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_data()?.as_str()
    }

    /// The value, with whatever is in it rendered or not.
    pub fn outline(&self) -> Option<&Value> {
        match self {
            Self::Data(value) | Self::Lazy(value, _) => Some(value),
            _ => None,
        }
    }

    pub fn is_mapping(&self) -> bool {
        matches!(self, Self::Dict(_) | Self::Hosts(_) | Self::Host(_) | Self::Variables(_))
            || matches!(self.outline(), Some(Value::Map(_)))
    }

    /// A list or a tuple.
    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(_) | Self::Tuple(_)) || matches!(self.outline(), Some(Value::List(_)))
    }

    pub fn len(&self) -> Option<usize> {
        match self {
            Self::Data(value) | Self::Lazy(value, _) => match value {
                Value::Str(text) => Some(text.chars().count()),
                Value::List(items) => Some(items.len()),
                Value::Map(map) => Some(map.len()),
                _ => None,
            },
            Self::Tuple(items) => Some(items.len()),
            Self::List(items) => Some(items.lock().len()),
            Self::Dict(entries) => Some(entries.lock().len()),
            Self::Blank => Some(0),
            Self::Machine(object) => object.get_attr("length").ok()?.as_usize(),
            _ => self.keys().map(|keys| keys.len()),
        }
    }

    pub fn keys(&self) -> Option<Vec<Value>> {
        let values = |names: Vec<Text>| names.into_iter().map(Value::from).collect();
        match self {
            Self::Dict(entries) => Some(entries.lock().keys().cloned().collect()),
            Self::Hosts(scope) => Some(values(scope.variables().host_names())),
            Self::Host(scope) | Self::Variables(scope) => {
                filter_cache::note_chance();
                let mut names = scope.names();
                names.extend(matches!(self, Self::Variables(_)).then(|| "hostvars".into()));
                Some(values(names))
            }
            _ => Some(self.outline()?.as_map()?.keys().map(inert_key).collect()),
        }
    }

    pub fn truth(&self) -> Result<bool> {
        Ok(match self.defined()? {
            Self::Data(value) | Self::Lazy(value, _) => value.is_truthy(),
            Self::Host(_) | Self::Variables(_) | Self::Machine(_) => true,
            other => other.len() != Some(0),
        })
    }

    /// Python's name for the type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Data(value) | Self::Lazy(value, _) => value.type_name(),
            Self::Tuple(_) => "tuple",
            Self::List(_) => "list",
            Self::Dict(_) | Self::Variables(_) => "dict",
            Self::Undefined(error) if error.kind() == ErrorKind::Undefined => "UndefinedMarker",
            Self::Undefined(_) => "CapturedExceptionMarker",
            Self::Sealed(..) => "VaultExceptionMarker",
            Self::Method(_) => "builtin_function_or_method",
            Self::Blank => "Undefined",
            Self::Hosts(_) => "HostVars",
            Self::Host(_) => "HostVarsVars",
            Self::Namespace(_) => "Namespace",
            Self::Cycler(_) => "Cycler",
            Self::Joiner(_) => "Joiner",
            Self::Function(_) => "function",
            Self::Machine(_) => "object",
        }
    }

    /// Gives a container an identity, so that a change to it is seen through every name for it.
    pub fn thawed(self) -> Self {
        let child = |value: &Value| self.child(value);
        match self.outline() {
            Some(Value::List(items)) => Self::list(items.iter().map(child).collect()),
            Some(Value::Map(map)) => {
                Self::Dict(Shared::new(map.iter().map(|(key, value)| (inert_key(key), child(value))).collect()))
            }
            _ => self,
        }
    }

    /// Wraps a value that was found in this one's outline.
    pub fn child(&self, value: &Value) -> Self {
        match self {
            Self::Lazy(_, scope) => Self::lazy(value, scope),
            _ => Self::Data(value.clone()),
        }
    }
}
