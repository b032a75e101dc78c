//! Values that are written out, and that a run would refuse whatever the host is like.

use fleetplay_engine::actions::Resolved;
use fleetplay_model::{Keywords, MetaAction, Task, TaskKind, check_name};
use fleetplay_modules::builtin::files::attributes::Mode;
use fleetplay_modules::builtin::files::edit::bytes_pattern;
use fleetplay_pycompat::regex::{self, Flags};
use fleetplay_template::Scope;
use fleetplay_value::{Error, Map, Text, Value};
use fleetplay_wire::Syntax;

use super::arguments::may_be_omitted;

const FLAGS: [&str; 6] = ["become", "check_mode", "delegate_facts", "diff", "no_log", "run_once"];
const NUMBERS: [&str; 4] = ["async", "delay", "retries", "throttle"];

pub fn is_written_out(value: &Value) -> bool {
    let is_open =
        &mut |part: &Value| matches!(part, Value::Vaulted(_)) || part.as_text().is_some_and(Text::is_template);
    !value.is_null() && !value.any_part(is_open)
}

/// `scope` is never asked for a variable.
pub fn of_keywords(task: &Task, scope: &Scope) -> Vec<Error> {
    let is_fixed = |keywords: &Keywords, name: &str| keywords.all(name).next_back().is_some_and(is_written_out);
    let keywords = &task.keywords;
    let flags = FLAGS.iter().filter(|name| is_fixed(keywords, name)).map(|name| keywords.flag(name, scope).err());
    let numbers = NUMBERS.iter().filter(|name| is_fixed(keywords, name)).map(|name| keywords.number(name, scope).err());
    let mut faults: Vec<_> = flags.chain(numbers).collect();
    faults.extend(is_fixed(keywords, "timeout").then(|| keywords.duration("timeout", scope).err()));
    if let Some(looping) = &task.looping {
        let (source, control) = (&looping.source, &looping.control);
        if looping.lookup.is_none()
            && source.as_list().is_none()
            && (is_written_out(source) || source.as_map().is_some())
        {
            let error = Error::new(format!("`loop` must be a list, not a {}", source.type_name())).at(source.origin());
            faults.push(Some(error.with_hint("write a variable in braces, and put a mapping through `dict2items`")));
        }
        let names = control.all("loop_var").chain(control.all("index_var"));
        faults.extend(names.filter(|name| is_written_out(name)).map(|name| check_name(name).err()));
        faults.extend(is_fixed(control, "pause").then(|| control.duration("pause", scope).err()));
    }
    if task.kind == TaskKind::Meta {
        let action = task.written_args().remove("_raw_params").filter(is_written_out);
        faults.extend(action.map(|action| action.to_string().parse::<MetaAction>().err()));
    }
    faults.into_iter().flatten().collect()
}

/// For one of our own modules or actions.
pub fn of_arguments(task: &Task, module: &Resolved, args: &Map) -> Vec<Error> {
    let name = module.full_name().rsplit('.').next().unwrap_or_default();
    let fixed = |argument: &str| args.get(argument).filter(|value| is_written_out(value));
    let removes = args.get("state").is_some_and(|state| state.as_str() == Some("absent"));
    let mut faults = Vec::new();
    if name == "set_fact" {
        faults.extend(args.keys().filter(|key| is_written_out(key)).filter_map(|key| check_name(key).err()));
    }
    if name == "copy" {
        faults.extend(source_of_copy(task, args));
    }
    for param in module.spec().iter().flat_map(|spec| spec.params()) {
        let Some(syntax) = param.syntax.filter(|syntax| !removes || *syntax == Syntax::Pattern) else { continue };
        faults.extend(param.names().filter_map(fixed).filter_map(|value| match syntax {
            Syntax::Pattern | Syntax::Anchor => of_pattern(name, value),
            Syntax::FileMode => of_mode(name, value),
        }));
    }
    faults
}

fn of_pattern(module: &str, pattern: &Value) -> Option<Error> {
    let text = pattern.to_string();
    let why = regex::compile(&text, Flags::default()).err()?;
    bytes_pattern(&text, Flags::default()).is_err().then(|| Error::new(why).during(module).at(pattern.origin()))
}

fn of_mode(module: &str, mode: &Value) -> Option<Error> {
    let is_special = mode.as_str().is_some_and(|it| it.is_empty() || it == "preserve" && module != "file");
    let why = Mode::parse(&mode.to_json()).err().filter(|_| !is_special)?;
    Some(Error::new(format!("{module}: {why}: {}", mode.repr())).at(mode.origin()))
}

fn source_of_copy(task: &Task, args: &Map) -> Option<Error> {
    let stated = |name| args.get(name).filter(|value| !value.is_null());
    let (src, content) = (stated("src").filter(|src| src.as_str() != Some("")), stated("content"));
    let may_have_more = task.keywords.has("module_defaults")
        || task.args.iter().any(|part| part.as_map().is_none())
        || !args.keys().all(is_written_out);
    // A variable may stand for `omit`.
    let is_sure = |value: &Value| {
        !may_be_omitted(value)
            && !value.as_str().is_some_and(|it| it.trim_start().starts_with('{') && !is_written_out(value))
    };
    match (src, content) {
        (None, None) if !may_have_more => Some(Error::new("copy needs `src` or `content`")),
        (Some(src), Some(content)) if is_sure(src) && is_sure(content) => {
            Some(Error::new("copy takes `src` or `content`, but is given both"))
        }
        _ => None,
    }
}
