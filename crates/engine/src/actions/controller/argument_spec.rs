//! `validate_argument_spec`, which also checks a role's variables against its `meta/argument_specs.yml`.

use fleetplay_context::RunContext;
use fleetplay_value::{Error, Map, Result, Value, key_value, map};

use super::arguments::Arguments;
use crate::actions::Call;

pub fn run(call: &Call) -> Result<Map> {
    let args = Arguments::of(call)?;
    let spec = args
        .converted("argument_spec", "a mapping", Value::as_map)?
        .ok_or_else(|| Error::new("\"argument_spec\" arg is required"))?;
    let mut given = Map::new();
    for name in spec.keys().filter_map(Value::as_str) {
        given.extend(call.scope.get(name)?.map(|value| (name, value)));
    }
    given.extend(args.converted("provided_arguments", "a mapping", Value::as_map)?.into_iter().flatten());

    let mut faults = Faults(Vec::new(), call.context().clone());
    faults.check_options(spec, &Map::new(), &given, &[]);
    let context = args.get("validate_args_context").cloned().unwrap_or_else(|| Map::new().into());
    let mut result =
        map! { "changed" => false, "validate_args_context" => context, "msg" => "The arg spec validation passed" };
    if !faults.0.is_empty() {
        result.insert("msg", format!("Validation of arguments failed:\n{}", faults.0.join("\n")));
        result.extend(map! { "failed" => true, "argument_spec_data" => spec.clone(), "argument_errors" => faults.0.into_iter().collect::<Value>() });
    }
    Ok(result)
}

/// With the run that is told of secret values.
struct Faults(Vec<String>, RunContext);

fn words(list: Option<&Value>) -> Vec<String> {
    list.map_or(&[][..], Value::as_items).iter().map(Value::to_string).collect()
}

impl Faults {
    fn add(&mut self, fault: String, path: &[String]) {
        self.0.push(if path.is_empty() { fault } else { format!("{fault} found in {}", path.join(" -> ")) });
    }

    /// `parent` is the option that has these as its own; `path` leads to it.
    fn check_options(&mut self, options: &Map, parent: &Map, given: &Map, path: &[String]) {
        let names_of = |name: &Value, option: &Value| {
            [name.to_string()].into_iter().chain(words(option.get("aliases"))).collect::<Vec<_>>()
        };
        let stated = |(name, option): (&Value, &Value)| {
            Some((name.clone(), names_of(name, option).iter().rev().find_map(|name| given.get(name))?.clone()))
        };
        let mut values: Map = options.iter().filter_map(stated).collect();
        for group in
            parent.get("mutually_exclusive").map_or(&[][..], Value::as_items).iter().map(|group| words(Some(group)))
        {
            if group.iter().filter(|name| values.contains(name)).count() > 1 {
                self.add(format!("parameters are mutually exclusive: {}", group.join("|")), path);
            }
        }
        for (name, option) in options {
            if let (None, Some(default)) =
                (values.get_by(name), option.get("default").filter(|default| !default.is_null()))
            {
                values.insert(name, default);
            }
        }
        let is_required = |option: &Value| option.get("required").and_then(Value::to_bool) == Some(true);
        let mut missing: Vec<_> = options
            .iter()
            .filter(|(name, option)| is_required(option) && values.get_by(name).is_none())
            .map(|(name, _)| name.to_string())
            .collect();
        if !missing.is_empty() {
            missing.sort_unstable();
            self.add(format!("missing required arguments: {}", missing.join(", ")), path);
        }
        for (name, option) in options {
            let needs_value = is_required(option) || option.get("default").is_some_and(|default| !default.is_null());
            if let Some((value, option)) =
                values.get_by(name).filter(|value| needs_value || !value.is_null()).zip(option.as_map())
            {
                self.check_value(&name.to_string(), option, value, path);
            }
        }
        self.check_relations(parent, &values, path);

        let mut known: Vec<_> = options.iter().flat_map(|(name, option)| names_of(name, option)).collect();
        let dotted = |name: String| [path, &[name]].concat().join(".");
        let mut unknown: Vec<_> =
            given.keys().map(Value::to_string).filter(|name| !known.contains(name)).map(dotted).collect();
        if !unknown.is_empty() {
            known.sort_unstable();
            unknown.sort_unstable();
            self.0.push(format!("{}. Supported parameters include: {}.", unknown.join(", "), known.join(", ")));
        }
    }

    fn check_relations(&mut self, parent: &Map, values: &Map, path: &[String]) {
        let rules = |name: &str| parent.get(name).map_or(&[][..], Value::as_items);
        let absent = |names: &[String]| names.iter().filter(|name| !values.contains(name)).cloned().collect::<Vec<_>>();
        for group in rules("required_together").iter().map(|group| words(Some(group))) {
            if (1..group.len()).contains(&absent(&group).len()) {
                self.add(format!("parameters are required together: {}", group.join(", ")), path);
            }
        }
        for group in rules("required_one_of").iter().map(|group| words(Some(group))) {
            if absent(&group).len() == group.len() {
                self.add(format!("one of the following is required: {}", group.join(", ")), path);
            }
        }
        for rule in rules("required_if") {
            let [name, value, needed, rest @ ..] = rule.as_items() else { continue };
            let (needed, one_will_do) = (words(Some(needed)), rest.first().is_some_and(Value::is_truthy));
            let missing = absent(&needed);
            if values.get_by(name) == Some(value)
                && !missing.is_empty()
                && (!one_will_do || missing.len() == needed.len())
            {
                let how_many = if one_will_do { "any" } else { "all" };
                self.add(
                    format!("{name} is {value} but {how_many} of the following are missing: {}", missing.join(", ")),
                    path,
                );
            }
        }
        for (name, needed) in parent.get("required_by").and_then(Value::as_map).into_iter().flatten() {
            let missing = absent(&words(Some(needed)));
            if values.get_by(name).is_some_and(|value| !value.is_null()) && !missing.is_empty() {
                self.add(format!("missing parameter(s) required by '{name}': {}", missing.join(", ")), path);
            }
        }
    }

    fn check_value(&mut self, name: &str, option: &Map, value: &Value, path: &[String]) {
        if let Some(secret) = value.as_str()
            && option.get("no_log").is_some_and(Value::is_truthy)
        {
            self.1.secrets.remember(secret);
        }
        let kind = option.get("type").map_or("str".into(), Value::to_string);
        let inside = if path.is_empty() { String::new() } else { format!(" found in '{}'.", path.join(" -> ")) };
        let refusal = |value: &Value, kind: &str| {
            let found = value.type_name();
            let what = match kind {
                "int" => format!("\"{}\" cannot be converted to an int", value.repr()),
                _ => format!("<class '{found}'> cannot be converted to a {kind}"),
            };
            format!("is of type {found}{inside} and we were unable to convert to {kind}: {what}")
        };
        let Some(converted) = convert(value, &kind) else {
            return self.0.push(format!("argument '{name}' {}", refusal(value, &kind)));
        };
        let mut items = if kind == "list" { converted.as_items().to_vec() } else { vec![converted] };
        if let Some(elements) = option.get("elements").map(Value::to_string)
            && kind == "list"
        {
            let mut refused =
                |item: &Value| self.0.push(format!("Elements value for option '{name}' {}", refusal(item, &elements)));
            items =
                items.iter().filter_map(|item| convert(item, &elements).ok_or_else(|| refused(item)).ok()).collect();
        }
        if let Some(choices) = option.get("choices").and_then(Value::as_list) {
            let is_chosen = |item: &Value| {
                choices.contains(item)
                    || (matches!(item.as_str(), Some("True" | "False"))
                        && choices.iter().any(|choice| choice.to_bool() == item.to_bool()))
            };
            let wrong: Vec<_> = items.iter().filter(|item| !is_chosen(item)).map(Value::to_string).collect();
            let (allowed, got) = (words(option.get("choices")).join(", "), wrong.join(", "));
            match kind.as_str() {
                _ if wrong.is_empty() => {}
                "list" => self
                    .add(format!("value of {name} must be one or more of: {allowed}. Got no match for: {got}"), path),
                _ => self.add(format!("value of {name} must be one of: {allowed}, got: {got}"), path),
            }
        }
        if let Some(options) = option.get("options").and_then(Value::as_map) {
            let path = [path, &[name.to_owned()]].concat();
            for given in items.iter().filter_map(Value::as_map) {
                self.check_options(options, option, given, &path);
            }
        }
    }
}

fn convert(value: &Value, kind: &str) -> Option<Value> {
    match (kind, value) {
        ("raw", _) | ("list", Value::List(_)) | ("dict", Value::Map(_)) => Some(value.clone()),
        ("str" | "path", Value::Null) => Some("".into()),
        (_, Value::Null) => None,
        ("str" | "path", _) => Some(value.to_string().into()),
        ("bool", _) => value.to_bool().map(Value::from),
        ("int", _) => value.to_big().map(Value::from).or(value.to_int().map(Value::from)),
        ("float", _) => value.to_float().map(Value::from),
        ("list", Value::Str(text)) => Some(text.split(',').collect()),
        ("list", Value::Int(_) | Value::Float(_) | Value::Bool(_)) => Some([value.to_string()].into_iter().collect()),
        ("dict", Value::Str(text)) if text.starts_with('{') => {
            fleetplay_value::yaml::parse_inert(text).ok().filter(|parsed| parsed.as_map().is_some())
        }
        ("dict", Value::Str(text)) if text.contains('=') => {
            key_value::parse(&text.replace(',', " ").into(), false).ok().map(Value::from)
        }
        ("json" | "jsonarg", Value::Str(_) | Value::List(_) | Value::Map(_)) => Some(value.clone()),
        ("bytes" | "bits", _) => {
            fleetplay_context::settings::parse_size(value.to_string().trim_end_matches(['B', 'b']))
                .ok()
                .map(Value::from)
        }
        _ => None,
    }
}
