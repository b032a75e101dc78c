//! The part of a task that names its module and gives the arguments, in each of its spellings.

use fleetplay_value::{Error, Map, Result, Text, Value, key_value};

use crate::keywords::{self, BELOW_PLAY, COMMON, INHERITED, TASK, TASK_SHAPE};
use crate::names::short_name;
use crate::project::ArgumentForm;

pub const TASK_KEYWORDS: &[&[&str]] = &[COMMON, INHERITED, BELOW_PLAY, TASK, TASK_SHAPE];

/// The actions of the language itself, which are no modules. They take a bare word or two beside `k=v`.
pub const STATEMENTS: &[&str] = &["import_role", "import_tasks", "include_role", "include_tasks", "meta"];

/// Asks the resolver, with the task's collections.
type FormOf<'a> = &'a dyn Fn(&str) -> Result<ArgumentForm>;

pub struct ActionLine {
    pub action: Text,
    /// Mappings, or templates that give one. Later ones win.
    pub args: Vec<Value>,
    pub is_local: bool,
}

impl ActionLine {
    pub fn parse(entry: &Map, form_of: FormOf, is_handler: bool) -> Result<Self> {
        let is_keyword = |name: &str| {
            keywords::is_among(name, TASK_KEYWORDS)
                || name.starts_with("with_")
                || name == "static"
                || (is_handler && name == "listen")
        };
        let named = ["action", "local_action"].into_iter().filter_map(|name| entry.get_entry(name));
        let others = entry.iter().filter(|(key, _)| !key.as_str().is_some_and(is_keyword));
        let (key, value) = only_candidate(named.chain(others).collect(), entry, form_of)?;

        let (action, given) = match key.as_str() {
            Some("action" | "local_action") => split_action(value).map_err(|error| error.at(key.origin()))?,
            _ => (key.as_text().cloned().unwrap_or_else(|| key.to_string().into()), vec![value.clone()]),
        };
        let mut args = Vec::new();
        match entry.get_entry("args") {
            None | Some((_, Value::Null)) => {}
            Some((_, value)) if value.as_map().is_some() || value.as_text().is_some_and(Text::is_template) => {
                args.push(value.clone());
            }
            Some((key, _)) => return Err(Error::parse("`args` must be a mapping or a template").at(key.origin())),
        }
        for part in &given {
            add_arguments(&action, part, form_of, &mut args).map_err(|error| error.at(key.origin()))?;
        }
        Ok(Self { action, args, is_local: key.as_str() == Some("local_action") })
    }
}

fn only_candidate<'a>(
    candidates: Vec<(&'a Value, &'a Value)>,
    entry: &Map,
    form_of: FormOf,
) -> Result<(&'a Value, &'a Value)> {
    let is_module = |key: &Value| {
        key.as_str().is_some_and(|name| ["action", "local_action"].contains(&name) || form_of(name).is_ok())
    };
    match candidates[..] {
        [only] => Ok(only),
        [] => Err(Error::parse("no module/action detected in task")
            .at(entry.origin())
            .with_hint("name a module, as in `command: uptime`")),
        _ => {
            let (modules, strays): (Vec<_>, Vec<_>) =
                candidates.iter().map(|(key, _)| *key).partition(|key| is_module(key));
            match (&modules[..], strays.last()) {
                ([] | [_], Some(stray)) => {
                    let error = keywords::unknown(stray, "Task", TASK_KEYWORDS);
                    let indent = "if it is an argument of the module, indent it below the module's name";
                    Err(if error.hint().is_some() { error } else { error.with_hint(indent) })
                }
                _ => Err(Error::parse(format!("conflicting action statements: {}, {}", modules[0], modules[1]))
                    .at(modules[1].origin())
                    .with_hint("a task runs one module; start the second with a dash")),
            }
        }
    }
}

/// `action: copy src=a`, or `action: {module: copy, src: a}`.
fn split_action(value: &Value) -> Result<(Text, Vec<Value>)> {
    let mut rest = value.as_map().cloned().unwrap_or_default();
    let line = rest.remove("module").unwrap_or_else(|| value.clone());
    let line = line.as_text().ok_or_else(|| Error::parse("`action` must name a module"))?;
    let trimmed = line.trim_start();
    // A templated name has spaces of its own.
    let mut depth = 0_i32;
    let name_end = trimmed.find(|letter: char| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        depth <= 0 && letter.is_whitespace()
    });
    let (name, words) = trimmed.split_at(name_end.unwrap_or(trimmed.len()));
    let nested = rest.remove("args");
    let parts = [Value::from(rest), line.derive(words.trim_start()).into()].into_iter().chain(nested);
    Ok((line.derive(name), parts.collect()))
}

fn add_arguments(action: &Text, given: &Value, form_of: FormOf, args: &mut Vec<Value>) -> Result<()> {
    let name = short_name(action);
    let text = match given {
        Value::Null => return Ok(()),
        Value::Map(_) => {
            args.push(given.clone());
            return Ok(());
        }
        Value::Str(text) => text,
        other => {
            return Err(Error::parse(format!(
                "the arguments of `{action}` must be a mapping or a string, not a {}",
                other.type_name()
            ))
            .with_hint("put the text in quotes"));
        }
    };
    let form = match STATEMENTS.contains(&name) || name == "include" || action.is_template() {
        true => ArgumentForm::BareWords,
        // That there is no such module is said where the task's kind is settled.
        false => form_of(action).unwrap_or(ArgumentForm::Pairs),
    };
    let mut parsed = key_value::parse(text, form == ArgumentForm::CommandLine)?;
    let takes_words = form != ArgumentForm::Pairs;

    let is_whole = |words: &Value| words.as_text().is_some_and(|words| words.is_template() && words.starts_with('{'));
    let is_splat = parsed.get("_raw_params").is_some_and(is_whole) && ["set_fact", "add_host"].contains(&name);
    if (is_splat || !takes_words)
        && let Some(words) = parsed.remove("_raw_params")
    {
        // Unless they render to a mapping, the task fails when it runs.
        let above_templates = args.iter().take_while(|earlier| earlier.as_map().is_none()).count();
        args.insert(above_templates, words);
    }
    args.push(parsed.into());
    Ok(())
}
