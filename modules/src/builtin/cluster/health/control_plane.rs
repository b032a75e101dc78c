//! This host's static pods, its own API server, and every member of etcd.

use std::collections::HashMap;
use std::path::Path;

use fleetplay_wire::Json;

use super::super::etcd::{self, Etcd};
use super::super::kubectl::Kubectl;
use super::super::object::{self, list, text};
use super::super::version::split_tag;
use super::super::wait::goal;
use super::super::{host, static_pod};
use super::Problem;
use crate::module::{Args, Failure, Result};

pub const READ_LOGS: &str = "on the control-plane node, read the component's log under /var/log/pods/kube-system_*, \
    and the kubelet's journal. kubeadm keeps the old manifests in /etc/kubernetes/tmp";
const QUORUM: &str = "etcd:quorum";

pub struct ControlPlane {
    node: String,
    manifests: Vec<(&'static str, Json)>,
    endpoint: String,
    etcd: Etcd,
    /// Of each component, the containers that it had at the last look.
    containers: HashMap<&'static str, Vec<String>>,
}

impl ControlPlane {
    pub fn of_this_host(args: &Args) -> Result<Self> {
        let mut manifests = Vec::new();
        for component in static_pod::ALL {
            manifests.extend(static_pod::read(Path::new("/"), component)?.map(|manifest| (component, manifest)));
        }
        let api_server = manifests.iter().find(|(component, _)| *component == "kube-apiserver");
        let endpoint = api_server.and_then(|(_, manifest)| static_pod::endpoint(manifest)).ok_or_else(|| {
            Failure::new(format!("no manifest in /{} has the address of an API server", static_pod::FOLDER))
        })?;
        let (node, etcd) = (host::node_name(args), Etcd::of_this_host()?);
        Ok(Self { node, manifests, endpoint, etcd, containers: HashMap::new() })
    }

    pub fn look_at_etcd(&self, args: &Args) -> Vec<Problem> {
        let needs_spare = args.flag("taking_down") && !super::accepts(args, QUORUM);
        let members = match self.etcd.members() {
            Ok(members) => members,
            Err(failure) => {
                let problem =
                    Problem::new("etcd", format!("its members are not known: {}", failure.message()), READ_LOGS);
                return vec![Problem { is_elsewhere: !needs_spare && !args.flag("control_plane"), ..problem }];
            }
        };
        let mut problems = Vec::new();
        for member in &members {
            let Some(trouble) = &member.trouble else { continue };
            let advice = "bring the member back, or remove it from etcd if its node is gone. Touch no other until then";
            let problem = Problem::new(format!("etcd member {}", member.name), trouble, advice);
            problems.push(Problem { is_elsewhere: !(member.is_own && args.flag("control_plane")), ..problem });
        }
        if let Some(lack) = etcd::lack_of_spare(&members).filter(|_| needs_spare) {
            let advice = format!(
                "heal or add a member. To accept an outage of the API, put {QUORUM} in `accept`: in the playbooks, `preflight_accept`"
            );
            problems.push(Problem::new("etcd has no quorum to spare", lack, advice));
        }
        problems
    }

    pub fn look_at_readyz(&self, kubectl: &Kubectl) -> Result<Option<Problem>> {
        let answer =
            kubectl.attempt(&[&format!("--server=https://{}", self.endpoint), "get", "--raw", "/readyz"], None)?;
        Ok(answer.err().map(|trouble| {
            // The answer lists every check, and marks those that fail.
            let failing: Vec<_> =
                trouble.message.split("[-]").skip(1).filter_map(|rest| rest.split(' ').next()).collect();
            let why =
                if failing.is_empty() { trouble.message.clone() } else { format!("{} failed", failing.join(", ")) };
            Problem::new(format!("/readyz of {}", self.node), why, READ_LOGS)
        }))
    }

    pub fn look_at_pods(&mut self, kubectl: &Kubectl) -> Result<Vec<Problem>> {
        let on_node = format!("--field-selector=spec.nodeName={}", self.node);
        let pods = kubectl.get_once(&["pods", "-n", "kube-system", &on_node])?;
        let mut problems = Vec::new();
        for (component, manifest) in &self.manifests {
            let name = format!("{}-{}", manifest["metadata"]["name"].as_str().unwrap_or(component), self.node);
            let pod = pods.iter().find(|pod| object::name(pod) == name).unwrap_or(&Json::Null);
            let ids =
                list(&pod["status"]["containerStatuses"]).iter().map(|status| text(&status["containerID"]).into());
            let ids: Vec<String> = ids.collect();
            let has_restarted = self.containers.insert(component, ids.clone()).is_some_and(|earlier| earlier != ids);
            if let Some(why) = unmet(manifest, pod).or(has_restarted.then(|| "it has just started again".into())) {
                problems.push(Problem::new(format!("static pod {name}"), why, READ_LOGS));
            }
        }
        Ok(problems)
    }
}

/// Why the pod that the kubelet reports is not the manifest's, up and ready.
fn unmet(manifest: &Json, pod: &Json) -> Option<String> {
    if pod.is_null() {
        return Some("the kubelet does not report it".into());
    }
    // A webhook may point the reported pod at another registry.
    let [wanted, found] = [manifest, pod].map(|pod| split_tag(text(&static_pod::container(pod)["image"])).1);
    if wanted != found {
        return Some(format!("it runs {found}, and its manifest has {wanted}"));
    }
    if static_pod::flags(manifest) != static_pod::flags(pod) {
        return Some("it runs with other flags than its manifest has".into());
    }
    let reasons = match pod["metadata"].get("deletionTimestamp") {
        Some(_) => "it is being replaced".into(),
        None => goal::unmet_by_kind(pod).join("; "),
    };
    (!reasons.is_empty()).then_some(reasons)
}
