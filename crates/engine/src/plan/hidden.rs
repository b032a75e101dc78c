//! What one task hides, no later task of a plan shows: the content of its files, and the variables that it sets.

use std::collections::HashMap;

use fleetplay_context::RunContext;
use fleetplay_model::vars::Source;
use fleetplay_value::{Text, Value, map};
use fleetplay_wire::{Body, Foreseen, Node, Step};
use parking_lot::Mutex;

use super::words;
use crate::actions::Call;
use crate::result::{Effect, TaskResult};

/// By host and path, the task that hides it. A module that names no file stands there for all that it keeps.
#[derive(Default)]
pub struct HiddenFiles(Mutex<HashMap<(Text, String), String>>);

impl HiddenFiles {
    /// Gives the earlier task that hides something which this call has read or would write.
    pub fn note(&self, call: &Call, foreseen: Option<&Foreseen>) -> Option<String> {
        let (mut hidden, host) = (self.0.lock(), &call.route.host);
        let hides = call.no_log || !call.diff || foreseen.is_some_and(|foreseen| foreseen.is_secret);
        if !hides && hidden.is_empty() || call.resolved.local_action().is_some() {
            return None;
        }
        let written = foreseen.iter().flat_map(|foreseen| &foreseen.steps).filter_map(|step| match step {
            Step::File(path, Node { body: Body::File { .. }, .. }) => Some(path.clone()),
            _ => None,
        });
        let written: Vec<_> = written.collect();
        let mut paths = words::read(call.resolved.full_name(), &call.args);
        paths.retain(|word| word.starts_with('/') && !call.resolved.traits().runs_command);
        match foreseen {
            Some(foreseen) => paths.extend(foreseen.read.iter().chain(&written).cloned()),
            None if paths.is_empty() => paths.push(call.resolved.full_name().into()),
            None => {}
        }
        let earlier = paths.iter().find_map(|path| hidden.get(&(host.clone(), path.clone()))).cloned();
        let (task, paths) = if hides { (call.who.task.name.clone(), paths) } else { (earlier.clone()?, written) };
        hidden.extend(paths.into_iter().map(|path| ((host.clone(), path), task.clone())));
        earlier
    }
}

/// Leaves what the diff says of attributes.
pub fn withhold_content(result: &mut TaskResult, hider: &str) {
    let withheld = |diff: &Value| match (diff.get("before"), diff.get("after")) {
        (Some(Value::Str(before)), Some(Value::Str(after))) if before == after => map! {}.into(),
        (Some(Value::Str(_)), _) | (_, Some(Value::Str(_))) => {
            let mut note =
                map! { "prepared" => format!("the content differs; it is not shown, since \"{hider}\" hides it") };
            note.extend(diff.get("before_header").map(|header| ("before_header", header)));
            note.into()
        }
        _ => diff.clone(),
    };
    if let Some(diff) = result.fields.get("diff") {
        let all: Value = diff.as_items().iter().map(withheld).collect();
        result.fields.insert("diff", all);
    }
}

/// For what `slurp` has read of a hidden file.
pub fn mask_content(context: &RunContext, result: &TaskResult) {
    if let Some(content) = result.fields.get("content") {
        context.secrets.remember_values(content);
    }
}

/// For a result under `no_log`. Gathered facts are left out, since masking them all would leave nothing to read.
pub fn mask_values(context: &RunContext, result: &TaskResult) {
    mask_content(context, result);
    result.fields.get("stdout").into_iter().for_each(|output| context.secrets.remember_values(output));
    for effect in &result.effects {
        if let Effect::Variables { source: Source::Set | Source::IncludeVars, variables, .. } = effect {
            context.secrets.remember_values(&Value::Map(variables.clone()));
        }
    }
}
