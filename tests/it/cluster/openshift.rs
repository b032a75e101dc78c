//! playbooks/cluster/openshift.yml. The resources follow OpenShift's API reference, and the test plays its operators.

use serde_json::{Value as Json, json};

use super::wait::operator;
use super::{Cluster, NEW, assert_fails_with, condition, define, openshift, ready_node};
use crate::support::{Invocation, in_repository};

const FROM: &str = "4.2.9";
const TO: &str = "4.3.0";

pub fn an_update_is_refused_or_followed(cluster: &Cluster) {
    for kind in ["ClusterVersion", "ClusterOperator", "MachineConfigPool"] {
        define(cluster, kind);
    }
    nothing_is_requested_of_a_cluster_that_is_not_fit(cluster);
    a_refused_release_stops_the_run_at_once(cluster);
    the_operator_pool_and_node_that_hold_it_up_are_named(cluster);
}

fn playbook(cluster: &Cluster, command: &str, variables: &str) -> Invocation {
    let playbook = in_repository("playbooks/cluster/openshift.yml");
    let variables = format!("kubectl_host=h1 openshift_version={TO} {variables}");
    cluster.lab.command(&cluster.project, &[command, playbook.to_str().unwrap(), "-e", &variables])
}

/// `latest` is the state of the update to TO, once that has begun.
fn version(latest: Option<&str>, more: &[Json]) -> Json {
    let progressing = if latest == Some("Partial") { "True" } else { "False" };
    let conditions =
        [&[condition("Available", "True", "", ""), condition("Progressing", progressing, "", "")], more].concat();
    let history = latest.map(|state| json!({"state": state, "version": TO})).into_iter();
    let risk = json!({"name": "SlowDisks", "message": "etcd may lose its leader.", "url": "https://example.com/risk"});
    let status = json!({
        "observedGeneration": 99,
        "conditions": conditions,
        "history": Vec::from_iter(history.chain([json!({"state": "Completed", "version": FROM})])),
        "availableUpdates": [{"version": TO, "image": "example.com/release@sha256:1"}],
        "conditionalUpdates": [{"release": {"version": "4.2.10", "image": "example.com/release@sha256:2"}, "risks": [risk]}],
    });
    let mut version = openshift("ClusterVersion", "version", status);
    version["spec"] = json!({"channel": "stable-4.3"});
    version
}

fn pool(updated: u32, is_paused: bool) -> Json {
    let conditions = [condition("Updated", if updated == 2 { "True" } else { "False" }, "", "")];
    let status = json!({"conditions": conditions, "machineCount": 2, "updatedMachineCount": updated});
    let mut pool = openshift("MachineConfigPool", "worker", status);
    pool["spec"] = json!({"paused": is_paused, "nodeSelector": {"matchLabels": {"pool": "worker"}}});
    pool
}

fn requested(cluster: &Cluster) -> String {
    cluster.kubectl("get clusterversion version -o jsonpath={.spec.desiredUpdate.image}")
}

fn nothing_is_requested_of_a_cluster_that_is_not_fit(cluster: &Cluster) {
    let block = condition("Upgradeable", "False", "AdminAckRequired", "acknowledge the removed APIs");
    cluster.apply(&[version(None, &[block]), operator("console", true), pool(2, true)]);
    let ran = playbook(cluster, "run", "").run().exits(2).says("not upgradeable: Upgradeable=False (AdminAckRequired)");
    ran.says("[operator:console] Degraded=True").says("[pool:worker] its nodes would not be updated: it is paused");
    let tasks = "
  - fleetplay.cluster.openshift_update: {version: '{{ item }}', accept: ['operator:*', 'pool:*']}
    loop: [4.2.10, 4.2.11, 4.2.1, 4.4.0]";
    let ran = cluster.play(tasks).run().exits(2).says("[risk:SlowDisks] 4.2.10 is not recommended");
    let ran = ran.says("does not offer 4.2.11. It offers 4.3.0").says("4.2.1 is a downgrade").says("go to 4.3 first");
    ran.says("this would stop an update to the next minor release");

    cluster.apply(&[version(None, &[]), operator("console", false), pool(2, false)]);
    playbook(cluster, "plan", "").run().succeeds().says("request the update from 4.2.9 to 4.3.0");
    assert_eq!(requested(cluster), "");
}

fn a_refused_release_stops_the_run_at_once(cluster: &Cluster) {
    let mut running = playbook(cluster, "run", "").spawn();
    running.wait_for("requested 4.3.0");
    cluster.apply(&[version(None, &[condition("ReleaseAccepted", "False", "RetrievePayload", "it is not signed")])]);
    let ran =
        running.finish().exits(2).says("refused 4.3.0: ReleaseAccepted=False (RetrievePayload): it is not signed");
    ran.says("To withdraw it");
    assert_eq!(requested(cluster), "example.com/release@sha256:1");
    let (result, _) = cluster.module("wait", json!({"kind": "clusterversion", "version": TO}), "");
    assert_fails_with(&result, &["the cluster has refused the release", "it is not signed"]);
}

fn the_operator_pool_and_node_that_hold_it_up_are_named(cluster: &Cluster) {
    let mut node = ready_node("stuck", NEW);
    node["metadata"]["labels"] = json!({"pool": "worker"});
    node["metadata"]["annotations"] = json!({
        "machineconfiguration.openshift.io/state": "Degraded",
        "machineconfiguration.openshift.io/reason": "failed to drain",
    });
    cluster.apply(&[version(Some("Partial"), &[]), operator("console", true), pool(1, false), node]);
    let ran =
        playbook(cluster, "run", "update_timeout=0").run().exits(2).says("operator console: Degraded=True (RouteDown)");
    ran.says("pool worker: 1 of 2 nodes are updated").says("pool worker: the node stuck: Degraded (failed to drain)");

    // The ClusterVersion completes before the workers do.
    cluster.apply(&[version(Some("Completed"), &[]), operator("console", false)]);
    let mut running = playbook(cluster, "run", "").spawn();
    running.wait_for("2 of 3 ready; waiting for pool worker");
    cluster.apply(&[pool(2, false)]);
    running.finish().succeeds().recaps("h1", "changed=0");
}
