//! The gates, and the test that the other short checks share an API server with.

use serde_json::{Value as Json, json};

use super::wait::workload;
use super::{COMPONENTS, Cluster, NEW, OLD, assert_fails_with, mirror_pod, pod, put, put_manifests, ready_node};
use crate::support::LabOptions;

#[test]
fn gates_preflights_and_locks_refuse_and_say_why() {
    let Some(cluster) = Cluster::start(LabOptions::hosts(1)) else { return };
    a_node_must_start_a_pod(&cluster);
    workloads_must_be_as_available_as_before(&cluster);
    a_control_plane_must_run_its_manifests(&cluster);
    a_snapshot_is_verified(&cluster);
    super::lock::only_one_run_has_it(&cluster);
    super::preflight::a_cluster_is_checked_with_a_few_requests(&cluster);
    super::openshift::an_update_is_refused_or_followed(&cluster);
}

fn a_node_must_start_a_pod(cluster: &Cluster) {
    cluster.apply(&[ready_node("h1", NEW)]);
    let probes = "-n kube-system get pods --selector=fleetplay.cluster/probe -o name";
    let set_status = |status: Json| {
        let name = cluster.kubectl(probes).lines().next().unwrap().to_owned();
        let patch = format!("--patch={}", json!({"status": status}));
        cluster.command(&["-n", "kube-system", "patch", &name, "--subresource=status", &patch]).run().succeeds();
    };
    let (result, _) =
        cluster.module("health", json!({"nodes": ["h1", "absent"], "timeout": 0, "known": ["node h1"]}), "");
    assert_fails_with(
        &result,
        &[
            "node absent: it does not exist",
            "node h1: a new pod has yet to start (unhealthy before the run too)",
            "what to do",
        ],
    );

    let mut running = cluster.begin("health", json!({"nodes": ["h1"]}));
    running.wait_for("a new pod has yet to start");
    let waiting =
        json!([{"name": "probe", "state": {"waiting": {"reason": "RunContainerError", "message": "no runc"}}}]);
    set_status(json!({"containerStatuses": waiting}));
    running.wait_for("no new pod starts: the container probe is waiting (RunContainerError): no runc");
    set_status(json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}));
    running.finish().succeeds();
    assert_eq!((&cluster.result()["healthy"], cluster.kubectl(probes)), (&json!(true), String::new()));
}

fn workloads_must_be_as_available_as_before(cluster: &Cluster) {
    let of_web = |name, node, ready| {
        let changes = [
            ("/metadata/ownerReferences/0/name", json!("web-abc")),
            ("/metadata/labels", json!({"pod-template-hash": "abc"})),
            ("/status/conditions/0/status", json!(ready)),
        ];
        pod(name, node, &changes)
    };
    let counts = json!({"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 1, "availableReplicas": 1});
    cluster.apply(&[
        workload("Deployment", "web", counts),
        of_web("web-1", "h1", "True"),
        of_web("web-2", "far", "False"),
    ]);
    let (before, ran) = cluster.module("health", json!({"workloads_on": "h1", "survey": true}), "");
    ran.says("already unhealthy").says("Deployment default/web: 1 of 2 pods are available");
    assert_eq!(before["workloads"], json!({"Deployment default/web": 1}));

    cluster.kubectl("delete pod web-1");
    let gate = json!({"workloads": before["workloads"], "timeout": 0});
    let (result, _) = cluster.module("health", gate.clone(), "");
    assert_fails_with(&result, &["Deployment default/web: 0 of 1 pods are available again; web-2 on far: Ready=False"]);
    cluster.apply(&[of_web("web-3", "far", "True")]);
    assert_eq!(cluster.module("health", gate, "").0["healthy"], true);
}

fn a_control_plane_must_run_its_manifests(cluster: &Cluster) {
    put_manifests(&cluster.lab, "h1", "", NEW);
    cluster.apply(&[mirror_pod(COMPONENTS[0], "h1", NEW), mirror_pod(COMPONENTS[1], "h1", OLD)]);
    let (result, _) = cluster.module("health", json!({"control_plane": true, "timeout": 0}), "");
    assert_fails_with(
        &result,
        &[
            "kube-controller-manager-h1: it runs v1.33.5, and its manifest has v1.34.3",
            "kube-scheduler-h1: the kubelet does not report it",
        ],
    );

    let mut running = cluster.begin("health", json!({"control_plane": true, "taking_down": true, "stable_for": 2}));
    running.wait_for("the kubelet does not report it");
    let mut pods = COMPONENTS.map(|name| mirror_pod(name, "h1", NEW));
    pods[0]["status"]["containerStatuses"] = json!([{"name": COMPONENTS[0], "containerID": "containerd://2"}]);
    cluster.apply(&pods);
    running.finish().succeeds().says("kube-apiserver-h1: it has just started again");
    assert!(cluster.result()["elapsed"].as_u64().unwrap() >= 2);

    // Nothing listens on these ports of the lab.
    let deaf = super::manifest(COMPONENTS[0], NEW).replace("16443", "16444").replace("23790", "23791");
    put(&cluster.lab, "h1", "/etc/kubernetes/manifests/kube-apiserver.yaml", &deaf);
    let (result, _) = cluster.module("health", json!({"control_plane": true, "timeout": 0}), "");
    assert_fails_with(
        &result,
        &["etcd: its members are not known", "/readyz of h1: ", "other flags than its manifest"],
    );
    put_manifests(&cluster.lab, "h1", "", NEW);
}

fn a_snapshot_is_verified(cluster: &Cluster) {
    let tasks = "
  - fleetplay.cluster.etcd_snapshot: {dest: /srv/saved}
  - fleetplay.cluster.etcd_snapshot: {dest: /srv/saved}
  - shell: stat -c %a . etcd.db >/tmp/modes; printf damage | dd of=etcd.db bs=1 seek=9000 conv=notrunc
    args: {chdir: /srv/saved}
  - {fleetplay.cluster.etcd_snapshot: {dest: /srv/saved}, ignore_errors: true}
  - {fleetplay.cluster.etcd_snapshot: {dest: /proc/saved}, ignore_errors: true}";
    let ran =
        cluster.play(tasks).run().succeeds().says("its checksum does not match").says("but /proc/saved has 0 MiB");
    ran.recaps("h1", "changed=2").recaps("h1", "ignored=2");
    assert_eq!(cluster.lab.shell("h1", "cat /tmp/modes; ls /srv/saved/manifests | wc -l"), "700\n600\n3");
}
