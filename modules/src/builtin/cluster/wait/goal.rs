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
        if !reasons.is_empty() {
            let hindrances: Vec<_> = hindrances(object).into_iter().filter(|line| !reasons.contains(line)).collect();
            reasons.extend(hindrances);
        }
        Ok(reasons)
    }

    /// Why waiting for a pending object is of no use.
    pub fn out_of_reach(&self, object: &Json) -> Option<&'static str> {
        match text(&object["kind"]) {
            "Job" if object::is(object, "Failed") => Some("a job has failed for good"),
            "ClusterVersion" if self.version.is_some_and(|version| refusal_of(object, version).is_some()) => {
                Some("the cluster has refused the release")
            }
            _ => None,
        }
    }
}

/// The condition in which a ClusterVersion refuses the update to this version, if that is the one requested.
pub fn refusal_of<'a>(cluster_version: &'a Json, version: &str) -> Option<&'a Json> {
    let version = version.trim_start_matches('v');
    let requested = cluster_version["spec"]["desiredUpdate"]["version"].as_str()?;
    let has_begun = cluster_version["status"]["history"][0]["version"] == version;
    // Until the operator has seen the request, the condition may be about an earlier one.
    let is_current = |found: &&Json| !object::is_stale(cluster_version) || names(found, version);
    let refusal = with_status(cluster_version, &[("ReleaseAccepted", "False"), ("Invalid", "True")]).find(is_current);
    refusal.filter(|_| requested == version && !has_begun)
}

/// Whether a condition's message has this version, and not just one that starts like it.
pub fn names(condition: &Json, version: &str) -> bool {
    let mut words = text(&condition["message"]).split(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c));
    words.any(|word| word.trim_end_matches('.') == version)
}

fn with_status<'a>(object: &'a Json, wanted: &'static [(&str, &str)]) -> impl Iterator<Item = &'a Json> {
    wanted
        .iter()
        .filter_map(|(kind, status)| object::condition(object, kind).filter(|found| found["status"] == *status))
}

/// What does not make an object unready, but may be why it is.
pub fn hindrances(object: &Json) -> Vec<String> {
    let described = |wanted| with_status(object, wanted).map(object::describe).collect();
    match text(&object["kind"]) {
        "ClusterVersion" => described(&[
            ("ReleaseAccepted", "False"),
            ("Invalid", "True"),
            ("Failing", "True"),
            ("Upgradeable", "False"),
        ]),
        "MachineConfigPool" if object["spec"]["paused"] == true => vec!["it is paused".into()],
        _ => Vec::new(),
    }
}

pub fn unmet_by_kind(object: &Json) -> Vec<String> {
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

pub fn pod_troubles(pod: &Json) -> Vec<String> {
    let unscheduled = object::condition(pod, "PodScheduled").filter(|found| found["status"] == "False");
    let containers =
        ["initContainerStatuses", "containerStatuses"].into_iter().flat_map(|field| list(&pod["status"][field]));
    let stopped = containers.filter_map(|container| {
        let (name, state) = (text(&container["name"]), &container["state"]);
        match (state.get("waiting"), state["terminated"]["exitCode"].as_i64()) {
            (Some(waiting), _) => Some(object::with_reason(format!("the container {name} is waiting"), waiting)),
            (None, Some(code)) if code != 0 => {
                Some(object::with_reason(format!("the container {name} ended with code {code}"), &state["terminated"]))
            }
            _ => None,
        }
    });
    unscheduled.map(object::describe).into_iter().chain(stopped).collect()
}

pub fn unmet_version(object: &Json, wanted: &str) -> Result<Option<String>> {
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
