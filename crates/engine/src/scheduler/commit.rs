//! What follows from a host's result: counts, variables, notifications, and the standing of it and of others.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use fleetplay_context::{Counts, Event, Finished, Status};
use fleetplay_model::vars::Source;
use fleetplay_model::{Task, TaskKind};
use fleetplay_template::Scope;
use fleetplay_value::{Error, Map, Merge, Result, Text, Value, map};

use super::batch::Batch;
use super::host::{Host, HostState};
use super::includes::IncludeRequest;
use super::run::Out;
use super::walk::Place;
use crate::result::{Effect, Remains, TaskResult, fields};

pub fn commit(
    batch: &Batch,
    task: &Task,
    host: &Arc<Host>,
    mut result: TaskResult,
    place: &Place,
    run_once: bool,
) -> Result<Vec<IncludeRequest>> {
    let everyone = if run_once { &batch.hosts[..] } else { std::slice::from_ref(host) };
    let no_log = result.no_log;
    let set_on_all = |source, variables: &Map| {
        if no_log {
            batch.world().hosts.note_unlogged(variables);
        }
        for host in everyone {
            batch.world().hosts.add(&host.name, source, variables);
        }
    };
    let status = result.status;
    let rescued = place.is_rescued && status == Status::Failed && !result.is_ignored && !result.is_final;
    if !result.is_replayed || result.counts_against_host() && !rescued {
        batch.context().emit(Event::Finished(Finished { rescued, ..result.finished() }));
    }
    if result.no_log && result.remains == Remains::Work && status == Status::Unreachable {
        let warning = format!(
            "outcome unknown: \"{}\" may have run on {}; `no_log` hides the rest",
            result.who.task.name, host.name
        );
        let hint = "look at the host, then resume with --rerun-unknown or --skip-unknown";
        batch.context().warn(Error::new(warning).with_hint(hint));
    }
    // The stop itself has ended the task, so no `rescue` follows, now or in a resume.
    let is_cut = batch.context().cancel.is_cancelled() || result.is_final && batch.context().is_stopping();
    let unrescued = is_cut.then(|| Place { is_rescued: false, ..place.clone() });
    let (place, is_caught) = (unrescued.as_ref().unwrap_or(place), place.is_rescued && !is_cut);
    batch.run.tally(&host.name, |tally| count(&mut tally.counts, &result, task, is_caught));
    if !matches!(status, Status::Skipped | Status::Unreachable) {
        host.progress.lock().tasks_run += 1;
    }

    let mut requests = Vec::new();
    if !matches!(status, Status::Ok | Status::Changed) {
        result.effects.clear();
    }
    for effect in std::mem::take(&mut result.effects) {
        match effect {
            Effect::Variables { source, variables, delegate: Some(delegate) } => {
                batch.world().hosts.add(&delegate, source, &variables)
            }
            Effect::Variables { source, variables, delegate: None } => set_on_all(source, &variables),
            Effect::Notify(name) if status == Status::Changed => super::handlers::notify(batch, host, name, task)?,
            Effect::Notify(_) => {}
            Effect::Group { name, parents } => {
                batch.world().inventory.add_to_group(&host.name, &name, &parents)?;
            }
            Effect::AddHost(new) => {
                let name = new.name.as_str().into();
                batch.world().inventory.add_host(new)?;
                batch.list_added_host(name);
            }
            Effect::Stats(stats) => {
                let names =
                    stats.get("data").and_then(Value::as_map).filter(|_| result.no_log).into_iter().flat_map(Map::keys);
                batch.run.unlogged_stats.lock().extend(names.cloned());
                add_stats(batch, &stats, everyone);
            }
            Effect::Include(include, label) => {
                requests.push(IncludeRequest { host: host.clone(), who: result.who.clone(), include, label })
            }
        }
    }
    let scope = || batch.vars(&task.keywords).for_host(&host.name);
    if task.keywords.has("register") {
        let level = batch.context().settings.compat;
        set_on_all(Source::Set, &crate::task::register::variables(&task.keywords, &result, level, scope)?);
    }
    match status {
        _ if !result.counts_against_host() => {}
        Status::Unreachable => {
            host.set(HostState::Gone);
            batch.record().note_failure(&host.name, false, false);
            batch.drop_out(host, Out::Unreachable);
        }
        _ => {
            if place.is_rescued {
                let described = described(task, &scope()?);
                let failure =
                    map! { "ansible_failed_task" => described, "ansible_failed_result" => result.registered() };
                set_on_all(Source::Set, &failure);
            }
            fail(batch, task, host, place, result.is_replayed);
        }
    }
    Ok(requests)
}

fn fail(batch: &Batch, task: &Task, host: &Host, place: &Place, is_replayed: bool) {
    if !host.shift(HostState::Active, HostState::Failed) {
        return;
    }
    if !is_replayed {
        let passes_judgement =
            || matches!(batch.shared.module_of(task), Some(Ok(module)) if module.is(|action| action.passes_judgement));
        batch.record().note_failure(&host.name, place.is_rescued, place.is_in_rescue && passes_judgement());
    }
    if !place.is_rescued {
        batch.drop_out(host, Out::Failed);
    }
}

/// After a task that some host failed: `any_errors_fatal` and `max_fail_percentage` fail the others too.
pub fn spread_failure(batch: &Batch, task: &Task, is_fatal: bool, place: &Place) {
    let failed = || batch.hosts.iter().filter(|host| batch.run.out(&host.name) == Some(Out::Failed)).count();
    let is_too_much =
        batch.max_failed_percent.is_some_and(|percent| failed() as f64 / batch.size as f64 > percent / 100.0);
    if is_fatal || is_too_much {
        for host in &batch.hosts {
            fail(batch, task, host, place, false);
        }
    }
    if is_too_much && !batch.has_failed_too_much.swap(true, Ordering::Relaxed) {
        batch.context().emit(Event::NoHostsLeft);
    }
}

fn add_stats(batch: &Batch, stats: &Value, hosts: &[Arc<Host>]) {
    let flag = |name: &str| stats.get(name).and_then(Value::to_bool);
    let owners: Vec<Text> = match flag("per_host") {
        Some(true) => hosts.iter().map(|host| host.name.clone()).collect(),
        _ => vec!["_run".into()],
    };
    let mut all = batch.world().custom_stats.lock();
    for owner in owners {
        let mut own = all.get(&owner).and_then(Value::as_map).cloned().unwrap_or_default();
        for (name, new) in stats.get("data").and_then(Value::as_map).into_iter().flatten() {
            let old = if flag("aggregate") == Some(false) { None } else { own.get_by(name) };
            own.insert(name, old.map_or_else(|| new.clone(), |old| sum(old, new)));
        }
        all.insert(owner, own);
    }
}

fn count(counts: &mut Counts, result: &TaskResult, task: &Task, is_caught: bool) {
    let changed = u64::from(fields::says(&result.fields, "changed"));
    match result.status {
        Status::Skipped => counts.skipped += 1,
        Status::Unreachable if result.is_ignored => (counts.ok, counts.ignored) = (counts.ok + 1, counts.ignored + 1),
        Status::Unreachable => counts.unreachable += 1,
        Status::Failed if result.is_ignored => {
            (counts.ok, counts.ignored, counts.changed) = (counts.ok + 1, counts.ignored + 1, counts.changed + changed)
        }
        Status::Failed if is_caught => counts.rescued += 1,
        Status::Failed => counts.failed += 1,
        // An include counts once for each file that it brings.
        _ if task.kind != TaskKind::Module => {}
        Status::Ok | Status::Changed => (counts.ok, counts.changed) = (counts.ok + 1, counts.changed + changed),
    }
}

pub fn is_fatal(task: &Task, scope: &Scope) -> bool {
    task.keywords
        .flag("any_errors_fatal", scope)
        .unwrap_or(Some(true))
        .unwrap_or(scope.context().settings.any_errors_fatal)
}

/// Values of unlike types do not add up, and the old one stays.
fn sum(old: &Value, new: &Value) -> Value {
    match (old, new) {
        (Value::Int(a), Value::Int(b)) => a.saturating_add(*b).into(),
        (Value::Float(a), Value::Float(b)) => (a + b).into(),
        (Value::Str(a), Value::Str(b)) => format!("{a}{b}").into(),
        (Value::List(a), Value::List(b)) => a.iter().chain(b.iter()).collect(),
        (Value::Map(a), Value::Map(b)) => {
            let mut merged = Map::clone(a);
            merged.merge(b, Merge::Deep);
            merged.into()
        }
        _ => old.clone(),
    }
}

/// `ansible_failed_task`. What cannot be rendered again without an effect, such as a `pipe` lookup, stays as written.
fn described(task: &Task, scope: &Scope) -> Value {
    let rendered = |written: &Value| {
        let value = fleetplay_context::activity::without_effects(|| scope.render(written).ok()?);
        value.flatten().unwrap_or_else(|| written.clone())
    };
    // A rescue often prints these, and has no `no_log` of its own.
    let is_secret = task.keywords.may_be_secret(scope);
    let argument =
        |(name, value): (&Value, &Value)| (name.clone(), if is_secret { value.clone() } else { rendered(value) });
    let mut fields = map! {
        "name" => task.name.as_ref().map_or_else(|| "".into(), |name| rendered(&name.into())),
        "action" => &task.action,
        "args" => task.written_args().iter().map(argument).collect::<Map>(),
    };
    for name in ["when", "tags", "changed_when", "failed_when", "until"] {
        fields.insert(name, task.keywords.entries(name).collect::<Value>());
    }
    for name in
        ["become", "become_user", "delegate_to", "ignore_errors", "no_log", "notify", "register", "retries", "run_once"]
    {
        fields.insert(name, task.keywords.all(name).next_back().map(rendered));
    }
    fields.insert("vars", task.keywords.vars.clone());
    fields.to_json().into_iter().collect::<Map>().into()
}
