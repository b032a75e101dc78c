//! The arguments of a call, bound to parameters as Python binds them.

use fleetplay_value::{Error, Map, Result, Value};

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Map,
}

/// One parameter, with its value if the call gave one.
#[derive(Clone, Copy)]
pub struct Argument<'a> {
    name: &'static str,
    given: Option<&'a Value>,
}

impl Arguments {
    /// Matches the arguments to parameters, by position or by name, and refuses any that is left over.
    pub fn bind<const N: usize>(&self, names: [&'static str; N]) -> Result<[Argument<'_>; N]> {
        if self.positional.len() > N {
            return Err(Error::new(format!("takes at most {N} arguments, but {} were given", self.positional.len())));
        }
        bind(&self.positional, &self.named, names)
    }

    /// For a filter that takes any number of positional arguments: binds only the named ones.
    pub fn bind_named<const N: usize>(&self, names: [&'static str; N]) -> Result<[Argument<'_>; N]> {
        bind(&[], &self.named, names)
    }

    /// Keeps the positional arguments and those with one of `names`, and gives the other named ones apart.
    pub fn split<const N: usize>(&self, names: [&str; N]) -> (Self, Map) {
        let mut others = self.named.clone();
        let named = names.into_iter().filter_map(|name| Some((name, others.remove(name)?))).collect();
        (Self { positional: self.positional.clone(), named }, others)
    }

    pub fn none(&self) -> Result<()> {
        self.bind([]).map(drop)
    }
}

pub fn bind<'a, const N: usize>(
    positional: &'a [Value],
    named: &'a Map,
    names: [&'static str; N],
) -> Result<[Argument<'a>; N]> {
    let mut bound: [Argument; N] = std::array::from_fn(|at| Argument { name: names[at], given: positional.get(at) });
    for (key, value) in named {
        let Some(argument) = bound.iter_mut().find(|argument| key.as_str() == Some(argument.name)) else {
            return Err(Error::new(format!("unexpected argument `{key}`")).suggesting(&key.to_string(), names));
        };
        if argument.given.replace(value).is_some() {
            return Err(Error::new(format!("argument `{key}` was given twice")));
        }
    }
    Ok(bound)
}

impl<'a> Argument<'a> {
    /// The value as it was given, even if that is None.
    pub fn given(self) -> Option<&'a Value> {
        self.given
    }

    /// The value, unless it is None.
    pub fn value(self) -> Option<&'a Value> {
        self.given.filter(|value| !value.is_null())
    }

    pub fn required(self) -> Result<&'a Value> {
        self.given.ok_or_else(|| Error::new(format!("argument `{}` is missing", self.name)))
    }

    /// Python's truth.
    pub fn truth_or(self, default: bool) -> bool {
        self.given.map_or(default, Value::is_truthy)
    }

    pub fn str(self) -> Result<Option<&'a str>> {
        self.value().map(|value| value.as_str().ok_or_else(|| self.wrong("a string"))).transpose()
    }

    pub fn str_or(self, default: &'a str) -> Result<&'a str> {
        Ok(self.str()?.unwrap_or(default))
    }

    pub fn required_str(self) -> Result<&'a str> {
        self.required()?.as_str().ok_or_else(|| self.wrong("a string"))
    }

    pub fn int(self) -> Result<Option<i64>> {
        match self.value() {
            None => Ok(None),
            Some(value @ (Value::Int(_) | Value::Bool(_))) => Ok(value.to_int()),
            Some(_) => Err(self.wrong("an integer")),
        }
    }

    /// Also takes the number as text.
    pub fn spelled_int(self) -> Result<Option<i64>> {
        self.value().map(|value| value.to_int().ok_or_else(|| self.wrong("an integer"))).transpose()
    }

    pub fn int_or(self, default: i64) -> Result<i64> {
        Ok(self.int()?.unwrap_or(default))
    }

    pub fn wrong(self, expected: &str) -> Error {
        let found = self.given.map_or("nothing", Value::type_name);
        Error::new(format!("argument `{}` must be {expected}, not {found}", self.name))
    }
}
