//! `lookup()`, `query()` and the `with_` loops.

use fleetplay_context::compat::Behaviour;
use fleetplay_value::{Error, ErrorKind, Map, Result, Value, map};

use super::args::Args;
use super::environment::PluginKind;
use super::filters::builtin_name;
use super::frame::{Frame, without_omitted};
use super::item::Item;
use super::{Scope, limits, older_forms};

pub const FUNCTIONS: &[&str] = &["lookup", "query", "q"];

/// The option by which `with_first_found` names a role's folder for the kind of file that its task is after.
pub const FIRST_FOUND_FOLDER: &str = "_folder";

pub fn query(frame: &Frame, mut args: Args) -> Result<Item> {
    args.take("wantlist");
    run(frame, args, true)
}

pub fn lookup(frame: &Frame, mut args: Args) -> Result<Item> {
    let wants_list = args.take("wantlist").map_or(Ok(false), |flag| flag.truth())?;
    run(frame, args, wants_list)
}

fn run(frame: &Frame, mut args: Args, wants_list: bool) -> Result<Item> {
    args.take("allow_unsafe");
    let on_error = args.take("errors");
    if args.positional.is_empty() {
        return Err(Error::new("the name of a lookup is missing"));
    }
    let name = frame.text(&args.positional.remove(0))?;
    let native = frame.scope.environment().is_native_lookup(&name).then(|| builtin_name(&name));
    // Only these two take a default that is `omit`, and `env` one that is undefined.
    let fallback = matches!(native, Some("env" | "vars")).then(|| args.take("default")).flatten();
    let fallback = fallback.filter(|fallback| !fallback.is_none());
    let terms = Item::list(std::mem::take(&mut args.positional));
    let skips_undefined = native == Some("first_found") && frame.scope.has(Behaviour::LenientFirstFound);
    let (terms, options) = match native {
        Some(_) => (settle_terms(frame, &terms, skips_undefined)?, args.values(frame)?.named),
        None => {
            frame.iterate(&terms)?.iter().try_for_each(|term| term.defined().map(drop))?;
            args.require_defined()?;
            (without_omitted(frame.for_plugin(&terms)?)?.unwrap_or_default(), frame.arguments_for_plugin(&args)?.named)
        }
    };
    let options = without_omitted(frame.scope.omit_as_value(options.into())?)?;
    let mut options = options.and_then(|options| options.as_map().cloned()).unwrap_or_default();
    options.extend(fallback.as_ref().map(|_| ("default", Value::Omit)));
    let found = match native {
        Some("vars") => variables(frame, terms.as_items(), fallback),
        _ => call(&name, terms.as_items(), &options, &frame.scope).and_then(|found| {
            let item = |value: Value| match &fallback {
                Some(fallback) if value.is_omit() => Ok(fallback.clone()),
                _ if native.is_none() => frame.plugin_result(value),
                _ => Ok(Item::Data(value)),
            };
            found.into_iter().map(item).collect()
        }),
    };
    let mut found = match (found, on_error) {
        (Ok(found), _) => found,
        (Err(error), Some(policy)) if is_failure(&error) && policy.as_str() != Some("strict") => {
            if policy.as_str() == Some("warn") {
                frame.scope.context().warn(error);
            }
            return Ok(if wants_list { Item::of(Vec::new()) } else { Item::NONE });
        }
        (Err(error), _) => return Err(error),
    };
    if found.len() == 1 && !wants_list {
        return Ok(found.remove(0));
    }
    let texts: Option<Vec<&str>> = found.iter().map(Item::as_str).collect();
    Ok(match texts {
        Some(texts) if !wants_list && !texts.is_empty() => Item::of(texts.join(",")),
        _ => frame.list(found),
    })
}

/// The terms are rendered already.
fn call(name: &str, terms: &[Value], options: &Map, scope: &Scope) -> Result<Vec<Value>> {
    let environment = scope.environment();
    if environment.is_native_lookup(name)
        && let Some(found) = environment.lookups.call(name, terms, options, scope)
    {
        return found.inspect(|found| scope.variables().note_found(found)).map_err(|error| match is_failure(&error) {
            true => error.with_kind(ErrorKind::General).during(format_args!("The lookup plugin '{name}' failed")),
            false => error,
        });
    }
    let unknown = || {
        Error::new(format!("The lookup plugin '{name}' was not found.")).suggesting(name, environment.lookups.names())
    };
    Ok(scope.call_plugin(PluginKind::Lookup, name, terms, options)?.ok_or_else(unknown)?.as_items().to_vec())
}

/// Whether the lookup itself failed, which `errors=` may excuse.
fn is_failure(error: &Error) -> bool {
    !matches!(error.kind(), ErrorKind::Undefined | ErrorKind::NotKnownYet | ErrorKind::Interrupted)
}

pub fn variable_name(term: &Value) -> Result<&str> {
    term.as_str().ok_or_else(|| Error::new(format!("Variable name must be 'str' not '{}'.", term.type_name())))
}

pub fn no_variable(name: &str) -> Error {
    Error::of(ErrorKind::Undefined, format!("No variable named '{name}' was found."))
}

/// The `vars` lookup. From here it can leave what it finds as lazy as the variable's own name would.
fn variables(frame: &Frame, names: &[Value], fallback: Option<Item>) -> Result<Vec<Item>> {
    let is_lenient = frame.scope.has(Behaviour::LenientUndefined);
    fallback.as_ref().filter(|_| !is_lenient).map(Item::defined).transpose()?;
    let find = |name| {
        let name = variable_name(name).map_err(|error| error.during("The lookup plugin 'vars' failed"))?;
        let found = if name == "omit" { None } else { frame.variable_of(&frame.scope, name)? };
        let found = found.map(|item| frame.as_read(name, item)).transpose()?;
        let is_missing = |item: &Item| matches!(item, Item::Undefined(error) if error.kind() == ErrorKind::Undefined);
        let found = found.filter(|item| !(is_lenient && fallback.is_some() && is_missing(item)));
        Ok(found.or_else(|| fallback.clone()).unwrap_or_else(|| Item::Undefined(no_variable(name))))
    };
    names.iter().map(find).collect()
}

fn settle_terms(frame: &Frame, terms: &Item, skips_undefined: bool) -> Result<Value> {
    let terms = if skips_undefined { defined_only(frame, terms)? } else { Some(frame.value(terms)?) };
    Ok(terms.map(without_omitted).transpose()?.flatten().unwrap_or_else(|| Vec::new().into()))
}

/// `with_first_found` passes over candidates that need an undefined variable.
fn defined_only(frame: &Frame, item: &Item) -> Result<Option<Value>> {
    limits::descend(|| {
        if item.is_list() {
            let items =
                frame.iterate(item)?.iter().map(|item| defined_only(frame, item)).collect::<Result<Vec<_>>>()?;
            return Ok(Some(items.into_iter().flatten().collect()));
        }
        if !item.is_mapping() {
            return item.sound()?.is_defined().then(|| frame.value(item)).transpose();
        }
        let mut map = Map::new();
        for (key, item) in frame.entries(item)? {
            map.extend(defined_only(frame, &item)?.map(|value| (key, value)));
        }
        Ok(Some(map.into()))
    })
}

impl Scope {
    /// The items of `with_<lookup>: terms`, with the terms as they were written.
    /// `folder` is where in a role `with_first_found` looks, such as `templates`.
    pub fn loop_items(&self, lookup: &str, terms: &Value, folder: &str) -> Result<Vec<Value>> {
        let frame = Frame::new(self, false);
        let items = limits::descend(|| {
            let bare =
                if self.has(Behaviour::BareLoopVariables) { older_forms::bare_variable(terms, self)? } else { None };
            let terms = bare.map_or_else(|| frame.force(Item::lazy(terms, self)), Ok)?;
            let terms = settle_terms(&frame, &terms, builtin_name(lookup) == "first_found")?;
            let keys =
                terms.as_map().filter(|_| builtin_name(lookup) == "items" && self.has(Behaviour::ItemsOfMapping));
            let terms = keys.map_or_else(|| terms.clone(), |map| map.keys().collect());
            let terms = terms.as_list().unwrap_or(std::slice::from_ref(&terms));
            let options = match builtin_name(lookup) {
                "first_found" => map! { FIRST_FOUND_FOLDER => folder },
                _ => Map::new(),
            };
            call(lookup, terms, &options, self)?.into_iter().map(|item| self.omit_as_value(item)).collect()
        });
        items.map_err(|error| self.advise(error).at(terms.origin()))
    }
}
