//! Holds the inventory's hosts against the cluster's nodes.

use fleetplay_wire::{Json, Object};
use serde::Deserialize;

use super::super::drain;
use super::super::findings::Findings;
use super::super::object::{self, list, text};
use super::super::words::{counted, some_of};
use crate::module::{Args, Failure, Result};

/// An item of the argument `hosts`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Host {
    pub host: String,
    pub node: String,
    pub control_plane: bool,
    /// It is the one for `kubeadm upgrade apply`.
    pub applies: bool,
    /// Of its own manifest.
    pub api_server_version: Option<String>,
    /// For a reason that only the host knows, such as updates of its system.
    pub has_work: bool,
    /// An earlier run has begun on it, and not finished.
    pub unfinished: bool,
    /// The arguments that its drain will get.
    pub drain: Object,
}

pub struct Member<'a> {
    pub host: Host,
    pub node: &'a Json,
}

impl Member<'_> {
    pub fn is_unfinished(&self) -> bool {
        self.host.unfinished || object::cordoned_by(self.node) == Some(drain::MANAGER)
    }
}

pub fn hosts(args: &Args) -> Result<Vec<Host>> {
    let given = args.raw("hosts").cloned().unwrap_or_default();
    let hosts: Vec<Host> = serde_json::from_value(given).map_err(Failure::during("hosts"))?;
    match hosts.iter().any(|host| host.host.is_empty() || host.node.is_empty()) {
        true => Err(Failure::new("each of hosts needs `host` and `node`")),
        false => Ok(hosts),
    }
}

pub fn is_control_plane(node: &Json) -> bool {
    let has = |role| node["metadata"]["labels"].get(format!("node-role.kubernetes.io/{role}")).is_some();
    has("control-plane") || has("master")
}

/// `others` are the names and addresses of hosts that the inventory has, and this run leaves out.
pub fn pair<'a>(
    hosts: Vec<Host>,
    nodes: &'a [Json],
    others: &[&str],
    is_upgrade: bool,
    findings: &mut Findings,
) -> Vec<Member<'a>> {
    let mut members = Vec::<Member>::new();
    for host in hosts {
        let Host { host: name, node: node_name, .. } = &host;
        let Some(node) = nodes.iter().find(|node| object::name(node) == node_name) else {
            findings.forbid(format!("the cluster has no node named {node_name}: give {name} its `node_name`"));
            continue;
        };
        if let Some(twin) = members.iter().find(|member| member.host.node == *node_name) {
            findings.forbid(format!("{} and {name} are both the node {node_name}", twin.host.host));
        } else if !host.control_plane && (is_control_plane(node) || host.api_server_version.is_some()) {
            findings.forbid(format!("{name} runs a control plane: put it in the group control_plane"));
        } else {
            members.push(Member { host, node });
        }
    }
    let absent = nodes.iter().filter(|node| !members.iter().any(|member| member.host.node == object::name(node)));
    let (left_out, missing): (Vec<_>, Vec<_>) =
        absent.partition(|node| others.iter().any(|other| goes_by(node, other)));
    for name in missing.iter().map(|node| object::name(node)) {
        let detail =
            format!("the node {name} is in neither of the groups control_plane and workers, and would be left behind");
        if is_upgrade { findings.refuse(format!("node:{name}"), detail) } else { findings.warn(detail) }
    }
    if missing.is_empty() {
        findings.note(format!("the inventory has the cluster's {}", counted(nodes.len(), "node")));
    }
    if !left_out.is_empty() {
        findings.note(format!(
            "this run leaves out {}",
            some_of(&left_out.into_iter().map(object::name).collect::<Vec<_>>())
        ));
    }
    members
}

/// A host that the run leaves out has not told its name, so the inventory's words for it have to do.
fn goes_by(node: &Json, word: &str) -> bool {
    let short = |name: &str| name.split('.').next().unwrap_or_default().to_lowercase();
    let has_address = list(&node["status"]["addresses"]).iter().any(|found| text(&found["address"]) == word);
    let is_address = word.parse::<std::net::IpAddr>().is_ok();
    has_address || object::name(node) == word || (!is_address && short(object::name(node)) == short(word))
}
