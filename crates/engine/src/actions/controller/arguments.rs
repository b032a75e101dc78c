//! Checked access to the arguments of an action.

use fleetplay_value::{Error, Map, Result, Value};

use crate::actions::Call;

pub struct Arguments<'a>(pub &'a Map);

impl<'a> Arguments<'a> {
    /// Refuses those that the action's spec does not have.
    pub fn of(call: &'a Call) -> Result<Self> {
        let spec = call.resolved.action().and_then(|action| super::specs::controller_spec(action.name));
        let mut known: Vec<_> = spec.iter().flat_map(|spec| spec.params()).flat_map(|param| param.names()).collect();
        known.sort_unstable();
        let Some(unknown) = call.args.keys().find(|name| !name.as_str().is_some_and(|name| known.contains(&name)))
        else {
            return Ok(Self(&call.args));
        };
        let supported = known.iter().filter(|name| !name.starts_with('_')).copied().collect::<Vec<_>>().join(", ");
        Err(Error::new(format!(
            "Unsupported parameters for ({}) module: {unknown}. Supported parameters include: {supported}.",
            call.name
        ))
        .at(unknown.origin())
        .suggesting(&unknown.to_string(), known.iter().copied()))
    }

    /// A null argument counts as not given.
    pub fn get(&self, name: &str) -> Option<&'a Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    pub fn converted<T>(
        &self,
        name: &str,
        wanted: &str,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let wrong = |value: &Value| {
            Error::new(format!("argument '{name}' must be {wanted}, not {}", value.repr())).at(value.origin())
        };
        self.get(name).map(|value| convert(value).ok_or_else(|| wrong(value))).transpose()
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.converted(name, "a boolean", Value::to_bool)?.unwrap_or(default))
    }

    pub fn int(&self, name: &str) -> Result<Option<i64>> {
        self.converted(name, "a whole number", Value::to_int)
    }

    pub fn at_most_one_of(&self, names: [&str; 2]) -> Result<()> {
        if names.iter().all(|name| self.0.contains(name)) {
            return Err(Error::new(format!("parameters are mutually exclusive: {}", names.join("|"))));
        }
        Ok(())
    }
}
