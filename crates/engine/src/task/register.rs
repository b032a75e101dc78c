//! What `register` makes of a result.

use fleetplay_context::compat::{Behaviour, Compat};
use fleetplay_model::Keywords;
use fleetplay_template::Scope;
use fleetplay_value::{Map, Result, Value, map};

use crate::result::TaskResult;
use crate::result::fields::NO_TRACEBACK;

/// The variables that the task registers. `scope` is asked for only if `register` maps names to expressions.
pub fn variables(
    keywords: &Keywords,
    result: &TaskResult,
    level: Compat,
    scope: impl FnOnce() -> Result<Scope>,
) -> Result<Map> {
    let Some(written) = keywords.all("register").next() else { return Ok(Map::new()) };
    let whole = as_the_level_has_it(result.registered(), level);
    let Some(projections) = written.as_map() else { return Ok(map! { written => whole }) };
    let scope = scope()?.with(current_task(whole));
    let project = |expression: &Value| match expression.as_text() {
        // One that fails does so when it is read, since a skipped task's result lacks most fields.
        Some(expression) => scope.evaluate(expression).unwrap_or_else(Value::from),
        None => expression.clone(),
    };
    Ok(projections.iter().map(|(name, expression)| (name, project(expression))).collect())
}

/// `_task`, by which conditions and projections read a result that has no name.
pub fn current_task(whole: Value) -> Map {
    let items = whole.get("results").and_then(Value::as_list);
    let last_item = items.and_then(<[Value]>::last).filter(|item| item.get("ansible_loop_var").is_some());
    let mut task = map! { "result" => last_item.unwrap_or(&whole), "polymorphic_result" => &whole };
    task.extend(last_item.map(|_| ("loop_result", &whole)));
    map! { "_task" => task }
}

fn as_the_level_has_it(registered: Value, level: Compat) -> Value {
    let (is_older, is_newer) = (level.has(Behaviour::OlderResults), level.has(Behaviour::NewerResults));
    let Some(mut fields) = registered.as_map().filter(|_| is_older || is_newer).cloned() else { return registered };
    if is_older {
        fields.remove("failed_when_suppressed_exception");
        if fields.get("exception").and_then(Value::as_str) == Some(NO_TRACEBACK) {
            fields.remove("exception");
        }
        for name in ["started", "finished"] {
            if let (true, Some(Value::Bool(flag))) = (fields.contains("ansible_job_id"), fields.get(name)) {
                fields.insert(name, i64::from(*flag));
            }
        }
    }
    if is_newer && fields.get("skipped").is_some_and(Value::is_truthy) && !fields.contains("failed") {
        fields.insert("failed", false);
        let reason = fields.get("skipped_reason").cloned();
        fields.extend(reason.map(|reason| ("skip_reason", reason)));
    }
    if is_newer && fields.contains("results") && fields.get("skipped") == Some(&Value::Bool(false)) {
        fields.remove("skipped");
        fields.insert("failed", fields.get("failed").is_some_and(Value::is_truthy));
    }
    fields.into()
}
