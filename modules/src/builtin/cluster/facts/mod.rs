//! A host's part in a cluster. Facts hold only versions, states and conditions: nothing of a kubeconfig or a pod.

mod api;
mod probes;

use std::path::Path;

use fleetplay_wire::{Json, Object};
use serde_json::json;

use self::probes::Prober;
use super::deadline::Deadline;
use super::object::{list, text};
use super::{host, kubectl};
use crate::module::{Args, Context, Failure, Module, ModuleSpec, Outcome, Param, ParamType, Result, Traits};

pub static MODULE: Module = Module::new(SPEC, run);

const SPEC: ModuleSpec = ModuleSpec {
    names: &["fleetplay.cluster.facts"],
    summary: "Gathers a host's roles, versions, units and node conditions, each probe under a limit of its own.",
    params: &[
        &[Param::new("node", ParamType::Str), Param::new("timeout", ParamType::Int).default("10")],
        kubectl::PARAMS,
    ],
    lacks: &[],
    check_mode: true,
    traits: Traits::NONE.only_reads().gathers_facts(),
};

const RUNTIMES: [&str; 3] = ["containerd", "crio", "docker"];

/// Any one of a role's files shows that the host has it.
const ROLE_FILES: [(&str, &[&str]); 2] = [
    (
        "control-plane",
        &[
            "/etc/kubernetes/manifests/kube-apiserver.yaml",
            "/etc/kubernetes/manifests/kube-apiserver-pod.yaml",
            "/etc/origin/master/master-config.yaml",
        ],
    ),
    (
        "etcd",
        &["/etc/kubernetes/manifests/etcd.yaml", "/etc/kubernetes/manifests/etcd-pod.yaml", "/etc/etcd/etcd.conf"],
    ),
];
const NODE_FILES: &[&str] =
    &["/etc/kubernetes/kubelet.conf", "/var/lib/kubelet/kubeconfig", "/etc/origin/node/node-config.yaml"];

fn run(context: &mut Context, args: &Args) -> Result<Outcome> {
    let deadline = Deadline::of(args)?.strict();
    if deadline.allowed.is_zero() {
        return Err(Failure::new("timeout must be at least 1"));
    }
    let mut prober = Prober::new(context, deadline);
    prober.version("kubelet", &["kubelet", "--version"]);
    prober.version("kubeadm", &["kubeadm", "version", "-o", "short"]);
    prober.version("openshift", &["openshift", "version"]);
    prober.version("containerd", &["containerd", "--version"]);
    prober.version("crio", &["crio", "--version"]);
    prober.version("docker", &["docker", "version", "--format", "{{.Server.Version}}"]);
    prober.units();
    api::start(&mut prober, context, args, deadline)?;
    let found = Json::from(prober.finish());

    let control_plane = host::manifest_version(Path::new("/"), "kube-apiserver").map(|version| version.to_string());
    let openshift = [&found["cluster_version"], &found["openshift"]].into_iter().find_map(Json::as_str);
    let boot_id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
    let facts = json!({
        "node_name": host::node_name(args),
        "roles": roles(&found),
        "versions": {
            "kubelet": found["kubelet"],
            "kubeadm": found["kubeadm"],
            "control_plane": control_plane,
            "api_server": found["api_server"],
            "openshift": openshift.map(str::to_owned).or_else(openshift_of_system),
        },
        "runtime": runtime(&found),
        "units": found["units"].as_object().cloned().unwrap_or_else(Object::new),
        "ostree": Path::new("/run/ostree-booted").exists(),
        "boot_id": boot_id.as_deref().map(str::trim),
        "node": found["node"],
    });
    Ok(Outcome::unchanged().with("ansible_facts", json!({"ansible_cluster": facts})))
}

fn roles(found: &Json) -> Vec<&str> {
    let any_exists = |files: &[&str]| files.iter().any(|file| Path::new(file).exists());
    let mut roles: Vec<_> = ROLE_FILES.iter().filter(|(_, files)| any_exists(files)).map(|(role, _)| *role).collect();
    roles.extend(
        list(&found["node"]["roles"])
            .iter()
            .map(text)
            .map(|role| if role == "master" { "control-plane" } else { role }),
    );
    roles.extend((found["units"]["etcd"]["state"] == "active").then_some("etcd"));
    if !roles.contains(&"control-plane") && (any_exists(NODE_FILES) || found["node"].is_object()) {
        roles.push("worker");
    }
    roles.sort_unstable();
    roles.dedup();
    roles
}

/// The one that the kubelet says it uses, else one that runs, else one that is installed.
fn runtime(found: &Json) -> Json {
    let reported = text(&found["node"]["runtime"]).split_once("://");
    let reported = reported.map(|(name, version)| (if name == "cri-o" { "crio" } else { name }, Some(version)));
    // Docker runs on a containerd of its own.
    let running = RUNTIMES.into_iter().rev().find(|name| found["units"][name]["state"] == "active");
    let local = running
        .or(RUNTIMES.into_iter().find(|name| found.get(name).is_some()))
        .map(|name| (name, found[name].as_str()));
    reported.or(local).map_or(
        Json::Null,
        |(name, version)| json!({"name": name, "version": version.map(|it| it.trim_start_matches('v'))}),
    )
}

fn openshift_of_system() -> Option<String> {
    let release = std::fs::read_to_string("/etc/os-release").ok()?;
    Some(release.lines().find_map(|line| line.strip_prefix("OPENSHIFT_VERSION="))?.trim_matches('"').to_owned())
}
