//! Reads from a result what it asks of the run. A module may set facts and stats; only our own actions may do more.

use std::sync::Arc;

use fleetplay_context::Status;
use fleetplay_model::Keywords;
use fleetplay_model::vars::{self, Source};
use fleetplay_template::Scope;
use fleetplay_value::{Map, Result, Value};

use super::register;
use crate::actions::Call;
use crate::result::{Effect, TaskResult};

fn facts(result: &TaskResult) -> Option<&Arc<Map>> {
    match result.fields.get("ansible_facts") {
        Some(Value::Map(facts)) if !facts.is_empty() => Some(facts),
        _ => None,
    }
}

/// For a result that has been judged. `is_cacheable`: the variables that it sets are facts too.
pub fn complete(call: &Call, result: &mut TaskResult, is_cacheable: bool, scope: &Scope) -> Result<()> {
    if matches!(result.status, Status::Failed | Status::Skipped) {
        // The inventory is as it was.
        if result.effects.iter().any(|effect| matches!(effect, Effect::AddHost(_) | Effect::Group { .. })) {
            result.set("changed", false);
        }
        result.effects.clear();
        return Ok(());
    }
    let (keywords, mut effects) = (&call.task.keywords, std::mem::take(&mut result.effects));
    if let Some(source) = call.resolved.sets() {
        if let Some(variables) = facts(result) {
            let delegate = if call.delegate_facts { result.who.delegate.clone() } else { None };
            for source in is_cacheable.then_some(Source::Facts).into_iter().chain([source]) {
                effects.push(Effect::Variables { source, variables: variables.clone(), delegate: delegate.clone() });
            }
        }
        effects.extend(result.fields.get("ansible_stats").cloned().map(Effect::Stats));
    }
    let notified = keywords.value("notify", scope)?.unwrap_or_default();
    effects.extend(notified.as_items().iter().flat_map(Value::as_items).map(|name| Effect::Notify(name.to_string())));
    result.effects = effects;
    Ok(())
}

/// For two items of a loop whose result nobody reads. One that grows a variable would else keep each stage of it.
pub fn drop_overwritten(earlier: &mut TaskResult, later: &TaskResult) {
    for effect in &mut earlier.effects {
        let Effect::Variables { source, variables, delegate } = effect else { continue };
        for effect in &later.effects {
            if let Effect::Variables { source: same, variables: newer, delegate: host } = effect
                && (same, host) == (source, delegate)
            {
                Arc::make_mut(variables).retain(|name, _| newer.get_by(name).is_none());
            }
        }
    }
    earlier.fields.remove("ansible_facts");
}

/// What the rest of this very task sees of a result: its conditions, and the later items of its loop.
/// `sets` is `None` if its facts are not this host's.
pub fn learned(keywords: &Keywords, sets: Option<Source>, result: &TaskResult, scope: &Scope) -> Map {
    let mut learned = Map::new();

    match sets.zip(facts(result)) {
        Some((Source::Facts, facts)) => {
            let known = scope.variables().get("ansible_facts").ok().flatten();
            let mut all = known.as_ref().and_then(Value::as_map).cloned().unwrap_or_default();
            all.extend(vars::namespaced(facts));
            let is_injected = |name: &str| vars::is_injected(name, &scope.context().settings);
            learned.extend(facts.iter().filter(|(name, _)| name.as_str().is_some_and(is_injected)));
            learned.insert("ansible_facts", all);
        }
        Some((_, variables)) => learned.extend(&**variables),
        None => {}
    }
    let own_scope = || Ok(scope.with(learned.clone()));
    let registered = register::variables(keywords, result, scope.context().settings.compat, own_scope);
    learned.extend(&registered.unwrap_or_default());
    learned
}
