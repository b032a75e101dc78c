//! Runs the module, judges its result, and tries again for as long as `until` and `retries` say.

use std::time::{Duration, Instant};

use fleetplay_context::secrets::MASK;
use fleetplay_context::{Event, Retry, Status, TaskLimits, Who};
use fleetplay_template::Scope;
use fleetplay_transport::{Cause, Unreachable};
use fleetplay_value::{Error, Map, Result, Value, map};
use fleetplay_wire::Limit;

use super::effects;
use super::item::ItemRun;
use super::prepare::{Prepared, Retrying, prepare};
use crate::actions::commands::background;
use crate::actions::{Call, NoResult, Resolved};
use crate::result::fields::{self, says};
use crate::result::{Answer, Grounds, Remains, TaskResult};

pub async fn run(item: &ItemRun<'_>) -> Result<TaskResult> {
    let mut prepared = prepare(item)?;
    for mistake in crate::mistakes::in_arguments(&prepared.call.resolved, &prepared.call.args) {
        item.of.context().warn(mistake.at(&item.of.task.origin));
    }
    let plan = item.of.plan();
    if let Some(stand_in) =
        plan.as_ref().and_then(|plan| plan.before_attempt(&mut prepared.call, prepared.background.is_some()))
    {
        return Ok(stand_in);
    }
    if let Some(ledger) = &item.of.play.held_to
        && let Some(refusal) = Box::pin(ledger.refusal(&mut prepared.call, prepared.background.is_some())).await
    {
        return Ok(refusal);
    }
    let Retrying { attempts, delay } = prepared.retrying;
    let mut last_answer = None;
    for number in 1.. {
        let (mut result, is_cacheable) = attempt(item, &mut prepared).await;
        let call = &mut prepared.call;
        if let Some(stand_in) = plan.as_ref().and_then(|plan| plan.after_attempt(call, &mut result)) {
            return Ok(stand_in);
        }
        if result.status == Status::Unreachable {
            return Ok(result);
        }
        if attempts > 1 {
            result.fields.insert("attempts", number);
        }
        let (scope, limit) = (scope_after(call, &result), result.limit);
        let mut unmet = None;
        if limit.is_none() {
            judge(call, &mut result);
            if result.status == Status::Failed {
                call.show_held_output();
                crate::mistakes::explain(call, &mut result);
            }
            unmet = first_unmet(call, &result, attempts)?;
        }
        if let Some(stand_in) =
            plan.as_ref().zip(unmet.as_ref()).and_then(|(plan, unmet)| plan.waits_in_vain(call, unmet))
        {
            return Ok(stand_in);
        }
        let is_good = limit.is_none() && unmet.is_none();
        if is_good || result.is_final || number == attempts || limit == Some(Limit::Budget) {
            if !is_good && attempts > 1 {
                result.fields.insert("attempts", number.min(attempts - 1));
                result.set("failed", true);
                // As in Ansible, `failed_when` has the last word, though the result says `failed`.
                let is_let_pass = result.fields.get("failed_when_result") == Some(&false.into());
                if limit.is_none() && item.keywords().has("failed_when") && is_let_pass {
                    result.excuse();
                }
            }
            if let (Some(Limit::Budget), Some(answer)) = (limit, last_answer) {
                result.fields.insert("last_result", answer);
            }
            effects::complete(call, &mut result, is_cacheable, &scope)?;
            return Ok(result);
        }
        if let Some(intents) = &item.intents {
            intents.settle();
        }
        call.context().emit(Event::Retry(retry(call, &result, unmet.as_ref(), &scope, number, &prepared.retrying)));
        if let Err(no_result) = pause(call, delay).await {
            return Ok(out_of_time(call, result, no_result));
        }
        last_answer = Some(result.registered());
    }
    Err(Error::new("the task ran out of attempts"))
}

/// Also says whether the variables that it sets are facts too.
async fn attempt(item: &ItemRun<'_>, Prepared { call, background, .. }: &mut Prepared) -> (TaskResult, bool) {
    let limits = call.limits.clone();
    let begin_stage = || {
        let limits = limits.clone();
        item.activity.begin_stage(move || limits.clone());
    };
    begin_stage();
    call.limits.attempt_started = Instant::now();
    call.context().emit(Event::AttemptStarted {
        who: call.who.clone(),
        allowed: call.limits.nearest().map(|(_, left)| left),
        live: call.live,
    });
    // Only somebody's module itself knows which of its arguments are secret, so those are shown as it repeats them.
    if !matches!(call.resolved, Resolved::Foreign(_)) {
        show_arguments(call, &call.args);
    }
    let held = call.held_output.clone();
    if let Some(held) = &held {
        held.forget();
    }
    let work = async {
        match *background {
            Some(asked) => background::run(call, asked.seconds, asked.poll).await,
            None => call.resolved.run(call).await,
        }
    };
    let showing = async {
        let Some(held) = &held else { return std::future::pending().await };
        held.show_in_time().await
    };
    // `work` comes first, so that a result which is already here counts before what is due.
    let answer = tokio::select! {
        biased;
        answer = work => answer,
        () = showing => unreachable!("it never ends"),
    };
    if answer.is_err() {
        call.show_held_output();
    }
    if let Ok(answer) = &answer
        && let Some(args) =
            answer.fields.get("invocation").and_then(|invocation| invocation.get("module_args")?.as_map())
        && matches!(call.resolved, Resolved::Foreign(_))
    {
        show_arguments(call, args);
    }
    let is_cacheable = answer.as_ref().is_ok_and(|answer| answer.is_cacheable);
    let result = item.or_overdue(settle(call, answer));
    // The conditions do not share the attempt's `timeout:`.
    begin_stage();
    (result, is_cacheable)
}

/// Arguments that often hold keys and tokens, though no module can say so.
const OFTEN_SECRET: &[&str] = &["body", "content", "headers", "stdin"];

fn show_arguments(call: &Call, args: &Map) {
    call.context().detail(3, || {
        let (mut shown, secrets) = (args.clone(), &call.context().secrets);

        secrets.remember_passwords(&args.clone().into());
        // Before JSON escapes it once more, after which a secret that was already quoted would not be recognised.
        for (name, value) in args.iter() {
            if secrets.occur_in_value(value) {
                shown.insert(name.clone(), MASK);
            }
        }
        for param in call.resolved.spec().iter().flat_map(|module| module.params()) {
            for name in
                param.names().filter(|name| (param.secret || OFTEN_SECRET.contains(name)) && args.contains(name))
            {
                shown.insert(name, MASK);
            }
        }
        format!("<{}> module_args: {}", call.route.host, fleetplay_pycompat::json::dumps(&shown.to_json().into()))
    });
}

fn settle(call: &Call, answer: Result<Answer, NoResult>) -> TaskResult {
    let who = call.who.clone();
    let explain = |why: Unreachable| why.hint.into_iter().fold(Error::new(why.message), Error::with_hint);
    match answer {
        Ok(Answer { fields, is_verbose, is_secret, effects, .. }) => {
            let grounds = call
                .grounds
                .lock()
                .take()
                .or(matches!(call.resolved, Resolved::Foreign(_)).then_some(Grounds::Unknown));
            TaskResult {
                is_verbose,
                no_log: is_secret,
                effects,
                grounds,
                shows_diff: call.diff,
                ..TaskResult::new(who, fields)
            }
        }
        Err(NoResult::NeedsPython(failure)) => TaskResult::new(who, failure),
        Err(NoResult::Error(error)) => {
            let fields = map! { "changed" => false, "failed" => true, "msg" => error.message() };
            TaskResult { error: Some(error), ..TaskResult::new(who, fields) }
        }
        Err(NoResult::Unreachable(why)) if why.cause == Cause::Become => {
            TaskResult { grounds: Some(Grounds::Unknown), ..TaskResult::of_error(who, explain(why)) }
        }
        Err(NoResult::Unreachable(why)) => {
            let fields = map! { "changed" => false, "msg" => why.message.as_str(), "unreachable" => true };
            let remains = if why.cause == Cause::OutcomeUnknown { Remains::Work } else { Remains::Nothing };
            TaskResult { remains, error: Some(explain(why)), ..TaskResult::new(who, fields) }
        }
        Err(NoResult::CutShort(cut)) => {
            let allowed = call.limits.allowed(cut.limit);
            TaskResult::cut_short(call.context(), who, *cut, allowed)
        }
    }
}

/// The variables that `changed_when`, `failed_when` and `until` see.
fn scope_after(call: &Call, result: &TaskResult) -> Scope {
    let keywords = &call.task.keywords;
    if !["changed_when", "failed_when", "until", "notify"].iter().any(|name| keywords.has(name)) {
        return call.scope.clone();
    }
    let sets = if call.delegate_facts { None } else { call.resolved.sets() };
    let mut learned = effects::learned(keywords, sets, result, &call.scope);
    // Before 2.21, a playbook was free to use the name.
    if !learned.contains("_task") && matches!(call.scope.variables().get("_task"), Ok(None)) {
        learned.extend(&super::register::current_task(result.registered()));
    }
    call.scope.with(learned)
}

/// Whether all of the conditions hold.
pub fn all_hold<'a>(conditions: impl Iterator<Item = &'a Value>, scope: &Scope) -> Result<bool> {
    conditions.map(|condition| scope.condition(condition)).find(|holds| !matches!(holds, Ok(true))).unwrap_or(Ok(true))
}

fn judge(call: &Call, result: &mut TaskResult) {
    if says(&result.fields, "skipped") {
        return;
    }
    let had_failed = says(&result.fields, "failed") && call.resolved.local_action().is_none();
    for (keyword, field) in [("changed_when", "changed"), ("failed_when", "failed")] {
        let mut conditions = call.task.keywords.entries(keyword).peekable();
        if conditions.peek().is_none() {
            continue;
        }
        let verdict = format!("{keyword}_result");
        match all_hold(conditions, &scope_after(call, result)) {
            Ok(holds) => {
                result.set(field, holds);
                if field == "failed" {
                    result.fields.insert(verdict, holds);
                }
                if field == "failed" && !holds {
                    let suppressed =
                        result.fields.remove("exception").or(had_failed.then(|| fields::NO_TRACEBACK.into()));
                    result.fields.extend(suppressed.map(|why| ("failed_when_suppressed_exception", why)));
                    result.error = None;
                }
            }
            Err(error) => {
                result.set("failed", true);
                result.fields.insert(verdict, error.message());
                result.error = Some(error.during(format_args!("keyword `{keyword}`")));
                return;
            }
        }
    }
}

/// The entry of `until` that does not hold. Without `until`, that is null for a task that failed.
fn first_unmet(call: &Call, result: &TaskResult, attempts: u64) -> Result<Option<Value>> {
    let mut conditions = call.task.keywords.entries("until").peekable();
    if attempts == 1 || conditions.peek().is_none() {
        return Ok((attempts > 1 && result.status == Status::Failed).then_some(Value::Null));
    }
    let scope = scope_after(call, result);
    for condition in conditions {
        if !scope.condition(condition).map_err(|error| error.during("keyword `until`"))? {
            return Ok(Some(condition.clone()));
        }
    }
    Ok(None)
}

fn retry(
    call: &Call,
    last: &TaskResult,
    unmet: Option<&Value>,
    scope: &Scope,
    attempt: u64,
    retrying: &Retrying,
) -> Retry {
    let condition = unmet.filter(|condition| !condition.is_null());
    let who = Who { no_log: call.no_log || last.no_log, ..call.who.clone() };
    let seen = match condition {
        Some(condition) => scope.reads(condition),
        None => vec![("the result".into(), last.registered())],
    };
    let each = retrying.delay.saturating_add(call.limits.attempt_started.elapsed());
    let expected = each.saturating_mul(u32::try_from(retrying.attempts - attempt).unwrap_or(u32::MAX));
    Retry {
        who,
        condition: condition.map(Value::to_string).unwrap_or_default(),
        time_left: call.limits.budget_left().map_or(expected, |left| left.min(expected)),
        attempts: retrying.attempts,
        result: last.fields.clone().into(),
        attempt,
        seen,
    }
}

/// The delay between attempts counts against the budget, but not against `timeout:`.
async fn pause(call: &Call, delay: Duration) -> Result<(), NoResult> {
    if call.limits.budget_left() == Some(Duration::ZERO) {
        return Err(call.cut(Limit::Budget));
    }
    if delay.is_zero() {
        return Ok(());
    }
    let limits = TaskLimits { timeout: None, stall: None, ..call.limits.clone() };
    call.wait_within(limits, "its next attempt", tokio::time::sleep(delay)).await
}

/// Keeps the last attempt's fields, since those tell why the task went on for so long.
fn out_of_time(call: &Call, last: TaskResult, no_result: NoResult) -> TaskResult {
    let result = settle(call, Err(no_result));
    let is_verdict = |field: &Value| ["failed", "msg", "timedout"].contains(&field.as_str().unwrap_or_default());
    let mut fields = last.fields;
    fields.extend(fields.get("msg").filter(|msg| msg.is_truthy()).cloned().map(|msg| ("last_msg", msg)));
    fields.extend(result.fields.iter().filter(|(field, _)| is_verdict(field)));
    TaskResult { fields, no_log: last.no_log, ..result }
}
