//! `debug`, `fail` and `assert`.

use fleetplay_value::{Error, Map, Result, Text, Value, map};

use super::arguments::Arguments;
use crate::actions::Call;
use crate::result::Answer;

pub fn debug(call: &Call) -> Result<Answer> {
    let args = Arguments::of(call)?;
    args.at_most_one_of(["msg", "var"])?;
    if args.int("verbosity")?.unwrap_or(0) > call.settings().verbosity.into() {
        return Ok(map! { "skipped" => true, "skipped_reason" => "Verbosity threshold not met." }.into());
    }
    let mut result = match args.converted("var", "the text of an expression", Value::as_text)? {
        Some(expression) => {
            let written = call.task.args.iter().rev().find_map(|args| args.get("var")?.as_text());
            map! { expression.inert() => call.scope.evaluate_lenient(expression, written)? }
        }
        None => map! { "msg" => call.args.get("msg").cloned().unwrap_or_else(|| "Hello world!".into()) },
    };
    result.insert("failed", false);
    Ok(Answer { is_verbose: true, ..result.into() })
}

pub fn fail(call: &Call) -> Result<Map> {
    let msg = Arguments::of(call)?.0.get("msg").cloned().unwrap_or_else(|| "Failed as requested from task".into());
    Ok(map! { "failed" => true, "msg" => msg })
}

pub fn assert(call: &Call) -> Result<Answer> {
    let args = Arguments::of(call)?;
    let message = |name: &str| {
        let is_text = |value: &&Value| value.as_items().iter().all(|line| line.as_str().is_some());
        args.converted(name, "a string or a list of strings", |value| Some(value).filter(is_text).cloned())
    };
    let (on_failure, on_success) = (message("fail_msg")?.or(message("msg")?), message("success_msg")?);
    let written = call.args.get("that").ok_or_else(|| Error::new("missing required arguments: that"))?;
    // One template may stand for a whole list of conditions.
    let listed = written.as_text().filter(|text| text.is_template()).and_then(|text| {
        // Those in a variable stay as they were written, to be judged one by one.
        let name = text.trim().trim_start_matches("{{").trim_end_matches("}}").trim();
        let unrendered = call.scope.variables().get(name).ok().flatten().filter(|found| found.as_list().is_some());
        unrendered.or_else(|| call.scope.render(written).ok()?)
    });
    let conditions = listed.as_ref().filter(|listed| listed.as_list().is_some()).unwrap_or(written);
    // One that gave its verdict is not rendered again, as a lookup in it may have an effect.
    let verdict = match listed {
        Some(Value::Bool(holds)) => Some(holds),
        _ => None,
    };
    let holds = |condition| {
        verdict.map_or_else(|| call.scope.condition(condition), |holds| call.scope.wrapped_verdict(written, holds))
    };

    let (is_verbose, mut result) = (!args.flag("quiet", false)?, map! { "changed" => false });
    for condition in conditions.as_list().unwrap_or(std::slice::from_ref(conditions)) {
        if !holds(condition)? {
            let assertion = condition.as_text().map(Text::inert).map_or_else(|| condition.clone(), Value::from);
            let msg = on_failure.unwrap_or_else(|| "Assertion failed".into());
            result.extend(map! { "failed" => true, "evaluated_to" => false, "assertion" => assertion, "msg" => msg });
            return Ok(Answer { is_verbose, ..result.into() });
        }
    }
    result.insert("msg", on_success.unwrap_or_else(|| "All assertions passed".into()));
    Ok(Answer { is_verbose, ..result.into() })
}
