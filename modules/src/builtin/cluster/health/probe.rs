//! Starts a pod on each node. That takes the kubelet, the runtime and the pod network, which Ready does not.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use fleetplay_wire::Json;
use serde_json::json;

use super::super::kubectl::Kubectl;
use super::super::object::{self, list, text};
use super::super::version::{Version, split_tag};
use super::super::wait::tally::Tally;
use super::super::wait::{events, goal};
use super::{Problem, read_journals};
use crate::module::{Args, Context, Result};

const LABEL: &str = "fleetplay.cluster/probe";
/// For one run of kubectl.
const AT_ONCE: usize = 50;
/// A runtime that has only just started may fail its first pod.
const RETRY: Duration = Duration::from_secs(15);
/// A pod that has not started by then has events that say why.
const SLOW: Duration = Duration::from_secs(5);

pub struct Probes<'a> {
    context: &'a Context,
    args: &'a Args,
    kubectl: &'a Kubectl,
    /// The label's value. A pod that an earlier gate has left proves nothing.
    mark: String,
    made: HashMap<String, Instant>,
    proven: HashSet<String>,
    /// Why the last pod on a node did not start, for as long as its successor has nothing to say.
    reasons: HashMap<String, String>,
}

impl<'a> Probes<'a> {
    pub fn new(context: &'a Context, args: &'a Args, kubectl: &'a Kubectl) -> Self {
        let mark = jiff::Timestamp::now().as_nanosecond().to_string();
        let (made, proven, reasons) = Default::default();
        Self { context, args, kubectl, mark, made, proven, reasons }
    }

    /// Takes the next step on each of these nodes, and gives those on which no pod has started yet.
    pub fn look(&mut self, nodes: &[&Json]) -> Result<Vec<Problem>> {
        let nodes: Vec<_> = nodes.iter().copied().filter(|node| !self.proven.contains(object::name(node))).collect();
        if nodes.is_empty() {
            return Ok(Vec::new());
        }
        if self.context.check_mode {
            return self.create(&nodes[..1]);
        }
        let pods = self.pods(&format!("{LABEL}={}", self.mark))?;
        let (mut pending, mut due) = (Tally::default(), Vec::new());
        for node in &nodes {
            let name = object::name(node);
            let own: Vec<_> = pods.iter().filter(|pod| pod["spec"]["nodeName"] == name).collect();
            let age = self.made.get(name).map(Instant::elapsed);
            if own.iter().any(|pod| self.settles(pod)) {
                self.proven.insert(name.into());
                continue;
            }
            let (failed, starting): (Vec<&Json>, Vec<_>) =
                own.iter().partition(|pod| pod["status"]["phase"] == "Failed");
            if starting.is_empty() && age.is_none_or(|age| age > RETRY) {
                due.push(*node);
            }
            if let Some(pod) = failed.last().or(starting.first().filter(|_| age.is_some_and(|age| age > SLOW))) {
                let phase = object::with_reason(format!("it is {}", text(&pod["status"]["phase"])), &pod["status"]);
                let troubles = Some(goal::pod_troubles(pod)).filter(|troubles| !troubles.is_empty());
                pending.add(name.into(), troubles.unwrap_or(vec![phase]), (*pod).clone());
            }
        }
        events::add(self.kubectl, &mut pending.pending)?;
        for found in pending.pending {
            let warning = found.events.iter().rev().find_map(|event| event.split_once(", Warning "));
            let waits =
                warning.filter(|_| found.object["status"]["phase"] != "Failed").map(|(_, said)| said.to_owned());
            self.reasons.insert(found.name, found.reasons.into_iter().chain(waits).collect::<Vec<_>>().join("; "));
        }
        let mut problems = self.create(&due)?;
        for name in nodes.iter().map(|node| object::name(node)).filter(|name| !self.proven.contains(*name)) {
            let why = self
                .reasons
                .get(name)
                .map_or("a new pod has yet to start".into(), |why| format!("no new pod starts: {why}"));
            let advice = match why.contains("Image") {
                true => "set `probe_image` to an image that the node has or can pull".into(),
                false => read_journals(name),
            };
            problems.push(Problem::new(format!("node {name}"), why, advice));
        }
        Ok(problems)
    }

    /// Also those that an interrupted gate has left on the same nodes.
    pub fn remove_all(&mut self) {
        if self.made.is_empty() {
            return;
        }
        let removed = self.pods(LABEL).and_then(|pods| {
            let own = pods.iter().filter(|pod| self.made.contains_key(text(&pod["spec"]["nodeName"])));
            for names in own.map(object::name).collect::<Vec<_>>().chunks(AT_ONCE) {
                let words = ["delete", "--wait=false", "--ignore-not-found", &self.namespace(), "pods"];
                self.kubectl.once(&[&words, names].concat(), None)?;
            }
            Ok(())
        });
        if let Err(failure) = removed {
            self.context.warn(format!("pods with the label {LABEL} are left: {}", failure.message()));
        }
    }

    /// Whether the pod has shown all that one can on its node.
    fn settles(&self, pod: &Json) -> bool {
        let is_full = text(&pod["status"]["reason"]).starts_with("OutOf");
        if is_full {
            self.context.warn(format!("{} is too full to try a new pod on it", text(&pod["spec"]["nodeName"])));
        }
        is_full || object::is(pod, "Ready") || pod["status"]["phase"] == "Succeeded"
    }

    fn namespace(&self) -> String {
        format!("--namespace={}", self.args.text("probe_namespace"))
    }

    fn pods(&self, selector: &str) -> Result<Vec<Json>> {
        self.kubectl.get_once(&["pods", &self.namespace(), &format!("--selector={selector}")])
    }

    /// In check mode the API server only says whether it would admit them.
    fn create(&mut self, nodes: &[&Json]) -> Result<Vec<Problem>> {
        let dry_run = if self.context.check_mode { "--dry-run=server" } else { "--dry-run=none" };
        let mut usual = None;
        for nodes in nodes.chunks(AT_ONCE) {
            let mut pods = Vec::new();
            for node in nodes {
                let image = match self.args.given("probe_image").or_else(|| pause_image(node)).or(usual.as_deref()) {
                    Some(image) => image.to_owned(),
                    None => usual.insert(self.usual_pause_image(node)?).clone(),
                };
                pods.push(self.pod(node, &image));
                if !self.context.check_mode {
                    self.made.insert(object::name(node).into(), Instant::now());
                }
            }
            let body = json!({"apiVersion": "v1", "kind": "List", "items": pods});
            let words = ["create", "--validate=false", dry_run, &self.namespace(), "-f", "-"];
            if let Err(trouble) = self.kubectl.attempt(&words, Some(&body))? {
                let advice = "set `probe_namespace` or `probe_image` to what the cluster's policies admit";
                return Ok(vec![Problem::new("a pod to try the nodes with", trouble.message, advice)]);
            }
        }
        Ok(Vec::new())
    }

    /// A node lists only its 50 largest images, and this is the smallest.
    fn usual_pause_image(&self, node: &Json) -> Result<String> {
        if let Some(image) = self.kubectl.get_once(&["nodes"])?.iter().find_map(pause_image) {
            return Ok(image.into());
        }
        let settings = self.kubectl.kubeadm_settings("kubeadm-config", "ClusterConfiguration")?;
        let repository = settings["imageRepository"].as_str().unwrap_or("registry.k8s.io");
        let tag = if object::kubelet_version(node) < Version::parse_minor("1.31") { "3.9" } else { "3.10" };
        Ok(format!("{repository}/pause:{tag}"))
    }

    /// It meets the strictest Pod Security level, and has no priority, so that it displaces nothing.
    fn pod(&self, node: &Json, image: &str) -> Json {
        let name = object::name(node);
        // With an owner, one that is left behind holds up no drain.
        let owner = json!({"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"], "controller": true});
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"generateName": "fleetplay-probe-", "labels": {LABEL: self.mark}, "ownerReferences": [owner]},
            "spec": {
                "nodeName": name,
                "tolerations": [{"operator": "Exists"}],
                "restartPolicy": "Never",
                "activeDeadlineSeconds": 600,
                "terminationGracePeriodSeconds": 0,
                "automountServiceAccountToken": false,
                "enableServiceLinks": false,
                "securityContext": {"runAsNonRoot": true, "runAsUser": 65535, "seccompProfile": {"type": "RuntimeDefault"}},
                "containers": [{
                    "name": "probe",
                    "image": image,
                    "imagePullPolicy": "IfNotPresent",
                    "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
                }],
            },
        })
    }
}

/// The image of the sandbox, which every node needs for any pod.
fn pause_image(node: &Json) -> Option<&str> {
    let mut names = list(&node["status"]["images"]).iter().flat_map(|image| list(&image["names"])).map(text);
    names.find(|name| ["/pause", "/mirrored-pause"].iter().any(|end| split_tag(name).0.ends_with(end)))
}
