//! Whether a native module would take the arguments of a task.

use fleetplay_engine::actions::ANY_NAME;
use fleetplay_engine::mistakes::for_unknown_argument;
use fleetplay_model::Task;
use fleetplay_modules::module::Args;
use fleetplay_value::{Error, Map, Text, Value};
use fleetplay_wire::{ModuleSpec, Param};

use super::Findings;

/// Whether the argument may be left out, as by `default(omit)`.
pub fn may_be_omitted(value: &Value) -> bool {
    let mentions_it = |text: &Text| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "omit");
    value.as_text().is_some_and(|text| text.is_template() && mentions_it(text))
}

/// Gives what would fail the task.
pub fn faults(task: &Task, module: &ModuleSpec, args: &Map, findings: &mut Findings) -> Vec<Error> {
    let (name, mut faults) = (module.short_name(), Vec::new());
    let is_computed = |value: &Value| value.as_text().is_some_and(Text::is_template);
    let mut has_more = task.keywords.has("module_defaults");
    for part in
        task.args.iter().filter(|part| part.as_map().is_none()).chain(args.keys().filter(|key| is_computed(key)))
    {
        has_more = true;
        match is_computed(part) {
            true if module.params().any(|param| param.name == ANY_NAME) => {}
            true => findings.undecided(task, "the names of its arguments are known only in a run"),
            false => faults.push(
                Error::new(format!("{name} takes no free text, but is given some"))
                    .with_hint("write each argument as name=value, with quotes around a value that has spaces"),
            ),
        }
    }
    let known = || module.params().flat_map(Param::names).chain(module.lacks.iter().copied());
    for (key, value) in args.iter().filter_map(|(key, value)| Some((key.as_text()?, value))) {
        let is_exempt =
            key.is_template() || key.starts_with('_') || known().any(|it| it == ANY_NAME || it == key.as_str());
        match module.params().find(|param| param.names().any(|it| it == key.as_str())) {
            // The action makes text of anything.
            Some(param) if (name, param.name) == ("copy", "content") => {}
            Some(param) => faults.extend(refusal(param, value).map(|error| error.during(name).at(key.origin()))),
            None if is_exempt => {}
            None if may_be_omitted(value) => {
                findings
                    .undecided(task, &format!("{name} has no argument `{key}`, so it runs only while that is omitted"));
            }
            None => {
                let error = Error::new(format!("{name} has no argument `{key}`")).at(key.origin());
                faults.push(for_unknown_argument(key, known()).into_iter().fold(error, Error::with_hint));
            }
        }
    }
    // One that is misspelt has been named already.
    if faults.is_empty() && !has_more {
        let is_given = |param: &&Param| param.names().any(|name| args.get(name).is_some_and(|value| !value.is_null()));
        let missing = module.params().filter(|param| param.required && !is_given(param));
        faults.extend(missing.map(|param| Error::new(format!("{name} needs the argument `{}`", param.name))));
    }
    faults
}

/// Only a value that is written out can be judged.
fn refusal(param: &Param, value: &Value) -> Option<Error> {
    if !super::values::is_written_out(value) {
        return None;
    }
    let failure = Args::check_one(param, value.to_json()).err()?;
    Some(Error::new(failure.message()).suggesting(&value.to_string(), param.choices.iter().copied()))
}
