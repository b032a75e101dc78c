//! Arguments after checking: aliases resolved, types converted, defaults filled in.

use std::path::Path;
use std::time::Duration;

use fleetplay_pycompat::{parse_bool, to_text};
use fleetplay_wire::{Json, Object};

use super::convert::convert;
use super::{Failure, ModuleSpec, Param, ParamType, Result};

/// A null argument counts as not given.
#[derive(Clone, Debug)]
pub struct Args(Object);

impl Args {
    pub fn check(module: &ModuleSpec, given: &Object) -> Result<Self> {
        refuse_unknown(module, given)?;
        let mut args = Object::new();
        let mut missing = Vec::new();
        for param in module.params() {
            let stated = param.names().filter_map(|name| given.get(name)).filter(|value| !value.is_null()).last();
            match stated.cloned().or(param.default.map(Json::from)) {
                Some(value) => drop(args.insert(param.name.into(), accept(param, value)?)),
                None if param.required => missing.push(param.name),
                None => {}
            }
        }
        if !missing.is_empty() {
            missing.sort_unstable();
            return Err(Failure::new(format!("missing required arguments: {}", missing.join(", "))));
        }
        Ok(Self(args))
    }

    /// Whether one value would pass.
    pub fn check_one(param: &Param, value: Json) -> Result<()> {
        accept(param, value).map(drop)
    }

    pub fn has(&self, name: &str) -> bool {
        self.raw(name).is_some()
    }

    pub fn raw(&self, name: &str) -> Option<&Json> {
        self.0.get(name)
    }

    pub fn str(&self, name: &str) -> Option<&str> {
        self.raw(name)?.as_str()
    }

    /// For a parameter whose empty string means what no value does.
    pub fn given(&self, name: &str) -> Option<&str> {
        self.str(name).filter(|text| !text.is_empty())
    }

    /// For a parameter that is required or has a default.
    pub fn text(&self, name: &str) -> &str {
        self.str(name).unwrap_or_default()
    }

    pub fn bool(&self, name: &str) -> Option<bool> {
        self.raw(name)?.as_bool()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.bool(name) == Some(true)
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.raw(name)?.as_i64()
    }

    /// Zero if it is not given, or is negative.
    pub fn seconds(&self, name: &str) -> Duration {
        Duration::from_secs(self.int(name).unwrap_or(0).clamp(0, u32::MAX.into()).unsigned_abs())
    }

    pub fn float(&self, name: &str) -> Option<f64> {
        self.raw(name)?.as_f64()
    }

    /// For a parameter that is required or has a default.
    pub fn path(&self, name: &str) -> &Path {
        Path::new(self.text(name))
    }

    pub fn strings(&self, name: &str) -> Vec<&str> {
        self.raw(name).and_then(Json::as_array).into_iter().flatten().filter_map(Json::as_str).collect()
    }

    /// As `strings`, but an empty text is one empty item. For names, where that is a slip and not "nothing".
    pub fn names(&self, name: &str) -> Vec<&str> {
        self.str(name).into_iter().chain(self.strings(name)).map(str::trim).collect()
    }

    pub fn at_most_one_of(&self, names: &[&str]) -> Result<()> {
        match names.iter().filter(|name| self.has(name)).count() {
            0 | 1 => Ok(()),
            _ => Err(Failure::new(format!("parameters are mutually exclusive: {}", names.join("|")))),
        }
    }

    pub fn at_least_one_of(&self, names: &[&str]) -> Result<()> {
        if names.iter().any(|name| self.has(name)) {
            return Ok(());
        }
        Err(Failure::new(format!("one of the following is required: {}", names.join(", "))))
    }
}

fn refuse_unknown(module: &ModuleSpec, given: &Object) -> Result<()> {
    let known = |name: &str| module.params().flat_map(Param::names).any(|known| known == name);
    let mut unknown: Vec<&str> = given.keys().map(String::as_str).filter(|name| !known(name)).collect();
    if unknown.is_empty() {
        return Ok(());
    }
    unknown.sort_unstable();
    let mut supported: Vec<_> = module.params().flat_map(Param::names).filter(|name| !name.starts_with('_')).collect();
    supported.sort_unstable();
    Err(Failure::new(format!(
        "Unsupported parameters for ({}) module: {}. Supported parameters include: {}.",
        module.short_name(),
        unknown.join(", "),
        supported.join(", ")
    )))
}

fn accept(param: &Param, value: Json) -> Result<Json> {
    let Some(converted) = convert(param.kind, &value) else {
        let kind = format!("{:?}", param.kind).to_lowercase();
        let shown = if param.secret { "its value".into() } else { value.to_string() };
        return Err(Failure::new(format!("argument '{}': unable to convert {shown} to {kind}", param.name)));
    };
    if param.choices.is_empty() {
        return Ok(converted);
    }
    // YAML makes a boolean of an unquoted `yes`, also where the choices are words.
    let spelled = value.as_bool().and_then(|flag| param.choices.iter().find(|word| parse_bool(word) == Some(flag)));
    if let (ParamType::Str, Some(word)) = (param.kind, spelled) {
        return Ok(Json::from(*word));
    }
    let items = converted.as_array().map_or(std::slice::from_ref(&converted), Vec::as_slice);
    match items.iter().map(to_text).find(|item| !param.choices.contains(&item.as_str())) {
        None => Ok(converted),
        Some(item) => Err(Failure::new(format!(
            "value of {} must be one of: {}, got: {item}",
            param.name,
            param.choices.join(", ")
        ))),
    }
}
