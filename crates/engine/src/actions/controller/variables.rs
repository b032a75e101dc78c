//! `set_fact` and `set_stats`.

use fleetplay_context::compat::Behaviour;
use fleetplay_model::check_name;
use fleetplay_value::{Error, Map, Result, Value, map};

use super::arguments::Arguments;
use crate::actions::Call;
use crate::result::Answer;

pub fn set_fact(call: &Call) -> Result<Answer> {
    let is_cacheable = Arguments(&call.args).flag("cacheable", false)?;
    let mut facts = call.args.clone();
    facts.remove("cacheable");
    if let Some(words) = facts.get("_raw_params") {
        return Err(Error::new(format!("set_fact takes name=value pairs, but was given: {words}")).at(words.origin()));
    }
    if facts.is_empty() {
        return Err(Error::new("No key/value pairs provided, at least one is required for this action to succeed"));
    }
    facts.keys().try_for_each(check_name)?;
    for (name, value) in &facts {
        call.context().note_variable(name, value);
    }
    if call.settings().compat.has(Behaviour::FactBooleans) {
        facts = facts.iter().map(|(name, value)| (name, as_older_versions_read(value))).collect();
    }
    Ok(Answer { is_cacheable, ..map! { "ansible_facts" => facts, "changed" => false }.into() })
}

fn as_older_versions_read(value: &Value) -> Value {
    match value.as_str().map(str::to_lowercase).as_deref() {
        Some("true" | "yes") => true.into(),
        Some("false" | "no") => false.into(),
        _ => value.clone(),
    }
}

pub fn set_stats(call: &Call) -> Result<Map> {
    let args = Arguments::of(call)?;
    let wrong = || Error::new("The 'data' option needs to be a dictionary/hash");
    let data = args.get("data").map(|data| data.as_map().ok_or_else(wrong)).transpose()?.cloned().unwrap_or_default();
    let flag = |name, default| args.get(name).map_or(default, |value| value.to_bool() == Some(true));
    data.keys().try_for_each(check_name)?;
    let stats = map! { "data" => data, "per_host" => flag("per_host", false), "aggregate" => flag("aggregate", true) };
    Ok(map! { "ansible_stats" => stats, "changed" => false })
}
