//! What "ready" means for an object, and the reasons why one is not.

use fleetplay_wire::{Json, Object};

use super::super::object::{self, list, text};
use super::rollout;
use crate::module::{Args, Failure, Result};

pub struct Goal<'a> {
    /// Types, each with the status that it must have.
    conditions: Vec<(&'a str, &'a str)>,
    version: Option<&'a str>,
    fields: Option<&'a Object>,
}

impl<'a> Goal<'a> {
    pub fn of(args: &'a Args) -> Result<Self> {
        let parse = |written: &'a str| {
            let (kind, status) = written.split_once('=').unwrap_or((written, "True"));
            let status =
                ["True", "False", "Unknown"].into_iter().find(|known| known.eq_ignore_ascii_case(status.trim()));
            let wrong = || Failure::new(format!("a condition is written as Ready or Degraded=False, not {written:?}"));
            match status {
                Some(status) if !kind.trim().is_empty() => Ok((kind.trim(), status)),
                _ => Err(wrong()),
            }
        };
        let conditions = args.strings("condition").into_iter().map(parse).collect::<Result<_>>()?;
        Ok(Self { conditions, version: args.str("version"), fields: args.raw("fields").and_then(Json::as_object) })
    }

    /// Empty for an object that is ready.
    pub fn unmet(&self, object: &Json) -> Result<Vec<String>> {
        let mut reasons = match self.conditions.is_empty() && self.fields.is_none() {
            true => unmet_by_kind(object),
            false => unmet_conditions(object, &self.conditions),
        };
        if let Some(wanted) = self.version {
            reasons.extend(unmet_version(object, wanted)?);
        }
        reasons
            .extend(self.fields.into_iter().flatten().filter_map(|(path, wanted)| unmet_field(object, path, wanted)));
        Ok(reasons)
    }

    pub fn is_out_of_reach(&self, object: &Json) -> bool {
        object["kind"] == "Job" && object::is(object, "Failed")
    }
}

fn unmet_by_kind(object: &Json) -> Vec<String> {
    // These are only there when something is wrong.
    let alarms = |kinds: &[&str]| -> Vec<String> {
        let raised = kinds.iter().filter(|kind| object::is(object, kind));
        raised.filter_map(|kind| object::condition(object, kind)).map(object::describe).collect()
    };
    let needs = |conditions: &[(&str, &str)]| unmet_conditions(object, conditions);
    match text(&object["kind"]) {
        "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" => rollout::unmet(object),
        "Pod" if object["status"]["phase"] == "Succeeded" => Vec::new(),
        "Pod" if !object::is(object, "Ready") => [needs(&[("Ready", "True")]), pod_troubles(object)].concat(),
        "Job" if object::is(object, "Failed") => alarms(&["Failed"]),
        "Job" => needs(&[("Complete", "True")]),
        "ClusterOperator" => needs(&[("Available", "True"), ("Progressing", "False"), ("Degraded", "False")]),
        "ClusterVersion" => [needs(&[("Available", "True"), ("Progressing", "False")]), alarms(&["Failing"])].concat(),
        "MachineConfigPool" => [needs(&[("Updated", "True")]), alarms(&["NodeDegraded", "RenderDegraded"])].concat(),
        "CustomResourceDefinition" => needs(&[("Established", "True")]),
        "APIService" => needs(&[("Available", "True")]),
        _ => needs(&[("Ready", "True")]),
    }
}

fn unmet_conditions(object: &Json, wanted: &[(&str, &str)]) -> Vec<String> {
    let generation = object::number(&object["metadata"]["generation"]);
    let is_behind = |status: &Json| status["observedGeneration"].as_i64().is_some_and(|seen| seen < generation);
    let unmet = |(kind, status): &(&str, &str)| match object::condition(object, kind) {
        None => Some(format!("it reports no condition {kind}")),
        Some(found) if found["status"] != *status => Some(object::describe(found)),
        // A pod's conditions are not renewed for each change of its spec.
        Some(_) if object["kind"] == "Pod" => None,
        Some(found) => (is_behind(found) || is_behind(&object["status"]))
            .then(|| format!("{kind}={status} dates from before the latest change")),
    };
    wanted.iter().filter_map(unmet).collect()
}

fn pod_troubles(pod: &Json) -> Vec<String> {
    let unscheduled = object::condition(pod, "PodScheduled").filter(|found| found["status"] == "False");
    let containers =
        ["initContainerStatuses", "containerStatuses"].into_iter().flat_map(|field| list(&pod["status"][field]));
    let waiting = containers.filter_map(|container| {
        let state = container["state"].get("waiting")?;
        Some(object::with_reason(format!("the container {} is waiting", text(&container["name"])), state))
    });
    unscheduled.map(object::describe).into_iter().chain(waiting).collect()
}

fn unmet_version(object: &Json, wanted: &str) -> Result<Option<String>> {
    let status = &object["status"];
    let found = match text(&object["kind"]) {
        "Node" => Some(&status["nodeInfo"]["kubeletVersion"]),
        "ClusterOperator" => {
            list(&status["versions"]).iter().find(|part| part["name"] == "operator").map(|part| &part["version"])
        }
        "ClusterVersion" => {
            list(&status["history"]).iter().find(|step| step["state"] == "Completed").map(|step| &step["version"])
        }
        kind => {
            let why = format!("version is for Node, ClusterOperator and ClusterVersion: for a {kind}, use fields");
            return Err(Failure::new(why));
        }
    };
    let found = found.map(text).filter(|found| !found.is_empty());
    let suffix = found.and_then(|found| found.trim_start_matches('v').strip_prefix(wanted.trim_start_matches('v')));
    let is_there = suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with(['+', '-']));
    Ok((!is_there).then(|| format!("it is at {}, not yet {wanted}", found.unwrap_or("no known version"))))
}

fn unmet_field(object: &Json, path: &str, wanted: &Json) -> Option<String> {
    let found = field(object, path).unwrap_or(&Json::Null);
    let plain = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    // The API leaves out what is false, zero or empty.
    let is_left_out = found.is_null() && matches!(plain(wanted).as_str(), "false" | "0" | "");
    (!is_left_out && plain(found) != plain(wanted)).then(|| match object["kind"] == "Secret" {
        true => format!("{path} differs"),
        false => format!("{path} is {found}, not {wanted}"),
    })
}

/// The last key of a path may have dots of its own, as labels do.
fn field<'a>(value: &'a Json, path: &str) -> Option<&'a Json> {
    let step = |key: &str| value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?));
    step(path).or_else(|| path.split_once('.').and_then(|(first, rest)| field(step(first)?, rest)))
}
