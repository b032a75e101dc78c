//! The `fleetplay.cluster` collection, over SSH, against a real API server. No kubelet or controller runs,
//! so the tests set each object's status themselves.

mod crowd;
mod drain;
mod facts;
mod health;
mod kubeadm;
mod lock;
mod node_preflight;
mod openshift;
mod preflight;
mod rolling;
mod wait;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value as Json, json};

use crate::support::{Invocation, Lab, LabOptions, Project, Ran, Running, cache, in_repository, lacking};

const OLD: &str = "v1.33.5";
/// That of the real kubeadm and API server.
const NEW: &str = "v1.34.3";
const COMPONENTS: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

struct Cluster {
    /// tests/kube. It ends before the lab does.
    server: Running,
    lab: Lab,
    project: Project,
}

fn real(program: &str) -> PathBuf {
    cache().join("kube/bin").join(program)
}

impl Cluster {
    /// h1 has kubectl and an administrator's kubeconfig.
    fn start(options: LabOptions) -> Option<Self> {
        if !cache().join("kube.packages").exists() {
            return lacking("etcd, kube-apiserver, kubectl and kubeadm, which tests/run installs with micromamba");
        }
        let (lab, project) = (Lab::start(options)?, Project::new());
        let serve = lab.program(&project, in_repository("tests/kube"), &["--serve", "kube"]);
        let mut server = serve.env("FLEETPLAY_TEST_CACHE", cache()).spawn();
        server.wait_for("serving");
        let cluster = Self { server, lab, project };
        cluster.give_access("h1", "admin.conf");
        Some(cluster)
    }

    fn give_access(&self, host: &str, kubeconfig: &str) {
        fs::copy(real("kubectl"), self.lab.path(host, "/usr/bin/kubectl")).unwrap();
        put(&self.lab, host, &format!("/etc/kubernetes/{kubeconfig}"), &self.project.read("kube/config"));
    }

    fn command(&self, args: &[&str]) -> Invocation {
        self.lab.program(&self.project, real("kubectl"), args).env("KUBECONFIG", self.project.path("kube/config"))
    }

    #[track_caller]
    fn kubectl(&self, line: &str) -> String {
        self.command(&line.split(' ').collect::<Vec<_>>()).run().succeeds().stdout.trim().to_owned()
    }

    /// Creates or changes objects, and then gives them their status.
    #[track_caller]
    fn apply(&self, objects: &[Json]) {
        let apply = |objects: Vec<&Json>, more: &[&str]| {
            let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
            let args = [&["apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-"], more].concat();
            self.command(&args).stdin(list.to_string()).run().succeeds();
        };
        apply(objects.iter().collect(), &[]);
        let with_status: Vec<_> = objects.iter().filter(|object| object.get("status").is_some()).collect();
        if !with_status.is_empty() {
            apply(with_status, &["--subresource=status"]);
        }
    }

    /// Tasks for h1, as root.
    fn play(&self, tasks: &str) -> Invocation {
        self.project.write("site.yml", format!("- hosts: h1\n  gather_facts: false\n  tasks:{tasks}\n"));
        self.lab.command(&self.project, &["run", "site.yml"])
    }

    /// One module on h1, with its result. `task` has the task's own keywords, in flow style.
    #[track_caller]
    fn module(&self, module: &str, args: Json, task: &str) -> (Json, Ran) {
        let ran = self.play(&keeping_result(module, &args, task)).run().succeeds();
        (self.result(), ran)
    }

    /// Starts one module on h1. `result` has its result when the run has finished.
    fn begin(&self, module: &str, args: Json) -> Running {
        self.play(&keeping_result(module, &args, "")).spawn()
    }

    fn result(&self) -> Json {
        serde_json::from_str(&fs::read_to_string(self.lab.path("h1", "/tmp/result")).unwrap()).unwrap()
    }
}

fn keeping_result(module: &str, args: &Json, task: &str) -> String {
    format!(
        "\n  - {{fleetplay.cluster.{module}: {args}, register: result, ignore_errors: true, {task}}}\
         \n  - copy: {{content: '{{{{ result | to_json }}}}', dest: /tmp/result}}"
    )
}

/// Writes a file that anyone may run.
fn put(lab: &Lab, host: &str, path: &str, content: &str) {
    let path = lab.path(host, path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// The stand-ins from node/, in /opt.
fn put_node_scripts(lab: &Lab, host: &str) {
    for file in fs::read_dir(in_repository("tests/it/cluster/node")).unwrap().map(Result::unwrap) {
        put(lab, host, &format!("/opt/{}", file.file_name().display()), &fs::read_to_string(file.path()).unwrap());
    }
}

/// A static pod of a control plane, as far as its version and the addresses of tests/kube go.
fn manifest(name: &str, version: &str) -> String {
    let flags = "--advertise-address=127.0.0.1, --secure-port=16443, '--etcd-servers=http://127.0.0.1:23790'";
    format!(
        "spec:\n  containers:\n  - name: {name}\n    command: [{name}, {flags}]\n    image: example.com:5000/{name}:{version}\n"
    )
}

/// The same, as its kubelet reports it.
fn mirror_pod(name: &str, node: &str, version: &str) -> Json {
    let flags = [name, "--advertise-address=127.0.0.1", "--secure-port=16443", "--etcd-servers=http://127.0.0.1:23790"];
    let changes = [
        ("/metadata/namespace", json!("kube-system")),
        ("/metadata/labels", json!({"component": name, "node": node})),
        ("/metadata/annotations", json!({"kubernetes.io/config.mirror": "1"})),
        ("/metadata/ownerReferences", json!([])),
        (
            "/spec/containers/0",
            json!({"name": name, "command": flags, "image": format!("example.com:5000/{name}:{version}")}),
        ),
    ];
    pod(&format!("{name}-{node}"), node, &changes)
}

fn put_manifests(lab: &Lab, host: &str, root: &str, version: &str) {
    for name in COMPONENTS {
        put(lab, host, &format!("{root}/etc/kubernetes/manifests/{name}.yaml"), &manifest(name, version));
    }
}

fn condition(kind: &str, status: &str, reason: &str, message: &str) -> Json {
    json!({"type": kind, "status": status, "reason": reason, "message": message})
}

fn node(name: &str, version: &str, ready: Json) -> Json {
    let status = json!({"nodeInfo": {"kubeletVersion": version, "containerRuntimeVersion": "containerd://1.7.24"}, "conditions": [ready]});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status})
}

fn ready_node(name: &str, version: &str) -> Json {
    node(name, version, condition("Ready", "True", "KubeletReady", "kubelet is posting ready status"))
}

/// A healthy pod of a ReplicaSet. It has no grace period, so it leaves without a kubelet. `changes` go by JSON pointer.
fn pod(name: &str, node: &str, changes: &[(&str, Json)]) -> Json {
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "app", "uid": "1", "controller": true});
    let mut pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default", "labels": {"app": name}, "ownerReferences": [owner], "finalizers": [], "annotations": {}},
        "spec": {"nodeName": node, "terminationGracePeriodSeconds": 0, "volumes": [], "containers": [{"name": "app", "image": "app"}]},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    });
    for (pointer, value) in changes {
        *pod.pointer_mut(pointer).unwrap() = value.clone();
    }
    pod
}

fn kubeadm_config(version: &str) -> Json {
    let settings =
        format!("apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: {version}\n");
    config_map("kubeadm-config", json!({"ClusterConfiguration": settings}))
}

fn config_map(name: &str, data: Json) -> Json {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "kube-system"}, "data": data})
}

/// One of OpenShift's kinds, as a custom resource.
fn define(cluster: &Cluster, kind: &str) {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let name = format!("{plural}.{}", group_of(kind));
    cluster.apply(&[json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": name},
        "spec": {
            "group": group_of(kind),
            "scope": "Cluster",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}],
        },
    })]);
    let (result, _) = cluster.module("wait", json!({"kind": "crd", "name": name}), "");
    assert_eq!(result["ready"], true, "{result}");
}

fn group_of(kind: &str) -> &'static str {
    if kind == "MachineConfigPool" { "machineconfiguration.openshift.io" } else { "config.openshift.io" }
}

fn openshift(kind: &str, name: &str, status: Json) -> Json {
    json!({"apiVersion": format!("{}/v1", group_of(kind)), "kind": kind, "metadata": {"name": name}, "status": status})
}

/// One field of each item of a list.
fn each(list: &Json, field: &str) -> Json {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}")).iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
fn assert_fails_with(result: &Json, parts: &[&str]) {
    assert_eq!(result["failed"], true, "{result:#}");
    for part in parts {
        assert!(result["msg"].as_str().unwrap().contains(part), "expected {part:?} in {result:#}");
    }
}

/// The module's own deadline ended it: not before, and within the overtime that its last look may take.
#[track_caller]
fn assert_on_time(result: &Json, timeout: u64) {
    assert!((timeout..=timeout + 30).contains(&result["elapsed"].as_u64().unwrap()), "{result:#}");
    assert!(result.get("timedout").is_none(), "{result:#}");
}
