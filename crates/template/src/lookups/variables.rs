//! Lookups into the run itself: its variables, hosts, settings and environment.

use fleetplay_context::compat::Behaviour;
use fleetplay_pycompat::regex as python_regex;
use fleetplay_value::{Error, Origin, Result, Value};

use super::options::{Options, text_of};
use crate::filters::items::pair;
use crate::filters::{regex, strings};
use crate::jinja::{PluginKind, Scope, no_variable, variable_name};

pub fn vars(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let value = |term| {
        let name = variable_name(term)?;
        scope.get(name)?.or_else(|| options.get("default").cloned()).ok_or_else(|| no_variable(name))
    };
    terms.iter().map(value).collect()
}

pub fn varnames(terms: &[Value], _: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let (mut names, mut found) = (scope.names(), Vec::new());
    names.push("hostvars".into());
    for term in terms {
        let pattern = regex::compiled(text_of(term)?, false, false)?;
        for name in &names {
            if python_regex::occurs(&pattern, name).map_err(Error::new)? {
                found.push(name.into());
            }
        }
    }
    Ok(found)
}

pub fn inventory_hostnames(terms: &[Value], _: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let patterns: Vec<_> = terms.iter().flat_map(Value::as_items).map(strings::of).collect();
    // As in Ansible, a pattern that makes no sense matches nothing.
    Ok(scope.variables().select_hosts(&patterns.join(",")).unwrap_or_default().iter().map(Value::from).collect())
}

pub fn env(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let value = |term| {
        let name =
            text_of(term)?.split_whitespace().next().ok_or_else(|| Error::new("the name of a variable is empty"))?;
        Ok(match scope.context().read_environment(name) {
            Some(value) => strings::from_bytes(value.as_encoded_bytes()).into(),
            None => options.get("default").cloned().unwrap_or_else(|| "".into()),
        })
    };
    terms.iter().map(value).collect()
}

pub fn config(terms: &[Value], options: &Options, scope: &Scope) -> Result<Vec<Value>> {
    let on_missing = options.text_or("on_missing", "error");
    if !["error", "warn", "skip"].contains(&on_missing.as_str()) {
        return Err(Error::new(format!("`on_missing` must be error, warn or skip, not {on_missing}")));
    }
    let names = terms.iter().map(text_of).collect::<Result<Vec<_>>>()?;
    // Only Ansible itself knows the options of its plugins, and the settings that mean nothing here.
    let is_for_plugin = options.get("plugin_type").or(options.get("plugin_name")).is_some();
    if is_for_plugin || names.iter().any(|name| scope.context().config().lookup(name).is_none()) {
        match scope.call_plugin(PluginKind::Lookup, "ansible.builtin.config", terms, options.all()) {
            Ok(Some(found)) => return Ok(found.as_items().to_vec()),
            Err(error) if is_for_plugin || on_missing == "error" => return Err(error),
            _ => {}
        }
    }
    let mut found = Vec::new();
    for name in names {
        let missing = || Error::new(format!("Unable to find setting {name}"));
        let value = match name {
            "DEFAULT_JINJA2_NATIVE" if scope.has(Behaviour::TextResults) => {
                Some(scope.context().settings.compat.jinja2_native.into())
            }
            _ => scope.context().config().lookup(name),
        };
        match (value, on_missing.as_str()) {
            (Some(value), _) if options.flag("show_origin", false) => {
                let source = |origin: &Origin| origin.file.display().to_string();
                found.push(pair(
                    value,
                    scope.context().config().origin(name).map_or_else(|| "default".to_owned(), source),
                ));
            }
            (Some(value), _) => found.push(value),
            (None, "error") => return Err(missing()),
            (None, "warn") => scope.context().warn(missing()),
            (None, _) => {}
        }
    }
    Ok(found)
}
